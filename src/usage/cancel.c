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

static GPtrArray *list_components(const GPtrArray *workloads, const Workload *job)
{
    GPtrArray *components = g_ptr_array_new();

    FOR_EACH (Workload, workload, workloads) {
        if (warnings_are_one_job(job, workload))
            g_ptr_array_add(components, workload);
    }
    return components;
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

static void withdraw(Mailing *mailing)
{
    guint last = mailing->messages->len - 1;
    g_autoptr(GError) error = NULL;

    if (!store_mark_delivered(mailing->store->store, CHANNEL_MAIL, mailing->messages->pdata[last],
                              NULL, &error))
        store_handle_fail(mailing->store, error);
    g_ptr_array_remove_index(mailing->messages, last);
}

static OwnerMail ask_slurm(Mailing *mailing, const Cluster *cluster, const Workload *job)
{
    Cancellation wanted = { .target = job->is_component ? job->parent : job->handle,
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
    if (!error || error_code(error) != CHECKER_ERROR_TIMEOUT)
        withdraw(mailing);
    return OWNER_MAIL_FAILED;
}

static OwnerMail cancel_job(Mailing *mailing, const Cluster *cluster, const GPtrArray *components)
{
    const Workload *first = components->pdata[0];
    Owner owner = { .user = first->user };
    g_auto(GStrv) to = recipients_find(mailing->settings, mailing->reminder, first);

    if (!to)
        return OWNER_MAIL_NO_ADDRESS;
    if (!reminder_load_owner(mailing->store, &owner))
        return OWNER_MAIL_FAILED;
    Message *message = idle_mail_cancelled(components, hostlist_fold, mailing->now);
    recipients_address(message, g_steal_pointer(&to), &first->rules);
    FOR_EACH (const Workload, component, components)
        recipients_add_copies(message, &component->rules);
    if (!reminder_post(mailing, message, &owner, NULL))
        return OWNER_MAIL_FAILED;
    return mailing->dry_run ? OWNER_MAIL_WOULD_CANCEL : ask_slurm(mailing, cluster, first);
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
    FOR_EACH (const Workload, workload, picked) {
        if (workload->mail != OWNER_MAIL_NONE || !warnings_have_run_out(picked, workload, probed))
            continue;
        g_autoptr(GPtrArray) components = list_components(picked, workload);
        OwnerMail result = cancel_job(mailing, cluster, components);
        FOR_EACH (Workload, component, components)
            component->mail = result;
    }
}
