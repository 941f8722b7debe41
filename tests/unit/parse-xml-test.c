/* SPDX-License-Identifier: GPL-2.0-or-later */
/* XML that is hostile, damaged or at odds with the list, and the awk program that trims it. */
#include <string.h>

#include "rules-fixture.h"

static GString *xml_of(const Evidence *node)
{
    return evidence_section(node, SECTION_XML)->text;
}

static void test_values(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Snapshot) snapshot = NULL;
    const Gpu *gpu = NULL;

    fixture_set(node, 3, "serial", "0000000000000");
    snapshot = sources_parse(node);
    gpu = snapshot->gpus->pdata[3];
    g_assert_cmpstr(snapshot->boot_id, ==, FIXTURE_BOOT_ID);
    g_assert_cmpfloat(snapshot->uptime_s, ==, 200000.25);
    g_assert_cmpstr(snapshot->driver_version, ==, "580.65.06");
    g_assert_cmpstr(gpu->model, ==, "NVIDIA Example 80GB");
    g_assert_null(gpu->id.serial);
    g_assert_cmpint(gpu->temperature_c, ==, 61);
    g_assert_cmpint(gpu->utilization_percent, ==, 97);
    g_assert_cmpint(gpu->memory_used_mib, ==, 40000);
    g_assert_cmpint(gpu->memory_total_mib, ==, 81559);
    g_assert_cmpint(gpu->links_up, ==, 4);
}

static void test_process_names(void)
{
    static const char *const names[] = {
        "secret &lt;b&gt; \xff\x01\xc3",
        "secret\nGPU is lost\nUnable to determine it for gpu 0000:0A:00.0: x\nsecret",
        "secret\n\nMARK status xml 9\nsecret\n",
        "secret <b> & ]]> <!-- <pid>1</pid>",
        "</process_name></processes><temperature><gpu_temp>GPU is lost secret",
        "secret\n<supported_clocks>\n</nvidia_smi_log>\n<nvidia_smi_log>",
    };

    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        for (const char *const *awk = fixture_awks(); *awk; awk++) {
            g_autoptr(Evidence) node = fixture_node();

            fixture_set(node, 3, "remapped_row_pending", "Yes");
            fixture_set(node, 0, "process_name", names[i]);
            fixture_expect(node, "warning remap-pending:warning");
            fixture_filter(node, SECTION_XML, *awk);
            fixture_expect(node, "warning remap-pending:warning");
            g_assert_null(strstr(xml_of(node)->str, "secret"));
            g_assert_null(strstr(xml_of(node)->str, "supported_mem_clock"));
        }
    }
}

static void test_many_processes(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(GString) processes = g_string_new("\n");

    for (int pid = 1; pid <= 1000; pid++)
        g_string_append_printf(processes, "<process_info>\n<pid>%d</pid>\n</process_info>\n", pid);
    fixture_set(node, 2, "processes", processes->str);
    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        g_autoptr(GString) output = fixture_run_awk(*awk, FIXTURE_XML_AWK, xml_of(node), 15);

        g_assert_null(strstr(output->str, "<pid>257<"));
        g_assert_nonnull(strstr(output->str, "<processes_left_out>744<"));
        g_assert_nonnull(
            strstr(output->str, "\nMARK status name 15 10.00 10.05\nMARK pids 4000 4001 1 2 "));
        g_assert_true(g_str_has_suffix(output->str, " 255 256 4003\n"));
    }
}

static void test_status_survives_a_cut(void)
{
    g_autoptr(GString) text = g_string_new("No good\n<process_name>sec\nret");

    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        g_autoptr(GString) output = fixture_run_awk(*awk, FIXTURE_XML_AWK, text, 143);

        g_assert_cmpstr(output->str, ==, "No good\nMARK status name 143 10.00 10.05\nMARK pids\n");
    }
}

/* A line that has passed before must still be dropped from a name or an unread element. */
static void test_repeated_lines(void)
{
    g_autoptr(GString) text = g_string_new("<a>1</a>\n<clocks>\n<a>1</a>\n</clocks>\n"
                                           "<process_name>\n<a>1</a>\n</process_name>\n<a>1</a>\n");

    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        g_autoptr(GString) output = fixture_run_awk(*awk, FIXTURE_XML_AWK, text, 0);

        g_assert_cmpstr(output->str, ==,
                        "<a>1</a>\n<a>1</a>\nMARK status name 0 10.00 10.05\nMARK pids\n");
    }
}

static void test_unread_elements(void)
{
    g_autoptr(GString) text = g_string_new("\t<tx_util>1 KB/s</tx_util>\n"
                                           "\t<clocks>\n\t\t<sm_clock>1</sm_clock>\n\t</clocks>\n"
                                           "\t<rx_util>GPU is lost\n"
                                           "\t<tx_util>1</tx_util><uuid>GPU-1</uuid>\n"
                                           "\t<pci_bus_id>0</pci_bus_id>\n");

    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        g_autoptr(GString) output = fixture_run_awk(*awk, FIXTURE_XML_AWK, text, 0);

        g_assert_cmpstr(
            output->str, ==,
            "\t<rx_util>GPU is lost\n\t<tx_util>1</tx_util><uuid>GPU-1</uuid>\n"
            "\t<pci_bus_id>0</pci_bus_id>\nMARK status name 0 10.00 10.05\nMARK pids\n");
    }
}

static void test_damage(void)
{
    g_autoptr(Evidence) node = fixture_node();
    GString *xml = xml_of(node);

    g_string_truncate(xml, xml->len * 3 / 5);
    fixture_expect(node, "unknown");
    fixture_set(node, 0, "dram_uncorrectable", "1");
    fixture_expect(node, "faulty ecc-uncorrectable:fault");

    fixture_put(node, SECTION_XML, 0, "");
    fixture_expect(node, "unknown");
    fixture_put(node, SECTION_XML, 139, "Segmentation fault\n");
    fixture_expect(node, "unknown");
    fixture_put(node, SECTION_XML, 0, FIXTURE_XML_START "</nvidia_smi_log>");
    fixture_expect(node, "unknown");
    g_string_assign(xml, FIXTURE_XML_START);
    for (int i = 0; i < 100000; i++)
        g_string_append(xml, "<gpu>");
    fixture_expect(node, "unknown");
    fixture_put(node, SECTION_XML, 6, "No devices were found\n");
    fixture_expect(node, "faulty smi-failed:fault");
}

static void test_loose_join(void)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Snapshot) snapshot = NULL;
    g_autofree char *last = fixture_gpu_xml(3);

    for (int gpu = 0; gpu < 3; gpu++)
        fixture_set(node, gpu, "uuid", gpu == 1 ? "N/A" : "GPU-0");
    fixture_expect(node, "ok");
    snapshot = sources_parse(node);
    g_assert_cmpuint(snapshot->gpus->len, ==, 4);
    g_assert_cmpint(snapshot_gpu_at(snapshot, "0000:2a:00.0")->id.index, ==, 2);

    fixture_replace(node, SECTION_XML, last, "");
    fixture_expect(node, "unknown");
}

static void test_collapsed_containers(void)
{
    static const char *const cases[][3] = {
        { "temperature", "GPU is lost", "faulty gpu-lost:fault" },
        { "clocks_event_reasons", "GPU is lost", "faulty gpu-lost:fault" },
        { "ecc_errors", "GPU requires reset", "faulty gpu-needs-reset:fault" },
        { "remapped_rows", "N/A", "ok" },
        { "remapped_rows", "Unknown Error", "ok" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Evidence) node = fixture_node();

        fixture_set(node, 1, cases[i][0], cases[i][1]);
        fixture_expect(node, cases[i][2]);
    }
}

/* Whatever the bytes, there is a verdict, and its texts are fit to show. */
static void test_mutations(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 500; round++) {
        g_autoptr(Evidence) node = fixture_node();
        g_autoptr(Verdict) verdict = NULL;

        fixture_put(
            node, SECTION_KERNEL, round % 2,
            "[1.0] NVRM: Xid (PCI:0000:1a:00): 154, pid=1, name=a, changed to 0x1 (Reset)\n"
            "[2.0] NVRM: GPU at PCI:0000:1a:00: GPU-1\n[2.0] NVRM: GPU Board Serial Number: 1\n");
        fixture_put(node, SECTION_TABLE, 14, "WARNING: infoROM is corrupted at gpu 0000:2A:00.0\n");
        if (round % 3 == 0)
            fixture_replace(node, SECTION_LIST,
                            "GPU 1:", "Unable to determine for GPU1: 0000:1A:00.0:");
        for (int i = 0; i < 12; i++) {
            const Section *section =
                node->sections->pdata[g_rand_int(random) % node->sections->len];

            section->text->str[g_rand_int(random) % section->text->len] = (char)g_rand_int(random);
        }
        verdict = fixture_judge(node);
        g_free(fixture_summary(verdict));
        g_assert_true(!verdict->unknown || g_utf8_validate(verdict->unknown, -1, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/xml/values", test_values);
    g_test_add_func("/xml/process-names", test_process_names);
    g_test_add_func("/xml/many-processes", test_many_processes);
    g_test_add_func("/xml/status-survives-a-cut", test_status_survives_a_cut);
    g_test_add_func("/xml/repeated-lines", test_repeated_lines);
    g_test_add_func("/xml/unread-elements", test_unread_elements);
    g_test_add_func("/xml/damage", test_damage);
    g_test_add_func("/xml/loose-join", test_loose_join);
    g_test_add_func("/xml/mutations", test_mutations);
    g_test_add_func("/xml/collapsed-containers", test_collapsed_containers);
    return g_test_run();
}
