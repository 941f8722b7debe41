/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives a run its result, and keeps the node's problems up with it. A warning lasts until the
 * test's next result. A failure ends only when a person runs the test and it passes on that GPU.
 */
#include "loadtest/private.h"

#include "model/test-memo.h"
#include "util/span.h"
#include "util/text.h"

enum { MAX_DETAIL = 240, MAX_PROBLEMS = 48 };

gint64 result_life_s(const LoadTest *test)
{
    return MAX(WEEK_S, 2L * test->every_s);
}

void result_end_run(TestRun *run, RunResult result, const char *why, gint64 now)
{
    run->result = result;
    run->ended = MAX(now, 1);
    run->changed = TRUE;
    g_free(run->detail);
    run->detail = why ? text_clean(why, MAX_DETAIL) : NULL;
}

static const TestedGpu *find_gpu(const TestRun *run, const char *pci)
{
    FOR_EACH (const TestedGpu, gpu, run->gpus) {
        if (pci && g_strcmp0(gpu->id.pci, pci) == 0)
            return gpu;
    }
    return NULL;
}

static void drop_ignored(const TestRun *run, GPtrArray *problems)
{
    for (guint i = problems->len; i-- > 0;) {
        const TestedGpu *gpu = find_gpu(run, ((const TestProblem *)problems->pdata[i])->gpu.pci);

        if (gpu && gpu->ignored)
            g_ptr_array_remove_index(problems, i);
    }
}

static TestProblem *find_like(const GPtrArray *problems, const char *test,
                              const TestProblem *wanted)
{
    FOR_EACH (TestProblem, problem, problems) {
        if (problem->kind == wanted->kind && g_strcmp0(problem->test, test) == 0 &&
            g_strcmp0(problem->gpu.pci, wanted->gpu.pci) == 0)
            return problem;
    }
    return NULL;
}

static gboolean ends_problem(const TestRun *run, const TestProblem *problem)
{
    const TestedGpu *gpu = find_gpu(run, problem->gpu.pci);

    if (!g_str_equal(problem->test, run->test))
        return FALSE;
    if (!problem_fails_test(problem->kind))
        return TRUE;
    return run->origin == ORIGIN_MANUAL && run->result == RUN_PASSED &&
           (!problem->gpu.pci || (gpu && (gpu->tested || gpu->ignored)));
}

void result_add_problem(GPtrArray *standing, const TestRun *run, const LoadTest *test,
                        const TestProblem *found)
{
    TestProblem *problem = find_like(standing, run->test, found);

    if (problem) {
        problem->was_drained |= run->uid < 0;
        return;
    }
    problem = test_problems_add(standing, found->kind, &found->gpu, found->text);
    problem->test = g_strdup(run->test);
    problem->is_builtin = test->builtin;
    problem->was_drained = run->uid < 0;
    problem->time = run->ended;
    problem->passed = found->passed;
    problem->until = problem_fails_test(found->kind) ? 0 : run->ended + result_life_s(test);
}

static void update_problems(History *history, const TestRun *run, const LoadTest *test,
                            const GPtrArray *found)
{
    g_autoptr(GPtrArray) standing = test_memo_load(history->memo);
    int warnings = 0;

    for (guint i = standing->len; i-- > 0;) {
        if (ends_problem(run, standing->pdata[i]))
            g_ptr_array_remove_index(standing, i);
    }
    FOR_EACH (const TestProblem, problem, found) {
        if (problem_fails_test(problem->kind) || warnings++ < MAX_PROBLEMS)
            result_add_problem(standing, run, test, problem);
    }
    test_memo_save(standing, &history->memo);
}

/* Another command line, or another version of the tool, gives other speeds. */
static char *describe_setup(const LoadTest *test, const TestReport *report)
{
    g_autofree char *all =
        g_strconcat(text_or_empty(test->command), "\n", text_or_empty(report->version), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);

    return g_strndup(digest, 12);
}

/*
 * dcgmi leaves a GPU out only if its command says so. The other tools test those that CUDA shows
 * them, without a word about any that it does not.
 */
static void check_coverage(const Case *c, const TestRun *run, const LoadTest *test,
                           TestReport *report)
{
    int expected = 0;

    FOR_EACH (const TestedGpu, gpu, run->gpus)
        expected += !gpu->ignored;
    /* A job gets only those in the node's GRES. */
    if (c->node->gpus > 0)
        expected = MIN(expected, c->node->gpus);
    if (!report->unknown && test->format != FORMAT_DCGMI && report->gpus->len > 0 &&
        (int)report->gpus->len < expected)
        report->unknown =
            g_strdup_printf("it tested only %u of the node's %d GPUs", report->gpus->len, expected);
}

void result_take(Case *c, TestRun *run, const LoadTest *test, TestReport *report, gint64 now)
{
    check_coverage(c, run, test, report);
    test_report_match(report, run->gpus);
    drop_ignored(run, report->problems);
    const TestProblem *failure = test_problems_find_failure(report->problems);
    if (failure)
        result_end_run(run, RUN_FAILED, failure->text, now);
    else
        result_end_run(run, report->unknown ? RUN_UNKNOWN : RUN_PASSED, report->unknown, now);
    if (run->result == RUN_UNKNOWN)
        return;
    run->setup = describe_setup(test, report);
    update_problems(c->history, run, test, report->problems);
    c->passed_by_hand |= run->origin == ORIGIN_MANUAL && run->result == RUN_PASSED;
}
