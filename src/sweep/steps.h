/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps that the sweep, the hook and the resume command share, after those of check/. */
#pragma once

#include "policy/policy.h"
#include "sweep/sweep.h"

/* Reconcile with Slurm, plan and act (act.c) */

/* Whether a case is about to be acted on in a way that needs all nodes as they are now. */
gboolean act_needs_cluster(const Policy *policy, const GPtrArray *cases);

/*
 * Reads the cluster again, since the cap is counted from Slurm and the probes may have taken
 * minutes. The cases that are about to be acted on get their nodes as they are now.
 */
gboolean act_reconcile(Policy *policy, Cluster *cluster, const GPtrArray *cases,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the silences and test results that came during the probes, and decides each case. */
void act_plan(Policy *policy, StoreHandle *store, const Cluster *cluster, const GPtrArray *cases);

/* Makes the planned changes in Slurm. TRUE if there were any, and so a result to save. */
gboolean act_on_nodes(const Policy *policy, Cluster *cluster, const GPtrArray *cases);

/* Starts the planned resume tests. TRUE if there were any: one that passed at once plans more. */
gboolean act_run_tests(const Policy *policy, const GPtrArray *cases, gint64 deadline_ms);

/*
 * Makes one case's planned change, if the node as it is at the last moment still allows it. Gives
 * that node, for the caller to free; NULL sets the error.
 */
Node *act_change_node(Cluster *cluster, const Case *c, gboolean *made,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Record the intent and the result (persist.c). Without a store that takes writes, nothing. */

/*
 * Saves the histories and the new events in one transaction. If that fails, every planned act but
 * a drain is cancelled. The cluster gives the jobs that a notice lists.
 */
void persist_cases(Policy *policy, StoreHandle *store, Cluster *cluster, const GPtrArray *cases);

/* The same, but what "status" shows as each incident's last action stays as it is. */
void persist_histories(Policy *policy, StoreHandle *store, Cluster *cluster,
                       const GPtrArray *cases);

/* Closes the incidents of nodes that have left Slurm, and marks those that are not selected. */
void persist_unselected(const Policy *policy, StoreHandle *store, const Cluster *cluster,
                        const GPtrArray *cases);

/* Deletes what is older than history_days. */
void persist_prune(const Settings *settings, StoreHandle *store);

/* Publish (publish.c) */

/* How a run went. */
typedef struct {
    gint64 started_ms;
    const GError *failure;      /* why the run is not complete; else NULL */
    gint64 judged;              /* when the nodes were judged; 0 if they were not */
    const GPtrArray *cases;     /* NULL if they were not judged */
    const GPtrArray *workloads; /* with their samples; NULL if they were not looked at */
    const char *node;           /* the only one, for the hook; else NULL */
} RunSummary;

/* Logs a line for each node that is not simply healthy, and the totals. */
void publish_to_logs(const GPtrArray *cases);

/* Saves the overview for "status", and writes the metrics file. */
void publish_summary(const Settings *settings, StoreHandle *store, const RunSummary *summary);

/* The hook's notes, which it keeps from one run to the next in a file on its node (hook-notes.c) */

typedef struct {
    char *path;
    char *text; /* as it was read */

    Unconfirmed unconfirmed;
    LogPosition seen; /* how far the kernel log went while the node had our drain */
    LogPosition acknowledged;
    GPtrArray *boards; /* these two as in a History */
    char *memo;
} HookNotes;

/* A file that is missing or damaged gives empty notes. */
HookNotes *hook_notes_load(const char *state_dir, const char *node) G_GNUC_WARN_UNUSED_RESULT;

/* Writes only if something has changed. */
gboolean hook_notes_save(const HookNotes *notes, GError **error) G_GNUC_WARN_UNUSED_RESULT;

void hook_notes_free(HookNotes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HookNotes, hook_notes_free)

/*
 * The hook may drain a node, and a person resume it, between two sweeps. Only the hook's notes then
 * say which kernel log lines are acknowledged. This reads them from each node that is about to be
 * drained with such lines, and judges that node again.
 */
void hook_notes_acknowledge(const Site *site, Cluster *cluster, const GPtrArray *cases);

/* The site's test_command (resume-test.c) */

/* Sets the case's `test` and `test_output`. The case must have an open incident. */
void resume_test_read(const Settings *settings, Case *c);

gboolean resume_test_start(const Settings *settings, const Case *c, gint64 deadline_ms,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
