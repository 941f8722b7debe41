/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the idle nodes on which a sweep starts the tests that have every_s. */
#include "loadtest/private.h"

#include "util/clock.h"
#include "util/span.h"
#include "util/text.h"

/* The flags that say nothing about whether a job can start. */
#define ANY_NODE (NODE_CLOUD | NODE_DYNAMIC | NODE_DYNAMIC_FUTURE | NODE_DYNAMIC_NORM)

typedef struct {
    Case *c;
    const LoadTest *test;
    const LatestRuns *latest;
} Due;

/* A clock that was set back must not keep a node untested until it has caught up. */
static gboolean is_older(const TestRun *run, gint64 span_s, gint64 now)
{
    return !run || ABS(now - run->started) >= span_s;
}

static gboolean is_running(const Case *c, const LoadTest *test)
{
    const TestRun *run = test_runs_find_running(c->history->runs);

    return run && g_str_equal(run->test, test->name);
}

static GArray *find_due(Testing *testing, const GPtrArray *cases, gint64 now)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Due));

    FOR_EACH (Case, c, cases) {
        FOR_EACH (const LoadTest, test, testing->site->settings->tests) {
            if (!test->every_s || !loadtest_applies(testing->site, test, c->node) ||
                is_running(c, test))
                continue;
            Due due = { c, test, latest_find(testing, c->node->name, test->name) };
            if (is_older(due.latest->judged, test->every_s, now))
                g_array_append_val(found, due);
        }
    }
    return found;
}

GPtrArray *loadtest_find_overdue(Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GArray) found = find_due(testing, cases, clock_now());
    GPtrArray *overdue = overdue_tests_new();

    for (guint i = 0; i < found->len; i++) {
        const Due *due = &g_array_index(found, Due, i);
        const TestRun *last = due->latest->judged;

        overdue_tests_add(overdue, due->c->node->name, due->test->name, last ? last->started : 0);
    }
    return overdue;
}

/* A try without a result counts too, or a few such nodes would take every turn. */
static gint64 last_tried(const Due *due)
{
    const TestRun *run = due->latest->unknown ? due->latest->unknown : due->latest->judged;

    return run ? run->started : 0;
}

static int longest_untested_first(gconstpointer a, gconstpointer b)
{
    return (last_tried(a) > last_tried(b)) - (last_tried(a) < last_tried(b));
}

static gboolean is_idle(const Node *node)
{
    return (node->state & ~(guint)ANY_NODE) == NODE_IDLE;
}

static gboolean may_start(const Due *due, gint64 now)
{
    const Case *c = due->c;

    return is_idle(c->node) && case_is_clean(c) && !c->silenced && !c->history->incident &&
           !start_finds_gpus_busy(c->snapshot) && !test_runs_find_running(c->history->runs) &&
           is_older(due->latest->unknown, MIN(due->test->every_s, HOUR_S), now);
}

/* One that is late only waits for its node to answer. */
static int count_running(const GPtrArray *cases, gint64 now)
{
    int count = 0;

    FOR_EACH (const Case, c, cases) {
        const TestRun *run = test_runs_find_running(c->history->runs);

        count += run && !loadtest_is_late(run, now);
    }
    return count;
}

void loadtest_add_due(Testing *testing, const GPtrArray *cases, GPtrArray *added)
{
    gint64 now = clock_now();
    g_autoptr(GArray) found = find_due(testing, cases, now);
    int room = testing->site->settings->testing.max_running - count_running(cases, now);

    g_array_sort(found, longest_untested_first);
    for (guint i = 0; i < found->len && room > 0; i++) {
        const Due *due = &g_array_index(found, Due, i);
        const JobQueue *queue = may_start(due, now) ? latest_queue(testing) : NULL;

        if (!queue || job_queue_find_waiting(queue, due->c->node, G_MAXINT64))
            continue;
        /* The probes may have taken minutes, and a job would wake a node that is off by now. */
        g_autoptr(Node) node = cluster_read_node(testing->cluster, due->c->node->name, NULL);
        if (!node || !is_idle(node))
            continue;
        loadtest_add(testing, due->c, node, due->test, ORIGIN_SCHEDULE);
        g_ptr_array_add(added, due->c);
        room--;
    }
}

static gboolean knows_job(const Case *c, const JobQueue *queue, const TestJob *job)
{
    FOR_EACH (const TestRun, run, c->history->runs) {
        if (run->result == RUN_RUNNING || ending_find_job(queue, run) == job)
            return TRUE;
    }
    return FALSE;
}

/* The comment is as start.c writes it. */
static gboolean adopt(const Settings *settings, Case *c, const TestJob *job)
{
    g_auto(GStrv) words = g_strsplit(job->comment, " ", 2);
    const LoadTest *test =
        g_strv_length(words) == 2 ? settings_find_test(settings, words[0]) : NULL;

    if (!test || !g_uuid_string_is_valid(words[1]))
        return FALSE;
    TestRun *run = start_add_run(c, test, ORIGIN_SCHEDULE, job->submitted);
    text_set(&run->token, words[1]);
    run->uid = job->uid;
    run->job = job->id;
    return TRUE;
}

static gboolean has_test_jobs(const Settings *settings, const GPtrArray *jobs)
{
    for (guint i = 0; jobs && i < jobs->len; i++) {
        if (job_is_load_test(jobs->pdata[i], settings))
            return TRUE;
    }
    return FALSE;
}

void loadtest_adopt(Testing *testing, const GPtrArray *cases, GPtrArray *adopted)
{
    const Settings *settings = testing->site->settings;
    const JobQueue *queue =
        has_test_jobs(settings, testing->cluster->jobs) ? latest_queue(testing) : NULL;

    for (guint i = 0; queue && i < queue->tests->len; i++) {
        const TestJob *job = queue->tests->pdata[i];

        if (job->state != TEST_JOB_RUNNING || g_strcmp0(job->user, settings->testing.user) != 0)
            continue;
        FOR_EACH (Case, c, cases) {
            if (g_str_equal(c->node->name, job->node) && !knows_job(c, queue, job) &&
                adopt(settings, c, job))
                g_ptr_array_add(adopted, c);
        }
    }
}
