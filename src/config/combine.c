/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each value is already valid on its own. An error points at the line that makes the demand. */
#include "config/combine.h"

#include <string.h>

#include "util/error.h"
#include "util/text.h"

enum {
    SMTPS_PORT = 465
};

static gboolean conflict(const Settings *settings, const char *section, const char *key,
                         const char *why, GError **error)
{
    return error_set(error, "%s: [%s] %s: %s", settings_origin(settings, section, key), section,
                     key, why);
}

/* Leaves the bare host in smtp_server, out of host:port or [address]:port. */
static gboolean settle_port(Settings *settings, GError **error)
{
    EmailSettings *email = &settings->email;
    gboolean stated = settings_origin(settings, "email", "smtp_port") != NULL;
    char *server = email->smtp_server;
    char *colon = server ? strrchr(server, ':') : NULL;
    guint64 port = 0;

    if (email->smtp_is_ssl && !stated)
        email->smtp_port = SMTPS_PORT;
    if (colon && !g_hostname_is_ip_address(server) && !strchr(colon, ']')) {
        if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, &port, NULL))
            return conflict(settings, "email", "smtp_server", "its port is not from 1 to 65535",
                            error);
        if (stated && (int)port != email->smtp_port)
            return conflict(settings, "email", "smtp_server", "its port differs from smtp_port",
                            error);
        email->smtp_port = (int)port;
        *colon = '\0';
    }
    if (server && *server == '[') {
        server[strlen(server) - 1] = '\0';
        text_set(&email->smtp_server, server + 1);
    }
    return TRUE;
}

static gboolean check_mail(const Settings *settings, GError **error)
{
    const EmailSettings *email = &settings->email;
    gboolean has_password = email->smtp_password || email->smtp_password_file;

    if (!email->to)
        return conflict(settings, "email", "enabled",
                        "mail is enabled but has no recipient; set \"to\"", error);
    if (email->smtp_password && email->smtp_password_file)
        return conflict(settings, "email", "smtp_password_file",
                        "smtp_password is set too; keep one of them", error);
    if (email->smtp_user && !has_password)
        return conflict(settings, "email", "smtp_user",
                        "a login also needs smtp_password or smtp_password_file", error);
    if (has_password && !email->smtp_user)
        return conflict(settings, "email",
                        email->smtp_password ? "smtp_password" : "smtp_password_file",
                        "a login also needs smtp_user", error);
    return TRUE;
}

static gboolean check_prometheus(const Settings *settings, GError **error)
{
    const PrometheusSettings *server = &settings->prometheus;
    gboolean has_password = server->password || server->password_file;

    if (server->password && server->password_file)
        return conflict(settings, "prometheus", "password_file",
                        "password is set too; keep one of them", error);
    if (server->user && server->token_file)
        return conflict(settings, "prometheus", "token_file",
                        "user is set too; keep one way to log in", error);
    if (server->user && !has_password)
        return conflict(settings, "prometheus", "user",
                        "a login also needs password or password_file", error);
    if (has_password && !server->user)
        return conflict(settings, "prometheus", server->password ? "password" : "password_file",
                        "a login also needs user", error);
    return TRUE;
}

static gboolean check_kubernetes(const Settings *settings, GError **error)
{
    const KubernetesSettings *cluster = &settings->kubernetes;

    if (cluster->server && (cluster->kubeconfig || cluster->context))
        return conflict(settings, "kubernetes", "server",
                        "kubeconfig or context is set too; keep one way to the cluster", error);
    if (!cluster->server && (cluster->token_file || cluster->ca_file))
        return conflict(settings, "kubernetes", cluster->token_file ? "token_file" : "ca_file",
                        "it also needs server", error);
    return TRUE;
}

gboolean combine_settings(Settings *settings, GError **error)
{
    if (!settings->email.from)
        settings->email.from = g_strconcat("gpu-checker@", g_get_host_name(), NULL);
    if (settings->probe.transport == TRANSPORT_COMMAND && !settings->probe.command)
        return conflict(settings, "probe", "transport",
                        "this transport needs \"command\", such as: ssh {address} /bin/sh -s",
                        error);
    return settle_port(settings, error) && check_prometheus(settings, error) &&
           check_kubernetes(settings, error) &&
           (!settings->email.enabled || check_mail(settings, error));
}
