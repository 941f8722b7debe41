/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sweep, the hook, and the drain, resume and test commands, each a list of steps in the file of
 * its name. They give their cases, for the caller to print and free. What goes wrong on the way is
 * logged with log_failure(). NULL means that the run ended before it had any result.
 */
#pragma once

#include <signal.h>

#include "check/check.h"

/* slurmd kills a HealthCheckProgram after 60 s. */
#define HOOK_BUDGET_S 48

/*
 * Keeps other sweeps from acting until this process ends. FALSE if one still runs after that many
 * seconds. A lock that cannot be made is logged as a failure, and does not stop the run.
 */
gboolean sweep_lock(const Settings *settings, int wait_s) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a sweep, which waits only for a turn of the test command, and for such a turn. */
gboolean sweep_lock_after_turn(const Settings *settings) G_GNUC_WARN_UNUSED_RESULT;
gboolean sweep_lock_for_turn(const Settings *settings) G_GNUC_WARN_UNUSED_RESULT;

/* Lets other sweeps act again before this process ends. */
void sweep_unlock(void);

typedef struct {
    gboolean dry_run; /* stop after the plan, and write nothing */
    gboolean show_progress;
    gint64 waited_ms; /* for the lock, which counts towards sweep_timeout_s */
} SweepOptions;

/* Checks the cluster, acts and reports. */
GPtrArray *sweep_run(const Site *site, SweepOptions options) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The sweep's first steps, up to the verdicts, for a host list or, with NULL, for the nodes of a
 * sweep. `gpus` is as for select_named(). NULL sets the error.
 */
GPtrArray *sweep_check(const Site *site, const char *list, int gpus, gboolean show_progress,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Checks the node of that name, which is this machine, and drains it if it is faulty. */
GPtrArray *hook_run(const Site *site, const char *name,
                    gint64 deadline_ms) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Does what hook_run() does, as the Prolog or the Epilog of a job with GPUs. Slurm drains a node
 * whose script fails, so `must_fail` is set only if the node has our drain.
 */
GPtrArray *job_script_run(const Site *site, const char *name, gboolean is_epilog,
                          gint64 deadline_ms, gboolean *must_fail) G_GNUC_WARN_UNUSED_RESULT;

/* Drains those nodes of a host list that are faulty, whatever the cap. NULL sets the error. */
GPtrArray *drain_run(const Site *site, const char *list, gboolean show_progress,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Resumes those nodes of a host list that have our drain and pass a probe. NULL sets the error. */
GPtrArray *resume_run(const Site *site, const char *list, gboolean force, gboolean show_progress,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct {
    const LoadTest *test; /* NULL for all that apply */
    gboolean has_terminal;
    const volatile sig_atomic_t *interrupted; /* once it is set, the tests are stopped */
} TestOptions;

/*
 * Runs load tests on the nodes of a host list, waits, and drains the faulty. It adds each TestRun
 * to `runs`, and shows progress on standard error. NULL sets the error.
 */
GPtrArray *test_nodes(const Site *site, const char *list, const TestOptions *options,
                      GPtrArray *runs, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Gives the nodes of a host list this silence, or lifts theirs if it is NULL. It adds each name, as
 * Slurm spells it, to `changed`, or to `unchanged` if there was no silence to lift.
 */
gboolean silence_run(const Settings *settings, const char *list, const Silence *silence,
                     GPtrArray *changed, GPtrArray *unchanged,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;
