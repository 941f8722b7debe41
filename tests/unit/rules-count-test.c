/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a node has all its GPUs, where a missing one is, and GPUs that the site ignores. */
#include "rules-fixture.h"
#include "util/span.h"
#include "util/text.h"

#define PCI_1 "0000:1a:00.0"
#define UUID_1 "GPU-00000001-aaaa-bbbb-cccc-dddddddddddd"
#define SERIAL_1 "1700000000001"
#define ON_BUS_1 "device=" PCI_1 " 0x10de 0x2330 0x030200 ours\n"
#define AMD_GPU "device=0000:9a:00.0 0x1002 0x740f 0x038000 other\n"
#define NOT_STARTED "[885.2] NVRM: GPU " PCI_1 ": RmInitAdapter failed! (0x24:0x72:1568)\n"
#define LOST_1 "Unable to determine the device handle for gpu 0000:1A:00.0: Unknown Error\n"
#define MISSING "faulty gpu-missing:fault"
#define GONE "warning gpu-gone:warning"

static void learn_boards(Evidence *node)
{
    g_autoptr(Snapshot) snapshot = sources_parse(node);

    FOR_EACH (const Gpu, gpu, snapshot->gpus)
        gpu_id_array_add(node->criteria->boards, &gpu->id);
}

/* GPU 1 is neither listed nor on the bus. */
static Evidence *node_without_gpu(gboolean seen_before)
{
    Evidence *node = fixture_node();

    if (seen_before)
        learn_boards(node);
    fixture_unlist(node, 1);
    fixture_replace(node, SECTION_BUS, ON_BUS_1, "");
    return node;
}

static void put_on_bus(Evidence *node, const char *driver)
{
    g_string_append_printf(evidence_section(node, SECTION_BUS)->text,
                           "device=" PCI_1 " 0x10de 0x2330 0x030200 %s\n", driver);
}

static Remedy remedy_of(const Evidence *node)
{
    g_autoptr(Verdict) verdict = fixture_judge(node);

    return verdict_first(verdict, SEVERITY_FAULT)->remedy;
}

static void test_where_it_is(void)
{
    g_autoptr(Evidence) known = node_without_gpu(TRUE);
    g_autoptr(Evidence) node = node_without_gpu(FALSE);

    fixture_expect_message(known, CODE_GPU_MISSING,
                           "3 of 4 GPUs found: " PCI_1 " (serial " SERIAL_1 ") is off the bus;");
    /* A bus that lacks the working GPUs too is no evidence. */
    fixture_put(known, SECTION_BUS, 0, "devices=9\n");
    fixture_expect_message(known, CODE_GPU_MISSING, SERIAL_1 ") was seen before, and is gone;");

    fixture_expect_message(node, CODE_GPU_MISSING, "is off the bus (address unknown)");
    put_on_bus(node, "other");
    fixture_expect_message(node, CODE_GPU_MISSING, PCI_1 " is on the bus, but bound to another");
    fixture_replace(node, SECTION_BUS, "device=" PCI_1, "");
    fixture_put(node, SECTION_KERNEL, 0, "[5.0] NVRM: Xid (PCI:0000:1a:00): 13, x\n");
    fixture_expect_message(node, CODE_GPU_MISSING, ": " PCI_1 " is off the bus");
    put_on_bus(node, "none");
    fixture_expect_message(node, CODE_GPU_MISSING, PCI_1 " is on the bus, but was not started");
    g_string_append(evidence_section(node, SECTION_XML)->text,
                    "<dead_on_bus>" PCI_1 "</dead_on_bus>\n");
    fixture_expect_message(node, CODE_GPU_MISSING, ": " PCI_1 " is off the bus");
    fixture_put(node, SECTION_BUS, 0, "");
    fixture_put(node, SECTION_KERNEL, 0, "");
    fixture_expect_message(node, CODE_GPU_MISSING, "3 of 4 GPUs found; reboot");
}

static void test_mig_without_instances(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 1, "current_mig", "Enabled");
    fixture_expect(node, MISSING);
    fixture_expect_message(node, CODE_GPU_MISSING,
                           "3 of 4 GPUs found: " PCI_1
                           " is in MIG mode with no instances; create the MIG instances");
    g_assert_cmpint(remedy_of(node), ==, REMEDY_NONE);
    node->criteria->gpus = 3;
    fixture_expect(node, "ok mig-empty:note");
    node->criteria->gpus = 2;
    fixture_expect(node, "warning gpu-extra:note mig-empty:warning");
    node->criteria->gpus = -1;
    fixture_expect(node, "warning mig-empty:warning");

    /* Some instances are left. */
    node->criteria->gpus = 5;
    node->criteria->gres_types = g_strdup("example:3,example_3g.40gb:2");
    fixture_set(node, 1, "mig_devices", "<mig_device></mig_device>");
    fixture_expect_message(node, CODE_GPU_MISSING, "create the MIG instances");
    text_set(&node->criteria->gres_types, NULL);
    learn_boards(node);
    fixture_expect_message(node, CODE_GPU_MISSING, "create the MIG instances");
    /* And a GPU is missing too. */
    fixture_unlist(node, 2);
    g_assert_cmpint(remedy_of(node), ==, REMEDY_REBOOT);
}

static void test_types(void)
{
    static const struct {
        const char *types;
        const char *usual; /* the model of three GPUs */
        const char *fourth;
        gboolean is_short;
    } cases[] = {
        { "a100:4", "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", TRUE },
        { "nvidia_a100-sxm4-80gb:4", "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", TRUE },
        { "A100_80GB:4", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-40GB", TRUE },
        { "a100:4", "NVIDIA A100 80GB PCIe", "NVIDIA RTX A1000", TRUE },
        { "t4:4", "Tesla T4", "NVIDIA T400 4GB", TRUE },
        { "rtx3090:4", "NVIDIA GeForce RTX 3090", "NVIDIA GeForce GT 710", TRUE },
        { "v100:2,t4:2", "Tesla V100-PCIE-16GB", "Tesla T4", TRUE },
        { "a100:2,a100:2", "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", TRUE },
        { "a100:2,4g.40gb:2", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB", TRUE },
        { "v100:3,t4:1", "Tesla V100-PCIE-16GB", "Tesla T4", FALSE },
        { "v100:4", "Tesla V100-PCIE-32GB", "Tesla V100S-PCIE-32GB", FALSE },
        { "a100:4", "NVIDIA A100-PCIE-40GB", "NVIDIA A100 80GB PCIe", FALSE },
        { "ampere:4", "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", FALSE },
        { "a10:4", "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", FALSE },
        { "_:4,:,x", "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", FALSE },
        { NULL, "NVIDIA A100-SXM4-80GB", "NVIDIA DGX Display", FALSE },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = fixture_node();

        g_test_message("%u", i);
        node->criteria->gres_types = g_strdup(cases[i].types);
        fixture_set_all(node, "product_name", cases[i].usual);
        fixture_set(node, 3, "product_name", cases[i].fourth);
        fixture_expect(node, cases[i].is_short ? "warning gpu-type-missing:warning" : "ok");
    }
}

static void test_types_with_mig(void)
{
    g_autoptr(Evidence) node = fixture_node();

    node->criteria->gpus = 5;
    fixture_set(node, 3, "product_name", "NVIDIA DGX Display");
    fixture_replace(node, SECTION_LIST, "GPU 1:",
                    "  MIG 3g.40gb Device 0: (UUID: MIG-0)\n"
                    "  MIG 3g.40gb Device 1: (UUID: MIG-1)\nGPU 1:");
    text_set(&node->criteria->gres_types, "example:4");
    fixture_expect(node, "ok");
    text_set(&node->criteria->gres_types, "example:3,example_3g.40gb:2");
    fixture_expect_message(node, "gpu-type-missing", "2 of 3 GPUs found, of the type example");
    text_set(&node->criteria->gres_types, "example:2,2g.20gb:3");
    fixture_expect_message(node, "gpu-type-missing", "2 of 3 GPUs found, of the type MIG device");
    fixture_expect_message(node, "gpu-type-missing", "create the MIG instances");
}

static void test_two_makers(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_replace(node, SECTION_BUS, "devices=", AMD_GPU "devices=");
    node->criteria->gpus = 5;
    text_set(&node->criteria->gres_types, "example:4,mi210:1");
    fixture_expect(node, "unknown");
    /* Then it is only a display adapter. */
    text_set(&node->criteria->gres_types, "example:5");
    fixture_expect(node, MISSING);
    text_set(&node->criteria->gres_types, "example:4,mi210:1");
    fixture_unlist(node, 1);
    fixture_expect(node, MISSING);

    fixture_put(node, SECTION_BUS, 0, AMD_GPU ON_BUS_1 "devices=9\n");
    fixture_put(node, SECTION_LIST, 9, "");
    fixture_put(node, SECTION_XML, 9, "");
    fixture_expect(node, "faulty driver-not-loaded:fault");
    node->criteria->expect.ignore_gpus = g_strdup(PCI_1);
    fixture_expect(node, "unknown");
}

static void test_second_sign(void)
{
    g_autoptr(Evidence) node = node_without_gpu(FALSE);

    node->criteria->gpus = 3;
    node->criteria->gres_types = g_strdup("example:3");
    fixture_set(node, 3, "product_name", "NVIDIA DGX Display");
    fixture_expect(node, "warning gpu-type-missing:warning");
    /* So that a node which was drained for it is not resumed when only the second sign goes. */
    g_assert_cmpint(fixture_outcome(node, CODE_GPU_MISSING), ==, OUTCOME_UNKNOWN);
    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        fixture_put(node, SECTION_KERNEL, 0, NOT_STARTED NOT_STARTED NOT_STARTED);
        fixture_filter(node, SECTION_KERNEL, *awk);
        fixture_expect(node, MISSING);
    }
    fixture_put(node, SECTION_KERNEL, 0, "[9.0] NVRM: GPU 0000:2a:00.0: RmInitAdapter failed!\n");
    put_on_bus(node, "other");
    fixture_expect(node, "warning gpu-type-missing:warning");
    put_on_bus(node, "ours");
    fixture_expect(node, MISSING);
    fixture_expect_message(node, CODE_GPU_MISSING,
                           "2 of 3 GPUs found, of the type example: " PCI_1 " is on the bus");
}

static void test_board_gone(void)
{
    g_autoptr(Evidence) node = node_without_gpu(TRUE);
    g_autoptr(Evidence) other_machine = fixture_node();

    node->taken = 1000000;
    fixture_remember(node);
    node->taken += 30L * DAY_S;
    node->criteria->gpus = 3;
    fixture_remember(node);
    node->taken += 6L * DAY_S;
    fixture_expect(node, GONE);
    fixture_expect_message(node, CODE_GPU_GONE, "GPU " PCI_1 " (serial " SERIAL_1 ") is off");
    node->criteria->expect.ignore_gpus = g_strdup(SERIAL_1);
    fixture_expect(node, "ok");
    text_set(&node->criteria->expect.ignore_gpus, NULL);
    node->taken += DAY_S;
    fixture_expect(node, "ok");

    gpu_id_array_add(other_machine->criteria->boards,
                     &(GpuId){ -1, (char *)"0001:00:00.0", (char *)"GPU-other", NULL });
    fixture_expect(other_machine, "ok");
}

static void test_unlisted_spare(void)
{
    g_autoptr(Evidence) node = node_without_gpu(FALSE);

    node->criteria->gpus = 3;
    put_on_bus(node, "other");
    fixture_expect(node, "ok");
    put_on_bus(node, "none");
    fixture_expect(node, "ok");
    put_on_bus(node, "ours");
    fixture_expect(node, GONE);
    /* A container may be given only some of the GPUs. */
    fixture_replace(node, SECTION_BUS, "running=kthreadd\n", "");
    fixture_expect(node, "ok");
}

static void ignore(Evidence *node, const char *items)
{
    text_set(&node->criteria->expect.ignore_gpus, items);
    node->criteria->gpus = 3;
}

static void test_ignore_by_each_name(void)
{
    static const char *const names[] = { PCI_1, UUID_1, SERIAL_1, "x,*display*", "NVIDIA Display" };

    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Evidence) node = fixture_node();

        fixture_set(node, 1, "product_name", "NVIDIA Display");
        fixture_set(node, 1, "remapped_row_failure", "Yes");
        fixture_put(node, SECTION_KERNEL, 0, "[199000.0] NVRM: Xid (PCI:0000:1a:00): 79, x\n");
        fixture_put(node, SECTION_TABLE, 14, "WARNING: infoROM is corrupted at gpu " PCI_1 "\n");
        ignore(node, names[i]);
        fixture_expect(node, "ok");
        node->criteria->gpus = 4;
        fixture_expect_message(node, CODE_GPU_MISSING,
                               "3 of 4 GPUs found, not counting ignore_gpus");
        node->criteria->gpus = 3;
        fixture_set(node, 2, "remapped_row_failure", "Yes");
        fixture_expect(node, "faulty remap-failed:fault");
    }
}

static void lose_gpu(Evidence *node, int status)
{
    GString *survivors = fixture_put(node, SECTION_SURVIVORS, 0, "")->text;

    fixture_replace(node, SECTION_LIST, "GPU 1: NVIDIA Example 80GB (UUID: " UUID_1 ")\n", LOST_1);
    evidence_section(node, SECTION_LIST)->status = status;
    fixture_put(node, SECTION_XML, status, LOST_1);
    fixture_put(node, SECTION_NVLINK, status, LOST_1);
    node->criteria->expect.nvlinks = -1;
    for (int i = 0; i < 4; i++) {
        g_autofree char *gpu = fixture_gpu_xml(i);

        if (i != 1)
            g_string_append_printf(survivors, FIXTURE_XML_START "%s</nvidia_smi_log>\n", gpu);
    }
}

static void test_ignore_lost(void)
{
    for (int status = 15; status <= 255; status += 240) {
        g_autoptr(Evidence) node = fixture_node();

        lose_gpu(node, status);
        ignore(node, PCI_1);
        fixture_expect(node, "ok");
        g_assert_cmpint(fixture_outcome(node, CODE_GPU_LOST), ==, OUTCOME_PASS);
        g_assert_cmpint(fixture_outcome(node, "smi-failed"), ==, OUTCOME_PASS);
        node->criteria->gpus = 4;
        fixture_expect(node, MISSING);
        ignore(node, "0000:2a:00.0");
        fixture_expect(node, "faulty gpu-lost:fault");
        /* The others must still be read. */
        ignore(node, PCI_1);
        fixture_put(node, SECTION_SURVIVORS, 0, "");
        fixture_expect(node, "unknown");
    }
}

static void test_ignore_lost_but_listed(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 1, "gpu_temp", "GPU is lost");
    evidence_section(node, SECTION_LIST)->status = 255;
    evidence_section(node, SECTION_XML)->status = 255;
    ignore(node, PCI_1);
    fixture_expect(node, "ok");
    fixture_set(node, 1, "gpu_temp", "40 C");
    fixture_expect(node, "faulty smi-failed:fault");
}

static void test_ignore_by_what_was_known(void)
{
    g_autoptr(Evidence) by_board = fixture_node();
    g_autoptr(Evidence) by_log = node_without_gpu(FALSE);
    g_autoptr(Evidence) by_model = fixture_node();

    learn_boards(by_board);
    lose_gpu(by_board, 15);
    ignore(by_board, SERIAL_1);
    fixture_expect(by_board, "ok");

    fixture_put(by_log, SECTION_KERNEL, 0,
                "[5.0] NVRM: GPU at PCI:0000:1a:00: " UUID_1 "\n"
                "[199000.0] NVRM: Xid (PCI:0000:1a:00): 79, x\n");
    ignore(by_log, UUID_1);
    fixture_expect(by_log, "ok");

    fixture_set(by_model, 1, "product_name", "NVIDIA DGX Display");
    ignore(by_model, "*Display*");
    fixture_remember(by_model);
    lose_gpu(by_model, 15);
    fixture_expect(by_model, "ok");
}

/* The serial is the old board's, and its slot has a new one. */
static void test_ignore_ends_with_the_board(void)
{
    g_autoptr(Evidence) node = fixture_node();

    gpu_id_array_add(node->criteria->boards,
                     &(GpuId){ -1, (char *)PCI_1, (char *)"GPU-old", (char *)"4711" });
    ignore(node, "4711");
    fixture_set(node, 1, "remapped_row_failure", "Yes");
    fixture_expect(node, "faulty remap-failed:fault gpu-extra:note");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/count/where-it-is", test_where_it_is);
    g_test_add_func("/count/mig-without-instances", test_mig_without_instances);
    g_test_add_func("/count/types", test_types);
    g_test_add_func("/count/types-with-mig", test_types_with_mig);
    g_test_add_func("/count/two-makers", test_two_makers);
    g_test_add_func("/count/second-sign", test_second_sign);
    g_test_add_func("/count/board-gone", test_board_gone);
    g_test_add_func("/count/unlisted-spare", test_unlisted_spare);
    g_test_add_func("/count/ignore-by-each-name", test_ignore_by_each_name);
    g_test_add_func("/count/ignore-lost", test_ignore_lost);
    g_test_add_func("/count/ignore-lost-but-listed", test_ignore_lost_but_listed);
    g_test_add_func("/count/ignore-by-what-was-known", test_ignore_by_what_was_known);
    g_test_add_func("/count/ignore-ends-with-the-board", test_ignore_ends_with_the_board);
    return g_test_run();
}
