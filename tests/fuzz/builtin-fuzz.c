/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the built-in load test printed: every text is clean, and a pass needs every GPU tested. */
#include "fuzz.h"

#include "loadtest/readers/readers.h"

#define START "gpu-checker-load format 1 workload 1\ngpu 0000:1b:00.0\n"

void fuzz_seeds(void)
{
    fuzz_seed(START "speed 0000:1b:00.0 compute 9876.54 Gop/s\n"
                    "speed 0000:1b:00.0 to_gpu 25.00 GB/s\npassed 0000:1b:00.0\nend 1\n");
    fuzz_seed(START "gpu 0000:3b:00.0\nwrong 0000:3b:00.0 memory 1 of 9 words\n"
                    "error 0000:1b:00.0 it is busy\nend 2\n");
    fuzz_seed("sh: ./gpu-checker-load: Permission denied\n");
}

static void check_gpus(const TestReport *report)
{
    for (guint i = 0; i < report->gpus->len; i++) {
        const TestedGpu *gpu = g_ptr_array_index(report->gpus, i);

        g_assert_nonnull(gpu->id.pci);
        fuzz_assert_clean(gpu->id.pci);
        g_assert_true(gpu->tested || report->unknown);
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            g_assert_true(gpu->speeds[measure] == -1 || gpu->speeds[measure] > 0);
    }
}

static void check_problems(const TestReport *report)
{
    for (guint i = 0; i < report->problems->len; i++) {
        const TestProblem *problem = g_ptr_array_index(report->problems, i);

        g_assert_true(problem_fails_test(problem->kind));
        g_assert_nonnull(problem->gpu.pci);
        fuzz_assert_clean(problem->text);
    }
}

void fuzz_one(const GString *input)
{
    for (int status = -1; status <= 1; status++) {
        g_autoptr(TestReport) report = test_report_new();

        builtin_read(report, input, status);
        fuzz_assert_clean(report->unknown);
        fuzz_assert_clean(report->version);
        check_gpus(report);
        check_problems(report);
        if (!report->unknown && report->problems->len == 0)
            g_assert_true(status == 0 && report->gpus->len > 0);
    }
}
