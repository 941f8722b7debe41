/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel lines beside the GPU's, and the rules of the PCI bus, memory, drives and mounts. */
#include <string.h>

#include "model/handback.h"
#include "rules-fixture.h"
#include "util/span.h"
#include "util/text.h"

/* The fixture has been up for 200000 s. */
#define NOW "[199990.000000] "
#define LATER "[199995.000000] "
#define OLD "[100000.000000] "

#define ADAPTER "mlx5_core 0000:e0:00.0: "
#define MLX5_FATAL ADAPTER "poll_health:824:(pid 0): Fatal error 3 detected"
#define MLX5_MISSED                                                                                \
    ADAPTER "poll_health:9:(pid 0): device's health compromised - reached miss count"
#define MLX5_RECOVERED ADAPTER "mlx5_health_try_recover:375:(pid 9): health recovery succeeded"
#define MLX5_TIMEOUT                                                                               \
    ADAPTER                                                                                        \
    "wait_func:1:(pid 7): ENABLE_HCA(0x104) timeout. Will cause a leak of a command resource"
#define AER(address, severity)                                                                     \
    "pcieport " address ": PCIe Bus Error: severity=" severity ", type=Physical Layer"
#define EDAC(count, kind)                                                                          \
    "EDAC MC2: " count " " kind " memory read error on DIMM_C1 (channel:0 slot:1 page:0x1f)"
#define APEI "{4}[Hardware Error]: "
#define NVME_DEAD "nvme nvme0: Disabling device after reset failure: -19"

static const struct {
    const char *message;
    const char *summary;
} single_lines[] = {
    { "uvm encountered global fatal error 0x60, requiring os reboot to recover.",
      "faulty uvm-fatal:fault" },
    { "NVRM: nvGpuOpsReportFatalError: uvm encountered global fatal error 0x60, requiring os "
      "reboot",
      "faulty uvm-fatal:fault" },
    { MLX5_FATAL, "faulty adapter-failed:fault" },
    { ADAPTER "health recovery flow aborted, PCI reads still not working",
      "faulty adapter-failed:fault" },
    { ADAPTER "mlx5_health_try_recover:3:(pid 9): health recovery failed",
      "faulty adapter-failed:fault" },
    { ADAPTER "print_health_info:4:(pid 0): synd 0x8: unrecoverable hardware error",
      "faulty adapter-failed:fault" },
    { ADAPTER "print_health_info:4:(pid 0): synd 0x81: other", "ok" },
    { MLX5_MISSED, "warning adapter-warning:warning" },
    { MLX5_TIMEOUT, "warning adapter-warning:warning" },
    { ADAPTER "wait_func:1:(pid 7): ENABLE_HCA(0x104) recovered after timeout", "ok" },
    { ADAPTER "Port module event[error]: module 0, Cable error, Bus stuck",
      "warning adapter-warning:warning" },
    { ADAPTER "temp_warn:1:(pid 0): High temperature on sensors with bit set 0 1",
      "warning adapter-warning:warning" },
    { "mlx5_core 0000:e0:00.0 ens7np0: TX timeout detected", "warning adapter-warning:warning" },
    { "mlx5_core 0000:e0:00.0 ens7np0: Link down", "ok adapter-link-event:note" },
    { ADAPTER "Port module event: module 0, Cable unplugged", "ok adapter-link-event:note" },
    { "mlx5_core 0000:77:00.0: poll_health:824:(pid 0): Fatal error 3 detected", "ok" },
    { AER("0000:08:01.0", "Uncorrected (Fatal)"), "warning pcie-fatal:warning" },
    { AER("0000:c4:00.0", "Uncorrectable (Fatal)"), "warning pcie-fatal:warning" },
    { AER("0000:df:01.0", "Uncorrectable (Non-Fatal)"), "warning pcie-nonfatal:warning" },
    { "nvidia 0000:1a:00.0: AER: PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=x",
      "warning pcie-nonfatal:warning" },
    { AER("0000:09:00.0", "Correctable"), "ok pcie-corrected:note" },
    { AER("0000:00:1c.0", "Uncorrected (Fatal)"), "ok" },
    { "pcieport 0000:08:01.0: DPC: containment event, status:0x1f01",
      "warning pcie-fatal:warning" },
    { "pciehp 0000:08:01.0:pcie004: Slot(3): Link Down", "warning pcie-fatal:warning" },
    { "pcieport 0000:08:01.0: DPC: error containment capabilities: Int Msg #0", "ok" },
    { "pcieport 0000:08:01.0: AER: device recovery failed", "ok" },
    { EDAC("1", "UE"), "faulty host-memory-uncorrected:fault" },
    { "mce: Uncorrected hardware memory error in user-access at 1f000",
      "faulty host-memory-uncorrected:fault" },
    { "Memory failure: 0x1f: Sending SIGBUS to python:4 due to hardware memory corruption",
      "faulty host-memory-uncorrected:fault" },
    { "Memory failure: 0x1f: recovery action for free buddy page: Recovered",
      "warning host-memory-failing:warning" },
    { EDAC("2", "CE"), "ok host-memory-corrected:note" },
    { EDAC("100", "CE"), "warning host-memory-failing:warning" },
    { "mce: [Hardware Error]: Machine check events logged", "ok" },
    { APEI "event severity: fatal", "ok" },
    { NVME_DEAD, "faulty nvme-failed:fault" },
    { "nvme nvme0: Removing after probe failure status: -19", "faulty nvme-failed:fault" },
    { "nvme nvme3: Disabling device after reset failure: -19", "warning nvme-warning:warning" },
    { "nvme nvme0: controller is down; will reset: CSTS=0x3", "warning nvme-warning:warning" },
    { "nvme nvme0: I/O tag 12 (100c) opcode 0x2 (Read) QID 1 timeout, reset controller",
      "warning nvme-warning:warning" },
    { "I/O error, dev nvme0n1, sector 8 op 0x0:(READ)", "warning nvme-warning:warning" },
    { "nvme nvme0: I/O 4 QID 1 timeout, aborting", "ok nvme-timeout:note" },
};

/* As the first awk leaves it. */
static void put_log(Evidence *node, const char *log)
{
    fixture_put(node, SECTION_KERNEL, 0, log);
    fixture_filter(node, SECTION_KERNEL, fixture_awks()[0]);
}

static void expect_log(const char *log, const char *summary)
{
    g_autoptr(Evidence) node = fixture_node();

    g_test_message("%s", log);
    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        fixture_put(node, SECTION_KERNEL, 0, log);
        fixture_filter(node, SECTION_KERNEL, *awk);
        fixture_expect(node, summary);
    }
}

static void add_hardware(Evidence *node, const char *lines)
{
    g_string_prepend(evidence_section(node, SECTION_HARDWARE)->text, lines);
}

/* Judges it, and leaves the memo for a probe ten minutes later. */
static void step(Evidence *node, const char *summary)
{
    fixture_expect(node, summary);
    fixture_remember(node);
    fixture_expect(node, summary);
    node->taken += 600;
}

static Evidence *known_node(void)
{
    Evidence *node = fixture_node();

    node->taken = 1800000000;
    step(node, "ok");
    return node;
}

static void test_single_lines(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(single_lines); i++) {
        g_autofree char *log = g_strconcat(NOW, single_lines[i].message, "\n", NULL);

        expect_log(log, single_lines[i].summary);
    }
}

static void test_stamps(void)
{
    static const char *const stamps[] = { "<4>" NOW, NOW "[ T4711] ",
                                          NOW "kernel: ", "[Mon Jan  5 10:00:00 2026] ", "" };

    for (gsize i = 0; i < G_N_ELEMENTS(stamps); i++) {
        g_autofree char *log = g_strconcat(stamps[i], single_lines[0].message, "\n", NULL);

        expect_log(log, single_lines[0].summary);
    }
}

/* A segfault's line starts with the process's name, and later has that of its program. */
static void test_forged_lines(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(single_lines); i++) {
        const char *text = single_lines[i].message;
        g_autoptr(GString) log = g_string_new(NULL);
        g_autoptr(Evidence) node = fixture_node();

        for (int length = 1; length <= 15; length++) {
            g_string_append_printf(log, NOW "%.*s[77]: segfault at 0 ip 1 error 4 in %s[4+1]\n",
                                   length, text, text + length);
            g_string_append_printf(log, NOW "%.*s invoked oom-killer: order=0 on %s\n", length,
                                   text, text + length);
            g_string_append_printf(log, NOW "%.*s sets custom speed on ttyS0.\n", length, text);
            g_string_append_printf(log, NOW "%.*s (77): drop_caches: on %s\n", length, text,
                                   text + length);
        }
        g_string_append_printf(log, NOW "audit: type=1400 name=\"/tmp/] %s\"\n", text);
        g_string_append_printf(log, NOW "overlayfs: %s\n", text);
        g_string_append_printf(log, NOW "process '/tmp/\n                %s\n   " NOW "%s\n", text,
                               text);
        fixture_put(node, SECTION_KERNEL, 0, log->str);
        fixture_expect(node, "ok");
        expect_log(log->str, "ok");
    }
}

static void test_flood_hides_nothing(void)
{
    g_autoptr(GString) log = g_string_new(NOW EDAC("1", "UE") "\n");
    g_autoptr(Evidence) node = fixture_node();

    for (int i = 0; i < 1000; i++)
        g_string_append_printf(log, NOW AER("%04x:01:00.0", "Corrected") "\n", i + 1);
    g_string_append(log, NOW NVME_DEAD "\n");
    put_log(node, log->str);
    g_assert_cmpuint(evidence_section(node, SECTION_KERNEL)->text->len, <, log->len / 3);
    fixture_expect(node, "faulty host-memory-uncorrected:fault nvme-failed:fault");
    g_assert_cmpint(fixture_outcome(node, "pcie-fatal"), ==, OUTCOME_UNKNOWN);
}

static void test_firmware_reports(void)
{
    g_autoptr(Evidence) node = fixture_node();

    expect_log(NOW APEI "event severity: recoverable\n" NOW APEI
                        " Error 0, type: recoverable\n" NOW APEI "  section_type: PCIe error\n",
               "ok");
    expect_log(NOW APEI
               "event severity: recoverable\n" NOW APEI " Error 0, type: corrected\n" NOW APEI
               "  section_type: memory error\n" NOW APEI " Error 1, type: recoverable\n" NOW APEI
               "  section_type: PCIe error\n",
               "ok host-memory-corrected:note");
    expect_log(NOW APEI "event severity: fatal\n" NOW
                        "{5}[Hardware Error]:  section_type: memory error\n",
               "ok");
    put_log(node,
            NOW APEI "event severity: fatal\n" NOW APEI "  section_type: memory error\n" NOW APEI
                     "  DIMM location: P1 DIMM F2\n" LATER
                     "{5}[Hardware Error]: event severity: corrected\n");
    fixture_expect(node, "faulty host-memory-uncorrected:fault");
    fixture_expect_message(node, "host-memory-uncorrected", "P1 DIMM F2 (host memory)");
}

static void test_adapter_sequences(void)
{
    g_autoptr(Evidence) node = fixture_node();

    expect_log(NOW MLX5_FATAL "\n" LATER MLX5_RECOVERED "\n", "warning adapter-warning:warning");
    expect_log(NOW MLX5_RECOVERED "\n" LATER MLX5_FATAL "\n", "faulty adapter-failed:fault");
    expect_log(NOW MLX5_TIMEOUT "\n" LATER MLX5_TIMEOUT "\n", "faulty adapter-failed:fault");
    expect_log(OLD MLX5_TIMEOUT "\n" LATER MLX5_TIMEOUT "\n", "warning adapter-warning:warning");

    node->criteria->expect.ports = -1;
    put_log(node, NOW MLX5_MISSED "\n");
    fixture_put(node, SECTION_PORTS, 0, "")->end = SECTION_TIMEOUT;
    fixture_expect(node, "faulty adapter-failed:fault port-unreadable:warning");
    evidence_section(node, SECTION_PORTS)->end = SECTION_STUCK;
    fixture_expect(node, "faulty adapter-failed:fault port-unreadable:warning");
    evidence_section(node, SECTION_PORTS)->end = SECTION_CUT;
    fixture_expect(node, "warning adapter-warning:warning");
    /* Nothing shows that jobs use this one. */
    fixture_put(node, SECTION_PORTS, 0, "port=mlx5_0 1" FIXTURE_PORT_DOWN "\n");
    fixture_expect(node, "ok");
}

static void test_first_sight(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(single_lines); i++) {
        const char *summary = single_lines[i].summary;
        g_autofree char *log = g_strconcat(OLD, single_lines[i].message, "\n", NULL);
        g_autoptr(Evidence) node = fixture_node();

        if (!g_str_has_prefix(summary, "faulty"))
            continue;
        g_autofree char *lowered =
            g_strdup_printf("warning%.*s:warning", (int)strcspn(summary, ":") - 6, summary + 6);
        put_log(node, log);
        step(node, lowered);
        step(node, lowered);
        g_autofree char *more = g_strconcat(log, NOW, single_lines[i].message, "\n", NULL);
        put_log(node, more);
        step(node, summary);
        log_position_set(&node->criteria->acknowledged, FIXTURE_BOOT_ID, 199990);
        step(node, "ok");
    }
}

static void test_lines_move_log_end(void)
{
    g_autoptr(Evidence) node = fixture_node();

    put_log(node, NOW NVME_DEAD "\n");
    g_autoptr(Snapshot) snapshot = sources_parse(node);
    g_assert_cmpfloat(snapshot->log_end_s, ==, 199990);
}

static void test_uncorrected_counter(void)
{
    g_autoptr(Evidence) node = fixture_node();

    add_hardware(node, "controller=0 2 mc0\nmodule=0 2 DIMM A1\n");
    step(node, "warning host-memory-uncorrected:warning");
    step(node, "warning host-memory-uncorrected:warning");
    fixture_replace(node, SECTION_HARDWARE, "controller=0 2", "controller=0 3");
    step(node, "faulty host-memory-uncorrected:fault");
    fixture_expect_message(node, "host-memory-uncorrected", "DIMM A1 (host memory)");
    handback_note_resume(&node->criteria->memo, RESUMED_OURS);
    step(node, "ok");
    fixture_replace(node, SECTION_HARDWARE, "controller=0 3", "controller=0 4");
    step(node, "faulty host-memory-uncorrected:fault");

    /* In a later boot, any count is new. */
    fixture_replace(node, SECTION_HOST, FIXTURE_BOOT_ID, "another");
    fixture_replace(node, SECTION_HARDWARE, "controller=0 4 mc0\nmodule=0 2 DIMM A1",
                    "controller=0 1 mc0");
    step(node, "faulty host-memory-uncorrected:fault");
    fixture_expect_message(node, "host-memory-uncorrected", "mc0");
}

static void test_uncorrected_stays(void)
{
    g_autoptr(Evidence) node = known_node();

    put_log(node, NOW EDAC("1", "UE") "\n");
    handback_expect(&node->criteria->memo);
    step(node, "faulty host-memory-uncorrected:fault");
    fixture_replace(node, SECTION_HOST, "200000.25", "900000.00");
    step(node, "faulty host-memory-uncorrected:fault");
}

static void test_uncorrected_at_boot(void)
{
    g_autoptr(Evidence) node = known_node();

    add_hardware(node, "controller=0 1 mc0\n");
    put_log(node, "[    9.000000] " EDAC("1", "UE") "\n");
    step(node, "ok");
    put_log(node, "");
    step(node, "ok");
}

static void test_corrected_memory(void)
{
    g_autoptr(Evidence) node = fixture_node();

    node->taken = 1800000000;
    add_hardware(node, "controller=5000 0 mc0\n");
    fixture_replace(node, SECTION_HARDWARE, "corrupted=0", "corrupted=8");
    step(node, "ok host-memory-corrected:note");
    fixture_replace(node, SECTION_HARDWARE, "=5000", "=5099");
    step(node, "ok host-memory-corrected:note");
    fixture_replace(node, SECTION_HARDWARE, "=5099", "=5100");
    step(node, "warning host-memory-failing:warning");
    node->taken += HOUR_S;
    fixture_replace(node, SECTION_HARDWARE, "=5100", "=5101");
    step(node, "ok host-memory-corrected:note");
    fixture_replace(node, SECTION_HARDWARE, "corrupted=8", "corrupted=12");
    step(node, "warning host-memory-failing:warning");
}

static void test_pcie_counters(void)
{
    g_autoptr(Evidence) node = fixture_node();

    node->taken = 1800000000;
    add_hardware(node, "aer=0000:08:01.0 9000 0 1\n");
    fixture_unlist(node, 0);
    node->criteria->gpus = 3;
    criteria_set_severity(node->criteria, CODE_GPU_GONE, SEVERITY_IGNORE);
    step(node, "warning pcie-fatal:warning");
    fixture_replace(node, SECTION_HARDWARE, "9000 0 1", "9001 0 2");
    step(node, "faulty pcie-fatal:fault");
    fixture_expect_message(node, "pcie-fatal",
                           "PCI bridge (0000:08:01.0) above GPU (0000:0a:00.0)");
    fixture_replace(node, SECTION_HARDWARE, "9001 0 2", "9002 1 2");
    step(node, "faulty pcie-fatal:fault pcie-nonfatal:warning pcie-errors-rising:warning");
    node->taken += DAY_S;
    step(node, "warning pcie-fatal:warning pcie-nonfatal:warning");
    fixture_replace(node, SECTION_HARDWARE, "path=gpu", "path=lent-gpu");
    step(node, "ok");
}

static void test_switches(void)
{
    g_autoptr(Evidence) node = known_node();

    fixture_replace(node, SECTION_HARDWARE, "path=switch 0000:c4", "path=lent-switch 0000:c5");
    step(node, "ok");
    fixture_replace(node, SECTION_HARDWARE, "path=lent-switch", "path=dead-switch");
    step(node, "faulty nvswitch-missing:fault");
    fixture_replace(node, SECTION_HARDWARE, "path=dead-switch 0000:c5:00.0\n", "");
    fixture_replace(node, SECTION_HARDWARE, "bus listed", "bus hidden");
    step(node, "ok");
    fixture_replace(node, SECTION_HARDWARE, "bus hidden", "bus listed");
    /* The person who resumed it last saw it whole. */
    handback_note_resume(&node->criteria->memo, RESUMED_OURS);
    step(node, "faulty nvswitch-missing:fault");
    fixture_expect_message(
        node, "nvswitch-missing",
        "0 of 1 NVSwitches found on the PCI bus; seen before and gone: 0000:c5:00.0");
    handback_note_resume(&node->criteria->memo, RESUMED_OURS);
    step(node, "ok");
}

static void test_what_a_drive_holds(void)
{
    static const struct {
        const char *lines;
        gboolean holds;
    } cases[] = {
        { "mount=nvme2n1 /data xfs rw\n", TRUE },
        { "mount=nvme21n1 /data xfs rw\n", FALSE },
        { "above=nvme2 nvme5n1\nmount=nvme5n1p3 /data xfs rw\n", TRUE },
        { "above=nvme2 nvme5n1\nmount=nvme2n1 /data xfs rw\n", FALSE },
        { "above=nvme5 nvme2n1\nmount=nvme2n1 /data xfs rw\n", FALSE },
        { "above=nvme2n1p1 md1\nmount=md12 /data xfs rw\n", FALSE },
        { "above=dm-0 mapper/vg-a\nabove=md1 dm-0\nabove=nvme2n1p1 md1\nabove=dm-0 md1\n"
          "mount=mapper/vg-a /data xfs rw\n",
          TRUE },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = fixture_node();

        put_log(node, NOW "nvme nvme2: Removing after probe failure status: -19\n");
        add_hardware(node, cases[i].lines);
        fixture_expect(node, cases[i].holds ? "faulty nvme-failed:fault nvme-missing:warning"
                                            : "warning nvme-warning:warning");
    }
}

static void test_missing_drive(void)
{
    g_autoptr(Evidence) node = known_node();

    fixture_replace(node, SECTION_HARDWARE, "nvme0 live pcie", "nvme0 live tcp");
    step(node, "warning nvme-missing:warning");
    g_assert_cmpint(fixture_outcome(node, "nvme-failed"), ==, OUTCOME_UNKNOWN);
    fixture_replace(node, SECTION_HARDWARE, "live tcp", "dead pcie");
    step(node, "warning nvme-missing:warning");
    g_assert_cmpint(fixture_outcome(node, "nvme-failed"), ==, OUTCOME_UNKNOWN);
}

static void test_mounts(void)
{
    static const struct {
        const char *stated;
        const char *lines;
        const char *summary;
    } cases[] = {
        { "/scratch,/a\\040b", "mount=- /a\\040b nfs rw\n", "ok" },
        { "/scratch/a,/scrat", "", "faulty mount-missing:fault mount-missing:fault" },
        { "/scratch", "mount=- /scratch tmpfs ro\n", "faulty mount-read-only:fault" },
        { "/a", "mount=- /a nfs ro\nmount=- /a nfs rw\n", "ok" },
        { "/a,/a/b", "mount=- /a autofs ro\n", "ok" },
        { "/a", "mount=- /a autofs rw\nmount=- /a nfs ro\n", "faulty mount-read-only:fault" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = fixture_node();

        text_set(&node->criteria->expect.mounts, cases[i].stated);
        g_string_append(evidence_section(node, SECTION_HARDWARE)->text, cases[i].lines);
        fixture_expect(node, cases[i].summary);
        g_assert_cmpint(fixture_outcome(node, "mount-missing"), !=, OUTCOME_UNKNOWN);
        fixture_replace(node, SECTION_HARDWARE, "mounts listed\n", "");
        fixture_expect(node, "ok");
        g_assert_cmpint(fixture_outcome(node, "mount-missing"), ==, OUTCOME_UNKNOWN);
    }
}

static void test_read_only_mount_expires(void)
{
    g_autoptr(Evidence) node = known_node();

    text_set(&node->criteria->expect.mounts, "/a/x,/a/y");
    add_hardware(node, "mount=- /a autofs rw\nmount=- /a/x nfs ro\n");
    step(node, "faulty mount-read-only:fault");
    fixture_replace(node, SECTION_HARDWARE, "/a/x nfs ro", "/b nfs ro");
    step(node, "ok");
    g_assert_cmpint(fixture_outcome(node, "mount-read-only"), ==, OUTCOME_UNKNOWN);
    fixture_replace(node, SECTION_HARDWARE, "/b nfs ro", "/a/x nfs rw");
    step(node, "ok");
    fixture_replace(node, SECTION_HARDWARE, "/a/x nfs rw", "/b nfs ro");
    g_assert_cmpint(fixture_outcome(node, "mount-read-only"), ==, OUTCOME_PASS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lines/single", test_single_lines);
    g_test_add_func("/lines/stamps", test_stamps);
    g_test_add_func("/lines/forged", test_forged_lines);
    g_test_add_func("/lines/flood-hides-nothing", test_flood_hides_nothing);
    g_test_add_func("/lines/firmware-reports", test_firmware_reports);
    g_test_add_func("/lines/adapter-sequences", test_adapter_sequences);
    g_test_add_func("/lines/first-sight", test_first_sight);
    g_test_add_func("/lines/move-log-end", test_lines_move_log_end);
    g_test_add_func("/host/uncorrected-counter", test_uncorrected_counter);
    g_test_add_func("/host/uncorrected-stays", test_uncorrected_stays);
    g_test_add_func("/host/uncorrected-at-boot", test_uncorrected_at_boot);
    g_test_add_func("/host/corrected-memory", test_corrected_memory);
    g_test_add_func("/host/pcie-counters", test_pcie_counters);
    g_test_add_func("/host/switches", test_switches);
    g_test_add_func("/host/what-a-drive-holds", test_what_a_drive_holds);
    g_test_add_func("/host/missing-drive", test_missing_drive);
    g_test_add_func("/host/mounts", test_mounts);
    g_test_add_func("/host/read-only-mount-expires", test_read_only_mount_expires);
    return g_test_run();
}
