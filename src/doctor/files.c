/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files on this machine. What can be written is told by access(), never by writing. */
#include "doctor/visit.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/log.h"
#include "util/system-log.h"
#include "util/text.h"

/* Fails the file if everyone has one of those rights. A missing one is left to its user's step. */
static void refuse_mode(Chart *chart, const char *path, mode_t rights, const char *danger)
{
    g_autofree char *quoted = NULL;
    struct stat status;

    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & rights))
        return;
    quoted = g_shell_quote(path);
    chart_add(chart, GRADE_FAILED, "%s %s, and its mode %04o lets every user %s it", path, danger,
              status.st_mode & 07777, status.st_mode & rights & S_IROTH ? "read" : "change");
    chart_fix(chart, "chmod o-rwx %s", quoted);
}

static gboolean holds_secret(const Settings *settings)
{
    const char *url = settings->prometheus.url;

    return settings->email.smtp_password || settings->prometheus.password ||
           settings->report.webhook_url ||
           (url && g_regex_match_simple("://[^/]*@", url, G_REGEX_RAW, 0));
}

/* One that only names a plugin or other files is no secret. */
static gboolean holds_credentials(const char *kubeconfig)
{
    g_autofree char *text = NULL;

    return kubeconfig && g_file_test(kubeconfig, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(kubeconfig, &text, NULL, NULL) &&
           g_regex_match_simple("(token|password|client-key-data)\"?:", text, G_REGEX_RAW, 0);
}

void visit_secrets(Visit *visit)
{
    const Settings *settings = visit->settings;
    const mode_t either = S_IROTH | S_IWOTH;
    Chart *chart = visit->chart;

    if (holds_secret(settings))
        refuse_mode(chart, settings->path, either, "holds a password or a secret URL");
    else
        refuse_mode(chart, settings->path, S_IWOTH, "can run commands on every node");
    refuse_mode(chart, settings->ssh.keyfile, either, "is a private key");
    refuse_mode(chart, settings->ssh.known_hosts, S_IWOTH, "says which nodes are trusted");
    refuse_mode(chart, settings->email.smtp_password_file, either, "holds a password");
    refuse_mode(chart, settings->prometheus.password_file, either, "holds a password");
    refuse_mode(chart, settings->prometheus.token_file, either, "holds a token");
    refuse_mode(chart, settings->kubernetes.token_file, either, "holds a token");
    if (holds_credentials(settings->kubernetes.kubeconfig))
        refuse_mode(chart, settings->kubernetes.kubeconfig, either, "holds credentials");
    else
        refuse_mode(chart, settings->kubernetes.kubeconfig, S_IWOTH, "can name a program to run");
    if (chart_is_silent(chart))
        chart_add(chart, GRADE_OK, "none is open to every user");
}

static gboolean check_folder(const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "%s is not a directory", path);
    return access(path, W_OK | X_OK) == 0 ||
           error_set_errno(error, "%s cannot write in %s", g_get_user_name(), path);
}

/* The path itself or the nearest folder above it that is not plainly absent. */
static char *find_existing(const char *path)
{
    char *existing = g_strdup(path);
    struct stat status;

    while (lstat(existing, &status) < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        g_autofree char *below = existing;

        existing = g_path_get_dirname(below);
    }
    return existing;
}

/* A run as root leaves a store and locks there that SlurmUser cannot open. */
static gboolean check_contents(const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    const char *name = NULL;

    while (dir && (name = g_dir_read_name(dir))) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (g_regex_match_simple("(\\.db|lock|known_hosts)$", name, G_REGEX_RAW, 0) &&
            access(path, R_OK | W_OK) < 0)
            return error_set_errno(error, "%s cannot write %s", g_get_user_name(), path);
    }
    return TRUE;
}

static void examine_store(Chart *chart, const char *folder)
{
    static const Advice advice[] = {
        { "from a newer", "install that release of " PACKAGE_NAME " again" },
        { "is locked", "try again when the program that holds the file has ended" },
        { "", "restore the file, or move it aside to start a new history; the drains stay ours" },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(folder, STORE_READ, &error);
    int owed =
        store && store_check_integrity(store, &error) ? store_count_outbox(store, &error) : -1;

    if (owed < 0) {
        chart_add(chart, GRADE_FAILED, "%s", error->message);
        chart_advise(chart, advice);
    } else if (owed > 0) {
        chart_add(chart, GRADE_WARNING, "%s holds %d undelivered notice%s", folder, owed,
                  text_plural(owed));
        chart_fix(chart, "see that the mail and the webhook work; each sweep tries again");
    } else {
        chart_add(chart, GRADE_OK, "%s", folder);
    }
}

void visit_store(Visit *visit)
{
    const char *folder = visit->settings->misc.state_dir;
    g_autofree char *existing = find_existing(folder);
    g_autofree char *quoted = g_shell_quote(folder);
    g_autoptr(GError) error = NULL;
    gboolean is_made = g_str_equal(existing, folder);
    Chart *chart = visit->chart;

    if (!check_folder(existing, &error) || !check_contents(folder, &error)) {
        chart_add(chart, GRADE_FAILED, "state_dir %s%s: %s", folder,
                  is_made ? "" : " cannot be made", error->message);
        chart_fix(chart, "set [misc] state_dir, or as root: mkdir -p %s && chown -R %s %s", quoted,
                  g_get_user_name(), quoted);
    } else if (is_made) {
        examine_store(chart, folder);
    } else {
        chart_add(chart, GRADE_OK, "%s will be made by the first sweep", folder);
    }
}

static void examine_log(const Visit *visit, const char *key, const char *path)
{
    const LoggerSettings *logger = &visit->settings->logger;
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autoptr(GError) error = NULL;
    struct stat status;

    if (!path)
        return;
    if (!log_check_file(path, &error)) {
        chart_add(visit->chart, GRADE_FAILED, "%s cannot be written: %s", path, error->message);
        chart_fix(visit->chart, "make %s and let %s write the file there, or change [logger] %s",
                  folder, g_get_user_name(), key);
    } else if (logger->backup_count > 0 && logger->max_filesize_megabytes > 0 &&
               lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
               !check_folder(folder, &error)) {
        chart_add(visit->chart, GRADE_WARNING, "%s cannot be rotated: %s", path, error->message);
        chart_fix(visit->chart, "allow that, or leave it to logrotate with backup_count = 0");
    } else {
        chart_add(visit->chart, GRADE_OK, "%s", path);
    }
}

void visit_logs(Visit *visit)
{
    const LoggerSettings *logger = &visit->settings->logger;
    g_autoptr(GError) error = NULL;

    examine_log(visit, "info_filename", logger->info_filename);
    if (g_strcmp0(logger->error_filename, logger->info_filename) != 0)
        examine_log(visit, "error_filename", logger->error_filename);
    if (logger->syslog && system_log_check(&error)) {
        chart_add(visit->chart, GRADE_OK, "syslog at " SYSTEM_LOG_SOCKET);
    } else if (logger->syslog) {
        chart_add(visit->chart, GRADE_FAILED, "syslog at %s", error->message);
        chart_fix(visit->chart, "start journald or a syslog daemon, or turn [logger] syslog off");
    }
}

void visit_metrics(Visit *visit)
{
    const char *path = visit->settings->report.metrics_file;
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autoptr(GError) error = NULL;
    Chart *chart = visit->chart;

    if (!path)
        return;
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        chart_add(chart, GRADE_FAILED, "%s is a directory", path);
        chart_fix(chart, "set [report] metrics_file to a file in it, such as gpu-checker.prom");
    } else if (!check_folder(folder, &error)) {
        chart_add(chart, GRADE_FAILED, "%s cannot be replaced: %s", path, error->message);
        chart_fix(chart, "make %s and let %s write there, or change [report] metrics_file", folder,
                  g_get_user_name());
    } else if (!g_str_has_suffix(path, ".prom")) {
        chart_add(chart, GRADE_WARNING, "node_exporter will not read %s", path);
        chart_fix(chart, "let [report] metrics_file end in .prom");
    } else {
        chart_add(chart, GRADE_OK, "%s", path);
    }
}
