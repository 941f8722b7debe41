/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives the workloads their readings: the samples in the store, one more from this run's probes,
 * and, where a site has it, Prometheus's series in their place.
 */
#include "usage/private.h"

#include <math.h>

#include "util/log.h"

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

    FOR_EACH (const Job, job, jobs) {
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

    FOR_EACH (Case, c, cases) {
        if (c->verdict && c->reached)
            g_hash_table_insert(index, c->node->name, c);
    }
    return index;
}

void workloads_sample(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GHashTable) index = workloads_index_cases(cases);
    g_autoptr(GError) error = NULL;

    if (store->store && !store_load_workloads(store->store, workloads, &error))
        store_handle_fail(store, error);
    FOR_EACH (Workload, workload, workloads) {
        FOR_EACH (Holding, holding, workload->holdings) {
            const Case *c = g_hash_table_lookup(index, holding->node);

            if (c && idle_take_sample(holding, workload->id, c->snapshot, c->verdict, now) &&
                !workload->shares)
                idle_count_sample(workload, holding, idle, now);
            idle_trim_samples(holding, now - idle->window_s);
        }
    }
}

void workloads_record(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now)
{
    g_return_if_fail(cases && workloads);
    g_autoptr(GError) error = NULL;

    if (!store_handle_can_write(store))
        return;
    workloads_sample(idle, store, cases, workloads, now);
    if (store_handle_can_write(store) &&
        !store_save_workloads(store->store, workloads, now, now - idle->window_s,
                              now - idle->repeat_s, &error))
        store_handle_fail(store, error);
}

/* The readings from Prometheus */

typedef struct {
    const IdleSettings *idle;
    gint64 now;
    GHashTable *cases;
    GHashTable *free_gpus; /* from a node's name to a GpuUse for each of its GPUs with no process */
    GPtrArray *asked;      /* every GpuUse that Prometheus is asked about */
} Query;

static void add_free_gpus(const Query *query, char *node)
{
    const Case *c = g_hash_table_lookup(query->cases, node);

    if (!c || g_hash_table_contains(query->free_gpus, node))
        return;
    GPtrArray *free_gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_free);
    g_hash_table_insert(query->free_gpus, node, free_gpus);
    FOR_EACH (const Gpu, gpu, c->snapshot->gpus) {
        if (!gpu->id.uuid || gpu->mig == FLAG_YES || idle_is_occupied(c->snapshot, gpu))
            continue;
        GpuUse *use = gpu_use_new();
        gpu_id_copy(&use->id, &gpu->id);
        g_ptr_array_add(free_gpus, use);
        g_ptr_array_add(query->asked, use);
    }
}

/* A pod's GPUs are known by UUID or not at all. */
static void add_holding(const Query *query, const Workload *workload, const Holding *holding)
{
    FOR_EACH (GpuUse, gpu, holding->gpus)
        g_ptr_array_add(query->asked, gpu);
    if (holding_size(holding) > holding->gpus->len && !workload_is_pod(workload))
        add_free_gpus(query, holding->node);
}

/*
 * An unused GPU has no UUID. Where the samples do not show that it has been unused all along,
 * Prometheus shows it if every GPU that it could be was idle.
 */
static void fill_unused(const Query *query, const Workload *workload, const Holding *holding)
{
    const GPtrArray *free_gpus = g_hash_table_lookup(query->free_gpus, holding->node);
    GpuUse *unused = holding->unused;
    const GpuUse *example = NULL;
    guint idle = 0;

    idle_judge_gpu(unused, query->idle, workload->started, query->now);
    if (!free_gpus || unused->use != USE_UNKNOWN || unused->latest.time != query->now)
        return;
    FOR_EACH (GpuUse, gpu, free_gpus) {
        if (gpu->points->len == 0)
            continue;
        idle_judge_gpu(gpu, query->idle, workload->started, query->now);
        if (gpu->use != USE_IDLE)
            return;
        example = gpu;
        idle++;
    }
    if (example && holding->gpus->len + idle >= holding_size(holding))
        gpu_use_copy_points(unused, example);
}

static void apply_answer(const Query *query, const Workload *workload, const Holding *holding,
                         UseReason doubt)
{
    /* A step that began before the workload did has the last holder's work in it. */
    gint64 first = workload->started + exporter_step_s(query->idle->window_s);

    FOR_EACH (GpuUse, gpu, holding->gpus) {
        gpu->doubt = doubt;
        if (!doubt && gpu->points->len == 0 && isnan(gpu->latest.percent))
            gpu->doubt = gpu->gpu_instance >= 0 ? WHY_MIG : WHY_NO_SERIES;
        while (gpu->points->len > 0 && g_array_index(gpu->points, Point, 0).time < first)
            g_array_remove_index(gpu->points, 0);
    }
    holding->unused->doubt = doubt;
    fill_unused(query, workload, holding);
}

static gboolean has_any_reading(const GPtrArray *gpus)
{
    gboolean any_whole = FALSE;

    FOR_EACH (const GpuUse, gpu, gpus) {
        if (gpu->points->len > 0 || !isnan(gpu->latest.percent))
            return TRUE;
        any_whole |= gpu->gpu_instance < 0;
    }
    return !any_whole;
}

/* Returns why the answer cannot be trusted, or WHY_NONE. */
static UseReason run_query(const Settings *settings, Prometheus *prometheus, const Query *query)
{
    MetricNames names = exporter_names(&settings->prometheus);
    g_autoptr(GError) error = NULL;

    if (!prometheus)
        return WHY_NO_ANSWER;
    if (!exporter_read(prometheus, &names, query->asked, query->idle->window_s, query->now,
                       &error)) {
        log_failure("%s", error->message);
        return WHY_NO_ANSWER;
    }
    if (prometheus->warning) {
        log_problem("%s", prometheus->warning);
        return WHY_WARNING;
    }
    if (!has_any_reading(query->asked))
        log_problem("Prometheus has no %s for any of these GPUs, by the label %s; see [prometheus] "
                    "exporter",
                    names.utilization_metric, names.uuid_label);
    return WHY_NONE;
}

void workloads_read_prometheus(const Settings *settings, Prometheus *prometheus,
                               const GPtrArray *cases, const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GHashTable) index = workloads_index_cases(cases);
    g_autoptr(GHashTable) free_gpus =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    Query query = { &settings->idle, now, index, free_gpus, asked };
    UseReason doubt = WHY_NONE;

    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings)
            add_holding(&query, workload, holding);
    }
    doubt = run_query(settings, prometheus, &query);
    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings)
            apply_answer(&query, workload, holding, doubt);
    }
}
