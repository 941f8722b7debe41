/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a step reads once, and only if it needs it: the latest runs, and Slurm's queue. */
#include "loadtest/private.h"

#include "model/test-memo.h"
#include "slurm/test-jobs.h"
#include "util/log.h"
#include "util/text.h"

void testing_clear(Testing *testing)
{
    g_clear_pointer(&testing->stored, g_ptr_array_unref);
    g_clear_pointer(&testing->latest, g_hash_table_unref);
    g_clear_pointer(&testing->queue, job_queue_free);
}

static char *key_of(const char *node, const char *test)
{
    return g_strconcat(node, " ", test, NULL);
}

static void add_run(GHashTable *index, const TestRun *run)
{
    g_autofree char *key = key_of(run->node, run->test);
    LatestRuns *latest = g_hash_table_lookup(index, key);

    if (!latest) {
        latest = g_new0(LatestRuns, 1);
        g_hash_table_insert(index, g_steal_pointer(&key), latest);
    }
    if (run->result == RUN_UNKNOWN)
        latest->unknown = run;
    else if (run->result != RUN_GAVE_WAY)
        *latest = (LatestRuns){ run, NULL };
}

static GHashTable *get_index(Testing *testing)
{
    g_autoptr(GError) error = NULL;

    if (testing->latest)
        return testing->latest;
    testing->latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (testing->store->store)
        testing->stored = store_load_latest_runs(testing->store->store, &error);
    if (error)
        store_handle_fail(testing->store, error);
    for (guint i = 0; testing->stored && i < testing->stored->len; i++)
        add_run(testing->latest, testing->stored->pdata[i]);
    return testing->latest;
}

const LatestRuns *latest_find(Testing *testing, const char *node, const char *test)
{
    static const LatestRuns none;
    g_autofree char *key = key_of(node, test);
    const LatestRuns *latest = g_hash_table_lookup(get_index(testing), key);

    return latest ? latest : &none;
}

/* Nobody watches a scheduled test, so one that keeps failing to work becomes a warning. */
static void warn_of_no_result(const Settings *settings, History *history, const TestRun *run)
{
    const LoadTest *test = settings_find_test(settings, run->test);
    g_autoptr(GPtrArray) standing = test_memo_load(history->memo);
    TestProblem problem = { .kind = PROBLEM_NO_RESULT, .gpu.index = -1, .text = run->detail };

    if (test)
        result_add_problem(standing, run, test, &problem);
    test_memo_save(standing, &history->memo);
}

void latest_note_end(Testing *testing, const Case *c, TestRun *run)
{
    /* Its end makes it one of the incident's runs, even if the clock has been set back. */
    if (c->history->incident)
        run->ended = MAX(run->ended, c->history->incident->opened);
    log_info("%s: test %s: %s%s%s", run->node, run->test, run_result_names[run->result],
             run->detail ? ": " : "", text_or_empty(run->detail));
    if (run->origin == ORIGIN_SCHEDULE && run->result == RUN_UNKNOWN &&
        latest_find(testing, run->node, run->test)->unknown)
        warn_of_no_result(testing->site->settings, c->history, run);
    add_run(get_index(testing), run);
}

GPtrArray *latest_list(Testing *testing)
{
    GPtrArray *runs = g_ptr_array_new();
    GHashTableIter iter;
    gpointer latest = NULL;

    g_hash_table_iter_init(&iter, get_index(testing));
    while (g_hash_table_iter_next(&iter, NULL, &latest)) {
        if (((const LatestRuns *)latest)->judged)
            g_ptr_array_add(runs, (gpointer)((const LatestRuns *)latest)->judged);
    }
    return runs;
}

const JobQueue *latest_queue(Testing *testing)
{
    g_autoptr(GError) error = NULL;

    if (!testing->queue_asked && !testing->cluster->silent)
        testing->queue = test_jobs_load(cluster_deadline(testing->cluster), &error);
    testing->queue_asked = TRUE;
    if (error)
        log_failure("%s", error->message);
    return testing->queue;
}
