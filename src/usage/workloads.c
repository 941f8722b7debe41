/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/workloads.h"

#include "usage/sample.h"

static Workload *describe_job(const Job *job)
{
    g_autofree char *id = g_strdup_printf("%u", job->id);
    g_autofree char *start = g_strdup_printf("%" G_GINT64_FORMAT, job->started);
    Workload *workload = workload_new(WORKLOAD_SLURM_JOB, id, start);

    workload->user = g_strdup(job->user);
    workload->account = g_strdup(job->account);
    workload->qos = g_strdup(job->qos);
    workload->partition = g_strdup(job->partition);
    workload->handle = g_strdup(job->handle);
    workload->cancel = g_strconcat("scancel ", job->handle, NULL);
    workload->started = job->started;
    workload->shares = job->shares;
    return workload;
}

GPtrArray *workloads_from_jobs(const GPtrArray *jobs)
{
    GPtrArray *workloads = workload_array_new();

    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        Workload *workload = NULL;

        for (guint j = 0; job->running && job->nodes[j]; j++) {
            if (job->gpus[j] == 0)
                continue;
            if (!workload) {
                workload = describe_job(job);
                g_ptr_array_add(workloads, workload);
            }
            workload_add_holding(workload, job->nodes[j], job->gpus[j]);
        }
    }
    return workloads;
}

GHashTable *workloads_index_cases(const GPtrArray *cases)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];

        if (c->verdict && c->reached)
            g_hash_table_insert(index, c->node->name, c);
    }
    return index;
}

static void sample(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                   const GPtrArray *workloads, gint64 now, GPtrArray *sums)
{
    g_autoptr(GHashTable) index = workloads_index_cases(cases);
    g_autoptr(GError) error = NULL;

    if (store->store && !store_load_workloads(store->store, workloads, &error))
        store_handle_fail(store, error);
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        Waste *sum = g_new0(Waste, 1);

        sum->user = g_strdup(workload->user);
        g_ptr_array_add(sums, sum);
        for (guint j = 0; j < workload->holdings->len; j++) {
            Holding *holding = workload->holdings->pdata[j];
            const Case *c = g_hash_table_lookup(index, holding->node);

            if (c && sample_take(holding, workload->id, c->snapshot, c->verdict, now) &&
                !workload->shares)
                sample_count(workload, holding, idle, now, sum);
            sample_trim(holding, now - idle->window_s);
        }
    }
}

void workloads_sample(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GPtrArray) sums = waste_array_new();

    sample(idle, store, cases, workloads, now, sums);
}

void workloads_record(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GPtrArray) sums = waste_array_new();
    g_autoptr(GError) error = NULL;

    if (!store_handle_can_write(store))
        return;
    sample(idle, store, cases, workloads, now, sums);
    if (store->store && !store_save_workloads(store->store, workloads, sums, now,
                                              now - idle->window_s, now - idle->repeat_s, &error))
        store_handle_fail(store, error);
}
