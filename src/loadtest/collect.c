/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the runs that were started: fetches and judges them, stops them, and cleans up. */
#include "loadtest/private.h"

#include "slurm/test-jobs.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/span.h"
#include "util/text.h"

/* The queue comes first: the folder of a job that had ended by then is complete. */
static GPtrArray *look(Testing *testing, const GPtrArray *cases, gboolean with_output)
{
    GPtrArray *folders = folders_new();

    FOR_EACH (Case, c, cases) {
        TestRun *run = test_runs_find_running(c->history->runs);

        if (run)
            folders_add(folders, c, run);
        if (run && run->uid >= 0)
            latest_queue(testing);
    }
    folders_read(testing, folders, with_output);
    return folders;
}

gboolean loadtest_has_news(Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) folders = look(testing, cases, FALSE);

    FOR_EACH (const Folder, folder, folders) {
        g_autofree char *why = NULL;

        if (ending_find(folder, testing->queue, clock_now(), &why) != END_NOT_YET)
            return TRUE;
    }
    return FALSE;
}

/* FALSE if the run may still have a job, and so must not end. */
static gboolean end_job(Testing *testing, TestRun *run)
{
    const JobQueue *queue = run->uid >= 0 ? latest_queue(testing) : NULL;
    const TestJob *job = queue ? ending_find_job(queue, run) : NULL;
    g_autoptr(GError) error = NULL;

    if (!job)
        return run->uid < 0 || queue;
    run->job = job->id;
    if (ending_job_is_active(job) &&
        !test_jobs_cancel(job->id, cluster_deadline(testing->cluster), &error))
        log_failure("%s: test %s: %s", run->node, run->test, error->message);
    return !error;
}

static void take_report(Testing *testing, const Folder *folder, const LoadTest *test,
                        TestReport *report)
{
    const TestRun *before = latest_find(testing, folder->run->node, test->name)->judged;

    FOR_EACH (TestProblem, problem, report->problems) {
        if (problem_fails_test(problem->kind) && before && before->result == RUN_PASSED)
            problem->passed = before->started;
    }
    result_take(folder->c, folder->run, test, report, clock_now());
}

static void read_output(Testing *testing, const Folder *folder, const LoadTest *test,
                        const char *why)
{
    g_autoptr(TestReport) report = test_report_read(test->format, folder->output, folder->status);

    if (why)
        text_set(&report->unknown, why);
    take_report(testing, folder, test, report);
}

/* TRUE if the run has failed by the wrong data that it has printed so far. */
static gboolean read_wrong_data(Testing *testing, const Folder *folder, const LoadTest *test)
{
    g_autoptr(TestReport) report = test_report_read(test->format, folder->output, -1);

    for (guint i = report->problems->len; i-- > 0;) {
        ProblemKind kind = ((const TestProblem *)report->problems->pdata[i])->kind;

        if (!problem_fails_test(kind) || kind == PROBLEM_FAILURE)
            g_ptr_array_remove_index(report->problems, i);
    }
    if (report->problems->len > 0)
        take_report(testing, folder, test, report);
    return report->problems->len > 0;
}

/*
 * FALSE if the run goes on. The job of one that has found wrong data keeps users off the node until
 * that is drained, and ends when its folder is removed.
 */
static gboolean end_run(Testing *testing, const Folder *folder, Ending ending, const char *why)
{
    TestRun *run = folder->run;
    const LoadTest *test = settings_find_test(testing->site->settings, run->test);

    if (ending != END_GIVE_WAY || !test || !read_wrong_data(testing, folder, test)) {
        if (!end_job(testing, run))
            return FALSE;
        if (ending == END_BY_OUTPUT)
            read_output(testing, folder, test, why);
        else
            result_end_run(run, ending == END_UNKNOWN ? RUN_UNKNOWN : RUN_GAVE_WAY, why,
                           clock_now());
    }
    latest_note_end(testing, folder->c, run);
    return TRUE;
}

static gboolean follow(Testing *testing, const Folder *folder)
{
    g_autofree char *why = NULL;

    if (!settings_find_test(testing->site->settings, folder->run->test))
        return end_run(testing, folder, END_UNKNOWN, "the settings no longer have the test");
    Ending ending = ending_find(folder, testing->queue, clock_now(), &why);
    if (ending == END_GIVE_WAY && folder->state == FOLDER_UNREACHED) {
        /* The user waits no longer, and what the test has printed is read later. */
        if (end_job(testing, folder->run)) {
            text_set(&folder->run->detail, why);
            folder->run->changed = TRUE;
        }
        return FALSE;
    }
    return ending != END_NOT_YET && end_run(testing, folder, ending, why);
}

static void remove_folders(const Testing *testing, const GPtrArray *folders)
{
    folders_remove(testing, folders);
    FOR_EACH (const Folder, folder, folders) {
        TestRun *run = folder->run;

        if (folder->failure && ABS(clock_now() - run->ended) < DAY_S)
            continue;
        if (folder->failure)
            log_problem("%s: the folder of test %s stays in work_dir: %s", run->node, run->test,
                        folder->failure);
        run->has_folder = FALSE;
        run->changed = TRUE;
    }
}

/* The folder of a run that has failed stays until that is saved. */
static gboolean must_stop_now(const Folder *folder)
{
    return folder->run->uid < 0 && folder->state == FOLDER_ALIVE &&
           folder->run->result != RUN_FAILED;
}

GPtrArray *loadtest_collect(Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) folders = look(testing, cases, TRUE);
    g_autoptr(GPtrArray) to_stop = folders_new();
    GPtrArray *ended = g_ptr_array_new();

    FOR_EACH (const Folder, folder, folders) {
        if (!follow(testing, folder))
            continue;
        g_ptr_array_add(ended, folder->c);
        if (must_stop_now(folder))
            folders_add(to_stop, folder->c, folder->run);
    }
    remove_folders(testing, to_stop);
    return ended;
}

void loadtest_stop(Testing *testing, const GPtrArray *cases, const char *why)
{
    g_autoptr(GPtrArray) folders = look(testing, cases, TRUE);
    g_autoptr(GPtrArray) stopped = folders_new();

    FOR_EACH (const Folder, folder, folders) {
        if (end_run(testing, folder, END_GIVE_WAY, why))
            folders_add(stopped, folder->c, folder->run);
    }
    remove_folders(testing, stopped);
}

void loadtest_remove_folders(Testing *testing, const GPtrArray *cases, GPtrArray *changed)
{
    g_autoptr(GPtrArray) folders = folders_new();

    FOR_EACH (Case, c, cases) {
        guint before = folders->len;

        FOR_EACH (TestRun, run, c->history->runs) {
            if (run->result != RUN_RUNNING && run->has_folder)
                folders_add(folders, c, run);
        }
        if (folders->len > before)
            g_ptr_array_add(changed, c);
    }
    remove_folders(testing, folders);
}
