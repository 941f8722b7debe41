/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests the files that a sweep writes. access() finds out what can be written: nothing is. */
#include "doctor/private.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/log.h"
#include "util/mount.h"
#include "util/text.h"

static gboolean check_folder(const char *path, GError **error)
{
    const char *user = g_get_user_name(); /* Its first call changes errno. */
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "%s is not a directory", path);
    if (access(path, W_OK | X_OK) < 0)
        return error_set_errno(error, "%s cannot write in %s", user, path);
    return TRUE;
}

/* The path itself if it may exist, or else the nearest such directory above it. */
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

/* If root has owned the folder, it has a store and locks that SlurmUser cannot open. */
static gboolean check_contents(const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    const char *user = g_get_user_name();
    const char *name = NULL;

    while (dir && (name = g_dir_read_name(dir))) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (g_regex_match_simple("(\\.db|lock|known_hosts)$", name, G_REGEX_RAW, 0) &&
            access(path, R_OK | W_OK) < 0)
            return error_set_errno(error, "%s cannot write %s", user, path);
    }
    return TRUE;
}

static void report_writable(Checklist *list, const WrittenPath *written, const char *remark)
{
    if (doctor_test_confinement(list, written))
        checklist_add(list, GRADE_OK, "%s%s", written->path, remark);
}

static void test_store_file(Checklist *list, const WrittenPath *state_dir)
{
    static const Advice advice[] = {
        { CHECKER_ERROR_VERSION, "install that release of " PACKAGE_NAME " again" },
        { CHECKER_ERROR_LOCKED, "try again when the program that has locked the file has ended" },
        { CHECKER_ERROR_FAILED,
          "restore the file, or move it aside to start a new history; " PACKAGE_NAME
          " still recognizes its own drains" },
    };
    const char *folder = state_dir->path;
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(folder, STORE_READ, &error);
    int pending = -1;

    if (store && store_check_integrity(store, &error))
        pending = store_count_outbox(store, &error);
    if (pending < 0) {
        checklist_add_error(list, error, advice);
    } else if (pending > 0) {
        checklist_add(list, GRADE_WARNING, "%s holds %d undelivered notice%s", folder, pending,
                      text_plural(pending));
        checklist_fix(list,
                      "check that the mail, the webhook and [report] command work; each sweep "
                      "tries again");
    } else {
        report_writable(list, state_dir, "");
    }
}

static void test_store(Checklist *list, const char *state_dir)
{
    const WrittenPath written = { "[misc] state_dir", state_dir, TRUE, "under /var/lib" };
    g_autofree char *quoted = g_shell_quote(state_dir);
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "store");
    if (!state_dir_answers(state_dir, &error)) {
        checklist_add(list, GRADE_FAILED, "%s", error->message);
        checklist_fix(list, "repair that mount, or set [misc] state_dir to a local disk");
        return;
    }
    g_autofree char *existing = find_existing(state_dir);
    gboolean is_made = g_str_equal(existing, state_dir);
    if (!check_folder(existing, &error) || !check_contents(state_dir, &error)) {
        checklist_add(list, GRADE_FAILED, "state_dir %s%s: %s", state_dir,
                      is_made ? "" : " cannot be made", error->message);
        checklist_fix(list, "set [misc] state_dir, or as root: mkdir -p %s && chown -R %s %s",
                      quoted, g_get_user_name(), quoted);
    } else if (is_made) {
        test_store_file(list, &written);
    } else {
        report_writable(list, &written, " will be made by the first sweep");
    }
}

static void test_log(Checklist *list, const LoggerSettings *logger, const char *setting,
                     const char *path)
{
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autoptr(GError) error = NULL;
    struct stat status;

    if (!path)
        return;
    if (!log_check_file(path, &error)) {
        checklist_add(list, GRADE_FAILED, "%s cannot be written: %s", path, error->message);
        checklist_fix(list, "make %s and let %s write the file there, or change %s", folder,
                      g_get_user_name(), setting);
    } else if (logger->backup_count > 0 && logger->max_filesize_megabytes > 0 &&
               lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
               !check_folder(folder, &error)) {
        checklist_add(list, GRADE_WARNING, "%s cannot be rotated: %s", path, error->message);
        checklist_fix(list,
                      "allow writing in that directory, or use logrotate and set backup_count = 0");
    } else {
        report_writable(list, &(WrittenPath){ setting, path, FALSE, "under /var/log" }, "");
    }
}

static void test_logs(Checklist *list, const LoggerSettings *logger)
{
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "logs");
    test_log(list, logger, "[logger] info_filename", logger->info_filename);
    if (g_strcmp0(logger->error_filename, logger->info_filename) != 0)
        test_log(list, logger, "[logger] error_filename", logger->error_filename);
    if (logger->syslog && log_check_syslog(&error)) {
        checklist_add(list, GRADE_OK, "syslog at " SYSTEM_LOG_SOCKET);
    } else if (logger->syslog) {
        checklist_add(list, GRADE_FAILED, "syslog at %s", error->message);
        checklist_fix(list, "start journald or a syslog daemon, or turn [logger] syslog off");
    }
}

static void test_metrics(Checklist *list, const char *path)
{
    const WrittenPath written = { "[report] metrics_file", path, FALSE, "under /var/lib" };
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "metrics");
    if (!path)
        return;
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        checklist_add(list, GRADE_FAILED, "%s is a directory", path);
        checklist_fix(list, "set [report] metrics_file to a file in it, such as gpu-checker.prom");
    } else if (!check_folder(folder, &error)) {
        checklist_add(list, GRADE_FAILED, "%s cannot be replaced: %s", path, error->message);
        checklist_fix(list, "make %s and let %s write there, or change [report] metrics_file",
                      folder, g_get_user_name());
    } else if (!g_str_has_suffix(path, ".prom")) {
        checklist_add(list, GRADE_WARNING, "node_exporter will not read %s", path);
        checklist_fix(list, "give [report] metrics_file a name that ends in .prom");
    } else {
        report_writable(list, &written, "");
    }
}

static void test_publish_dir(Checklist *list, const char *path)
{
    const WrittenPath written = { "[jobs] publish_dir", path, TRUE,
                                  "on another shared file system" };
    g_autoptr(GError) error = NULL;
    struct stat status;

    checklist_begin(list, "publish");
    if (!path)
        return;
    g_autofree char *parent = g_path_get_dirname(path);
    gboolean answers = mount_answers(path, &error);
    gboolean is_made = answers && stat(path, &status) == 0;
    if (!answers || !check_folder(is_made ? path : parent, &error)) {
        checklist_add(list, GRADE_FAILED, "publish_dir %s: %s", path, error->message);
        checklist_fix(list, "make it on a shared file system, and let %s write there",
                      g_get_user_name());
    } else if (is_made && (status.st_mode & S_IRWXO) != (S_IROTH | S_IXOTH)) {
        checklist_add(list, GRADE_WARNING, "publish_dir %s: every user %s", path,
                      status.st_mode & S_IWOTH ? "can write in it" : "must be able to read it");
        checklist_fix(list, "give it the mode 755");
    } else {
        report_writable(list, &written, is_made ? "" : " will be made by the next sweep");
    }
}

void doctor_test_files(Checklist *list, const Settings *settings)
{
    test_store(list, settings->misc.state_dir);
    test_logs(list, &settings->logger);
    test_metrics(list, settings->report.metrics_file);
    test_publish_dir(list, settings->jobs.publish_dir);
}
