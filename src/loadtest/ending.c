/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides what becomes of a run, from its folder, its job and its node. It does no I/O. */
#include "loadtest/private.h"

#include "util/span.h"

#define NOT_STARTED                                                                                \
    "Slurm did not start its job in time; check the limits of [testing] partition, account and "   \
    "qos"
#define NO_FOLDER "[testing] work_dir must be writable, and the same inside and outside jobs"

/* Slurm rounds a time limit up to minutes, and then gives a job some more to end. */
enum { SLACK_S = 120 };

gboolean loadtest_is_late(const TestRun *run, gint64 now)
{
    gint64 wait_s = run->uid >= 0 ? JOB_WAIT_S : 0;

    return ABS(now - run->started) > wait_s + run->limit_s + JOB_SPARE_S + SLACK_S;
}

/* The comment finds a job whose submitter was killed, and the id one whose comment has changed. */
const TestJob *ending_find_job(const JobQueue *queue, const TestRun *run)
{
    FOR_EACH (const TestJob, job, queue->tests) {
        if (job->uid == run->uid && g_str_equal(job->node, run->node) &&
            (job->id == run->job || g_str_has_suffix(job->comment, run->token)))
            return job;
    }
    return NULL;
}

gboolean ending_job_is_active(const TestJob *job)
{
    return job && job->state <= TEST_JOB_COMPLETING;
}

G_GNUC_PRINTF(3, 4)
static Ending end(Ending ending, char **why, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    *why = g_strdup_vprintf(format, args);
    va_end(args);
    return ending;
}

static gboolean is_taken(const Node *node)
{
    return (node->state & (NODE_ALLOCATED | NODE_MIXED | NODE_OUT | NODE_OFF)) != 0;
}

/* For a job that may never have started, which is no trouble if something else got the node. */
static Ending end_unstarted(const Folder *folder, const char *trouble, char **why)
{
    if (is_taken(folder->c->node))
        return end(END_CANCELLED, why, "the node was no longer idle when its job was to start");
    return end(END_UNKNOWN, why, "%s", trouble);
}

static Ending follow_active_job(const Folder *folder, const JobQueue *queue, const TestJob *job,
                                gint64 now, char **why)
{
    const Node *node = folder->c->node;
    const WaitingJob *waiting = job_queue_find_waiting(queue, node, job->submitted);

    if (folder->state == FOLDER_ENDED || job->state == TEST_JOB_COMPLETING)
        return END_NOT_YET;
    if (waiting)
        return end(END_GIVE_WAY, why, "it gave way to job %u", waiting->id);
    if (job->state == TEST_JOB_SUSPENDED)
        return end(END_GIVE_WAY, why, "its job was suspended");
    if (job->state != TEST_JOB_PENDING)
        return END_NOT_YET;
    if (is_taken(node) || ABS(now - folder->run->started) > JOB_WAIT_S)
        return end_unstarted(folder, NOT_STARTED, why);
    return END_NOT_YET;
}

/* For a run whose runner should be gone by now. */
static Ending judge_folder(const Folder *folder, gint64 now, char **why)
{
    const TestRun *run = folder->run;

    switch (folder->state) {
    case FOLDER_ENDED:
        return END_BY_OUTPUT;
    case FOLDER_HUNG:
        return end(END_BY_OUTPUT, why, "it hung, or needs more than its timeout_s of %d s",
                   run->limit_s);
    case FOLDER_ALIVE:
    case FOLDER_DEAD:
        return end(END_BY_OUTPUT, why, "it or the node died, or [testing] work_dir is full");
    case FOLDER_STOPPED:
        return end(END_UNKNOWN, why, "it was stopped by a signal");
    case FOLDER_FOREIGN:
        return end(END_UNKNOWN, why,
                   "its folder cannot be read; [ssh] user must be root or [testing] user");
    case FOLDER_ABSENT:
        if (run->uid < 0)
            return end(END_UNKNOWN, why, "it was never started, or its folder was removed");
        return end(END_UNKNOWN, why, "its job left no folder; " NO_FOLDER);
    case FOLDER_UNREACHED:
        break;
    }
    /* What it has found may still be there when the node answers again. */
    if (!loadtest_is_late(run, now) || ABS(now - run->started) < run->limit_s + DAY_S)
        return END_NOT_YET;
    return end(END_UNKNOWN, why, "its output was not fetched within a day: %s", folder->failure);
}

static Ending follow_job(const Folder *folder, const JobQueue *queue, gint64 now, char **why)
{
    const TestJob *job = ending_find_job(queue, folder->run);

    /* We cancelled it while its node did not answer. */
    if (folder->run->detail && folder->state != FOLDER_UNREACHED)
        return end(END_GIVE_WAY, why, "%s", folder->run->detail);
    if (folder->run->detail)
        return judge_folder(folder, now, why);
    /* A test that is being cancelled may print any error, and exit with any status. */
    if (job ? job->state == TEST_JOB_CANCELLED : folder->state == FOLDER_STOPPED)
        return end(END_GIVE_WAY, why, "its job was cancelled or preempted");
    if (!job && !folder->run->job && folder->state == FOLDER_ABSENT)
        return end(END_CANCELLED, why, "its job was never submitted");
    if (job && job->state == TEST_JOB_EXPIRED && folder->state == FOLDER_ABSENT)
        return end_unstarted(folder, NOT_STARTED, why);
    if (!job && folder->state == FOLDER_ABSENT)
        return end_unstarted(folder, "its job did not start, or left no folder; " NO_FOLDER, why);
    if (ending_job_is_active(job) && folder->state != FOLDER_HUNG &&
        !loadtest_is_late(folder->run, now))
        return follow_active_job(folder, queue, job, now, why);
    return judge_folder(folder, now, why);
}

Ending ending_find(const Folder *folder, const JobQueue *queue, gint64 now, char **why)
{
    gboolean may_run = folder->state == FOLDER_ALIVE || folder->state == FOLDER_UNREACHED;

    if (folder->run->uid >= 0)
        return queue ? follow_job(folder, queue, now, why) : END_NOT_YET;
    /* Even one that has ended may have shared the GPUs with a job. */
    if (folder->state != FOLDER_UNREACHED && !(folder->c->node->state & NODE_OUT))
        return end(END_GIVE_WAY, why, "the node was resumed");
    if (may_run && !loadtest_is_late(folder->run, now))
        return END_NOT_YET;
    return judge_folder(folder, now, why);
}
