/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about the fabric, NVLinks and PCIe links, on each kind of board. */
#include "rules-fixture.h"

#define ALL_INACTIVE "NVML: Unable to retrieve NVLink information as all links are inActive\n"
#define NO_NVLINK "Device does not have or support Nvlink\n"
#define MANAGER "running=nv-fabricmanage\n"
#define DOWN " nvlink-down:warning"

static void split(Evidence *node, int gpu)
{
    fixture_set(node, gpu, "current_mig", "Enabled");
    fixture_set(node, gpu, "mig_devices", "<mig_device></mig_device>");
}

static Evidence *node_of(const char *model)
{
    Evidence *node = fixture_node();

    expectations_clear(&node->criteria->expect);
    fixture_set_all(node, "product_name", model);
    return node;
}

static void test_pcie_against_twins(void)
{
    g_autoptr(Evidence) node = fixture_node();

    expectations_clear(&node->criteria->expect);
    fixture_set(node, 1, "current_link_width", "8x");
    fixture_expect(node, "warning pcie-narrow:warning");
    fixture_set(node, 1, "gpu_util", "0 %");
    fixture_expect(node, "ok");
    g_assert_cmpint(fixture_outcome(node, "pcie-narrow"), ==, OUTCOME_UNKNOWN);
    fixture_set(node, 1, "gpu_util", "99 %");
    fixture_set(node, 1, "max_link_width", "8x");
    fixture_expect(node, "ok");
}

static void test_links(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_replace(node, SECTION_NVLINK, "Link 2: 25 GB/s", "Link 2: <inactive>");
    fixture_expect(node, "faulty nvlink-missing:fault nvlink-down:warning");
    node->criteria->expect.nvlinks = -1;
    fixture_expect(node, "warning nvlink-down:warning");
    node->criteria->expect.nvlinks = 3;
    fixture_expect(node, "ok");
    node->criteria->expect.nvlinks = 4;
    split(node, 0);
    fixture_expect(node, "ok");
    g_assert_cmpint(fixture_outcome(node, "nvlink-missing"), ==, OUTCOME_PASS);
}

static void test_no_links(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set_links(node, 0, ALL_INACTIVE);
    fixture_expect(node, "faulty nvlink-missing:fault nvlink-down:warning");
    node->criteria->expect.nvlinks = -1;
    fixture_expect(node, "warning nvlink-down:warning");
    /* Beside a single bridged pair it is a card without a bridge. */
    fixture_set(node, 3, "product_name", "NVIDIA Other");
    fixture_expect(node, "ok");

    fixture_put(node, SECTION_NVLINK, 0, "");
    fixture_expect(node, "ok");
    node->criteria->expect.nvlinks = 4;
    fixture_expect(node, "ok reading-missing:note");
    g_assert_cmpint(fixture_outcome(node, "nvlink-missing"), ==, OUTCOME_UNKNOWN);
}

static void test_pcie_generation(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 1, "current_link_gen", "1");
    fixture_expect_message(node, "pcie-slow", "GPU 1 (0000:1a:00.0) is busy on PCIe generation 1");
    fixture_set(node, 1, "gpu_util", "0 %");
    fixture_expect(node, "ok");
    g_assert_cmpint(fixture_outcome(node, "pcie-slow"), ==, OUTCOME_UNKNOWN);
    fixture_set_all(node, "gpu_util", "0 %");
    fixture_set(node, 1, "gpu_util", "99 %");
    fixture_expect(node, "ok");
    fixture_set_all(node, "gpu_util", "99 %");
    fixture_set(node, 1, "product_name", "NVIDIA Other");
    fixture_expect(node, "ok");
    fixture_set(node, 2, "pcie_gen",
                "<max_link_gen>3</max_link_gen><current_link_gen>3</current_link_gen>");
    fixture_expect(node, "ok");
}

static void test_display_adapter(void)
{
    static const char *const answers[] = { NO_NVLINK, ALL_INACTIVE, "" };

    for (guint i = 0; i < G_N_ELEMENTS(answers); i++) {
        g_autoptr(Evidence) node = fixture_node();

        fixture_set_links(node, 3, answers[i]);
        fixture_set(node, 3, "product_name", "NVIDIA DGX Display");
        fixture_expect(node, "ok");
        g_assert_cmpint(fixture_outcome(node, "nvlink-missing"), ==, OUTCOME_PASS);
        /* One of the linked model gets no such excuse. */
        fixture_set_links(node, 2, answers[i]);
        fixture_expect(node,
                       *answers[i] ? "faulty nvlink-missing:fault" : "ok reading-missing:note");
    }
}

static void test_killed_in_mid_list(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set_links(node, 3, "\t Link 0: 25 GB/s\nKilled\n");
    fixture_expect(node, "faulty nvlink-missing:fault");
    evidence_section(node, SECTION_NVLINK)->status = 137;
    fixture_expect(node, "ok reading-missing:note");
}

/* `links` has an x for each inactive link. */
static void set_links(Evidence *node, int gpu, const char *links)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (int i = 0; links[i]; i++)
        g_string_append_printf(lines, "\t Link %d: %s\n", i,
                               links[i] == 'x' ? "<inactive>" : "26.562 GB/s");
    fixture_set_links(node, gpu, lines->str);
}

static void test_bridged_cards(void)
{
    static const struct {
        const char *model;
        const char *links[2];
        const char *summary;
    } cases[] = {
        { "NVIDIA H100 PCIe", { "....xx....xx....xx", "....xx....xx....xx" }, "ok" },
        { "NVIDIA H100 NVL", { "....xx....xx....xx", "....xx....xx....xx" }, "ok" },
        { "NVIDIA H100 PCIe", { "....xx....xx....xx", "x...xx....xx....xx" }, "warning" DOWN },
        { "NVIDIA H100 PCIe", { "....xx....xx....xx", "xx........xx....xx" }, "warning" DOWN DOWN },
        { "NVIDIA H100 PCIe", { "xxxxxx....xx....xx", "xxxxxx....xx....xx" }, "warning" DOWN DOWN },
        { "NVIDIA A100 80GB PCIe", { "............", "............" }, "ok" },
        { "NVIDIA H200 NVL", { "....xx....xx....xx", "....xx....xx....xx" }, "warning" DOWN DOWN },
        { "NVIDIA H20",
          { "....xx....xx....xx", "....xx....xx....xx" },
          "warning" DOWN DOWN DOWN DOWN },
        { "NVIDIA H200",
          { "....xx....xx....xx", "....xx....xx....xx" },
          "warning" DOWN DOWN DOWN DOWN },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = node_of(cases[i].model);

        for (int gpu = 0; gpu < 2; gpu++) {
            set_links(node, gpu, cases[i].links[gpu]);
            fixture_set_links(node, gpu + 2, ALL_INACTIVE);
        }
        fixture_expect(node, cases[i].summary);
    }
}

/* Its GPUs are linked with each other, and with no switch. */
static Evidence *meshed_node(const char *model)
{
    Evidence *node = node_of(model);

    fixture_replace(node, SECTION_BUS, FIXTURE_SWITCH, "");
    fixture_set_all(node, "fabric", "<state>N/A</state><status>N/A</status>");
    return node;
}

static void test_far_ends(void)
{
    for (int nvlinks = -1; nvlinks <= 6; nvlinks += 7) {
        g_autoptr(Evidence) node = meshed_node("Tesla V100-SXM2-32GB");

        node->criteria->expect.nvlinks = nvlinks;
        for (int gpu = 0; gpu < 3; gpu++)
            set_links(node, gpu, "....xx");
        fixture_set_links(node, 3, ALL_INACTIVE);
        split(node, 3);
        fixture_expect(node, "ok");
        fixture_unlist(node, 3);
        node->criteria->gpus = 3;
        node->criteria->expect.ignore_gpus = g_strdup("0000:3a:00.0");
        fixture_expect(node, "ok");
        /* One more link is down than that GPU had. */
        set_links(node, 0, "...xxx");
        g_assert_cmpint(fixture_outcome(node, "nvlink-down"), ==, OUTCOME_FAIL);
        set_links(node, 0, "....xx");
        fixture_replace(node, SECTION_BUS, "devices=", FIXTURE_SWITCH "devices=");
        g_assert_cmpint(fixture_outcome(node, "nvlink-down"), ==, OUTCOME_FAIL);
    }
}

static void test_bridge_to_ignored_card(void)
{
    g_autoptr(Evidence) node = meshed_node("NVIDIA H100 PCIe");

    for (int gpu = 0; gpu < 4; gpu++)
        set_links(node, gpu, gpu < 2 ? "....xx....xx....xx" : "xx....xx....xx....");
    node->criteria->gpus = 3;
    node->criteria->expect.ignore_gpus = g_strdup("0000:1a:00.0");
    fixture_expect(node, "ok");
    node->criteria->expect.nvlinks = 12;
    fixture_set_links(node, 0, ALL_INACTIVE);
    fixture_expect(node, "faulty nvlink-missing:fault");
    fixture_set_links(node, 1, ALL_INACTIVE);
    fixture_expect(node, "ok");
}

static void test_display_beside_unlinked(void)
{
    g_autoptr(Evidence) cards = meshed_node("NVIDIA A100 80GB PCIe");
    g_autoptr(Evidence) board = meshed_node("NVIDIA A100-SXM4-80GB");

    for (int gpu = 0; gpu < 3; gpu++) {
        split(cards, gpu);
        fixture_set_links(cards, gpu, "");
    }
    fixture_set(cards, 3, "product_name", "NVIDIA T400");
    fixture_set_links(cards, 3, ALL_INACTIVE);
    fixture_set(board, 3, "product_name", "NVIDIA RTX A5000");
    set_links(board, 3, "xxxx");
    cards->criteria->expect.nvlinks = board->criteria->expect.nvlinks = 4;
    fixture_expect(cards, "ok");
    fixture_expect(board, "ok");
}

static void test_all_links_inactive(void)
{
    static const struct {
        const char *model;
        gboolean is_sxm;
    } cases[] = {
        { "NVIDIA A100-SXM4-80GB", TRUE },
        { "Tesla V100-SXM2-32GB", TRUE },
        { "NVIDIA H100 80GB HBM3", TRUE },
        { "NVIDIA H200", TRUE },
        { "NVIDIA B200", TRUE },
        { "NVIDIA H100", TRUE },
        { "NVIDIA H800", TRUE },
        { "NVIDIA H20-3e", TRUE },
        { "NVIDIA H200 NVL", FALSE },
        { "NVIDIA H100 PCIe", FALSE },
        { "NVIDIA A100-PCIE-40GB", FALSE },
        { "NVIDIA GH200 96GB HBM3", FALSE },
        { "NVIDIA GeForce RTX 3090", FALSE },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = node_of(cases[i].model);

        g_test_message("%s", cases[i].model);
        fixture_set_links(node, 2, ALL_INACTIVE);
        set_links(node, 3, "xxxx");
        fixture_expect(node, cases[i].is_sxm ? "warning" DOWN DOWN : "ok");
        fixture_set_links(node, 0, ALL_INACTIVE);
        fixture_set_links(node, 1, ALL_INACTIVE);
        fixture_expect(node, cases[i].is_sxm ? "warning" DOWN DOWN DOWN DOWN : "ok");
    }
}

static void test_sxm_without_peers(void)
{
    g_autoptr(Evidence) in_mig = node_of("NVIDIA H200");
    g_autoptr(Evidence) guest = node_of("NVIDIA H200");

    for (int gpu = 0; gpu < 4; gpu++) {
        split(in_mig, gpu);
        fixture_set_links(in_mig, gpu, ALL_INACTIVE);
    }
    fixture_expect(in_mig, "ok");
    for (int gpu = 3; gpu > 0; gpu--)
        fixture_unlist(guest, gpu);
    guest->criteria->gpus = 1;
    fixture_put(guest, SECTION_BUS, 0, "");
    fixture_set_links(guest, 0, ALL_INACTIVE);
    fixture_expect(guest, "ok");
}

static void test_fabric_in_mig_mode(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 1, "state", "In Progress");
    fixture_expect(node, "faulty fabric-not-ready:fault");
    split(node, 1);
    fixture_expect(node, "ok");
    g_assert_cmpint(fixture_outcome(node, "fabric-not-ready"), ==, OUTCOME_PASS);
}

static void test_no_fabric_state(void)
{
    g_autoptr(Evidence) node = node_of("NVIDIA GB200");

    fixture_expect(node, "ok");
    fixture_set(node, 1, "fabric", "<state>N/A</state><status>N/A</status>");
    fixture_expect(node, "warning fabric-absent:warning");
    fixture_set_all(node, "product_name", "NVIDIA GH200 480GB");
    fixture_expect(node, "ok");
}

static void test_fabric_manager(void)
{
    g_autoptr(Evidence) node = node_of("NVIDIA A100-SXM4-80GB");

    fixture_replace(node, SECTION_BUS, MANAGER, "");
    fixture_expect(node, "warning fabric-manager-down:warning");
    criteria_set_severity(node->criteria, "fabric-manager-down", SEVERITY_FAULT);
    fixture_expect(node, "faulty fabric-manager-down:fault");
    g_hash_table_remove_all(node->criteria->severities);
    fixture_set_all(node, "fabric", "<state>N/A</state><status>N/A</status>");
    fixture_expect(node, "faulty fabric-manager-down:fault");
    fixture_replace(node, SECTION_HOST, "200000.25", "100.25");
    fixture_expect(node, "unknown");
    fixture_replace(node, SECTION_HOST, "100.25", "200000.25");

    fixture_replace(node, SECTION_BUS, "0x068000 ours", "0x068000 other");
    fixture_expect(node, "ok");
    fixture_replace(node, SECTION_BUS, "0x068000 other", "0x060400 none");
    fixture_expect(node, "ok");
    fixture_replace(node, SECTION_BUS, "devices=", "nvswitch=0000:c4:00.0\ndevices=");
    fixture_expect(node, "faulty fabric-manager-down:fault");
    fixture_replace(node, SECTION_BUS, "running=kthreadd\n", "");
    fixture_expect(node, "ok reading-missing:note");
    g_assert_cmpint(fixture_outcome(node, "fabric-manager-down"), ==, OUTCOME_UNKNOWN);
}

static void test_subnet_manager(void)
{
    g_autoptr(Evidence) node = node_of("NVIDIA B200");

    fixture_set(node, 0, "state", "In Progress");
    fixture_expect_message(node, "fabric-not-ready", "and nvlsm is not running");
    fixture_replace(node, SECTION_BUS, MANAGER, MANAGER "running=nvlsm\n");
    fixture_expect_message(node, "fabric-not-ready", "the NVLink fabric (state");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/links/pcie-against-twins", test_pcie_against_twins);
    g_test_add_func("/links/pcie-generation", test_pcie_generation);
    g_test_add_func("/links/links", test_links);
    g_test_add_func("/links/no-links", test_no_links);
    g_test_add_func("/links/display-adapter", test_display_adapter);
    g_test_add_func("/links/killed-in-mid-list", test_killed_in_mid_list);
    g_test_add_func("/links/bridged-cards", test_bridged_cards);
    g_test_add_func("/links/far-ends", test_far_ends);
    g_test_add_func("/links/bridge-to-ignored-card", test_bridge_to_ignored_card);
    g_test_add_func("/links/display-beside-unlinked", test_display_beside_unlinked);
    g_test_add_func("/links/all-links-inactive", test_all_links_inactive);
    g_test_add_func("/links/sxm-without-peers", test_sxm_without_peers);
    g_test_add_func("/links/fabric-in-mig-mode", test_fabric_in_mig_mode);
    g_test_add_func("/links/no-fabric-state", test_no_fabric_state);
    g_test_add_func("/links/fabric-manager", test_fabric_manager);
    g_test_add_func("/links/subnet-manager", test_subnet_manager);
    return g_test_run();
}
