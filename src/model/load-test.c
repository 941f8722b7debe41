/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/load-test.h"

#include "util/text.h"

const MeasureInfo measures[MEASURE_COUNT] = {
    [MEASURE_COMPUTE] = { "compute", "matrix products", "Gop/s" },
    [MEASURE_TO_GPU] = { "to_gpu", "copies from the host", "GB/s" },
    [MEASURE_FROM_GPU] = { "from_gpu", "copies to the host", "GB/s" },
    [MEASURE_PEER] = { "peer", "peer copies", "GB/s" },
    [MEASURE_BUS] = { "bus", "bus bandwidth", "GB/s" },
};

const char *const test_origin_names[] = { "manual", "scheduled", "resume", NULL };
const char *const run_result_names[] = {
    "running", "passed", "failed", "unknown", "gave way", NULL
};

static void tested_gpu_free(gpointer data)
{
    TestedGpu *gpu = data;

    gpu_id_clear(&gpu->id);
    g_free(gpu->model);
    g_free(gpu);
}

GPtrArray *tested_gpus_new(void)
{
    return g_ptr_array_new_with_free_func(tested_gpu_free);
}

TestedGpu *tested_gpus_add(GPtrArray *gpus, const GpuId *id, const char *model)
{
    TestedGpu *gpu = g_new0(TestedGpu, 1);

    gpu_id_copy(&gpu->id, id);
    gpu->model = g_strdup(model);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        gpu->speeds[measure] = -1;
    g_ptr_array_add(gpus, gpu);
    return gpu;
}

static void test_problem_free(gpointer data)
{
    TestProblem *problem = data;

    gpu_id_clear(&problem->gpu);
    g_free(problem->text);
    g_free(problem->test);
    g_free(problem);
}

GPtrArray *test_problems_new(void)
{
    return g_ptr_array_new_with_free_func(test_problem_free);
}

TestProblem *test_problems_add(GPtrArray *problems, ProblemKind kind, const GpuId *gpu,
                               const char *text)
{
    TestProblem *problem = g_new0(TestProblem, 1);

    problem->kind = kind;
    problem->gpu.index = -1;
    if (gpu)
        gpu_id_copy(&problem->gpu, gpu);
    problem->text = text_clean(text, MAX_PROBLEM_TEXT);
    g_ptr_array_add(problems, problem);
    return problem;
}

gboolean problem_fails_test(ProblemKind kind)
{
    return kind <= PROBLEM_FAILURE;
}

const TestProblem *test_problems_find_failure(const GPtrArray *problems)
{
    FOR_EACH (const TestProblem, problem, problems) {
        if (problem_fails_test(problem->kind))
            return problem;
    }
    return NULL;
}

TestRun *test_run_new(void)
{
    TestRun *run = g_new0(TestRun, 1);

    run->uid = -1;
    run->gpus = tested_gpus_new();
    return run;
}

void test_run_free(TestRun *run)
{
    g_free(run->token);
    g_free(run->node);
    g_free(run->test);
    g_free(run->detail);
    g_free(run->setup);
    g_ptr_array_unref(run->gpus);
    g_free(run);
}

GPtrArray *test_runs_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)test_run_free);
}

TestRun *test_runs_find_running(const GPtrArray *runs)
{
    FOR_EACH (TestRun, run, runs) {
        if (run->result == RUN_RUNNING)
            return run;
    }
    return NULL;
}

/* No run is added while another is running. */
const TestRun *test_runs_last(const GPtrArray *runs)
{
    g_return_val_if_fail(runs->len > 0, NULL);
    return runs->pdata[runs->len - 1];
}

char *test_folder_prefix(const char *node)
{
    g_autofree char *name = g_uri_escape_string(node, NULL, FALSE);

    return g_strconcat(PACKAGE_NAME "-test-", name, "@", NULL);
}

static void overdue_test_free(gpointer data)
{
    OverdueTest *overdue = data;

    g_free(overdue->node);
    g_free(overdue->test);
    g_free(overdue);
}

GPtrArray *overdue_tests_new(void)
{
    return g_ptr_array_new_with_free_func(overdue_test_free);
}

void overdue_tests_add(GPtrArray *overdue, const char *node, const char *test, gint64 last)
{
    OverdueTest *one = g_new(OverdueTest, 1);

    *one = (OverdueTest){ g_strdup(node), g_strdup(test), last };
    g_ptr_array_add(overdue, one);
}
