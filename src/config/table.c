/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every setting, as a row. Reading, defaults, limits, freeing and hints all follow from it.
 *
 * A new setting is a field in model/settings.h, a row here, and its lines in the man page and the
 * example. A test compares both with this table.
 */
#include "config/private.h"

#include <stddef.h>
#include <string.h>

#include "util/span.h"

enum { MANY = 1000000 };

static const char *const host_key_choices[] = { "accept-new", "strict", "off", NULL };
static const char *const transport_choices[] = { "ssh", "command", NULL };
static const char *const severity_choices[] = { "ignore", "note", "warning", "fault", NULL };
static const char *const exporter_choices[] = { "dcgm",      "nvidia_gpu_exporter",
                                                "princeton", "arena",
                                                "nautilus",  NULL };
static const char *const format_choices[] = { "dcgmi", "gpu-burn", "nccl-tests", "exit-status",
                                              NULL };
G_STATIC_ASSERT(FORMAT_EXIT_STATUS == 3);
G_STATIC_ASSERT(EXPORTER_NAUTILUS == 4);
G_STATIC_ASSERT(HOST_KEYS_OFF == 2 && TRANSPORT_COMMAND == 1 && SEVERITY_FAULT == 3);
G_STATIC_ASSERT(sizeof(Severity) == sizeof(int));

/* clang-format off */
#define ROW(base, section_, key_, field, type_, ...) \
    { .section = section_, .key = key_, .type = TYPE_##type_, .offset = offsetof(base, field), \
      .fallback = __VA_ARGS__ }
/* Most keys are spelled as their fields are. After the type comes the default. */
#define SET(section, key, ...) ROW(Settings, #section, #key, section.key, __VA_ARGS__)
#define SET_AS(section, key, field, ...) ROW(Settings, #section, #key, section.field, __VA_ARGS__)
#define EXPECT(key, field, ...) ROW(ExpectGroup, TABLE_EXPECT, #key, field, __VA_ARGS__)
#define CHECK(key, ...) ROW(SiteCheck, TABLE_CHECK, #key, key, __VA_ARGS__)
#define TEST(key, ...) ROW(LoadTest, TABLE_TEST, #key, key, __VA_ARGS__)
#define FINDINGS(key, ...) ROW(FindingsGroup, TABLE_FINDINGS, #key, key, __VA_ARGS__)
#define IDLE(key, ...) ROW(IdleSettings, TABLE_IDLE, #key, key, __VA_ARGS__)
#define METRIC(key, ...) SET_AS(prometheus, key, names.key, __VA_ARGS__)
#define RANGE(low, high) .min = (low), .max = (high)
#define OLD .flags = SETTING_OLD

const Setting table_rows[] = {
    SET_AS(nodes, partitions_to_check, partitions, WORDS, NULL, OLD | SETTING_KEEP_EMPTY),
    SET(nodes, states_to_check,           STATES,  "allocated,mixed,idle", OLD),
    SET(nodes, states_not_to_check,       STATES,  "drain", OLD),
    SET_AS(nodes, include_nodes, include, HOSTS,   NULL, OLD),
    SET_AS(nodes, exclude_nodes, exclude, HOSTS,   NULL, OLD),

    SET(ssh, user,                    LINE,   "root", OLD),
    SET_AS(ssh, keyfilename, keyfile, PATH,   NULL, OLD, .alias = "keyfile"),
    SET(ssh, port,                    NUMBER, "22", RANGE(1, 65535)),
    SET(ssh, known_hosts,             PATH,   NULL),
    SET(ssh, host_key_checking,       CHOICE, "accept-new", .choices = host_key_choices),
    SET(ssh, key_exchange,            LIST,   NULL),
    SET(ssh, connect_timeout_s,       NUMBER, "10", RANGE(1, HOUR_S)),
    SET(ssh, fanout,                  NUMBER, "64", RANGE(1, 4096)),

    SET(probe, transport,  CHOICE,    "ssh", .choices = transport_choices),
    SET(probe, command,    ARGUMENTS, NULL),
    SET(probe, nvidia_smi, LINE,      NULL),
    SET(probe, deadline_s, NUMBER,    "600", RANGE(1, DAY_S)),
    SET(probe, daemons,    LIST,      NULL),

    SET(email, enabled,            BOOLEAN,    "false", OLD),
    SET(email, to,                 RECIPIENTS, NULL, OLD | SETTING_MAIL_ONLY),
    SET(email, from,               SENDER,     NULL, OLD | SETTING_MAIL_ONLY),
    SET(email, signature,          SIGNATURE,  NULL, OLD | SETTING_MAIL_ONLY),
    SET(email, smtp_server,        SERVER,     NULL),
    SET(email, smtp_port,          NUMBER,     "25", RANGE(1, 65535)),
    SET(email, smtp_user,          LINE,       NULL),
    SET(email, smtp_password,      LINE,       NULL, .flags = SETTING_SECRET),
    SET(email, smtp_password_file, PATH,       NULL),
    SET(email, smtp_is_ssl,        BOOLEAN,    "false"),
    SET(email, smtp_ca_file,       PATH,       NULL),
    SET(email, smtp_timeout_s,     NUMBER,     "30", RANGE(1, HOUR_S)),

    SET(logger, info_filename,                       PATH,    NULL, OLD),
    SET(logger, error_filename,                      PATH,    NULL, OLD),
    SET(logger, max_filesize_megabytes,              NUMBER,  "100", RANGE(0, MANY), OLD),
    SET(logger, backup_count,                        NUMBER,  "1", RANGE(0, MANY), OLD),
    SET_AS(logger, do_print_stdout_stderr, do_print, BOOLEAN, "true", OLD),
    SET(logger, syslog,                              BOOLEAN, "false"),

    SET(misc, do_drain_nodes,  BOOLEAN, "false", OLD),
    SET(misc, check_timeout_s, NUMBER,  "60", RANGE(0, DAY_S), OLD),
    { .section = "misc", .key = "post_check_wait_time_s", .type = TYPE_NUMBER,
      OLD | SETTING_UNUSED },
    SET(misc, state_dir,       PATH,    LOCALSTATEDIR "/lib/gpu-checker"),
    SET(misc, slurm_conf,      PATH,    NULL),
    SET(misc, slurm_timeout_s, NUMBER,  "30", RANGE(1, HOUR_S)),
    SET(misc, sweep_timeout_s, NUMBER,  "3000", RANGE(10, DAY_S)),
    SET(misc, history_days,    NUMBER,  "730", RANGE(1, 36500)),

    SET(drain, confirm_delay_s,   NUMBER, "5", RANGE(0, HOUR_S)),
    SET(drain, boot_grace_s,      NUMBER, "300", RANGE(0, YEAR_S)),
    SET(drain, max_drained_nodes, QUOTA,  "10%", RANGE(0, MANY)),

    SET(resume, enabled,        BOOLEAN, "false"),
    SET(resume, after_passes,   NUMBER,  "3", RANGE(1, MANY)),
    SET(resume, after_s,        NUMBER,  "900", RANGE(0, YEAR_S)),
    SET(resume, max_per_week,   NUMBER,  "2", RANGE(0, MANY)),
    SET(resume, test_command,   SCRIPT,  NULL),
    SET(resume, test_timeout_s, NUMBER,  "1800", RANGE(1, DAY_S)),
    SET(resume, tests,          WORDS,   NULL, .flags = SETTING_OWN),
    SET(resume, reboot,         BOOLEAN, "false"),
    SET(resume, max_rebooting,  NUMBER,  "2", RANGE(1, MANY)),

    SET(testing, partition,   LINE,   NULL),
    SET(testing, user,        LINE,   NULL),
    SET(testing, account,     LINE,   NULL),
    SET(testing, qos,         LINE,   NULL),
    SET(testing, max_running, NUMBER, "4", RANGE(1, MANY)),
    SET(testing, work_dir,    LINE,   "/var/tmp"),

    SET(hook, standalone, BOOLEAN, "false"),

    SET(report, metrics_file,      PATH,   NULL),
    SET(report, webhook_url,       URL,    NULL, .flags = SETTING_SECRET),
    SET(report, webhook_url_file,  PATH,   NULL),
    SET(report, command,           SCRIPT, NULL),
    SET(report, command_timeout_s, NUMBER, "30", RANGE(1, HOUR_S)),

    IDLE(window_s,              NUMBER,     "21600", RANGE(1, 30 * DAY_S)),
    IDLE(threshold_percent,     REAL,       "2", RANGE(0, 100)),
    IDLE(repeat_s,              NUMBER,     "21600", RANGE(0, YEAR_S)),
    IDLE(start_window_s,        NUMBER,     NULL, RANGE(0, 30 * DAY_S)),
    IDLE(low_percent,           REAL,       NULL, RANGE(0, 100), .flags = SETTING_ZERO),
    IDLE(cancel_after_mails,    NUMBER,     NULL, RANGE(0, 1000)),
    IDLE(mail_domain,           DOMAIN,     NULL),
    IDLE(address_map,           PATH,       NULL),
    ROW(IdleSettings, TABLE_IDLE, "template", template_file, PATH, NULL),
    IDLE(cc,                    RECIPIENTS, NULL),
    IDLE(reply_to,              RECIPIENTS, NULL),
    IDLE(exempt_users,          LIST,       NULL),
    IDLE(exempt_accounts,       LIST,       NULL),
    IDLE(exempt_qos,            LIST,       NULL),
    IDLE(exempt_partitions,     LIST,       NULL),
    IDLE(exempt_namespaces,     LIST,       NULL),
    IDLE(exempt_memory_percent, REAL,       NULL, RANGE(0, 100), .flags = SETTING_ZERO),
    IDLE(partitions,            LIST,       NULL, .flags = SETTING_SELECTOR),
    IDLE(qos,                   LIST,       NULL, .flags = SETTING_SELECTOR),
    IDLE(interactive,           BOOLEAN,    NULL, .flags = SETTING_SELECTOR),

    SET(jobs, publish_dir,  PATH,    NULL),
    SET(jobs, notify_owner, BOOLEAN, "false"),

    SET(prometheus, url,           URL,    NULL, .flags = SETTING_SECRET),
    SET(prometheus, exporter,      CHOICE, "dcgm", .choices = exporter_choices),
    SET(prometheus, match,         FILTERS, NULL),
    SET(prometheus, ca_file,       PATH,   NULL),
    SET(prometheus, token_file,    PATH,   NULL),
    SET(prometheus, user,          LINE,   NULL),
    SET(prometheus, password,      LINE,   NULL, .flags = SETTING_SECRET),
    SET(prometheus, password_file, PATH,   NULL),
    SET(prometheus, timeout_s,     NUMBER, "30", RANGE(1, HOUR_S)),
    METRIC(uuid_label,          METRICS, NULL),
    METRIC(utilization_metric,  METRIC,  NULL),
    METRIC(utilization_scale,   REAL,    NULL, RANGE(0, G_MAXINT)),
    METRIC(memory_used_metric,  METRIC,  NULL),
    METRIC(memory_total_metric, METRICS, NULL),
    METRIC(memory_scale,        REAL,    NULL, RANGE(0, G_MAXINT)),
    METRIC(mig_metric,          METRIC,  NULL),
    METRIC(mig_scale,           REAL,    NULL, RANGE(0, G_MAXINT)),
    METRIC(mig_label,           METRIC,  NULL),
    METRIC(video_metrics,       METRICS, NULL),
    METRIC(controller_metric,   METRIC,  NULL),

    SET(kubernetes, kubeconfig,           PATH,   NULL),
    SET(kubernetes, context,              LINE,   NULL),
    SET(kubernetes, server,               URL,    NULL),
    SET(kubernetes, token_file,           PATH,   NULL),
    SET(kubernetes, ca_file,              PATH,   NULL),
    SET(kubernetes, timeout_s,            NUMBER, "60", RANGE(1, HOUR_S)),
    SET(kubernetes, page_size,            NUMBER, "250", RANGE(1, 10000)),
    SET(kubernetes, prometheus_namespace, LINE,   NULL),
    SET(kubernetes, prometheus_selector,  LINE,   NULL),
    SET(kubernetes, checkpoint_file,      LINE,
        "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"),
    SET(kubernetes, mail_annotation,      LINE,   "gpu-checker/mail"),
    SET(kubernetes, role_bindings,        WORDS,  NULL),

    EXPECT(nodes, nodes,                                HOSTS,    NULL),
    EXPECT(features, features,                          WORDS,    NULL),
    EXPECT(nvlinks, expect.nvlinks,                     NUMBER,   NULL, RANGE(0, 256)),
    EXPECT(pcie_width, expect.pcie_width,               NUMBER,   NULL, RANGE(1, 32)),
    EXPECT(max_temperature_c, expect.max_temperature_c, NUMBER,   NULL, RANGE(1, 150)),
    EXPECT(driver_version, expect.driver_version,       LIST,     NULL),
    EXPECT(vbios_version, expect.vbios_version,         LIST,     NULL),
    EXPECT(ignore_gpus, expect.ignore_gpus,             GPUS,     NULL),
    EXPECT(ports, expect.ports,                         NUMBER,   NULL, RANGE(0, 256)),
    EXPECT(port_rate_gbps, expect.port_rate_gbps,       NUMBER,   NULL, RANGE(1, 10000)),
    EXPECT(mounts, expect.mounts,                       MOUNTS,   NULL),

    CHECK(command,   SCRIPT, NULL),
    CHECK(timeout_s, NUMBER, "30", RANGE(1, DAY_S)),
    CHECK(severity,  CHOICE, "warning", .choices = severity_choices),
    CHECK(nodes,     HOSTS,  NULL),
    CHECK(features,  WORDS,  NULL),

    TEST(command,    SCRIPT,  NULL),
    TEST(format,     CHOICE,  NULL, .choices = format_choices),
    TEST(builtin,    BOOLEAN, NULL),
    TEST(duration_s, NUMBER,  G_STRINGIFY(BUILTIN_DURATION_S), RANGE(1, DAY_S - BUILTIN_MARGIN_S)),
    TEST(timeout_s,  NUMBER,  "1800", RANGE(1, DAY_S)),
    TEST(every_s,    NUMBER,  NULL, RANGE(0, YEAR_S)),
    TEST(nodes,      HOSTS,   NULL),
    TEST(features,   WORDS,   NULL),

    FINDINGS(nodes,    HOSTS, NULL),
    FINDINGS(features, WORDS, NULL),

    { .section = NULL },
};
/* clang-format on */

const Setting table_severity = { .section = TABLE_FINDINGS,
                                 .type = TYPE_CHOICE,
                                 .choices = severity_choices };

const Setting *table_find(const char *section, const char *key)
{
    for (const Setting *row = table_rows; row->section; row++) {
        if ((!section || strcmp(row->section, section) == 0) &&
            (strcmp(row->key, key) == 0 || g_strcmp0(row->alias, key) == 0))
            return row;
    }
    return NULL;
}

const char **table_sections(void)
{
    const char **names = g_new0(const char *, G_N_ELEMENTS(table_rows) + 1);
    guint count = 0;

    for (const Setting *row = table_rows; row->section; row++) {
        if (!g_strv_contains(names, row->section))
            names[count++] = row->section;
    }
    return names;
}

const char **config_keys(const char *section)
{
    g_return_val_if_fail(section, NULL);
    guint count = 0;

    const char **keys = g_new0(const char *, G_N_ELEMENTS(table_rows));
    for (const Setting *row = table_rows; row->section; row++) {
        if (strcmp(row->section, section) == 0)
            keys[count++] = row->key;
    }
    return keys;
}

gboolean table_is_named(const char *section)
{
    return strcmp(section, TABLE_EXPECT) == 0 || strcmp(section, TABLE_CHECK) == 0 ||
           strcmp(section, TABLE_TEST) == 0 || strcmp(section, TABLE_FINDINGS) == 0 ||
           strcmp(section, TABLE_IDLE) == 0;
}
