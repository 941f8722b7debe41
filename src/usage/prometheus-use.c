/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/prometheus-use.h"

#include <math.h>

#include "prometheus/prometheus.h"
#include "usage/idle.h"
#include "usage/sample.h"
#include "usage/workloads.h"
#include "util/log.h"

typedef struct {
    const IdleSettings *idle;
    gint64 now;
    GHashTable *cases;
    GHashTable *vacant; /* from a node's name to a GpuUse for each of its GPUs with no process */
    GPtrArray *asked;   /* every GpuUse that Prometheus is asked about */
} Metering;

static void ask_about_vacant(const Metering *metering, char *node)
{
    const Case *c = g_hash_table_lookup(metering->cases, node);
    GPtrArray *vacant = NULL;

    if (!c || g_hash_table_contains(metering->vacant, node))
        return;
    vacant = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_free);
    g_hash_table_insert(metering->vacant, node, vacant);
    for (guint i = 0; i < c->snapshot->gpus->len; i++) {
        const Gpu *gpu = c->snapshot->gpus->pdata[i];
        GpuUse *use = NULL;

        if (!gpu->id.uuid || gpu->mig == FLAG_YES || sample_is_occupied(c->snapshot, gpu))
            continue;
        use = gpu_use_new();
        gpu_id_copy(&use->id, &gpu->id);
        g_ptr_array_add(vacant, use);
        g_ptr_array_add(metering->asked, use);
    }
}

/* A pod's GPUs are known by UUID or not at all. */
static void ask_about(const Metering *metering, const Workload *workload, const Holding *holding)
{
    for (guint i = 0; i < holding->gpus->len; i++)
        g_ptr_array_add(metering->asked, holding->gpus->pdata[i]);
    if (holding_size(holding) > holding->gpus->len && !workload_is_pod(workload))
        ask_about_vacant(metering, holding->node);
}

/*
 * An unused GPU has no UUID. Where the samples do not show that it has been unused all along,
 * Prometheus does if every GPU that it could be was idle.
 */
static void settle_unused(const Metering *metering, const Workload *workload,
                          const Holding *holding)
{
    const GPtrArray *vacant = g_hash_table_lookup(metering->vacant, holding->node);
    GpuUse *unused = holding->unused;
    const GpuUse *example = NULL;
    guint idle = 0;

    idle_judge_gpu(unused, metering->idle, workload->started, metering->now);
    if (!vacant || unused->use != USE_UNKNOWN || unused->latest.time != metering->now)
        return;
    for (guint i = 0; i < vacant->len; i++) {
        GpuUse *gpu = vacant->pdata[i];

        if (gpu->points->len == 0)
            continue;
        idle_judge_gpu(gpu, metering->idle, workload->started, metering->now);
        if (gpu->use != USE_IDLE)
            return;
        example = gpu;
        idle++;
    }
    if (example && holding->gpus->len + idle >= holding_size(holding))
        gpu_use_copy_points(unused, example);
}

static void settle(const Metering *metering, const Workload *workload, const Holding *holding,
                   const char *doubt)
{
    /* A step that began before the workload did has the last holder's work in it. */
    gint64 first = workload->started + exporter_step_s(metering->idle->window_s);

    for (guint i = 0; i < holding->gpus->len; i++) {
        GpuUse *gpu = holding->gpus->pdata[i];

        gpu->doubt = doubt;
        if (!doubt && gpu->points->len == 0 && isnan(gpu->latest.percent))
            gpu->doubt = gpu->gpu_instance >= 0 ? "MIG has no utilisation figure"
                                                : "Prometheus has no figures";
        while (gpu->points->len > 0 && g_array_index(gpu->points, Point, 0).time < first)
            g_array_remove_index(gpu->points, 0);
    }
    holding->unused->doubt = doubt;
    settle_unused(metering, workload, holding);
}

static gboolean has_any_figure(const GPtrArray *gpus)
{
    gboolean any_whole = FALSE;

    for (guint i = 0; i < gpus->len; i++) {
        const GpuUse *gpu = gpus->pdata[i];

        if (gpu->points->len > 0 || !isnan(gpu->latest.percent))
            return TRUE;
        any_whole |= gpu->gpu_instance < 0;
    }
    return !any_whole;
}

/* Gives the doubt that the answer leaves, or NULL. */
static const char *ask(const Settings *settings, Prometheus *prometheus, const Metering *metering)
{
    MetricNames names = exporter_names(&settings->prometheus);
    g_autoptr(GError) error = NULL;

    if (!prometheus || !exporter_read(prometheus, &names, metering->asked, metering->idle->window_s,
                                      metering->now, &error)) {
        if (error)
            log_failure("%s", error->message);
        return "Prometheus gave no answer";
    }
    if (prometheus_warning(prometheus)) {
        log_problem("%s", prometheus_warning(prometheus));
        return "Prometheus gave a warning";
    }
    if (!has_any_figure(metering->asked))
        log_problem("Prometheus has no %s for any of these GPUs, by the label %s; see [prometheus] "
                    "exporter",
                    names.utilization_metric, names.uuid_label);
    return NULL;
}

void metered_read(const Settings *settings, Prometheus *prometheus, const GPtrArray *judged,
                  const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GHashTable) cases = workloads_index_cases(judged);
    g_autoptr(GHashTable) vacant =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    Metering metering = { &settings->idle, now, cases, vacant, asked };
    const char *doubt = NULL;

    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];

        for (guint j = 0; j < workload->holdings->len; j++)
            ask_about(&metering, workload, workload->holdings->pdata[j]);
    }
    doubt = ask(settings, prometheus, &metering);
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];

        for (guint j = 0; j < workload->holdings->len; j++)
            settle(&metering, workload, workload->holdings->pdata[j], doubt);
    }
}
