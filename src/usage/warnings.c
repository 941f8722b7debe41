/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides when a mail says that a job will be cancelled, and when that time has come. A
 * heterogeneous job is cancelled whole, so each of its components must meet every condition. One
 * that holds no GPU never does, since we cannot see whether it works.
 */
#include "usage/private.h"

gboolean warnings_are_one_job(const Workload *one, const Workload *other)
{
    return one == other ||
           (one->is_component && other->is_component && g_str_equal(one->parent, other->parent));
}

const char *warnings_job_id(const Workload *workload)
{
    return workload->is_component ? workload->parent : workload->handle;
}

void warnings_link(const GPtrArray *all)
{
    FOR_EACH (Workload, workload, all) {
        workload->siblings = workload->cpu_siblings;
        workload->siblings_idle = workload->cpu_siblings == 0;
        for (guint i = 0; workload->is_component && i < all->len; i++) {
            const Workload *other = all->pdata[i];

            if (other == workload || !warnings_are_one_job(workload, other))
                continue;
            workload->siblings++;
            workload->siblings_idle &= workload_is_all_idle(other);
        }
    }
}

/* Whether every component of the workload's job is in the array, and passes the test. */
static gboolean holds_for_job(const GPtrArray *workloads, const Workload *workload,
                              gboolean (*test)(const Workload *, gint64), gint64 now)
{
    int passed = 0;

    if (!workload->is_component)
        return test(workload, now);
    FOR_EACH (const Workload, other, workloads)
        passed += warnings_are_one_job(workload, other) && test(other, now);
    return passed == workload->siblings + 1;
}

static gboolean may_be_cancelled(const Workload *workload)
{
    return !workload_is_pod(workload) && workload->rules.cancel_after_mails > 0 &&
           workload_is_all_idle(workload) && !idle_is_exempt(workload);
}

static gboolean is_at_last_mail(const Workload *workload, G_GNUC_UNUSED gint64 now)
{
    return may_be_cancelled(workload) &&
           workload->warnings.mails + 1 >= workload->rules.cancel_after_mails;
}

void warnings_announce(const GPtrArray *listed, gint64 now)
{
    FOR_EACH (Workload, workload, listed) {
        Warnings *warnings = &workload->warnings;

        if (!holds_for_job(listed, workload, is_at_last_mail, now)) {
            warnings->announced = warnings->warned = 0;
        } else if (!warnings->warned || warnings->mails < workload->rules.cancel_after_mails) {
            warnings->announced = now + workload->rules.repeat_s;
            warnings->warned = 0;
        }
    }
}

/* A MIG device's sample has no reading, and so cannot show that it is idle just now. */
static gboolean is_quiet_now(const Workload *workload, gint64 now)
{
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++) {
            const Load *load = &holding_gpu(holding, i)->samples.latest;

            if (holding->sampled != now || load->time != now ||
                !(load_percent(load) < workload->rules.threshold_percent))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean has_had_its_time(const Workload *workload, gint64 now)
{
    const Warnings *warnings = &workload->warnings;

    return may_be_cancelled(workload) && warnings->mails >= workload->rules.cancel_after_mails &&
           warnings->warned && now >= warnings->announced &&
           now - warnings->warned >= workload->rules.repeat_s && is_quiet_now(workload, now);
}

gboolean warnings_have_run_out(const GPtrArray *workloads, const Workload *workload, gint64 now)
{
    return holds_for_job(workloads, workload, has_had_its_time, now);
}
