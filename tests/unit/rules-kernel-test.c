/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel log, as dmesg prints it and as each awk on this machine condenses it. */
#include <string.h>

#include "rules-fixture.h"
#include "util/text.h"

#define NOW "[199000.000001] "
#define OLD "[ 1000.500000] "
#define MORE "\n                "
#define XID "NVRM: Xid (PCI:0000:1a:00): "
#define SXID "nvidia-nvswitch2: SXid (PCI:0000:c4:00.0): "
#define LINK " XC0 i0 Link 03 (0x00000001 0x00000002 0x00000000)"
#define ACTION XID "154, GPU recovery action changed from 0x9 (Some) to "
#define OPENING "NVRM: The NVIDIA GPU 0000:1a:00.0"
#define MIDDLE "NVRM: (PCI ID: 10de:2330) installed in this system has"
#define SYMPTOM "NVRM: fallen off the bus and is not responding to commands."

#define OFF_BUS "faulty gpu-off-bus:fault"
#define RESET "faulty xid-reset:fault"
#define SWITCH_FATAL "faulty sxid-fatal:fault"
#define WARNING "warning xid-warning:warning"
#define APPLICATION "ok xid-application:note"

static Evidence *node_that_reads_none(const char *log)
{
    Evidence *node = fixture_node();

    fixture_put(node, SECTION_KERNEL, 0, log);
    return node;
}

static Evidence *node_with_log(const char *log)
{
    Evidence *node = node_that_reads_none(log);

    /* With None, an Xid 154 would prove that the reset was done. */
    fixture_set(node, 1, "gpu_recovery_action", "N/A");
    return node;
}

static const struct {
    const char *log;
    const char *summary;
} logs[] = {
    { "", "ok" },
    { NOW XID "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.", OFF_BUS },
    { NOW XID "48, An uncorrectable double bit error", RESET },
    { NOW XID "64, pid=7, Row remapper failed", "faulty xid-replace:fault" },
    { NOW XID "151, Key rotation", "faulty xid-reboot:fault" },
    { NOW XID "109, pid=7, name=a, CTX SWITCH TIMEOUT", WARNING },
    { NOW XID "173, x", RESET },
    { NOW XID "174, pid=7, name=a, x", APPLICATION },
    { NOW XID "175, x", RESET },
    { NOW XID "176, x", WARNING },
    { NOW XID "9999, new", WARNING },
    { NOW XID "94, pid=7, name=a, Contained", APPLICATION },
    { NOW XID "45, pid=7, name=a, Ch 1 caused by previous Xid 79", APPLICATION },
    { NOW "NVRM: Xid (0000:1a:00): 62, halted", RESET },
    { NOW "NVRM: Xid (PCI:0000:1a:00 GPU-I:01 GPU-CI:00): 95, pid=7, name=a, Uncontained", RESET },

    /* Time stamps. */
    { "<4>" NOW XID "119, x", RESET },
    { "<4>" XID "119, x", RESET },
    { NOW "[ T4711] " XID "119, x", RESET },
    { "[Mon Jan  5 10:00:00 2026] " XID "119, x", RESET },
    { "kernel: " XID "119, x\r\n", RESET },
    { "[999999.000000] " XID "119, x", RESET },
    { OLD XID "119, x", "warning xid-reset:warning" },
    { OLD XID "119, x\n" OLD XID "119, x\n" NOW XID "119, x", RESET },
    { OLD "NVRM: Xid (PCI:0000:ff:00): 119, a GPU that is not there to read clean", RESET },

    /* Off the bus without a number. */
    { NOW "NVRM: GPU 0000:1a:00.0: GPU has fallen off the bus.", OFF_BUS },
    { NOW "NVRM: GPU at 0000:1a:00.0 has fallen off the bus.", OFF_BUS },
    { NOW XID "79, x\n" NOW "NVRM: GPU 0000:1a:00.0: GPU has fallen off the bus.", OFF_BUS },
    { NOW OPENING MORE MIDDLE MORE SYMPTOM, OFF_BUS },
    { NOW OPENING "\n" NOW MIDDLE "\n" NOW SYMPTOM, OFF_BUS },
    { NOW OPENING "\\x0a" MIDDLE "\\x0a" SYMPTOM, OFF_BUS },
    { NOW OPENING MORE "NVRM: is not supported\n" NOW "a[7]: segfault in x" MORE SYMPTOM, "ok" },

    /* Classes that the text decides. */
    { NOW XID "145, RLW_REMAP Nonfatal" LINK, WARNING },
    { NOW XID "149, NETIR Fatal  " LINK, RESET },
    { NOW XID "145, A Nonfatal" LINK "\n" NOW XID "145, A Fatal" LINK "\n" NOW XID
              "145, A Nonfatal" LINK,
      RESET " xid-warning:warning" },
    { NOW ACTION "0x1 (GPU Reset Required)", RESET },
    { NOW ACTION "0x2 (Node Reboot Required)", "faulty xid-reboot:fault" },
    { NOW ACTION "0x3 (Drain P2P)", WARNING },
    { NOW ACTION "0x1f (New)", WARNING },
    { NOW ACTION "0x1 (GPU Reset Required)\n" NOW ACTION "0x0 (None)", "ok" },
    { NOW ACTION "0x4 (Drain)\n" NOW ACTION "0x0 (None)\n" NOW ACTION "0x4 (Drain)", RESET },
    { NOW SXID "20034, Fatal, Link 30\n" NOW SXID "20034, Severity 1 Engine 30",
      "faulty sxid-fatal:fault" },
    { NOW SXID "23001, egress error", "faulty sxid-fatal:fault" },
    { NOW SXID "12028, Non-fatal, Link 32", "warning sxid-nonfatal:warning" },
    { NOW SXID "11012, Non-fatal, Link 1 single bit", "ok sxid-corrected:note" },
    { NOW SXID "22013, Non-fatal, Link 57 Minion Link DLREQ interrupt", "ok sxid-nonfatal:note" },
    { NOW SXID "10007, x", SWITCH_FATAL },
    { NOW SXID "26002, x", SWITCH_FATAL },
    { NOW SXID "26006, x", SWITCH_FATAL },
    { NOW SXID "10006, Temperature 120C | Shutting Down", SWITCH_FATAL },
    { NOW SXID "10006, Temperature 100C", "warning sxid-nonfatal:warning" },
    { NOW SXID "10004, 100C\n" NOW SXID "10004, 120C, Shutting Down\n" NOW SXID "10004, 100C",
      SWITCH_FATAL " sxid-nonfatal:warning" },
    { NOW SXID "10005, Shutting Down", "warning sxid-nonfatal:warning" },

    /* What users choose can neither cause a fault nor hide one. */
    { NOW "a[7]: segfault at 0 in " XID "79, x", "ok" },
    { NOW "a[7]: segfault at 0 in x" MORE XID "79, x" MORE NOW XID "79, x", "ok" },
    { NOW "NVRM: [7]: segfault in GPU 0000:1a:00.0: GPU has fallen off the bus.", "ok" },
    { "[a[7]: segfault in ] " XID "79, x", "ok" },
    { NOW XID "13, pid=7, name=): 79, Fatal \xff\033, x", APPLICATION },
    { NOW XID "13, pid=7, name=" MORE XID "79, x", APPLICATION },
    { NOW XID "145, pid=7, name=, A Fatal XC0 , A Nonfatal" LINK, WARNING },
    { NOW XID "145, pid=7, name=, A Fatal " MORE ", A Nonfatal" LINK, WARNING },
    { NOW XID "145, pid=7, name=, Nonfatal" MORE MORE ", A Fatal" LINK, RESET },
    { NOW XID "154, pid=7, name= to 0x0 (None), GPU recovery action changed to 0x1 (Reset)",
      RESET },
};

static void test_logs(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autoptr(Evidence) node = node_with_log(logs[i].log);

        g_test_message("log %u", i);
        fixture_expect(node, logs[i].summary);
        for (const char *const *awk = fixture_awks(); *awk; awk++) {
            fixture_put(node, SECTION_KERNEL, 0, logs[i].log);
            fixture_filter(node, SECTION_KERNEL, *awk);
            fixture_expect(node, logs[i].summary);
        }
    }
}

static void test_flood(void)
{
    g_autoptr(GString) log = g_string_new(NOW XID "48, first of all\n");

    for (int i = 0; i < 4000; i++) {
        g_string_append_printf(log, NOW XID "31, pid=%d, name=job%d, MMU Fault\n", i, i);
        g_string_append_printf(log, NOW XID "%d, unheard of\n", 1000 + i);
        g_string_append_printf(log, NOW "NVRM: Xid (PCI:%04x:00:00): 43, elsewhere\n", i);
    }
    g_string_append(log, NOW XID "79, last of all\n");

    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        g_autoptr(Evidence) node = node_with_log(log->str);
        g_autoptr(Verdict) verdict = NULL;

        fixture_filter(node, SECTION_KERNEL, *awk);
        g_assert_cmpuint(evidence_section(node, SECTION_KERNEL)->text->len, <, 64000);
        verdict = fixture_judge(node);
        g_assert_nonnull(verdict_find(verdict, "xid-reset", SEVERITY_FAULT));
        g_assert_nonnull(verdict_find(verdict, "gpu-off-bus", SEVERITY_FAULT));
        g_assert_cmpint(verdict_outcome(verdict, "xid-replace"), ==, OUTCOME_UNKNOWN);
        g_assert_cmpuint(verdict->findings->len, <, 200);
        g_assert_nonnull(strstr(evidence_section(node, SECTION_KERNEL)->text->str,
                                "name=job0, MMU Fault\n... 3998 more like this\n"));
    }
}

static void test_wording(void)
{
    g_autoptr(Evidence) node =
        node_with_log(NOW XID "31, pid=1, name=a, x\n... 5 more like this\n" NOW XID
                              "31, pid=2, name=ray::Worker, x\n");
    g_autoptr(Verdict) verdict = fixture_judge(node);
    const Finding *finding = verdict_first(verdict, SEVERITY_NOTE);

    g_assert_cmpstr(finding->message, ==,
                    "GPU 1 (0000:1a:00.0) logged Xid 31 (bad memory address) 7 times, last in "
                    "process ray::Worker, pid 2; this is usually the job's own problem");
    g_assert_cmpstr(finding->cause, ==, "Xid 31 at 0000:1a:00.0");
    g_assert_cmpstr(finding->gpu.serial, ==, "1700000000001");
    g_assert_true(finding->needs_boot);
}

static void test_unreadable(void)
{
    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        g_autoptr(Evidence) node = fixture_node();
        g_autoptr(Verdict) verdict = NULL;

        fixture_put(node, SECTION_KERNEL, 1,
                    "dmesg: read kernel buffer failed: Operation not permitted\n");
        fixture_filter(node, SECTION_KERNEL, *awk);
        fixture_expect(node, "ok reading-missing:note");
        verdict = fixture_judge(node);
        g_assert_nonnull(strstr(verdict_first(verdict, SEVERITY_NOTE)->message, "not permitted"));
        g_assert_cmpint(verdict_outcome(verdict, "xid-reset"), ==, OUTCOME_UNKNOWN);
    }
}

static Outcome outcome_after(const char *log, const char *boot_id, double uptime_s)
{
    g_autoptr(Evidence) node = node_with_log(log);
    g_autoptr(Snapshot) snapshot = sources_parse(node);
    g_autoptr(Verdict) verdict = NULL;

    log_position_set(&node->criteria->acknowledged, boot_id, uptime_s);
    verdict = rules_judge(snapshot, node->criteria);
    return verdict_outcome(verdict, "xid-reset");
}

static void test_acknowledged(void)
{
    g_autoptr(Evidence) node = node_with_log(OLD XID "48, x\n" NOW "eth0: link up\n");
    g_autoptr(Snapshot) snapshot = sources_parse(node);

    g_assert_cmpfloat(snapshot->log_end_s, ==, 1000.5);
    g_assert_cmpint(outcome_after(OLD XID "48, x", FIXTURE_BOOT_ID, 1000.5), ==, OUTCOME_PASS);
    /* Too old to be a fault, but no proof of repair. */
    g_assert_cmpint(outcome_after(OLD XID "48, x", FIXTURE_BOOT_ID, 1000.4), ==, OUTCOME_FAIL);
    g_assert_cmpint(outcome_after(OLD XID "48, x", "another boot", 2000), ==, OUTCOME_FAIL);
    g_assert_cmpint(outcome_after(XID "48, x", FIXTURE_BOOT_ID, 2000), ==, OUTCOME_FAIL);
    g_assert_cmpint(outcome_after(OLD XID "48, x\n" NOW XID "48, x", FIXTURE_BOOT_ID, 2000), ==,
                    OUTCOME_FAIL);
}

static void test_old_line_on_a_sick_gpu(void)
{
    g_autoptr(Evidence) node = node_with_log(OLD XID "48, x");

    fixture_set(node, 1, "dram_uncorrectable", "1");
    fixture_expect(node, "faulty ecc-uncorrectable:fault xid-reset:fault");
}

static void test_severity_by_number(void)
{
    g_autoptr(Evidence) node = node_with_log(NOW XID "48, x\n" NOW XID "95, x\n" NOW XID "13, x\n");

    criteria_set_severity(node->criteria, "xid-reset", SEVERITY_IGNORE);
    fixture_expect(node, APPLICATION);
    criteria_set_severity(node->criteria, "xid.95", SEVERITY_WARNING);
    criteria_set_severity(node->criteria, "xid.13", SEVERITY_FAULT);
    fixture_expect(node, "faulty xid-reset:warning xid-application:fault");
}

static void test_usual_sxid(void)
{
    g_autoptr(Evidence) node = node_with_log(NOW SXID "22013, Non-fatal, x\n");

    criteria_set_severity(node->criteria, "sxid-nonfatal", SEVERITY_FAULT);
    fixture_expect(node, "ok sxid-nonfatal:note");
    criteria_set_severity(node->criteria, "xid.22013", SEVERITY_WARNING);
    fixture_expect(node, "warning sxid-nonfatal:warning");
}

#define UNCONTAINED(stamp) "[" stamp "] " XID "95, Uncontained\n"
#define ASKS(stamp) "[" stamp "] " ACTION "0x1 (GPU Reset Required)\n"

static void test_what_a_reset_ends(void)
{
    static const char *const cases[][2] = {
        { UNCONTAINED("199000.0") ASKS("199000.1"), "ok" },
        { ASKS("199000.0") UNCONTAINED("199000.1"), "ok" },
        /* Nothing shows that the request still stood so much later. */
        { ASKS("190000.0") UNCONTAINED("199000.0"), "warning xid-reset:warning" },
        /* Nobody asked for it, or not for that GPU. */
        { UNCONTAINED("199000.0"), RESET },
        { ASKS("199000.0") NOW "NVRM: Xid (PCI:0000:2a:00): 95, x", RESET },
        /* Other classes. */
        { ASKS("199000.0") NOW XID "64, x", "faulty xid-replace:fault" },
        { ASKS("199000.0") NOW XID "79, x", OFF_BUS },
        /* Logged after the readings were taken, or after the driver took its request back. */
        { UNCONTAINED("200000.5") ASKS("200000.6"), RESET " xid-reset:fault" },
        { ASKS("199000.0") "[199001.0] " ACTION "0x0 (None)\n" UNCONTAINED("199002.0"), RESET },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = node_that_reads_none(cases[i][0]);

        g_test_message("%u", i);
        fixture_expect(node, cases[i][1]);
        fixture_remember(node);
        fixture_expect(node, cases[i][1]);
    }
}

static void log_more(Evidence *node, const char *lines)
{
    g_string_append(evidence_section(node, SECTION_KERNEL)->text, lines);
}

static void test_lines_after_a_reset(void)
{
    g_autoptr(Evidence) node = node_that_reads_none(UNCONTAINED("199000.0") ASKS("199000.1"));

    fixture_remember(node);
    log_more(node, UNCONTAINED("199500.0"));
    fixture_expect(node, RESET);
    fixture_remember(node);
    fixture_expect(node, RESET);
    log_more(node, ASKS("199600.0"));
    fixture_expect(node, "ok");
}

static void test_lines_while_a_reset_is_due(void)
{
    g_autoptr(Evidence) node = node_that_reads_none(ASKS("190000.0"));

    fixture_set(node, 1, "gpu_recovery_action", "Reset");
    fixture_remember(node);
    log_more(node, UNCONTAINED("199000.0"));
    fixture_set(node, 1, "gpu_recovery_action", "None");
    evidence_section(node, SECTION_KERNEL)->status = 1;
    fixture_remember(node);
    evidence_section(node, SECTION_KERNEL)->status = 0;
    fixture_expect(node, "ok");
}

static void test_acknowledged_request_proves_nothing(void)
{
    g_autoptr(Evidence) node = node_that_reads_none(UNCONTAINED("199000.0") ASKS("199000.1"));

    fixture_set(node, 1, "gpu_recovery_action", "Reset");
    fixture_remember(node);
    log_position_set(&node->criteria->acknowledged, FIXTURE_BOOT_ID, 199000.1);
    fixture_set(node, 1, "gpu_recovery_action", "None");
    log_more(node, "[199100.0] " XID "119, x\n");
    fixture_expect(node, RESET);
}

static void test_reset_asked_by_a_reading(void)
{
    g_autoptr(Evidence) node = node_that_reads_none(UNCONTAINED("199000.0"));
    g_autofree char *asked = NULL;

    fixture_set(node, 1, "gpu_recovery_action", "Reset");
    fixture_expect(node, RESET " recovery-action:fault");
    fixture_remember(node);
    asked = g_strdup(node->criteria->memo);
    fixture_set(node, 1, "gpu_recovery_action", "N/A");
    fixture_expect(node, RESET);
    fixture_set(node, 1, "gpu_recovery_action", "None");
    fixture_expect(node, "ok");
    fixture_remember(node);
    log_more(node, UNCONTAINED("199500.0"));
    fixture_expect(node, RESET);

    text_set(&node->criteria->memo, asked);
    fixture_replace(node, SECTION_HOST, FIXTURE_BOOT_ID, "another");
    fixture_expect(node, RESET);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel/logs", test_logs);
    g_test_add_func("/kernel/flood", test_flood);
    g_test_add_func("/kernel/wording", test_wording);
    g_test_add_func("/kernel/unreadable", test_unreadable);
    g_test_add_func("/kernel/acknowledged", test_acknowledged);
    g_test_add_func("/kernel/old-line-on-a-sick-gpu", test_old_line_on_a_sick_gpu);
    g_test_add_func("/kernel/severity-by-number", test_severity_by_number);
    g_test_add_func("/kernel/usual-sxid", test_usual_sxid);
    g_test_add_func("/kernel/what-a-reset-ends", test_what_a_reset_ends);
    g_test_add_func("/kernel/lines-after-a-reset", test_lines_after_a_reset);
    g_test_add_func("/kernel/lines-while-a-reset-is-due", test_lines_while_a_reset_is_due);
    g_test_add_func("/kernel/acknowledged-request", test_acknowledged_request_proves_nothing);
    g_test_add_func("/kernel/reset-asked-by-a-reading", test_reset_asked_by_a_reading);
    return g_test_run();
}
