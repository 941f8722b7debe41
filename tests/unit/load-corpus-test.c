/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Real output of load tests, from $GPU_CHECKER_CORPUS/load, against the verdicts listed there. */
#include "corpus.h"
#include "loadtest/readers/readers.h"
#include "loadtest/speeds.h"
#include "util/array.h"

typedef struct {
    const char *folder;
    TestFormat format;
} Tool;

static const char *verdict_of(const TestReport *report)
{
    if (test_problems_find_failure(report->problems))
        return "fail";
    if (report->unknown)
        return "unknown";
    return report->problems->len > 0 ? "warn" : "healthy";
}

static GString *read_file(const char *name)
{
    g_autofree char *path = g_build_filename("load", name, NULL);
    gsize length = 0;
    g_autofree char *text = corpus_read(path, &length);

    return g_string_new_len(text, (gssize)length);
}

/* With status 0, so that the output alone must give the verdict. */
static void check_file(const Tool *tool, const char *name, const char *verdict)
{
    GString *output = read_file(name);
    g_autoptr(TestReport) report = test_report_read(tool->format, output, 0);

    g_test_message("%s: %s", name, report->unknown ? report->unknown : verdict_of(report));
    g_assert_cmpstr(verdict_of(report), ==, verdict);
    FOR_EACH (const TestedGpu, gpu, report->gpus) {
        g_assert_true(gpu->tested || report->unknown);
        if (gpu->tested && tool->format != FORMAT_DCGMI)
            g_assert_cmpfloat(MAX(gpu->speeds[MEASURE_COMPUTE], gpu->speeds[MEASURE_BUS]), >, 200);
    }
    g_string_free(output, TRUE);
}

static void test_tool(gconstpointer data)
{
    const Tool *tool = data;
    g_auto(GStrv) lines = corpus_read_table("load/EXPECTED.tsv");
    int checked = 0;

    if (!lines)
        return;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "\t", -1);

        if (g_str_has_prefix(*line, tool->folder)) {
            check_file(tool, row[0], row[1]);
            checked++;
        }
    }
    g_assert_cmpint(checked, >, 0);
}

/* Each row is a node, a measure, a GPU and its speed. Each measure is taken as a test. */
static GPtrArray *read_spread(char **lines)
{
    GPtrArray *runs = test_runs_new();
    TestRun *run = NULL;

    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "\t", 4);

        if (!run || !g_str_equal(run->node, row[0]) || !g_str_equal(run->test, row[1])) {
            run = test_run_new();
            run->node = g_strdup(row[0]);
            run->test = g_strdup(row[1]);
            g_ptr_array_add(runs, run);
        }
        tested_gpus_add(run->gpus, &(GpuId){ .pci = row[2] }, "A100")->speeds[MEASURE_COMPUTE] =
            g_ascii_strtod(row[3], NULL);
    }
    return runs;
}

static void test_spread(void)
{
    g_auto(GStrv) lines = corpus_read_table("load/spread/a100-gemm-and-copy.tsv");

    if (!lines)
        return;
    g_autoptr(GPtrArray) runs = read_spread(lines);
    g_autoptr(Speeds) speeds = speeds_new(runs);

    g_assert_cmpuint(runs->len, >, 1);
    FOR_EACH (const TestRun, run, runs) {
        g_autoptr(GPtrArray) none = speeds_find_slow(speeds, run);

        g_assert_cmpuint(none->len, ==, 0);
        ((TestedGpu *)run->gpus->pdata[0])->speeds[MEASURE_COMPUTE] *= 0.85;
        g_autoptr(GPtrArray) slowed = speeds_find_slow(speeds, run);
        g_assert_cmpuint(slowed->len, ==, 1);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/load-corpus/dcgmi", &(Tool){ "dcgm/", FORMAT_DCGMI }, test_tool);
    g_test_add_data_func("/load-corpus/gpu-burn", &(Tool){ "gpu-burn/", FORMAT_GPU_BURN },
                         test_tool);
    g_test_add_data_func("/load-corpus/nccl", &(Tool){ "nccl/", FORMAT_NCCL_TESTS }, test_tool);
    g_test_add_func("/load-corpus/spread", test_spread);
    return g_test_run();
}
