/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the warnings in the nodes' memos up to date. Which GPUs are slow is found anew each time,
 * since a node that was tested first can be compared only once others have followed.
 */
#include "loadtest/private.h"

#include "loadtest/speeds.h"
#include "model/test-memo.h"
#include "util/clock.h"

static gboolean is_current(const Settings *settings, const TestRun *run, gint64 now)
{
    const LoadTest *test = run ? settings_find_test(settings, run->test) : NULL;

    return test && now < run->ended + result_life_s(test);
}

static Speeds *gather_speeds(Testing *testing, gint64 now)
{
    const Settings *settings = testing->site->settings;
    g_autoptr(GPtrArray) runs = settings->tests->len ? latest_list(testing) : g_ptr_array_new();

    for (guint i = runs->len; i-- > 0;) {
        if (!is_current(settings, runs->pdata[i], now))
            g_ptr_array_remove_index_fast(runs, i);
    }
    return speeds_new(runs);
}

static void drop_old_warnings(const Settings *settings, GPtrArray *standing, gint64 now)
{
    for (guint i = standing->len; i-- > 0;) {
        const TestProblem *problem = standing->pdata[i];

        if (!problem_fails_test(problem->kind) &&
            (problem->kind == PROBLEM_SLOW || now >= problem->until ||
             !settings_find_test(settings, problem->test)))
            g_ptr_array_remove_index(standing, i);
    }
}

void loadtest_compare(Testing *testing, const GPtrArray *cases)
{
    const Settings *settings = testing->site->settings;
    gint64 now = clock_now();
    g_autoptr(Speeds) speeds = gather_speeds(testing, now);

    FOR_EACH (const Case, c, cases) {
        g_autoptr(GPtrArray) standing = test_memo_load(c->history->memo);

        drop_old_warnings(settings, standing, now);
        FOR_EACH (const LoadTest, test, settings->tests) {
            const TestRun *run = latest_find(testing, c->node->name, test->name)->judged;

            if (!is_current(settings, run, now))
                continue;
            g_autoptr(GPtrArray) slow = speeds_find_slow(speeds, run);
            FOR_EACH (const TestProblem, problem, slow)
                result_add_problem(standing, run, test, problem);
        }
        test_memo_save(standing, &c->history->memo);
    }
}
