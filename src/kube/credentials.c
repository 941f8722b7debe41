/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the source of the credentials, in the order that kube.h gives, and renews them. A secret
 * is only ever sent over HTTPS.
 */
#include "kube/private.h"

#include <string.h>

#include "util/error.h"
#include "util/text.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

static gboolean is_set(const char *text)
{
    return text && *text;
}

static gboolean read_ca(Credentials *credentials, const char *path, gint64 deadline_ms,
                        GError **error)
{
    credentials->ca_pem = secret_from_file(path, deadline_ms, error);
    if (!credentials->ca_pem) {
        error_change_code(error, CHECKER_ERROR_CERTIFICATE);
        return FALSE;
    }
    if (!strstr(credentials->ca_pem, "CERTIFICATE-----"))
        return error_set_code(error, CHECKER_ERROR_CERTIFICATE,
                              "%s contains no certificate in PEM form", path);
    return TRUE;
}

static gboolean from_settings(Credentials *credentials, const KubeOptions *options,
                              gint64 deadline_ms, GError **error)
{
    credentials->server = g_strdup(options->server);
    if (is_set(options->token_file))
        credentials->token_file = g_strdup(options->token_file);
    credentials->origin = g_strdup(credentials->token_file ? credentials->token_file
                                                           : "the settings, with no token_file");
    if (!is_set(options->ca_file))
        return TRUE;
    return read_ca(credentials, options->ca_file, deadline_ms, error);
}

static gboolean from_service_account(Credentials *credentials, const KubeOptions *options,
                                     gint64 deadline_ms, GError **error)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST");
    const char *port = g_getenv("KUBERNETES_SERVICE_PORT");
    const char *dir =
        is_set(options->service_account_dir) ? options->service_account_dir : SERVICE_ACCOUNT_DIR;
    g_autofree char *ca_file = g_build_filename(dir, "ca.crt", NULL);

    if (!is_set(host))
        return error_set(error, "no cluster is known: this is not a pod, and there is no "
                                "kubeconfig and no server in [kubernetes]");
    credentials->origin = g_strdup("the pod's service account");
    credentials->server = g_strdup_printf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s",
                                          host, is_set(port) ? port : "443");
    credentials->token_file = g_build_filename(dir, "token", NULL);
    return read_ca(credentials, ca_file, deadline_ms, error);
}

static gboolean from_first_source(Credentials *credentials, const KubeOptions *options,
                                  gint64 deadline_ms, GError **error)
{
    const char *file = is_set(options->kubeconfig) ? options->kubeconfig : NULL;
    const char *context = is_set(options->context) ? options->context : NULL;

    if (file || context)
        return kubeconfig_read(credentials, file, context, deadline_ms, error);
    if (is_set(options->server))
        return from_settings(credentials, options, deadline_ms, error);
    if (is_set(options->token_file) || is_set(options->ca_file))
        return error_set(error, "token_file and ca_file need a server");
    if (kubeconfig_exists())
        return kubeconfig_read(credentials, NULL, NULL, deadline_ms, error);
    return from_service_account(credentials, options, deadline_ms, error);
}

/* Plain HTTP is allowed for `kubectl proxy`, which needs no credentials. */
static gboolean check_server(Credentials *credentials, GError **error)
{
    char *server = credentials->server;
    gboolean has_secret = credentials->token || credentials->token_file || credentials->plugin ||
                          credentials->key_pem;

    if (!server)
        return error_set(error, "%s has no server", credentials->origin);
    if (!strstr(server, "://")) {
        credentials->server = g_strconcat("https://", server, NULL);
        g_free(server);
        server = credentials->server;
    }
    while (g_str_has_suffix(server, "/"))
        server[strlen(server) - 1] = '\0';
    if (!g_regex_match_simple("^https?://[^/?#@\\s]+(/[^?#\\s]*)?$", server,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_set(error, "the server must be a URL such as https://HOST:6443");
    if (has_secret && g_ascii_strncasecmp(server, "https:", strlen("https:")) != 0)
        return error_set(error, "the server's URL must start with https://, to keep the "
                                "credentials secret");
    return TRUE;
}

Credentials *credentials_find(const KubeOptions *options, gint64 deadline_ms, GError **error)
{
    g_autoptr(Credentials) credentials = g_new0(Credentials, 1);

    if (!from_first_source(credentials, options, deadline_ms, error) ||
        !check_server(credentials, error) || !credentials_renew(credentials, deadline_ms, error))
        return NULL;
    return g_steal_pointer(&credentials);
}

static gboolean run_plugin(Credentials *credentials, gint64 deadline_ms, GError **error)
{
    g_autoptr(json_t) answer =
        secret_from_program((const char *const *)credentials->plugin,
                            credentials->plugin_environment, deadline_ms, error);
    const char *cert = kube_json_text(answer, "status.clientCertificateData");
    const char *key = kube_json_text(answer, "status.clientKeyData");

    if (!answer)
        return FALSE;
    text_set(&credentials->token, kube_json_text(answer, "status.token"));
    if (cert && key) {
        text_set(&credentials->cert_pem, cert);
        text_set(&credentials->key_pem, key);
    } else if (!credentials->token) {
        return error_set(error, "the plugin of %s gave neither a token nor a certificate and key",
                         credentials->origin);
    }
    return TRUE;
}

static gboolean is_token(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isgraph(*at))
            return FALSE;
    }
    return *text != '\0';
}

gboolean credentials_renew(Credentials *credentials, gint64 deadline_ms, GError **error)
{
    if (credentials->token_file) {
        g_free(credentials->token);
        credentials->token = secret_from_file(credentials->token_file, deadline_ms, error);
        if (!credentials->token)
            return FALSE;
    } else if (credentials->plugin && !run_plugin(credentials, deadline_ms, error)) {
        return FALSE;
    }
    if (credentials->token && !is_token(g_strstrip(credentials->token)))
        return error_set(error, "the token from %s is empty, or is not one word",
                         credentials->origin);
    return TRUE;
}

void credentials_free(Credentials *credentials)
{
    if (!credentials)
        return;
    g_free(credentials->origin);
    g_free(credentials->server);
    g_free(credentials->server_name);
    g_free(credentials->proxy);
    g_free(credentials->ca_pem);
    g_free(credentials->cert_pem);
    g_free(credentials->key_pem);
    g_free(credentials->token);
    g_free(credentials->token_file);
    g_strfreev(credentials->plugin);
    g_strfreev(credentials->plugin_environment);
    g_free(credentials);
}
