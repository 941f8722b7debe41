/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about the driver, the count and the site's checks, and when a node is unknown. */
#include <string.h>

#include "probe/evidence-file.h"
#include "rules-fixture.h"
#include "util/text.h"

#define GPU_1 "GPU 1: NVIDIA Example 80GB (UUID: GPU-00000001-aaaa-bbbb-cccc-dddddddddddd)"
#define SUDO_COMPLAINS "sudo: unable to resolve host a: Resource temporarily unavailable\n"
#define NO_HANDLE "Unable to determine the device handle for "

static void expect_unknown(const Evidence *node, const char *part)
{
    g_autoptr(Verdict) verdict = fixture_judge(node);

    fixture_expect(node, "unknown");
    if (!strstr(verdict->unknown, part))
        g_assert_cmpstr(verdict->unknown, ==, part);
}

static void expect_cause(const Evidence *node, const char *cause)
{
    g_autoptr(Verdict) verdict = fixture_judge(node);

    g_assert_cmpint(verdict->result, ==, RESULT_FAULTY);
    g_assert_cmpstr(verdict_first(verdict, SEVERITY_FAULT)->cause, ==, cause);
}

static Evidence *node_that_says(int status, const char *text)
{
    Evidence *node = fixture_node();

    fixture_put(node, SECTION_LIST, status, text);
    fixture_put(node, SECTION_XML, status, text);
    fixture_put(node, SECTION_NVLINK, status, text);
    return node;
}

static void test_failures(void)
{
    static const struct {
        int status;
        const char *text;
        const char *code; /* NULL: unknown */
    } cases[] = {
        { 9, "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
          "driver-not-loaded" },
        { 9, "", "driver-not-loaded" },
        { 18, "Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch" },
        { 255, "Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch" },
        { 12, "NVIDIA-SMI couldn't find libnvidia-ml.so library", "driver-library-missing" },
        { 255, "Failed to initialize NVML: Unknown Error", "smi-failed" },
        { 255, "", "smi-failed" },
        { 1, "Failed to initialize NVML: Unknown Error", "smi-failed" },
        { 8, "", "smi-failed" },
        { 0, "No devices found.", "gpu-missing" },
        { 6, "No devices were found", "gpu-missing" },
        { 0, "", "gpu-missing" },
        { 15, "", "gpu-lost" },
        { 16, "GPU requires reset", "gpu-lost" },
        { 255, SUDO_COMPLAINS "Failed to initialize NVML: Unknown Error", "smi-failed" },
        { 2, "Invalid combination of input arguments.", NULL },
        { 4, "Failed to initialize NVML: Insufficient Permissions", NULL },
        { 4, NO_HANDLE "gpu 0000:1A:00.0: Insufficient Permissions", NULL },
        { 17, "Failed to initialize NVML: GPU access blocked by the operating system", NULL },
        { 17, "Failed to initialize NVML: in other words", NULL },
        { 126, "sh: nvidia-smi: Permission denied", NULL },
        { 137, "Killed", NULL },
        { 139, "", NULL },
        { 124, "", NULL },
        { 1, "sudo: a password is required", NULL },
        { 255, "Failed to initialize NVML: Insufficient Memory", NULL },
        { 255, NO_HANDLE "gpu 0000:1A:00.0: Insufficient Memory", NULL },
        { 254, "bash: fork: Resource temporarily unavailable", NULL },
        { 255, "Insufficient Memory", NULL },
        { 0, "This command is disabled here.", NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = node_that_says(cases[i].status, cases[i].text);
        g_autoptr(Verdict) verdict = NULL;
        g_autofree char *summary =
            g_strdup_printf("faulty %s:fault", cases[i].code ? cases[i].code : "");

        g_test_message("%d: %s", cases[i].status, cases[i].text);
        if (!cases[i].code) {
            expect_unknown(node, cases[i].text);
            verdict = fixture_judge(node);
            g_assert_cmpint(verdict_outcome(verdict, CODE_GPU_MISSING), ==, OUTCOME_UNKNOWN);
            continue;
        }
        fixture_expect(node, summary);
        fixture_replace(node, SECTION_HOST, "200000.25", "299.9");
        if (g_str_equal(cases[i].code, CODE_GPU_LOST))
            fixture_expect(node, summary);
        else
            expect_unknown(node, "booted 299 s ago");
    }
}

static void test_lost_in_every_wording(void)
{
    static const char *const lines[] = {
        NO_HANDLE "gpu 0000:1A:00.0: Unknown Error",
        NO_HANDLE "GPU 0000:1A:00.0: GPU is lost.  Reboot the system to recover this GPU\n\n",
        NO_HANDLE "GPU0000:1A:00.0: A GPU reset must occur before this GPU can be used again.\n\n.",
        NO_HANDLE "GPU1: 0000:1A:00.0: Not Found",
        "Unable to determine the product name for gpu 00000000:1A:00.0: GPU is lost",
    };

    for (guint i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(Evidence) node = fixture_node();
        g_autoptr(Verdict) verdict = NULL;

        fixture_replace(node, SECTION_LIST, GPU_1, lines[i]);
        fixture_put(node, SECTION_XML, 255, lines[i]);
        fixture_expect(node, "faulty gpu-lost:fault");
        expect_cause(node, "GPU lost at 0000:1a:00.0");
        verdict = fixture_judge(node);
        g_assert_cmpint(verdict->found, ==, 3);
        g_assert_cmpint(verdict_first(verdict, SEVERITY_FAULT)->gpu.index, ==, 1);
        g_assert_cmpint(verdict_outcome(verdict, "ecc-uncorrectable"), ==, OUTCOME_UNKNOWN);
    }
}

static void test_survivors(void)
{
    g_autoptr(Evidence) node = fixture_node();
    GString *survivors = fixture_put(node, SECTION_SURVIVORS, 0, "")->text;
    g_autoptr(Snapshot) snapshot = NULL;

    fixture_replace(node, SECTION_LIST, GPU_1, NO_HANDLE "gpu 0000:1A:00.0: Unknown Error");
    fixture_put(node, SECTION_XML, 255, NO_HANDLE "GPU0000:1A:00.0: Unknown Error\n");
    fixture_put(node, SECTION_KERNEL, 0,
                "[5.0] NVRM: GPU at PCI:0000:1a:00: GPU-feed\n"
                "[5.0] NVRM: GPU Board Serial Number: 4711\n");
    for (int i = 3; i >= 0; i--) {
        g_autofree char *gpu = fixture_gpu_xml(i);

        if (i != 1)
            g_string_append_printf(survivors, FIXTURE_XML_START "%s</nvidia_smi_log>\n", gpu);
    }
    fixture_replace(node, SECTION_SURVIVORS, "failure>No", "failure>Yes");
    fixture_filter(node, SECTION_SURVIVORS, fixture_awks()[0]);
    fixture_filter(node, SECTION_KERNEL, fixture_awks()[0]);
    fixture_expect(node, "faulty gpu-lost:fault remap-failed:fault");

    snapshot = sources_parse(node);
    g_assert_cmpuint(snapshot->gpus->len, ==, 4);
    g_assert_cmpint(snapshot_gpu_at(snapshot, "0000:3a:00.0")->id.index, ==, 3);
    g_assert_cmpint(
        nvidia_gpu(snapshot_gpu_at(snapshot, "0000:3a:00.0"))->alarms[ALARM_REMAP_FAILED], ==,
        FLAG_YES);
    g_assert_cmpstr(snapshot_gpu_at(snapshot, "0000:1a:00.0")->id.uuid, ==, "GPU-feed");
    g_assert_cmpstr(snapshot_gpu_at(snapshot, "0000:1a:00.0")->id.serial, ==, "4711");
}

static void test_counts(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Evidence) empty = node_that_says(0, "No devices found.\n");
    g_autoptr(Verdict) verdict = NULL;

    node->criteria->gpus = 5;
    expect_cause(node, "4 of 5 GPUs found");
    node->criteria->gpus = 3;
    fixture_expect(node, "ok gpu-extra:note");
    node->criteria->gpus = 6;
    fixture_replace(
        node, SECTION_LIST, GPU_1,
        GPU_1 "\n  MIG 3g.40gb Device  0: (UUID: MIG-1)"
              "\n  MIG 1c.2g.20gb Device  1: (UUID: MIG-2)\n  MIG Device 2: (UUID: MIG-GPU-1/2/0)");
    fixture_expect(node, "ok");
    fixture_replace(node, SECTION_XML, "<attached_gpus>4", "<attached_gpus>8");
    fixture_expect(node, "ok attached-count:note");

    node->criteria->gpus = empty->criteria->gpus = -1;
    verdict = fixture_judge(node);
    g_assert_cmpint(verdict->result, ==, RESULT_OK);
    g_assert_cmpint(verdict->found, ==, 6);
    g_assert_cmpint(verdict_outcome(verdict, CODE_GPU_MISSING), ==, OUTCOME_UNKNOWN);
    expect_cause(empty, "no GPU found");
}

static Evidence *node_that_stops(const char *last, const char *next, SectionEnd end)
{
    Evidence *node = fixture_node();

    fixture_drop_from(node, next);
    evidence_section(node, last)->end = end;
    evidence_section(node, last)->status = -1;
    return node;
}

static void test_endings(void)
{
    static const char *const names[] = { SECTION_LIST, SECTION_XML, SECTION_NVLINK,
                                         SECTION_KERNEL };

    for (guint i = 0; i < 3; i++) {
        g_autoptr(Evidence) hung = node_that_stops(names[i], names[i + 1], SECTION_TIMEOUT);
        g_autoptr(Evidence) stuck = node_that_stops(names[i], names[i + 1], SECTION_STUCK);
        g_autoptr(Evidence) cut = node_that_stops(names[i], names[i + 1], SECTION_CUT);
        g_autoptr(Evidence) broken = node_that_stops(names[i], names[i + 1], SECTION_BROKEN);

        expect_cause(hung, "nvidia-smi hangs");
        expect_cause(stuck, "nvidia-smi hangs");
        expect_unknown(cut, "cut short");
        broken->failure = g_strdup("ssh: connection lost");
        expect_unknown(broken, broken->failure);

        /* Only a whole list is counted, and its fault stands. */
        cut->criteria->gpus = 8;
        fixture_expect(cut, i == 0 ? "unknown" : "faulty gpu-missing:fault");
    }
}

static void test_nothing_to_go_by(void)
{
    g_autoptr(Evidence) absent = node_that_stops(SECTION_LIST, SECTION_XML, SECTION_ABSENT);
    g_autoptr(Evidence) refused = evidence_new("gpu01");
    g_autoptr(Verdict) verdict = NULL;

    expect_unknown(absent, "nvidia-smi was not found");
    refused->failure = g_strdup("ssh: connection refused");
    fixture_expect(refused, "unknown");
    verdict = fixture_judge(refused);
    g_assert_cmpstr(verdict->unknown, ==, refused->failure);
    g_assert_cmpint(verdict->found, ==, -1);
    for (const char *const *code = rules_codes(); *code; code++)
        g_assert_cmpint(verdict_outcome(verdict, *code), ==, OUTCOME_UNKNOWN);
}

static void test_lowered_severity_never_means_healthy(void)
{
    g_autoptr(Evidence) node = node_that_says(18, "Driver/library version mismatch\n");

    criteria_set_severity(node->criteria, "driver-mismatch", SEVERITY_WARNING);
    fixture_expect(node, "warning driver-mismatch:warning");
    criteria_set_severity(node->criteria, "driver-mismatch", SEVERITY_IGNORE);
    expect_unknown(node, "mismatch");
}

static void test_lowered_severity_leaves_it_unread(void)
{
    g_autoptr(Evidence) hung = node_that_stops(SECTION_NVLINK, SECTION_KERNEL, SECTION_TIMEOUT);
    g_autoptr(Evidence) lost = fixture_node();
    g_autoptr(Evidence) short_of_one = fixture_node();
    g_autoptr(Evidence) empty = node_that_says(6, "No devices were found\n");
    Evidence *const nodes[] = { hung, lost, short_of_one, empty };
    const char *const codes[] = { "smi-hang", CODE_GPU_LOST, CODE_GPU_MISSING, CODE_GPU_MISSING };

    fixture_set(lost, 1, "gpu_temp", "GPU is lost");
    short_of_one->criteria->gpus = 5;
    for (guint i = 0; i < G_N_ELEMENTS(nodes); i++) {
        criteria_set_severity(nodes[i]->criteria, codes[i], SEVERITY_WARNING);
        g_autoptr(Verdict) verdict = fixture_judge(nodes[i]);

        g_assert_cmpint(verdict->result, ==, RESULT_WARNING);
        g_assert_cmpint(verdict->unread, ==, nodes[i] != short_of_one);
    }
}

static void test_wrapper_complains_and_works(void)
{
    g_autoptr(Evidence) node = fixture_node();

    g_string_prepend(evidence_section(node, SECTION_LIST)->text, SUDO_COMPLAINS);
    g_string_prepend(evidence_section(node, SECTION_XML)->text, SUDO_COMPLAINS);
    fixture_expect(node, "ok");
}

static void test_listed_but_unread(void)
{
    static const char *const core[] = { "gpu_temp", "performance_state", "current_ecc", "used" };
    g_autoptr(Evidence) blank = fixture_node();
    g_autoptr(Evidence) left_out = fixture_node();

    fixture_set(blank, 2, "total", "Insufficient Memory");
    for (guint i = 0; i < G_N_ELEMENTS(core); i++) {
        fixture_expect(blank, "ok");
        fixture_set(blank, 2, core[i], i % 2 ? "N/A" : "Insufficient Permissions");
    }
    expect_unknown(blank, "no temperature, performance state, memory or ECC mode for GPU 2");
    fixture_replace(left_out, SECTION_XML, "<gpu id=\"00000000:3A", "</nvidia_smi_log><gpu id=\"");
    expect_unknown(left_out, "lists GPU 3, but -q -x leaves it out");
}

static void test_other_makers(void)
{
    static const struct {
        const char *device;
        const char *maker; /* NULL: the missing driver is a fault */
    } cases[] = {
        { "0000:1a:00.0 0x1002 0x74a1 0x120000 other", "AMD" },
        { "0000:1a:00.0 0x1002 0x740f 0x038000 none", "AMD" },
        { "0000:1a:00.0 0x8086 0x0bd5 0x038000 other", "Intel" },
        { "0000:1a:00.0 0x1da3 0x1020 0x120000 other", "Intel" },
        { "0000:02:00.0 0x1a03 0x2000 0x030000 other", NULL },
        { "0000:02:00.0 0x102b 0x0536 0x030000 other", NULL },
        { "0000:02:00.0 0x1002 0x515e 0x030000 other", NULL },
        { "0000:00:02.0 0x8086 0x9bc8 0x030000 other", NULL },
        { "0000:1a:00.0 0x1002 0x744c 0x030000 other\n"
          "device=0000:2a:00.0 0x10de 0x2330 0x030200 other",
          NULL },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = node_that_says(9, "");
        g_autoptr(Evidence) absent = node_that_stops(SECTION_LIST, SECTION_XML, SECTION_ABSENT);
        g_autoptr(Evidence) working = fixture_node();
        g_autofree char *bus = g_strdup_printf("device=%s\ndevices=9\n", cases[i].device);

        fixture_put(node, SECTION_BUS, 0, bus);
        fixture_put(absent, SECTION_BUS, 0, bus);
        if (cases[i].maker)
            expect_unknown(node, cases[i].maker);
        else
            fixture_expect(node, "faulty driver-not-loaded:fault");
        expect_unknown(absent, cases[i].maker ? cases[i].maker : "not found");
        fixture_put(working, SECTION_BUS, 0, bus);
        fixture_expect(working, "ok");
    }
}

static void test_boot_grace(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_replace(node, SECTION_HOST, "200000.25", "42.00");
    fixture_expect(node, "ok");
    fixture_set(node, 0, "state", "In Progress");
    expect_unknown(node, "fabric not ready");
    criteria_set_severity(node->criteria, "fabric-not-ready", SEVERITY_IGNORE);
    fixture_expect(node, "ok");
    fixture_set(node, 0, "dram_uncorrectable", "1");
    fixture_expect(node, "faulty ecc-uncorrectable:fault");
}

static void test_job_cgroup(void)
{
    static const struct {
        const char *line;
        gboolean in_job;
    } cases[] = {
        { "5:devices:/slurm/uid_1000/job_77/step_extern", TRUE },
        { "5:devices:/slurm_gpu01/uid_0/job_77/step_extern/task_0", TRUE },
        { "0::/system.slice/slurmstepd.scope/job_77/step_extern/user/task_special", TRUE },
        { "0::/box/system.slice/gpu01_slurmstepd.scope/s5K1KKYAYG5D00/step_extern/user", TRUE },
        { "0::/system.slice/slurmstepd.scope/system", FALSE },
        { "0::/system.slice/slurmd.service", FALSE },
        { "0::/ci/job_77", FALSE },
        { "", FALSE },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = fixture_node();

        g_string_append_printf(evidence_section(node, SECTION_HOST)->text,
                               "cgroup=%s\ncgroup=1:cpu:/\n", cases[i].line);
        node->criteria->gpus = 8;
        if (cases[i].in_job)
            expect_unknown(node, "pam_slurm_adopt");
        else
            fixture_expect(node, "faulty gpu-missing:fault");
    }
}

static void test_slow_and_inforom(void)
{
    g_autoptr(Evidence) node = fixture_node();
    Section *list = evidence_section(node, SECTION_LIST);

    list->elapsed_ms = 10000;
    fixture_expect(node, "ok");
    list->elapsed_ms = 10001;
    list->status = 14;
    g_string_append(list->text, "WARNING: infoROM is corrupted at gpu 0000:2A:00.0\n");
    fixture_expect(node, "warning inforom-corrupt:warning smi-slow:warning");
}

static void test_inforom_is_remembered(void)
{
    g_autoptr(Evidence) node = fixture_node();
    static const char warning[] = "WARNING: infoROM is corrupted at gpu 0000:2A:00.0\n";

    node->taken = 1000000;
    /* A process's name. */
    fixture_put(node, SECTION_TABLE, 0, warning);
    fixture_expect(node, "ok");
    g_assert_true(memo_is_daily_due(node->criteria->memo, node->taken));
    fixture_put(node, SECTION_TABLE, 14, warning);
    fixture_remember(node);
    g_assert_false(memo_is_daily_due(node->criteria->memo, node->taken + 3600));
    g_assert_true(memo_is_daily_due(node->criteria->memo, node->taken + 23L * 3600));
    fixture_drop_from(node, SECTION_TABLE);
    fixture_expect_message(node, "inforom-corrupt", "GPU 2 (0000:2a:00.0) has a corrupt infoROM");
    fixture_put(node, SECTION_TABLE, 0, "");
    fixture_expect(node, "ok");

    fixture_drop_from(node, SECTION_TABLE);
    fixture_replace(node, SECTION_HOST, FIXTURE_BOOT_ID, "another");
    fixture_expect(node, "ok");
    fixture_remember(node);
    g_assert_true(memo_is_daily_due(node->criteria->memo, node->taken));
}

static void test_intermittent(void)
{
    static const struct {
        int hour;
        gboolean warns;
    } sightings[] = { { 0, FALSE }, { 1, FALSE }, { 25, FALSE }, { 26, FALSE }, { 48, TRUE } };
    g_autoptr(Evidence) node = fixture_node();

    for (guint i = 0; i < G_N_ELEMENTS(sightings); i++) {
        node->taken = 1000000 + sightings[i].hour * 3600L;
        intermittent_note(&node->criteria->memo, "GPU lost", node->taken);
        fixture_expect(node, sightings[i].warns ? "warning fault-intermittent:warning" : "ok");
    }
    fixture_expect_message(node, "fault-intermittent", "3 times in a day; last: GPU lost");
    node->taken += 3600;
    fixture_expect(node, "ok");
    node->taken -= 3600;
    intermittent_forget(&node->criteria->memo);
    fixture_expect(node, "ok");
}

static void test_site_checks(void)
{
    static const struct {
        SectionEnd end;
        int status;
        const char *summary;
        Outcome outcome;
    } cases[] = {
        { SECTION_DONE, 0, "ok", OUTCOME_PASS },
        { SECTION_DONE, 1, "faulty check-dcgm:fault", OUTCOME_FAIL },
        { SECTION_TIMEOUT, -1, "faulty check-dcgm:fault", OUTCOME_FAIL },
        { SECTION_DONE, 126, "warning check-dcgm:warning", OUTCOME_UNKNOWN },
        { SECTION_DONE, 127, "warning check-dcgm:warning", OUTCOME_UNKNOWN },
        { SECTION_CUT, -1, "warning check-dcgm:warning", OUTCOME_UNKNOWN },
        { SECTION_BROKEN, -1, "ok check-dcgm:note", OUTCOME_UNKNOWN },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = fixture_node();
        g_autoptr(Verdict) verdict = NULL;

        fixture_put(node, "check-dcgm", cases[i].status, "\033[31mbad\n\n  link\n")->end =
            cases[i].end;
        criteria_set_severity(node->criteria, "check-dcgm", SEVERITY_FAULT);
        fixture_expect(node, cases[i].summary);
        verdict = fixture_judge(node);
        g_assert_cmpint(verdict_outcome(verdict, "check-dcgm"), ==, cases[i].outcome);
        if (cases[i].status == 1)
            g_assert_cmpstr(verdict_first(verdict, SEVERITY_FAULT)->message, ==,
                            "check dcgm exited with status 1: \\x1b[31mbad / link");
        criteria_set_severity(node->criteria, "check-dcgm", SEVERITY_IGNORE);
        fixture_expect(node, "ok");
    }
}

static void test_lasting_warning(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 1, "clocks_event_reason_hw_power_brake_slowdown", "Active");
    g_ptr_array_add(node->criteria->lasting, g_strdup("power-brake 0000:2a:00.0"));
    fixture_expect(node, "warning power-brake:warning");
    g_ptr_array_add(node->criteria->lasting, g_strdup("power-brake 0000:1a:00.0"));
    fixture_expect(node, "faulty power-brake:fault");
    criteria_set_severity(node->criteria, "power-brake", SEVERITY_WARNING);
    fixture_expect(node, "warning power-brake:warning");
}

static void test_acknowledged_lines(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_put(node, SECTION_KERNEL, 0, "[199000.500001] NVRM: Xid (PCI:0000:0a:00): 48, x\n");
    log_position_set(&node->criteria->acknowledged, FIXTURE_BOOT_ID, 199000.5);
    fixture_expect(node, "faulty xid-reset:fault");
    log_position_set(&node->criteria->acknowledged, FIXTURE_BOOT_ID, 199000.500001);
    fixture_expect(node, "ok");
}

static void test_missing_board(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Verdict) verdict = NULL;

    node->criteria->gpus = 5;
    gpu_id_array_add(node->criteria->boards,
                     &(GpuId){ -1, (char *)"0000:0a:00.0", (char *)"GPU-here", NULL });
    gpu_id_array_add(node->criteria->boards,
                     &(GpuId){ -1, (char *)"0000:4a:00.0", (char *)"GPU-gone", (char *)"4;711" });
    fixture_expect(node, "faulty gpu-missing:fault");
    verdict = fixture_judge_saved(node);
    g_assert_cmpstr(verdict_first(verdict, SEVERITY_FAULT)->gpu.serial, ==, "4;711");
    g_assert_cmpstr(verdict_first(verdict, SEVERITY_FAULT)->summary, ==,
                    "4 of 5 GPUs found: 0000:4a:00.0 (serial 4;711) is off the bus");
}

static void test_refused_registration(void)
{
    g_autoptr(Evidence) node = fixture_node();

    node->criteria->registration_refused = TRUE;
    fixture_expect(node, "unknown");
    node->criteria->shortage = g_strdup("not one of our causes");
    fixture_expect(node, "unknown");
    text_set(&node->criteria->shortage, "3 of 4 GPUs found");
    fixture_set(node, 1, "remapped_row_failure", "Yes");
    fixture_expect(node, "faulty gpu-missing:fault remap-failed:fault");
}

/* Written by the first release, with "gpu-checker probe". */
static void test_released_evidence(void)
{
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "fixtures/evidence/1.txt", NULL);
    g_autoptr(Evidence) node = evidence_load(path, NULL);
    g_autofree char *before = NULL;
    g_autofree char *after = evidence_format(node);

    g_assert_true(g_file_get_contents(path, &before, NULL, NULL));
    g_assert_cmpstr(after, ==, before);
    fixture_expect(node, "faulty gpu-lost:fault gpu-off-bus:fault");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rules/failures", test_failures);
    g_test_add_func("/rules/lost-in-every-wording", test_lost_in_every_wording);
    g_test_add_func("/rules/survivors", test_survivors);
    g_test_add_func("/rules/counts", test_counts);
    g_test_add_func("/rules/endings", test_endings);
    g_test_add_func("/rules/nothing-to-go-by", test_nothing_to_go_by);
    g_test_add_func("/rules/lowered-severity", test_lowered_severity_never_means_healthy);
    g_test_add_func("/rules/lowered-severity-unread", test_lowered_severity_leaves_it_unread);
    g_test_add_func("/rules/wrapper-complains-and-works", test_wrapper_complains_and_works);
    g_test_add_func("/rules/listed-but-unread", test_listed_but_unread);
    g_test_add_func("/rules/other-makers", test_other_makers);
    g_test_add_func("/rules/inforom-is-remembered", test_inforom_is_remembered);
    g_test_add_func("/rules/intermittent", test_intermittent);
    g_test_add_func("/rules/boot-grace", test_boot_grace);
    g_test_add_func("/rules/job-cgroup", test_job_cgroup);
    g_test_add_func("/rules/slow-and-inforom", test_slow_and_inforom);
    g_test_add_func("/rules/site-checks", test_site_checks);
    g_test_add_func("/node/lasting-warning", test_lasting_warning);
    g_test_add_func("/node/acknowledged-lines", test_acknowledged_lines);
    g_test_add_func("/node/missing-board", test_missing_board);
    g_test_add_func("/node/refused-registration", test_refused_registration);
    g_test_add_func("/node/released-evidence", test_released_evidence);
    return g_test_run();
}
