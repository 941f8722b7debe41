/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps that the sweep, the hook and the resume command share, after those of check/. */
#pragma once

#include "loadtest/loadtest.h"
#include "policy/policy.h"
#include "sweep/sweep.h"

/* What the steps of a sweep or a hook's run work on. */
typedef struct {
    const Site *site;
    Policy policy;
    StoreHandle *store;
    Cluster *cluster;
    const GPtrArray *cases;
    ExamineOptions examine;
    gboolean is_hook; /* others may be acting at the same moment */
} Run;

/* How a run went. */
typedef struct {
    gint64 started_ms;
    const GError *failure;      /* why the run is not complete; else NULL */
    gint64 judged;              /* when the nodes were judged; 0 if they were not */
    const GPtrArray *cases;     /* NULL if they were not judged */
    const GPtrArray *workloads; /* judged if they are running; NULL if they were not looked at */
    const char *node;           /* the only one, for the hook; else NULL */
} RunSummary;

/* Reconcile with Slurm, plan and act (act.c) */

/* Loads the cluster, and loads it again if hooks are about to lift drains that exceed the cap. */
gboolean act_load_cluster(Run *run, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether a case is about to be acted on in a way that needs all nodes as they are now. */
gboolean act_needs_cluster(const Policy *policy, const GPtrArray *cases);

/*
 * Reads the cluster again, since the cap is counted from Slurm and the probes may have taken
 * minutes. The cases that are about to be acted on get their nodes as they are now.
 */
gboolean act_reconcile(Run *run, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the silences that came during the probes, and decides each case. */
void act_plan(Run *run);

/* Records the intent, acts and records the result, until no act leads to another. */
void act_carry_out(Run *run);

/*
 * The steps from the plan to the jobs that were hit, for a command that only drains. Each case must
 * have a confirmed fault, and lack our drain: the sweep alone brings nodes back.
 */
void act_on_faulty(const Run *run, const GPtrArray *faulty);

/*
 * Makes one case's planned change, if the node as it is at the last moment still allows it. Gives
 * that node, for the caller to free; NULL sets the error.
 */
Node *act_change_node(Cluster *cluster, const Case *c, gboolean *made,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Acts whose result may come within the run (follow-up.c). TRUE if there is more to record. */

/* Starts the planned resume tests. A node whose test ends at once is probed and decided again. */
gboolean follow_up_tests(Run *run);

/* Waits a moment for each power-up that was asked for, since that may erase our reason. */
gboolean follow_up_power(Run *run);

/* Record the intent and the result (persist.c). Without a store that takes writes, nothing. */

/*
 * Saves the histories and the new events in one transaction. If that fails, every planned act but
 * a drain is cancelled. The cluster gives the jobs that a notice lists.
 */
void persist_cases(Policy *policy, StoreHandle *store, Cluster *cluster, const GPtrArray *cases);

/* The same, but what "status" shows as each incident's last action stays as it is. */
void persist_histories(Policy *policy, StoreHandle *store, Cluster *cluster,
                       const GPtrArray *cases);

/* For before the probes: loads the histories and test results, and adds a sweep's own drains. */
void persist_load(Run *run);

/* Records that a sweep has `ended`, or with NULL that it begins. TRUE if that has a notice. */
gboolean persist_sweep(const Settings *settings, StoreHandle *store, const RunSummary *ended);

/* For nodes that are not selected: closes the incidents of those resumed or gone, marks the rest.
 */
void persist_unselected(const Policy *policy, StoreHandle *store, Cluster *cluster,
                        const GPtrArray *cases);

/* Load tests (load-tests.c). None is started without a store that takes writes. */

/* For a step of the run. The caller clears it. */
Testing tests_begin(const Run *run) G_GNUC_WARN_UNUSED_RESULT;

/* For before the probes, since a test may itself raise an Xid: takes the results that are ready. */
void tests_collect(const Run *run);

/* For after the acts: starts the planned tests of drained nodes and, in a sweep, those that are
 * due. */
void tests_start(Run *run);

/* Follows the runs on nodes that the settings do not select. */
void tests_follow_unselected(Run *run);

/* Saves the run that was just added to each case, starts it, and saves what came of that. */
void tests_launch(Run *run, Testing *testing, const GPtrArray *cases);

/* Removes the folders of the runs whose results have been saved. */
void tests_clean_up(Run *run, Testing *testing, const GPtrArray *cases);

/* Record which jobs each new fault hit (impacts.c) */

/*
 * For after the acts, so that it delays no drain, and before the notices and the overview. It asks
 * nobody unless a case has a new fault, and takes at most half of the time up to the cluster's
 * deadline. A run that dies before it ends leaves the work to the next. Failures are logged.
 */
void impacts_record(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                    const GPtrArray *cases);

/* Publish (publish.c) */

/* Logs a line for each node that is not simply healthy, and the totals. */
void publish_to_logs(const GPtrArray *cases);

/* Saves the overview for "status", and writes the metrics file. */
void publish_summary(const Settings *settings, StoreHandle *store, const RunSummary *summary);

/* The hook's notes, which it keeps from one run to the next in a file on its node (hook-notes.c) */

typedef struct {
    char *path; /* NULL if state_dir does not answer */
    char *text; /* as it was read */

    Node *node;         /* its name, GPUs and features, as Slurm last gave them; or NULL */
    char *node_boot_id; /* in which that was */
    Unconfirmed unconfirmed;
    LogPosition seen;        /* how far the kernel log went while the node had our drain */
    LogPosition handed_back; /* a copy from the memo, for the sweep */
    gint64 out_at;           /* when the hook last saw the node out of service or silenced, or 0 */
    /* As in a History. */
    LogPosition acknowledged;
    Sighting last_out;
    GPtrArray *boards;
    char *memo;
} HookNotes;

/* A file that is missing or damaged gives empty notes. */
HookNotes *hook_notes_load(const char *state_dir, const char *node) G_GNUC_WARN_UNUSED_RESULT;

/* Writes only if something has changed, unless this `is_test` of whether it can. */
gboolean hook_notes_save(HookNotes *notes, gboolean is_test,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

void hook_notes_free(HookNotes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HookNotes, hook_notes_free)

/* Reads what the command of hook_notes_read_command() printed. NULL if it is damaged. */
HookNotes *hook_notes_parse(const GString *text) G_GNUC_WARN_UNUSED_RESULT;

/* Shell commands for a node: to print what the sweep needs, and to acknowledge the log so far. */
char *hook_notes_read_command(const char *state_dir, const char *node) G_GNUC_WARN_UNUSED_RESULT;
char *hook_notes_add_command(const char *state_dir, const char *node,
                             const LogPosition *acknowledged) G_GNUC_WARN_UNUSED_RESULT;

/* Likewise, to note what a hook would have that ran now, under the history's drain. */
char *hook_notes_drain_command(const char *state_dir,
                               const History *history) G_GNUC_WARN_UNUSED_RESULT;

/* The job log, to which each Prolog and Epilog adds a line (job-log.c) */

/*
 * Adds the line with the node's health: `c` is the case that the script's own probe judged, or
 * NULL. The caller knows from the node's hook lock that state_dir answers.
 */
gboolean job_log_add(const char *state_dir, const char *node, JobLine line, const Case *c,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * A shell command for the node, which prints the lines about that period for job_lines_parse().
 * With `since_clean`, the period starts anew at each clean probe in it. `swept` is the time of the
 * sweep before the fault, or 0. The caller frees it.
 */
char *job_log_read_command(const char *state_dir, const char *node, gint64 since, gint64 until,
                           gboolean since_clean, gint64 swept) G_GNUC_WARN_UNUSED_RESULT;

/* The hook's steps (hook.c), which the Prolog and the Epilog take too (job-script.c) */

typedef struct {
    Run run;
    const char *name;
    gint64 deadline_ms;
    gboolean is_job_script;
    HookNotes *notes;
    StoreHandle store;
    RunSummary summary;
    GPtrArray *cases; /* the node's one Case; NULL unless Slurm has given the node */
    GError *error;    /* why it has not */
} Hook;

/* What is kept for Slurm, the second count and the notices, of the time until the deadline. */
#define HOOK_AFTER_PROBES_MS 10000

/*
 * Keeps the node's other hooks waiting until this process ends. FALSE if one still runs at the
 * deadline. A node with no room for the lock is still checked: `fd` is then -1.
 */
gboolean hook_lock(const Settings *settings, const char *name, gint64 deadline_ms,
                   int *fd) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the notes. The hook must be all zero, and must not move afterwards. */
void hook_begin(Hook *hook, const Site *site, const char *name, gint64 deadline_ms);
void hook_clear(Hook *hook);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hook, hook_clear)

/* Gives the one case what the notes, or a standalone hook's store, have. Nothing is reconciled. */
void hook_recall(const Hook *hook, const GPtrArray *cases);

/* Keeps what a probe without Slurm has learnt, which has found no fault. */
void hook_note_clean(Hook *hook, Case *c, gboolean is_in_service);

/* Asks Slurm for the node, and loads its history. FALSE if there is no answer in that time. */
gboolean hook_load(Hook *hook, int answer_s);

/* Probes the loaded node, drains it if it is faulty, and logs that. */
void hook_check(Hook *hook);

/* What only a standalone hook does: notify and publish. */
void hook_report(Hook *hook);

/* The same notes, from the head node (remote-notes.c) */

/* Asks for a quick shell command on the node, such as those above. Takes the command. */
void remote_add_command(Prober *prober, const Node *node, const char *section, char *command,
                        gpointer context);

/*
 * The hook may drain a node, and a person resume it, between two sweeps. Only the hook's notes then
 * say which kernel log lines are acknowledged. This reads them from each node that is about to be
 * drained with such lines, and judges that node again.
 */
void remote_notes_read(const Run *run);

/* Acknowledges the kernel log as the cases' snapshots have it, on each node that has the notes. */
void remote_notes_acknowledge(const Settings *settings, const GPtrArray *cases);

/*
 * No hook may run while a node has our drain. The next Prolog would then not know of a person's
 * resume, and would drain the node for what that has acknowledged. So the first function lists,
 * before the plan, the cases of which the notes may lack something, and the second tells those that
 * have our drain after the act.
 */
GPtrArray *remote_notes_find_news(const GPtrArray *cases) G_GNUC_WARN_UNUSED_RESULT;
void remote_notes_tell_drains(const Run *run, const GPtrArray *cases);

/* The site's test_command (resume-test.c) */

/* Sets the case's `test` and `test_output`. The case must have an open incident. */
void resume_test_read(const Settings *settings, Case *c);

/* The same for all cases, before their probes: a result counts only with a later probe. */
void resume_test_read_all(const Settings *settings, const GPtrArray *cases);

gboolean resume_test_start(const Settings *settings, const Case *c, gint64 deadline_ms,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
