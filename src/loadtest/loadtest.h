/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs load tests. A node in service is tested by a job, and one that is out of service over the
 * probe's transport. Either way the same runner leaves the output in a folder on the node, and
 * nothing waits for it here.
 *
 * These functions change the cases' histories, and the caller saves them: a new run before it is
 * launched, and a result before its folder is removed. Only one process may do so at a time.
 */
#pragma once

#include "check/check.h"
#include "model/job-queue.h"

/* For one step. Set the first four. */
typedef struct {
    const Site *site;
    Cluster *cluster;
    StoreHandle *store;
    gint64 deadline_ms; /* for the nodes */

    GPtrArray *stored; /* these are read when they are first needed */
    GHashTable *latest;
    JobQueue *queue;
    gboolean queue_asked;
} Testing;

void testing_clear(Testing *testing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Testing, testing_clear)

/* Whether the test is for that node. */
gboolean loadtest_applies(const Site *site, const LoadTest *test, const Node *node);

/* Starting (start.c, schedule.c) */

/*
 * Adds a run to the history of a case that has been probed, and has none running. `node` is as it
 * is at the last moment. A run that cannot start has ended already.
 */
TestRun *loadtest_add(Testing *testing, Case *c, const Node *node, const LoadTest *test,
                      TestOrigin origin);

/* Adds runs to the idle nodes that are due, and those cases to `added`. */
void loadtest_add_due(Testing *testing, const GPtrArray *cases, GPtrArray *added);

/* Takes over the tests' jobs that no history has, and adds their cases to `adopted`. */
void loadtest_adopt(Testing *testing, const GPtrArray *cases, GPtrArray *adopted);

/* Starts the run that was just added to each case. */
void loadtest_launch(Testing *testing, const GPtrArray *cases);

/* Each OverdueTest. The caller owns the array. */
GPtrArray *loadtest_find_overdue(Testing *testing,
                                 const GPtrArray *cases) G_GNUC_WARN_UNUSED_RESULT;

/* Following (collect.c) */

/*
 * Ends each run that is over, hangs or must give way, and puts its problems in the node's memo.
 * Gives those cases; the caller owns the array alone.
 */
GPtrArray *loadtest_collect(Testing *testing, const GPtrArray *cases) G_GNUC_WARN_UNUSED_RESULT;

/* Whether that would end any. This changes nothing, and needs no lock. */
gboolean loadtest_has_news(Testing *testing, const GPtrArray *cases);

/* Stops each case's run, if it has one. */
void loadtest_stop(Testing *testing, const GPtrArray *cases, const char *why);

/* Removes the folders of runs that have ended, and adds their cases to `changed`. */
void loadtest_remove_folders(Testing *testing, const GPtrArray *cases, GPtrArray *changed);

/* Whether a run has had all the time that it could need (ending.c). */
gboolean loadtest_is_late(const TestRun *run, gint64 now);

/* Renews in each memo which GPUs are slow, and drops the warnings that are over (compare.c). */
void loadtest_compare(Testing *testing, const GPtrArray *cases);
