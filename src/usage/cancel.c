/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cancels the jobs whose warnings have run out. Their nodes are probed once more just before, and
 * the mail about it is in the outbox before Slurm is asked, so that no cancellation goes untold.
 */
#include "usage/private.h"

#include "notify/notify.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/log.h"
#include "util/text.h"

/* If something that we cannot see makes every job look idle, a person has time to notice. */
enum { MOST_IN_A_RUN = 5 };

static gboolean is_of_job(gconstpointer one, gconstpointer other)
{
    return warnings_are_one_job(one, other);
}

GPtrArray *cancel_pick(const GPtrArray *workloads, gint64 now)
{
    GPtrArray *picked = g_ptr_array_new();
    int jobs = 0;
    int left = 0;

    FOR_EACH (Workload, workload, workloads) {
        if (!warnings_have_run_out(workloads, workload, now))
            continue;
        if (g_ptr_array_find_with_equal_func(picked, workload, is_of_job, NULL) ||
            jobs++ < MOST_IN_A_RUN)
            g_ptr_array_add(picked, workload);
        else
            left++;
    }
    if (left > 0)
        log_problem(
            "%d more idle job%s will be cancelled by later runs; one run cancels %d at most", left,
            text_plural(left), MOST_IN_A_RUN);
    return picked;
}

static void withdraw(Mailing *mailing, guint place)
{
    g_autoptr(GError) error = NULL;

    if (!store_mark_delivered(mailing->store->store, CHANNEL_MAIL, mailing->messages->pdata[place],
                              NULL, &error))
        store_handle_fail(mailing->store, error);
    g_ptr_array_remove_index(mailing->messages, place);
}

/* `is_untouched` says that the job is known not to have been cancelled. */
static OwnerMail ask_slurm(const Cluster *cluster, const Workload *job, gboolean *is_untouched)
{
    Cancellation wanted = { .target = warnings_job_id(job),
                            .id = (guint32)g_ascii_strtoull(job->id, NULL, 10),
                            .started = job->started };
    g_autoptr(GError) error = NULL;

    if (controller_cancel_job(&wanted, cluster_deadline(cluster), &error)) {
        g_autofree char *span = format_span(job->idle_for_s);

        log_info("cancelled job %s of %s, whose GPUs were idle for %s", wanted.target, job->user,
                 span);
        return OWNER_MAIL_CANCELLED;
    }
    if (error)
        log_failure("%s", error->message);
    /* A request that Slurm did not answer may still take effect. */
    *is_untouched = !error || error_code(error) != CHECKER_ERROR_TIMEOUT;
    return OWNER_MAIL_FAILED;
}

/* Returns why there is no mail, or OWNER_MAIL_NONE. */
static OwnerMail tell_owner(Mailing *mailing, const GPtrArray *workloads)
{
    const Workload *first = workloads->pdata[0];
    Owner owner = { .user = first->user };
    g_auto(GStrv) to = recipients_find(mailing->settings, mailing->reminder, first);

    if (!to)
        return OWNER_MAIL_NO_ADDRESS;
    if (!reminder_load_owner(mailing->store, &owner))
        return OWNER_MAIL_FAILED;
    Message *message = idle_mail_cancelled(workloads, hostlist_fold, mailing->now);
    recipients_address(message, g_steal_pointer(&to), &first->rules);
    FOR_EACH (const Workload, workload, workloads)
        recipients_add_copies(message, &workload->rules);
    return reminder_post(mailing, message, &owner, NULL) ? OWNER_MAIL_NONE : OWNER_MAIL_FAILED;
}

/* One mail has all the owner's jobs. If Slurm keeps some, another without those replaces it. */
static void cancel_for_owner(Mailing *mailing, const Cluster *cluster, const GPtrArray *workloads)
{
    guint place = mailing->messages->len;
    OwnerMail instead = tell_owner(mailing, workloads);
    g_autoptr(GPtrArray) touched = g_ptr_array_new();

    if (instead != OWNER_MAIL_NONE || mailing->dry_run) {
        reminder_set_mail(workloads,
                          instead != OWNER_MAIL_NONE ? instead : OWNER_MAIL_WOULD_CANCEL);
        return;
    }
    FOR_EACH (const Workload, job, workloads) {
        gboolean is_untouched = FALSE;

        if (job->mail != OWNER_MAIL_NONE)
            continue;
        OwnerMail result = ask_slurm(cluster, job, &is_untouched);
        FOR_EACH (Workload, component, workloads) {
            if (!warnings_are_one_job(job, component))
                continue;
            component->mail = result;
            if (!is_untouched)
                g_ptr_array_add(touched, component);
        }
    }
    if (touched->len < workloads->len &&
        (touched->len == 0 || tell_owner(mailing, touched) == OWNER_MAIL_NONE))
        withdraw(mailing, place);
}

void cancel_jobs(Mailing *mailing, const Cluster *cluster, const GPtrArray *picked, gint64 probed)
{
    g_autoptr(GError) error = NULL;
    /* No sweep may deliver a mail that is about to be withdrawn. */
    g_auto(Fd) lock = mailing->dry_run ? -1 : outbox_lock(mailing->settings, CLOCK_NEVER, &error);

    if (!mailing->dry_run && lock < 0) {
        log_failure("no job is cancelled: %s",
                    error ? error->message : "another run is still delivering mail");
        return;
    }
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    FOR_EACH (Workload, workload, picked) {
        if (warnings_have_run_out(picked, workload, probed))
            g_ptr_array_add(due, workload);
    }
    g_autoptr(GPtrArray) groups = reminder_group_by_owner(due);
    FOR_EACH (const GPtrArray, group, groups)
        cancel_for_owner(mailing, cluster, group);
}
