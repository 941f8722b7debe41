/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the settings that the file states, and that have no effect. */
#include "doctor/private.h"

#include "config/config.h"
#include "notify/notify.h"
#include "usage/usage.h"
#include "util/text.h"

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
        { !s->report.command, "report", "command_timeout_s", "there is no command", "set command" },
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

void doctor_test_unused(Checklist *list, const Site *site, const Cluster *cluster)
{
    checklist_begin(list, "settings");
    report_keys(list, site->settings);
    if (cluster->nodes)
        report_lists(list, site, cluster);
    if (!checklist_has_item(list))
        checklist_add(list, GRADE_OK, "no unused setting was found");
}
