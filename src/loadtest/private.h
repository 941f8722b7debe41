/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files that run load tests share. Each calls only those that stand above it here. */
#pragma once

#include "loadtest/loadtest.h"
#include "loadtest/readers/readers.h"
#include "model/job-queue.h"

enum {
    JOB_WAIT_S = 120, /* for a job to start */
    JOB_SPARE_S = 45, /* of a job's time limit, in which the runner ends a test that hangs */
};

/* The shell code for the node (scripts.c). The caller frees each result. */

/* The batch script, which folders_start() takes too. */
char *scripts_runner(const Settings *settings, const TestRun *run) G_GNUC_WARN_UNUSED_RESULT;

/* Calls a function of folder.sh for the run's folder. `argument` may be NULL. */
char *scripts_folder_call(const Settings *settings, const TestRun *run, const char *function,
                          const char *argument) G_GNUC_WARN_UNUSED_RESULT;

/* A run's folder on its node (folder.c) */

typedef enum {
    FOLDER_ABSENT,
    FOLDER_FOREIGN, /* it is another user's, or cannot be entered */
    FOLDER_ALIVE,
    FOLDER_DEAD, /* its runner has gone, and left no status */
    FOLDER_ENDED,
    FOLDER_HUNG,
    FOLDER_STOPPED,
    FOLDER_UNREACHED,
} FolderState;

typedef struct {
    Case *c;
    TestRun *run;
    FolderState state;
    int status;      /* of a test that has ended; else -1 */
    GString *output; /* the test's, as far as it was fetched */
    char *failure;   /* why the last call did not work; else NULL */
} Folder;

/* An empty array that owns its folders. */
GPtrArray *folders_new(void) G_GNUC_WARN_UNUSED_RESULT;
void folders_add(GPtrArray *folders, Case *c, TestRun *run);

/* Each asks all the nodes at once, and none that is off. */
void folders_start(const Testing *testing, const GPtrArray *folders);
void folders_read(const Testing *testing, const GPtrArray *folders, gboolean with_output);
void folders_remove(const Testing *testing, const GPtrArray *folders);

/* What is to become of a run that was running (ending.c) */

typedef enum {
    END_NOT_YET,
    END_BY_OUTPUT, /* judge what it has printed */
    END_GIVE_WAY,  /* only wrong data counts, of what it has printed */
    END_CANCELLED, /* nothing does */
    END_UNKNOWN,
} Ending;

/* The run's job among the queue's, or NULL. */
const TestJob *ending_find_job(const JobQueue *queue, const TestRun *run);

gboolean ending_job_is_active(const TestJob *job);

/*
 * `queue` was read before the folder, and is NULL if it is not known. Unless the test has run to
 * its end or still runs, `why` gets a reason for the caller to free.
 */
Ending ending_find(const Folder *folder, const JobQueue *queue, gint64 now, char **why);

/* A run's result, and what it leaves in the node's memo (result.c) */

/* For a run that gives no result. */
void result_end_run(TestRun *run, RunResult result, const char *why, gint64 now);

/* Ends the run by its report. */
void result_take(Case *c, TestRun *run, const LoadTest *test, TestReport *report, gint64 now);

/* Adds a copy of what the run has found to the memo's problems, unless they have its like. */
void result_add_problem(GPtrArray *standing, const TestRun *run, const LoadTest *test,
                        const TestProblem *found);

/* For how long a test's warnings and speeds count. */
gint64 result_life_s(const LoadTest *test);

/* The latest runs of each test on each node (latest.c) */

typedef struct {
    const TestRun *judged;  /* passed or failed; may be NULL */
    const TestRun *unknown; /* later than that; may be NULL */
} LatestRuns;

/* From the store, at the first call. Never NULL. */
const LatestRuns *latest_find(Testing *testing, const char *node, const char *test);

/* Logs and adds a run of the case that has just ended, and that must outlive the Testing. */
void latest_note_end(Testing *testing, const Case *c, TestRun *run);

/* Each judged TestRun. The caller owns the array alone. */
GPtrArray *latest_list(Testing *testing) G_GNUC_WARN_UNUSED_RESULT;

/* Slurm's queue, read at the first call; NULL, with the cause logged, if it is not known. */
const JobQueue *latest_queue(Testing *testing);

/* New runs (start.c) */

/* Adds a running one to the history, with the snapshot's GPUs. */
TestRun *start_add_run(Case *c, const LoadTest *test, TestOrigin origin, gint64 now);

/* Whether a process that is no daemon computes on the GPUs. */
gboolean start_finds_gpus_busy(const Snapshot *snapshot);
