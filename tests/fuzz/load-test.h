/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the targets for the readers of load tests share. */
#pragma once

#include "fuzz.h"

#include "loadtest/readers/reading.h"
#include "util/array.h"

static inline void fuzz_seed_load_fixture(const char *name)
{
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "fixtures", "load", name, NULL);
    g_autofree char *text = NULL;

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    fuzz_seed(text);
}

static inline void fuzz_check_report(const TestReport *report, const GPtrArray *node)
{
    fuzz_assert_clean(report->unknown);
    fuzz_assert_clean(report->version);
    g_assert_cmpuint(report->gpus->len, <=, READING_MAX_GPUS);
    FOR_EACH (const TestedGpu, gpu, report->gpus) {
        fuzz_assert_clean(gpu->id.pci);
        fuzz_assert_clean(gpu->id.uuid);
        fuzz_assert_clean(gpu->id.serial);
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            g_assert_true(gpu->speeds[measure] ==
                          reading_check_speed(measure, gpu->speeds[measure]));
    }
    FOR_EACH (const TestProblem, problem, report->problems) {
        fuzz_assert_clean(problem->text);
        g_assert_cmpint(problem->kind, <=, PROBLEM_SETUP);
        if (gpu_id_is_known(&problem->gpu)) {
            g_assert_cmpuint(problem->gpu.index, <, node->len);
            const TestedGpu *gpu = node->pdata[problem->gpu.index];

            g_assert_cmpstr(problem->gpu.uuid, ==, gpu->id.uuid);
        }
    }
}

/*
 * Every string is clean, every speed possible, and every problem is on one of the node's GPUs or on
 * none. A test that was stopped is unknown, and has the same problems.
 */
static inline void fuzz_load_test(TestFormat format, const GString *input)
{
    g_autoptr(TestReport) report = test_report_read(format, input, 0);
    g_autoptr(TestReport) stopped = test_report_read(format, input, -1);
    g_autoptr(GPtrArray) node = tested_gpus_new();

    tested_gpus_add(node, &(GpuId){ 0, "0000:00:00.0", "GPU-0", "1000" }, NULL);
    tested_gpus_add(node, &(GpuId){ 1, "0000:01:00.0", "GPU-1", "1001" }, NULL);
    tested_gpus_add(node, &(GpuId){ 2, "0000:02:00.0", "GPU-2", "1001" }, NULL);
    test_report_match(report, node);
    fuzz_check_report(report, node);

    g_assert_nonnull(stopped->unknown);
    fuzz_assert_clean(stopped->unknown);
    g_assert_cmpuint(stopped->problems->len, ==, report->problems->len);
}
