/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of "jobs" that are the same for Slurm's jobs and for pods. */
#include "usage/private.h"

#include "notify/notify.h"
#include "util/clock.h"
#include "util/text.h"

gboolean jobs_is_on_nodes(const Workload *workload, GHashTable *nodes)
{
    FOR_EACH (const Holding, holding, workload->holdings) {
        if (g_hash_table_contains(nodes, holding->node))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_selected(const JobsRun *run, const Workload *workload)
{
    const UsageFilter *filter = run->filter;

    return (!filter->users || text_list_has(filter->users, workload->user)) &&
           (!filter->ns || g_str_equal(filter->ns, workload->user)) &&
           (!run->nodes || jobs_is_on_nodes(workload, run->nodes)) &&
           names_have(run->names, workload);
}

void jobs_select(const JobsRun *run, const char *why_unknown)
{
    JobList *list = run->list;
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    FOR_EACH (Workload, workload, list->all) {
        g_ptr_array_add(known, workload);
        if (workload->state == WORKLOAD_RUNNING && is_selected(run, workload))
            g_ptr_array_add(list->running, workload);
    }
    FOR_EACH (Workload, record, list->records)
        g_ptr_array_add(known, record);
    names_log_unknown(run->names, known, run->filter->kubernetes ? "pod" : "job", why_unknown);
    for (guint i = list->records->len; i-- > 0;) {
        if (!is_selected(run, list->records->pdata[i]))
            g_ptr_array_remove_index(list->records, i);
    }
}

void jobs_send_mail(const JobsRun *run, Cluster *cluster)
{
    reminder_expire(run->store, run->list->now);
    if (run->store->mode == STORE_WRITE)
        outbox_send(run->site->settings, run->store, cluster, NULL, CLOCK_NEVER);
}

Mailing jobs_mailing(const JobsRun *run)
{
    return (Mailing){ run->site->settings,   run->store,     run->reminder,
                      run->options->dry_run, run->list->now, run->list->messages };
}
