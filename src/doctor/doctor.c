/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tests the configuration and the files of this machine, and runs all the tests in the order in
 * which they are shown. A test that does not apply adds no item.
 */
#include "doctor/private.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/config.h"
#include "health/health.h"
#include "notify/notify.h"
#include "usage/usage.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/mount.h"
#include "util/text.h"

/* Files. access() finds out what can be written: nothing is written. */

enum { MAX_KUBECONFIG_BYTES = 16 << 20 };

/* Fails a file if every user has one of those rights. Other tests report a missing file. */
static void test_mode(Checklist *list, const char *path, mode_t rights, const char *danger)
{
    struct stat status;

    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & rights))
        return;
    g_autofree char *quoted = g_shell_quote(path);
    checklist_add(list, GRADE_FAILED, "%s %s, and its mode %04o lets every user %s it", path,
                  danger, status.st_mode & 07777,
                  status.st_mode & rights & S_IROTH ? "read" : "change");
    checklist_fix(list, "chmod o-rwx %s", quoted);
}

static gboolean holds_secret(const Settings *settings)
{
    const char *url = settings->prometheus.url;

    return settings->email.smtp_password || settings->prometheus.password ||
           settings->report.webhook_url ||
           (url && g_regex_match_simple("://[^/]*@", url, G_REGEX_RAW, 0));
}

/* A kubeconfig that only names a plugin or other files is not a secret. */
static gboolean holds_credentials(const char *kubeconfig)
{
    g_autoptr(GString) text = NULL;

    if (kubeconfig && g_file_test(kubeconfig, G_FILE_TEST_IS_REGULAR))
        text = file_read(kubeconfig, MAX_KUBECONFIG_BYTES, NULL);
    return text &&
           g_regex_match_simple("(token|password|client-key-data)\"?:", text->str, G_REGEX_RAW, 0);
}

static void test_secrets(Checklist *list, const Settings *settings)
{
    const mode_t either = S_IROTH | S_IWOTH;

    checklist_begin(list, "secrets");
    if (holds_secret(settings))
        test_mode(list, settings->path, either, "holds a password or a secret URL");
    else
        test_mode(list, settings->path, S_IWOTH, "can run commands on every node");
    test_mode(list, settings->ssh.keyfile, either, "is a private key");
    test_mode(list, settings->ssh.known_hosts, S_IWOTH, "says which nodes are trusted");
    test_mode(list, settings->email.smtp_password_file, either, "holds a password");
    test_mode(list, settings->prometheus.password_file, either, "holds a password");
    test_mode(list, settings->prometheus.token_file, either, "holds a token");
    test_mode(list, settings->kubernetes.token_file, either, "holds a token");
    if (holds_credentials(settings->kubernetes.kubeconfig))
        test_mode(list, settings->kubernetes.kubeconfig, either, "holds credentials");
    else
        test_mode(list, settings->kubernetes.kubeconfig, S_IWOTH, "can name a program to run");
    if (!checklist_has_item(list))
        checklist_add(list, GRADE_OK, "no secret file is open to every user");
}

static gboolean check_folder(const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, "%s is not a directory", path);
    if (access(path, W_OK | X_OK) < 0)
        return error_set_errno(error, "%s cannot write in %s", g_get_user_name(), path);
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
    const char *name = NULL;

    while (dir && (name = g_dir_read_name(dir))) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (g_regex_match_simple("(\\.db|lock|known_hosts)$", name, G_REGEX_RAW, 0) &&
            access(path, R_OK | W_OK) < 0)
            return error_set_errno(error, "%s cannot write %s", g_get_user_name(), path);
    }
    return TRUE;
}

static void test_store_file(Checklist *list, const char *folder)
{
    static const Advice advice[] = {
        { CHECKER_ERROR_VERSION, "install that release of " PACKAGE_NAME " again" },
        { CHECKER_ERROR_LOCKED, "try again when the program that has locked the file has ended" },
        { CHECKER_ERROR_FAILED,
          "restore the file, or move it aside to start a new history; " PACKAGE_NAME
          " still recognizes its own drains" },
    };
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
        checklist_fix(list, "check that the mail and the webhook work; each sweep tries again");
    } else {
        checklist_add(list, GRADE_OK, "%s", folder);
    }
}

static void test_store(Checklist *list, const char *state_dir)
{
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
        test_store_file(list, state_dir);
    } else {
        checklist_add(list, GRADE_OK, "%s will be made by the first sweep", state_dir);
    }
}

static void test_log(Checklist *list, const LoggerSettings *logger, const char *key,
                     const char *path)
{
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autoptr(GError) error = NULL;
    struct stat status;

    if (!path)
        return;
    if (!log_check_file(path, &error)) {
        checklist_add(list, GRADE_FAILED, "%s cannot be written: %s", path, error->message);
        checklist_fix(list, "make %s and let %s write the file there, or change [logger] %s",
                      folder, g_get_user_name(), key);
    } else if (logger->backup_count > 0 && logger->max_filesize_megabytes > 0 &&
               lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
               !check_folder(folder, &error)) {
        checklist_add(list, GRADE_WARNING, "%s cannot be rotated: %s", path, error->message);
        checklist_fix(list,
                      "allow writing in that directory, or use logrotate and set backup_count = 0");
    } else {
        checklist_add(list, GRADE_OK, "%s", path);
    }
}

static void test_logs(Checklist *list, const LoggerSettings *logger)
{
    g_autoptr(GError) error = NULL;

    checklist_begin(list, "logs");
    test_log(list, logger, "info_filename", logger->info_filename);
    if (g_strcmp0(logger->error_filename, logger->info_filename) != 0)
        test_log(list, logger, "error_filename", logger->error_filename);
    if (logger->syslog && log_check_syslog(&error)) {
        checklist_add(list, GRADE_OK, "syslog at " SYSTEM_LOG_SOCKET);
    } else if (logger->syslog) {
        checklist_add(list, GRADE_FAILED, "syslog at %s", error->message);
        checklist_fix(list, "start journald or a syslog daemon, or turn [logger] syslog off");
    }
}

static void test_metrics(Checklist *list, const char *path)
{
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
        checklist_add(list, GRADE_OK, "%s", path);
    }
}

static void test_publish_dir(Checklist *list, const char *path)
{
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
        checklist_add(list, GRADE_OK, "%s%s", path,
                      is_made ? "" : " will be made by the next sweep");
    }
}

/* Settings that the file states, and that have no effect */

typedef struct {
    gboolean applies;
    const char *section;
    const char *keys; /* separated by spaces; after a !, all of the section's but those */
    const char *why;
    const char *to_enable; /* what gives them an effect, or NULL */
} UnusedRule;

static void report_unused(Checklist *list, const Settings *settings, const UnusedRule *rule)
{
    g_autofree const char **keys = config_keys(rule->section);
    g_auto(GStrv) listed = text_split(rule->keys, "! ");
    g_autoptr(GString) stated = g_string_new(NULL);
    const char *first = NULL;
    guint count = 0;

    for (const char **key = keys; *key; key++) {
        const char *origin = settings_origin(settings, rule->section, *key);

        if (!origin || g_strv_contains((const char **)listed, *key) == (*rule->keys == '!'))
            continue;
        g_string_append_printf(stated, "%s%s", count++ ? ", " : "", *key);
        first = first ? first : origin;
    }
    if (count == 0)
        return;
    checklist_add(list, GRADE_WARNING, "%s: [%s] %s %s no effect, since %s", first, rule->section,
                  stated->str, count > 1 ? "have" : "has", rule->why);
    checklist_fix(list, "remove %s%s%s", count > 1 ? "them" : "it", rule->to_enable ? ", or " : "",
                  text_or_empty(rule->to_enable));
}

static void report_keys(Checklist *list, const Settings *s)
{
    g_autofree char *sendmail = mail_program(&s->email);
    gboolean by_ssh = s->probe.transport == TRANSPORT_SSH;
    const UnusedRule rules[] = {
        { TRUE, "misc", "post_check_wait_time_s", "[ssh] fanout limits the load", NULL },
        { !by_ssh, "ssh", "!fanout connect_timeout_s", "[probe] command reaches the nodes",
          "set [probe] transport = ssh" },
        { by_ssh, "probe", "command", "the transport is ssh", "set transport = command" },
        { by_ssh && s->ssh.host_key_checking == HOST_KEYS_OFF, "ssh", "known_hosts",
          "any host key is accepted", "change host_key_checking" },
        { !s->email.enabled, "email", "!enabled smtp_timeout_s", "mail is off",
          "set enabled = true" },
        { !s->email.enabled, "idle",
          "repeat_s low_percent cancel_after_mails mail_domain address_map template cc reply_to",
          "mail is off", "set [email] enabled = true" },
        { s->email.enabled && sendmail, "email",
          "smtp_port smtp_user smtp_password smtp_password_file smtp_is_ssl smtp_ca_file",
          "mail goes to this machine's sendmail", "set smtp_server" },
        { !s->logger.info_filename && !s->logger.error_filename, "logger",
          "max_filesize_megabytes backup_count", "there is no log file", "set info_filename" },
        { !s->misc.do_drain_nodes && (s->resume.enabled || s->resume.reboot), "resume",
          "enabled reboot", "a sweep only reports", "set [misc] do_drain_nodes = true" },
        { !s->resume.enabled, "resume",
          "after_passes after_s max_per_week test_command test_timeout_s",
          "no node is resumed automatically", "set enabled = true" },
        { s->resume.enabled && !s->resume.test_command, "resume", "test_timeout_s",
          "there is no test", "set test_command" },
        { !s->resume.reboot, "resume", "max_rebooting", "no node is rebooted",
          "set reboot = true" },
        { !s->prometheus.url && !pods_are_configured(s), "prometheus", "!url", "no server is named",
          "set url" },
        { s->prometheus.url != NULL, "kubernetes", "prometheus_namespace prometheus_selector",
          "[prometheus] url names the server", NULL },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (rules[i].applies)
            report_unused(list, s, &rules[i]);
    }
}

/* Takes the section's entries out of `unmatched`, if it reports the whole section. */
static void report_section(Checklist *list, const Site *site, const GPtrArray *nodes,
                           GPtrArray *unmatched, const char *section, const char *hosts,
                           char **features)
{
    g_autoptr(GString) entries = g_string_new(NULL);

    FOR_EACH (const Node, node, nodes) {
        if (site_section_applies(site, hosts, features, node))
            return;
    }
    for (guint i = 0; i < unmatched->len;) {
        const Unmatched *entry = unmatched->pdata[i++];

        if (g_str_equal(entry->section, section)) {
            g_string_append_printf(entries, "; %s", entry->sentence);
            g_ptr_array_remove_index(unmatched, --i);
        }
    }
    checklist_add(list, GRADE_WARNING, "%s: [%s] has no effect, since it matches no node%s",
                  site->settings->path, section, entries->str);
    checklist_fix(
        list, "remove it, or correct its nodes and features; \"sinfo -o '%%N %%f'\" lists them");
}

static void report_lists(Checklist *list, const Site *site, const Cluster *cluster)
{
    const Settings *settings = site->settings;
    const GPtrArray *nodes = cluster->nodes;
    g_autoptr(GPtrArray) unmatched = unmatched_find(settings, cluster);

    FOR_EACH (const ExpectGroup, group, settings->expect_groups)
        report_section(list, site, nodes, unmatched, group->section, group->nodes, group->features);
    FOR_EACH (const FindingsGroup, group, settings->findings_groups) {
        if (group->nodes || group->features)
            report_section(list, site, nodes, unmatched, group->section, group->nodes,
                           group->features);
    }
    FOR_EACH (const SiteCheck, check, settings->checks)
        report_section(list, site, nodes, unmatched, check->section, check->nodes, check->features);
    FOR_EACH (const LoadTest, test, settings->tests)
        report_section(list, site, nodes, unmatched, test->section, test->nodes, test->features);
    FOR_EACH (const Unmatched, entry, unmatched) {
        checklist_add(list, GRADE_WARNING, "%s", entry->sentence);
        checklist_fix(list, "correct it or remove it; a range of nodes is written as gpu[07-09]");
    }
}

static void test_unused(Checklist *list, const Site *site, const Cluster *cluster)
{
    checklist_begin(list, "settings");
    report_keys(list, site->settings);
    if (cluster->nodes)
        report_lists(list, site, cluster);
    if (!checklist_has_item(list))
        checklist_add(list, GRADE_OK, "no unused setting was found");
}

/* The whole run */

static const Advice config_advice[] = {
    { CHECKER_ERROR_NO_CONFIG, "run \"" PACKAGE_NAME " init\"" },
    { CHECKER_ERROR_NO_FILE,
      "name the right file with -c, or write one with \"" PACKAGE_NAME " init\"" },
    { CHECKER_ERROR_DENIED,
      "run this as the user who runs the sweep, and let that user read the file" },
    { CHECKER_ERROR_FAILED,
      "correct the file (see " PACKAGE_NAME ".ini(5)); nothing else is tested until then" },
};

Checklist *doctor_run(const char *config, const char *nodes, gboolean send_test)
{
    Checklist *list = checklist_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = config_load(config, CONFIG_REQUIRED, rules_codes(), &error);
    g_autoptr(Site) site = settings ? site_new(settings, &error) : NULL;

    checklist_begin(list, "config");
    if (!site) {
        checklist_add_error(list, error, config_advice);
        return list;
    }
    checklist_add(list, GRADE_OK, "%s", settings->path);

    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    test_secrets(list, settings);
    doctor_test_cluster(list, site, cluster, nodes);
    test_store(list, settings->misc.state_dir);
    test_logs(list, &settings->logger);
    test_metrics(list, settings->report.metrics_file);
    test_publish_dir(list, settings->jobs.publish_dir);
    doctor_test_servers(list, settings, send_test);
    test_unused(list, site, cluster);
    return list;
}
