/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node's runs say of the load tests that it must pass before the sweep resumes it. */
#include "policy/private.h"

#include "model/test-memo.h"
#include "util/text.h"

enum { TRIES = 2 };

char *resume_tests_find_failed(const Policy *policy, const Case *c)
{
    char **names = policy->settings->resume.tests;

    if (!names)
        return NULL;
    g_autoptr(GPtrArray) problems = test_memo_load(c->history->memo);
    FOR_EACH (const TestProblem, problem, problems) {
        if (problem_fails_test(problem->kind) &&
            text_index((const char **)names, problem->test) >= 0)
            return g_strdup(problem->test);
    }
    return NULL;
}

/* The tries are counted over the whole incident, since a test that hangs may cause a setback. */
static const TestRun *find_last_try(const Case *c, const LoadTest *test)
{
    const TestRun *last = NULL;
    int tries = 0;

    FOR_EACH (const TestRun, run, c->history->runs) {
        if (!g_str_equal(run->test, test->name) || run->ended < c->history->incident->opened)
            continue;
        if (run->result == RUN_PASSED)
            tries = 0;
        if (run->result == RUN_UNKNOWN && run->origin == ORIGIN_RESUME) {
            tries++;
            last = run;
        }
    }
    return tries >= TRIES ? last : NULL;
}

const TestRun *resume_tests_find_spent(const Case *c)
{
    FOR_EACH (const LoadTest, test, c->resume_tests) {
        const TestRun *run = find_last_try(c, test);

        if (run)
            return run;
    }
    return NULL;
}

static gboolean has_passed(const Case *c, const LoadTest *test)
{
    FOR_EACH (const TestRun, run, c->history->runs) {
        if (g_str_equal(run->test, test->name) && run->result == RUN_PASSED &&
            run->started >= c->history->incident->passing_since)
            return TRUE;
    }
    return FALSE;
}

const LoadTest *resume_tests_find_due(const Case *c)
{
    FOR_EACH (const LoadTest, test, c->resume_tests) {
        if (!has_passed(c, test))
            return test;
    }
    return NULL;
}
