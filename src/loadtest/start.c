/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds a run to a node's history, and starts it: by a job, unless no job can start on the node. */
#include "loadtest/private.h"

#include "rule/rule.h"
#include "slurm/test-jobs.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

gboolean loadtest_applies(const Site *site, const LoadTest *test, const Node *node)
{
    return node->gpus != 0 && site_section_applies(site, test->nodes, test->features, node);
}

static void add_gpus(TestRun *run, const GPtrArray *gpus, gboolean ignored)
{
    FOR_EACH (const Gpu, gpu, gpus) {
        /* One that is ignored may be absent. One that is split is like no other. */
        if (!ignored || gpu->id.index >= 0)
            tested_gpus_add(run->gpus, &gpu->id, gpu->mig == FLAG_YES ? NULL : gpu->model)
                ->ignored = ignored;
    }
}

TestRun *start_add_run(Case *c, const LoadTest *test, TestOrigin origin, gint64 now)
{
    TestRun *run = test_run_new();

    run->token = g_uuid_string_random();
    run->node = g_strdup(c->node->name);
    run->test = g_strdup(test->name);
    run->origin = origin;
    run->started = now;
    run->limit_s = test->timeout_s;
    run->has_folder = run->changed = TRUE;
    if (c->snapshot) {
        add_gpus(run, c->snapshot->gpus, FALSE);
        add_gpus(run, c->snapshot->ignored, TRUE);
    }
    g_ptr_array_add(c->history->runs, run);
    return run;
}

gboolean start_finds_gpus_busy(const Snapshot *snapshot)
{
    FOR_EACH (const Process, process, snapshot->processes) {
        if (process->computes && !process->is_daemon)
            return TRUE;
    }
    return FALSE;
}

static void refuse(TestRun *run, RunResult result, const char *why)
{
    run->has_folder = FALSE;
    result_end_run(run, result, why, run->started);
}

static void choose_user(const Testing *testing, TestRun *run)
{
    g_autoptr(GError) error = NULL;

    run->uid = test_jobs_find_user(testing->site->settings->testing.user,
                                   cluster_deadline(testing->cluster), &error);
    if (error)
        refuse(run, RUN_UNKNOWN, error->message);
}

/* For the caller to free; NULL if nothing is in the way. */
static char *why_not_idle(const Node *node)
{
    g_autofree char *state = node_state_text(node->state);
    gboolean is_out = (node->state & NODE_OUT) != 0;

    if (select_why_no_probe(node))
        return g_strdup_printf("the node is %s", select_why_no_probe(node));
    if (node->state & (is_out ? NODE_BUSY : NODE_ALLOCATED | NODE_MIXED))
        return g_strdup("the node has jobs, and its GPUs may be busy");
    if (!is_out && node->state & (NODE_MAINTENANCE | NODE_RESERVED | NODE_NOT_RESPONDING))
        return g_strdup_printf("no job can start on a node that is %s; drain it first", state);
    return NULL;
}

TestRun *loadtest_add(Testing *testing, Case *c, const Node *node, const LoadTest *test,
                      TestOrigin origin)
{
    g_return_val_if_fail(c->verdict && !test_runs_find_running(c->history->runs), NULL);
    TestRun *run = start_add_run(c, test, origin, clock_now());
    g_autofree char *why = why_not_idle(node);

    if (why)
        refuse(run, RUN_GAVE_WAY, why);
    else if (c->verdict->unread || verdict_find(c->verdict, CODE_GPU_MISSING, SEVERITY_FAULT))
        refuse(run, RUN_UNKNOWN,
               c->verdict->unknown ? c->verdict->unknown : "not all the node's GPUs answer");
    else if (start_finds_gpus_busy(c->snapshot))
        refuse(run, RUN_UNKNOWN, "a GPU is busy; \"gpu-checker ps\" shows with what");
    else if (!(node->state & NODE_OUT))
        choose_user(testing, run);
    if (run->result != RUN_RUNNING)
        latest_note_end(testing, c, run);
    return run;
}

static void submit(const Testing *testing, const Case *c, TestRun *run)
{
    const Settings *settings = testing->site->settings;
    g_autofree char *script = scripts_runner(settings, run);
    g_autofree char *comment = g_strconcat(run->test, " ", run->token, NULL);
    g_autoptr(GError) error = NULL;
    TestJobRequest request = { .node = c->node,
                               .script = script,
                               .comment = comment,
                               .limit_s = run->limit_s + JOB_SPARE_S,
                               .wait_s = JOB_WAIT_S,
                               .uid = (guint32)run->uid,
                               .partition = settings->testing.partition,
                               .account = settings->testing.account,
                               .qos = settings->testing.qos };

    if (testing->cluster->silent) {
        refuse(run, RUN_GAVE_WAY, "Slurm has stopped answering");
        return;
    }
    run->job = test_jobs_submit(&request, cluster_deadline(testing->cluster), &error);
    run->changed = TRUE;
    if (!error)
        return;
    /* A later look at the queue tells whether Slurm has taken it all the same. */
    if (error_code(error) == CHECKER_ERROR_TIMEOUT)
        testing->cluster->silent = TRUE;
    else
        refuse(run, RUN_UNKNOWN, error->message);
}

static void note_launch(Testing *testing, const Case *c, TestRun *run)
{
    if (run->result != RUN_RUNNING)
        latest_note_end(testing, c, run);
    else if (run->uid >= 0)
        log_info("%s: test %s: submitted as job %u", run->node, run->test, run->job);
    else
        log_info("%s: test %s: started", run->node, run->test);
}

void loadtest_launch(Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) folders = folders_new();

    FOR_EACH (Case, c, cases) {
        TestRun *run = test_runs_find_running(c->history->runs);

        if (run && run->uid >= 0) {
            submit(testing, c, run);
            note_launch(testing, c, run);
        } else if (run) {
            folders_add(folders, c, run);
        }
    }
    folders_start(testing, folders);
    FOR_EACH (const Folder, folder, folders) {
        g_autofree char *why = g_strconcat("it could not start: ", folder->failure, NULL);

        if (folder->failure)
            result_end_run(folder->run, RUN_UNKNOWN, why, clock_now());
        note_launch(testing, folder->c, folder->run);
    }
}
