/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Judges captures from real hardware, which are not ours to ship. $GPU_CHECKER_CORPUS is their
 * folder, with EXPECTED.tsv (file, GPUs, MIG devices, verdict, why, exit status) and gres.tsv.
 * Each capture takes the place of one section of a healthy node that has been up for a day.
 */
#include <string.h>

#include "rules-fixture.h"
#include "slurm/cluster.h"

enum { COLUMN_FILE, COLUMN_GPUS, COLUMN_MIG, COLUMN_VERDICT, COLUMN_WHY, COLUMN_STATUS };

static char *read_file(const char *name)
{
    g_autofree char *path = g_build_filename(g_getenv("GPU_CHECKER_CORPUS"), name, NULL);
    char *text = NULL;

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* The lines of a table; NULL, with the test skipped, if there is no corpus. */
static char **read_table(const char *name)
{
    const char *folder = g_getenv("GPU_CHECKER_CORPUS");
    g_autofree char *text = NULL;

    if (!folder || !*folder) {
        g_test_skip("GPU_CHECKER_CORPUS is not set");
        return NULL;
    }
    text = read_file(name);
    return g_strsplit(g_strchomp(text), "\n", -1);
}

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

static Evidence *wrap(char **row)
{
    const char *file = row[COLUMN_FILE];
    g_autofree char *text = read_file(file);
    int status = number(row[COLUMN_STATUS]);
    Evidence *node = fixture_node();

    expectations_clear(&node->criteria->expect);
    node->criteria->gpus = -1;
    fixture_replace(node, SECTION_HOST, "200000.25", "86400.00");
    fixture_put(node, SECTION_NVLINK, 0, "");
    if (g_str_has_suffix(file, ".xml")) {
        list_gpus(node, MAX(number(row[COLUMN_GPUS]), 1));
        fixture_put(node, SECTION_XML, status, text);
    } else if (g_str_has_suffix(file, ".log")) {
        fixture_put(node, SECTION_KERNEL, 0, text);
    } else if (strstr(file, "nvlink")) {
        list_gpus(node, MAX(number(row[COLUMN_GPUS]), 4));
        fixture_put(node, SECTION_NVLINK, status, text);
    } else if (strstr(file, "inforom")) {
        list_gpus(node, 4);
        g_string_append(evidence_section(node, SECTION_LIST)->text, text);
    } else {
        fixture_put(node, SECTION_LIST, status, text);
    }
    return node;
}

static void check_result(char **row, const Evidence *node)
{
    static const char *const labels[] = { [RESULT_OK] = "healthy",
                                          [RESULT_WARNING] = "warn",
                                          [RESULT_FAULTY] = "fail",
                                          [RESULT_UNKNOWN] = "n/a" };
    g_autoptr(Verdict) verdict = fixture_judge(node);
    g_autofree char *summary = fixture_summary(verdict);

    g_test_message("%s: %s", row[COLUMN_FILE], summary);
    g_assert_cmpstr(labels[verdict->result], ==, row[COLUMN_VERDICT]);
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

static void test_captures(void)
{
    g_auto(GStrv) lines = read_table("EXPECTED.tsv");

    for (guint i = 1; lines && lines[i]; i++) {
        g_auto(GStrv) row = g_strsplit(lines[i], "\t", -1);
        g_autoptr(Evidence) raw = NULL;

        /* The probe does not run "nvidia-smi -q" without -x. */
        if (g_str_has_prefix(row[COLUMN_FILE], "text-q/"))
            continue;
        raw = wrap(row);
        check_result(row, raw);
        check_counts(row, raw);
        for (const char *const *awk = fixture_awks(); *awk; awk++) {
            g_autoptr(Evidence) node = wrap(row);

            if (g_str_has_suffix(row[COLUMN_FILE], ".xml"))
                fixture_filter(node, SECTION_XML, *awk);
            else if (g_str_has_suffix(row[COLUMN_FILE], ".log"))
                fixture_filter(node, SECTION_KERNEL, *awk);
            check_result(row, node);
            check_counts(row, node);
        }
    }
}

static void test_gres(void)
{
    g_auto(GStrv) lines = read_table("gres.tsv");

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
    g_test_add_func("/corpus/gres", test_gres);
    return g_test_run();
}
