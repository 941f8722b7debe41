/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges captures from real hardware, which are not ours to ship. $GPU_CHECKER_CORPUS is their
 * folder, with EXPECTED.tsv (file, GPUs, MIG devices, verdict, why, exit status), gres.tsv, and
 * reported/EXPECTED.tsv (file, verdict, why).
 * Each capture takes the place of one section of a healthy node that has been up for a day.
 */
#include <string.h>

#include "corpus.h"
#include "rules-fixture.h"
#include "slurm/cluster.h"

enum { COLUMN_FILE, COLUMN_GPUS, COLUMN_MIG, COLUMN_VERDICT, COLUMN_WHY, COLUMN_STATUS };

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

static void list_gpus(Evidence *node, int count)
{
    GString *list = fixture_put(node, SECTION_LIST, 0, "")->text;

    for (int i = 0; i < count; i++)
        g_string_append_printf(list, "GPU %d: Some GPU (UUID: GPU-%d)\n", i, i);
}

/* Gives the node the GPUs whose headings the text has, each with a temperature and nothing else. */
static void add_listed_gpus(Evidence *node, const char *text, gboolean to_list)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) xml = g_string_new(FIXTURE_XML_START);

    for (guint i = 0; lines[i]; i++) {
        if (!g_regex_match_simple("^GPU [0-9]+: ", lines[i], 0, 0))
            continue;
        g_string_append_printf(list, "%s\n", lines[i]);
        g_string_append_printf(
            xml,
            "<gpu id=\"1:%x:00.0\"><temperature><gpu_temp>30 C</gpu_temp></temperature></gpu>\n",
            i);
    }
    if (list->len == 0)
        return;
    fixture_put(node, SECTION_XML, 0, g_string_append(xml, "</nvidia_smi_log>\n")->str);
    if (to_list)
        fixture_put(node, SECTION_LIST, 0, list->str);
}

static int count_gpu_elements(const char *xml)
{
    g_auto(GStrv) parts = g_strsplit(xml, "<gpu id=", -1);

    return (int)g_strv_length(parts) - 1;
}

static Evidence *wrap(const char *file, int status)
{
    g_autofree char *text = corpus_read(file, NULL);
    Evidence *node = fixture_node();

    expectations_clear(&node->criteria->expect);
    node->criteria->gpus = -1;
    fixture_replace(node, SECTION_HOST, "200000.25", "86400.00");
    fixture_put(node, SECTION_BUS, 0, "");
    fixture_put(node, SECTION_NVLINK, 0, "");
    if (g_str_has_suffix(file, ".xml")) {
        list_gpus(node, MAX(count_gpu_elements(text), 1));
        fixture_put(node, SECTION_XML, status, text);
    } else if (g_str_has_suffix(file, ".log")) {
        fixture_put(node, SECTION_KERNEL, 0, text);
    } else if (strstr(file, "nvlink")) {
        add_listed_gpus(node, text, TRUE);
        fixture_put(node, SECTION_NVLINK, status, text);
    } else if (strstr(file, "inforom")) {
        fixture_put(node, SECTION_TABLE, status, text);
    } else {
        add_listed_gpus(node, text, FALSE);
        fixture_put(node, SECTION_LIST, status, text);
    }
    return node;
}

static void check_result(const char *file, const char *label, const char *why, const Evidence *node)
{
    static const char *const labels[] = { [RESULT_OK] = "healthy",
                                          [RESULT_WARNING] = "warn",
                                          [RESULT_FAULTY] = "fail",
                                          [RESULT_UNKNOWN] = "n/a" };
    g_autoptr(Verdict) verdict = fixture_judge(node);
    g_autofree char *summary = fixture_summary(verdict);

    g_test_message("%s: %s", file, summary);
    g_assert_cmpstr(labels[verdict->result], ==,
                    strstr(why, "health elements trimmed away") ? "n/a" : label);
}

static void check_counts(char **row, const Evidence *node)
{
    g_autoptr(Snapshot) snapshot = sources_parse(node);
    int mig_devices = 0;

    if (!g_ascii_isdigit(*row[COLUMN_MIG]))
        return;
    for (guint i = 0; i < snapshot->gpus->len; i++)
        mig_devices += ((const Gpu *)snapshot->gpus->pdata[i])->mig_devices;
    g_assert_cmpint(mig_devices, ==, number(row[COLUMN_MIG]));
    if (!g_str_has_suffix(row[COLUMN_FILE], ".xml"))
        g_assert_cmpint(((const Nvidia *)sources_readings(snapshot, &nvidia_source))->listed_gpus,
                        ==, number(row[COLUMN_GPUS]));
}

/* The capture as it is, and then as each awk leaves it. */
static GPtrArray *wrap_each_way(const char *file, int status)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)evidence_free);

    g_ptr_array_add(nodes, wrap(file, status));
    for (const char *const *awk = fixture_awks(); *awk; awk++) {
        Evidence *node = wrap(file, status);

        if (g_str_has_suffix(file, ".xml"))
            fixture_filter(node, SECTION_XML, *awk);
        else if (g_str_has_suffix(file, ".log"))
            fixture_filter(node, SECTION_KERNEL, *awk);
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

static void test_captures(void)
{
    g_auto(GStrv) lines = corpus_read_table("EXPECTED.tsv");

    for (guint i = 1; lines && lines[i]; i++) {
        g_auto(GStrv) row = g_strsplit(lines[i], "\t", -1);

        /* The probe does not run "nvidia-smi -q" without -x. */
        if (g_str_has_prefix(row[COLUMN_FILE], "text-q/"))
            continue;
        g_autoptr(GPtrArray) nodes = wrap_each_way(row[COLUMN_FILE], number(row[COLUMN_STATUS]));
        FOR_EACH (const Evidence, node, nodes) {
            check_result(row[COLUMN_FILE], row[COLUMN_VERDICT], row[COLUMN_WHY], node);
            check_counts(row, node);
        }
    }
}

static void test_reported(void)
{
    g_auto(GStrv) lines = corpus_read_table("reported/EXPECTED.tsv");

    for (guint i = 1; lines && lines[i]; i++) {
        g_auto(GStrv) row = g_strsplit(lines[i], "\t", -1);
        g_autofree char *file = g_build_filename("reported", row[0], NULL);
        g_autoptr(GPtrArray) nodes = wrap_each_way(file, 0);

        FOR_EACH (const Evidence, node, nodes)
            check_result(file, row[1], row[2], node);
    }
}

static void test_gres(void)
{
    g_auto(GStrv) lines = corpus_read_table("gres.tsv");

    for (guint i = 1; lines && lines[i]; i++) {
        g_auto(GStrv) row = g_strsplit(lines[i], "\t", -1);

        g_test_message("%s", row[0]);
        g_assert_cmpint(gres_count_gpus(row[0]), ==, number(row[1]) + number(row[2]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/corpus/captures", test_captures);
    g_test_add_func("/corpus/reported", test_reported);
    g_test_add_func("/corpus/gres", test_gres);
    return g_test_run();
}
