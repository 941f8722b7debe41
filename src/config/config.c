/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the configuration file, reads it, and checks the settings against each other.
 *
 * A file that somebody named is trusted. One that is only found in the working directory could
 * make root run commands on every node, so only the caller or root may have put it there.
 */
#include "config/config.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "config/private.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/file.h"
#include "util/text.h"

#define WORKING_DIR_FILE "gpu_checker_config.ini"

enum { MAX_FILE_BYTES = 1 << 20, PIPE_WAIT_S = 10, SMTPS_PORT = 465 };

static void expect_group_free(gpointer group)
{
    g_free(((ExpectGroup *)group)->section);
    value_free_all(TABLE_EXPECT, group);
}

static void findings_group_free(gpointer group)
{
    g_free(((FindingsGroup *)group)->section);
    g_hash_table_unref(((FindingsGroup *)group)->severities);
    value_free_all(TABLE_FINDINGS, group);
}

static void site_check_free(gpointer check)
{
    g_free(((SiteCheck *)check)->section);
    g_free(((SiteCheck *)check)->code);
    value_free_all(TABLE_CHECK, check);
}

static void load_test_free(gpointer test)
{
    g_free(((LoadTest *)test)->section);
    g_free(((LoadTest *)test)->name);
    value_free_all(TABLE_TEST, test);
}

static void idle_group_free(gpointer data)
{
    IdleGroup *group = data;

    g_free(group->section);
    g_ptr_array_unref(group->stated);
    value_clear_all(TABLE_IDLE, &group->values);
    g_free(group);
}

void config_free(Settings *settings)
{
    if (!settings)
        return;
    g_free(settings->path);
    g_ptr_array_unref(settings->findings_groups);
    g_ptr_array_unref(settings->expect_groups);
    g_ptr_array_unref(settings->checks);
    g_ptr_array_unref(settings->tests);
    g_ptr_array_unref(settings->idle_groups);
    g_hash_table_unref(settings->origins);
    value_clear_all(TABLE_IDLE, &settings->idle);
    value_free_all(NULL, settings);
}

static Settings *settings_new(void)
{
    Settings *settings = g_new0(Settings, 1);

    settings->findings_groups = g_ptr_array_new_with_free_func(findings_group_free);
    settings->expect_groups = g_ptr_array_new_with_free_func(expect_group_free);
    settings->checks = g_ptr_array_new_with_free_func(site_check_free);
    settings->tests = g_ptr_array_new_with_free_func(load_test_free);
    settings->idle_groups = g_ptr_array_new_with_free_func(idle_group_free);
    settings->origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    value_set_defaults(NULL, settings);
    value_set_defaults(TABLE_IDLE, &settings->idle);
    return settings;
}

char *config_make_absolute(const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *here = g_get_current_dir();
    return g_build_filename(here, g_str_has_prefix(path, "./") ? path + 2 : path, NULL);
}

static gboolean is_ours(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid();
}

static gboolean check_trust(const char *path, const struct stat *file, GError **error)
{
    struct stat directory;
    const char *why = NULL;

    if (stat(".", &directory) < 0)
        return error_set_errno(error, "%s: cannot examine its directory", path);
    if (S_ISLNK(file->st_mode))
        why = "it is a symbolic link";
    else if (!S_ISREG(file->st_mode))
        why = S_ISDIR(file->st_mode) ? "it is a directory" : "it is not a regular file";
    else if (!is_ours(file))
        why = "it belongs to another user";
    else if (file->st_mode & S_IWOTH)
        why = "it is world-writable";
    else if (!is_ours(&directory))
        why = "its directory belongs to another user";
    else if (directory.st_mode & S_IWOTH)
        why = "its directory is world-writable";
    if (why)
        return error_set(error, "%s: not trusted, because %s; fix that, or name a file with -c",
                         path, why);
    return TRUE;
}

/* `path` is the absolute form of `name`, for messages. */
static GString *read_text(const char *name, const char *path, gboolean trusted, GError **error)
{
    g_auto(Fd) fd =
        open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (trusted ? 0 : O_NOFOLLOW));
    GString *text = NULL;
    struct stat status;

    /* An untrusted file is checked again now that it is open, in case it was replaced. */
    if (fd < 0 || fstat(fd, &status) < 0) {
        error_set_errno(error, "%s: cannot read the configuration", path);
    } else if (S_ISDIR(status.st_mode)) {
        error_set(error, "%s: is a directory, not a configuration file", path);
    } else if (trusted || check_trust(path, &status, error)) {
        text = file_read_fd(fd, MAX_FILE_BYTES, clock_after_s(PIPE_WAIT_S), error);
        if (!text)
            g_prefix_error(error, "%s: ", path);
    }
    return text;
}

/* Sets settings->path and `text`. Both stay NULL if there is no file and none is required. */
static gboolean find_file(Settings *settings, const char *name, ConfigFlags flags, GString **text,
                          GError **error)
{
    const char *from_environment = g_getenv("GPU_CHECKER_CONFIG");
    gboolean search_here = !(flags & CONFIG_NO_WORKING_DIR);
    struct stat status;

    if (name && !*name)
        return error_set(error, "the name of the configuration file is empty");
    if (!name && from_environment && *from_environment)
        name = from_environment;
    if (!name && search_here && lstat(WORKING_DIR_FILE, &status) == 0) {
        settings->path = config_make_absolute(WORKING_DIR_FILE);
        if (check_trust(settings->path, &status, error))
            *text = read_text(WORKING_DIR_FILE, settings->path, FALSE, error);
        return *text != NULL;
    }
    /* A file that may exist, in a directory that we cannot search, is an error too. */
    if (!name && (lstat(CONFIG_SYSTEM_FILE, &status) == 0 || (errno != ENOENT && errno != ENOTDIR)))
        name = CONFIG_SYSTEM_FILE;
    if (name) {
        settings->path = config_make_absolute(name);
        *text = read_text(name, settings->path, TRUE, error);
        return *text != NULL;
    }
    if (flags & CONFIG_REQUIRED)
        return error_set_code(
            error, CHECKER_ERROR_NO_CONFIG,
            "no configuration file: looked for %s%s; write one with \"gpu-checker init\", "
            "or name one with -c",
            search_here ? "./" WORKING_DIR_FILE " and " : "", CONFIG_SYSTEM_FILE);
    return TRUE;
}

/* Each value is valid alone, so the error points at the key that needs or excludes another. */
static gboolean conflict(const Settings *settings, const char *section, const char *key,
                         const char *why, GError **error)
{
    return error_set(error, "%s: [%s] %s: %s", settings_origin(settings, section, key), section,
                     key, why);
}

/* Leaves the bare host in smtp_server, out of host:port or [address]:port. */
static gboolean choose_smtp_port(Settings *settings, GError **error)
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

/* Reports the first of these that is found. */
static gboolean check_conflicts(const Settings *settings, GError **error)
{
    const PrometheusSettings *server = &settings->prometheus;
    const KubernetesSettings *cluster = &settings->kubernetes;
    const EmailSettings *mail = &settings->email;
    const TestingSettings *testing = &settings->testing;
    const struct {
        gboolean found;
        const char *section;
        const char *key;
        const char *why;
    } conflicts[] = {
        { server->password && server->password_file, "prometheus", "password_file",
          "password is set too; keep one of them" },
        { server->user && server->token_file, "prometheus", "token_file",
          "user is set too; keep one way to log in" },
        { server->user && !server->password && !server->password_file, "prometheus", "user",
          "a login also needs password or password_file" },
        { server->password && !server->user, "prometheus", "password", "a login also needs user" },
        { server->password_file && !server->user, "prometheus", "password_file",
          "a login also needs user" },
        { cluster->server && (cluster->kubeconfig || cluster->context), "kubernetes", "server",
          "kubeconfig or context is set too; keep one way to reach the cluster" },
        { cluster->token_file && !cluster->server, "kubernetes", "token_file",
          "it also needs server" },
        { cluster->ca_file && !cluster->server, "kubernetes", "ca_file", "it also needs server" },
        { mail->enabled && !mail->to, "email", "enabled",
          "mail is enabled but has no recipient; set \"to\"" },
        { mail->enabled && mail->smtp_password && mail->smtp_password_file, "email",
          "smtp_password_file", "smtp_password is set too; keep one of them" },
        { mail->enabled && mail->smtp_user && !mail->smtp_password && !mail->smtp_password_file,
          "email", "smtp_user", "a login also needs smtp_password or smtp_password_file" },
        { mail->enabled && mail->smtp_password && !mail->smtp_user, "email", "smtp_password",
          "a login also needs smtp_user" },
        { mail->enabled && mail->smtp_password_file && !mail->smtp_user, "email",
          "smtp_password_file", "a login also needs smtp_user" },
        { settings->report.webhook_url && settings->report.webhook_url_file, "report",
          "webhook_url_file", "webhook_url is set too; keep one of them" },
        { !g_path_is_absolute(testing->work_dir), "testing", "work_dir",
          "it is a path on the nodes, and must start with /" },
        { testing->partition && strpbrk(testing->partition, ", \t"), "testing", "partition",
          "name one partition, or remove the line to try each of a node's partitions" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(conflicts); i++) {
        if (conflicts[i].found)
            return conflict(settings, conflicts[i].section, conflicts[i].key, conflicts[i].why,
                            error);
    }
    return TRUE;
}

/* Only root can submit a job as another user. */
static const char *choose_tester(const Settings *settings)
{
    return geteuid() == 0 || settings->tests->len == 0 ? settings->ssh.user : g_get_user_name();
}

/* Fills in the defaults that depend on other settings, and refuses settings that conflict. */
static gboolean combine_settings(Settings *settings, GError **error)
{
    if (!settings->email.from)
        settings->email.from = g_strconcat("gpu-checker@", g_get_host_name(), NULL);
    if (!settings->testing.user)
        settings->testing.user = g_strdup(choose_tester(settings));
    if (settings->probe.transport == TRANSPORT_COMMAND && !settings->probe.command)
        return conflict(settings, "probe", "transport",
                        "this transport needs \"command\", such as: ssh {address} /bin/sh -s",
                        error);
    return choose_smtp_port(settings, error) && check_conflicts(settings, error);
}

Settings *config_load(const char *path, ConfigFlags flags, const char *const *codes, GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GString) text = NULL;

    g_return_val_if_fail(!error || !*error, NULL);
    if (!find_file(settings, path, flags, &text, error))
        return NULL;
    if (text && !sections_read(settings, text, codes, error))
        return NULL;
    if (!combine_settings(settings, error))
        return NULL;
    return g_steal_pointer(&settings);
}

void config_override_idle(IdleSettings *idle, const IdleGroup *group)
{
    FOR_EACH (const Setting, row, group->stated)
        value_borrow(row, idle, &group->values);
}
