/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/sweep.h"

#include "check/examine.h"
#include "check/select.h"
#include "sweep/act.h"
#include "sweep/notify.h"
#include "sweep/persist.h"
#include "sweep/publish.h"
#include "usage/reminders.h"
#include "usage/workloads.h"
#include "util/clock.h"
#include "util/state-dir.h"

gboolean sweep_lock(Run *run, int wait_s)
{
    g_autofree char *path = g_build_filename(run->settings->misc.state_dir, "sweep.lock", NULL);
    g_autoptr(GError) error = NULL;

    if (state_dir_lock(path, run_deadline(run, wait_s), &error) >= 0)
        return TRUE;
    if (error)
        run_fail(run, error);
    return error != NULL;
}

static gboolean examine(Run *run, GError **error)
{
    memory_recall(run);
    select_own_drains(run);
    return examine_cases(run, TRUE, error);
}

static void conclude(Run *run)
{
    g_autoptr(GError) error = NULL;

    /* On a failure, the count from the start of the sweep has to do. */
    if (act_needs_cluster(run) && !act_recount(run, &error))
        run_fail(run, error);
    act_on_cases(run);
    tell_logs(run);
    memory_review_passed_by(run);
}

/* After the notices have gone, which matter more. */
static GPtrArray *record_use(Run *run, gint64 taken)
{
    GPtrArray *workloads = run->jobs ? workloads_from_jobs(run->jobs) : NULL;

    if (workloads)
        workloads_record(run, workloads, taken);
    return workloads;
}

gboolean sweep_run(Run *run)
{
    Ending ending = { .started_ms = clock_ms() };
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) workloads = NULL;
    gboolean has_cluster = run_load_cluster(run, &error);
    gboolean judged = FALSE;
    gint64 taken = 0;

    /* A mistake in the settings changes nothing, but what is owed goes out even without Slurm. */
    if (has_cluster && !select_configured(run, &error)) {
        ending.failure = error;
        run_fail(run, error);
        publish_run(run, &ending);
        return FALSE;
    }
    memory_open(run);
    judged = has_cluster && examine(run, &error);
    taken = clock_now();
    if (!judged || !examine_reached_any(run, &error))
        run_fail(run, error);
    if (judged)
        conclude(run);
    remind_expire(run, taken);
    tell_people(run);
    if (judged) {
        ending.taken = taken;
        ending.workloads = workloads = record_use(run, taken);
    }
    memory_prune(run);
    ending.failure = error;
    publish_run(run, &ending);
    return judged;
}
