/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One GPU may have many series: one for each job, or a new one when a label changes. Averaging
 * them step by step merges those, keeps a NaN in sight, and leaves a gap as a gap.
 */
#include "cluster/exporter.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

enum {
    STEPS = 72,
    GPUS_IN_A_QUERY = 64, /* which keeps its URL under 8 kB */
    MIB = 1 << 20
};

static const MetricNames presets[] = {
    [EXPORTER_DCGM] = { "UUID,uuid", "DCGM_FI_DEV_GPU_UTIL", 1, "DCGM_FI_DEV_FB_USED",
                        "DCGM_FI_DEV_FB_USED,DCGM_FI_DEV_FB_FREE,DCGM_FI_DEV_FB_RESERVED", MIB,
                        "DCGM_FI_PROF_GR_ENGINE_ACTIVE", 100, "GPU_I_ID" },
    [EXPORTER_NVIDIA_GPU] = { "uuid", "nvidia_smi_utilization_gpu_ratio", 100,
                              "nvidia_smi_memory_used_bytes", "nvidia_smi_memory_total_bytes", 1,
                              "nvidia_smi_mig_graphics_activity_ratio", 100, "gpu_instance_id" },
    [EXPORTER_PRINCETON] = { "uuid", "nvidia_gpu_duty_cycle", 1, "nvidia_gpu_memory_used_bytes",
                             "nvidia_gpu_memory_total_bytes", 1, "nvidia_gpu_graphics_util_percent",
                             100, "GPU_I_ID" },
    [EXPORTER_ARENA] = { "uuid", "nvidia_gpu_duty_cycle", 1, "nvidia_gpu_memory_used_bytes",
                         "nvidia_gpu_memory_total_bytes", 1, NULL, 1, "GPU_I_ID" },
    [EXPORTER_NAUTILUS] = { "device_uuid", "nvml_gpu_percent", 1, NULL, NULL, 1, NULL, 1,
                            "GPU_I_ID" },
};

/* Some GPUs that are asked about together, all whole or all MIG devices. */
typedef struct {
    Prometheus *prometheus;
    const MetricNames *names;
    char **labels;
    GpuUse *gpus[GPUS_IN_A_QUERY];
    guint count;
    gboolean mig;
    int window_s;
    gint64 now;
} Batch;

MetricNames exporter_names(const PrometheusSettings *settings)
{
    const MetricNames *own = &settings->names;
    MetricNames names = presets[settings->exporter];

#define OVERRIDE(field) names.field = own->field ? own->field : names.field
    OVERRIDE(uuid_label);
    OVERRIDE(utilization_metric);
    OVERRIDE(utilization_scale);
    OVERRIDE(memory_used_metric);
    OVERRIDE(memory_total_metric);
    OVERRIDE(memory_scale);
    OVERRIDE(mig_metric);
    OVERRIDE(mig_scale);
    OVERRIDE(mig_label);
#undef OVERRIDE
    return names;
}

int exporter_step_s(int window_s)
{
    return (window_s + STEPS - 1) / STEPS;
}

static const char *bare_uuid(const char *uuid)
{
    return g_str_has_prefix(uuid, "GPU-") ? uuid + strlen("GPU-") : uuid;
}

/* With a step of 0, for the latest value. */
static char *write_query(const Batch *batch, const char *metric, int step_s)
{
    g_autoptr(GString) uuids = g_string_new(NULL);
    GString *query = g_string_new(NULL);

    for (guint i = 0; i < batch->count; i++) {
        g_autofree char *uuid = g_strdup(bare_uuid(batch->gpus[i]->id.uuid));

        g_string_append_printf(uuids, "%s%s", i ? "|" : "",
                               g_strcanon(uuid, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-'));
    }
    g_string_printf(query, "avg by (%s,%s) (", batch->names->uuid_label, batch->names->mig_label);
    for (guint i = 0; batch->labels[i]; i++) {
        g_string_append_printf(query, "%s%s%s{%s=~\"(GPU-)?(%s)\"}", i ? " or " : "",
                               step_s ? "avg_over_time(" : "", metric, batch->labels[i],
                               uuids->str);
        if (step_s)
            g_string_append_printf(query, "[%ds])", step_s);
    }
    return g_string_free(g_string_append_c(query, ')'), FALSE);
}

static gboolean is_about(const Batch *batch, const Series *series, const GpuUse *gpu)
{
    const char *instance = g_hash_table_lookup(series->labels, batch->names->mig_label);
    gint64 number = -1;

    if (instance)
        g_ascii_string_to_signed(instance, 10, 0, G_MAXINT, &number, NULL);
    for (char **label = batch->labels; *label && number == gpu->gpu_instance; label++) {
        const char *uuid = g_hash_table_lookup(series->labels, *label);

        if (uuid && g_str_equal(bare_uuid(uuid), bare_uuid(gpu->id.uuid)))
            return TRUE;
    }
    return FALSE;
}

static int compare_times(gconstpointer one, gconstpointer other)
{
    gint64 first = ((const Point *)one)->time;
    gint64 second = ((const Point *)other)->time;

    return (first > second) - (first < second);
}

static gboolean read_window(const Batch *batch, const char *metric, double scale, GError **error)
{
    int step_s = exporter_step_s(batch->window_s);
    gint64 start = batch->now - (gint64)(batch->window_s / step_s - 1) * step_s;
    g_autofree char *query = write_query(batch, metric, step_s);
    g_autoptr(GPtrArray) all =
        prometheus_query(batch->prometheus, query, start, batch->now, step_s, error);

    for (guint i = 0; all && i < batch->count; i++) {
        GArray *points = batch->gpus[i]->points;

        for (guint j = 0; j < all->len; j++) {
            const Series *series = all->pdata[j];

            if (is_about(batch, series, batch->gpus[i]))
                g_array_append_vals(points, series->points->data, series->points->len);
        }
        for (guint j = 0; j < points->len; j++)
            g_array_index(points, Point, j).percent *= scale;
        g_array_sort(points, compare_times);
    }
    return all != NULL;
}

/* Gives each GPU the sum of the latest values of a list of metrics, or NaN if it has none. */
static gboolean read_latest(const Batch *batch, const char *metrics, double scale, double *values,
                            GError **error)
{
    g_auto(GStrv) names = text_split(metrics ? metrics : "", ",");

    for (guint i = 0; i < batch->count; i++)
        values[i] = NAN;
    for (char **metric = names; *metric; metric++) {
        g_autofree char *query = write_query(batch, *metric, 0);
        g_autoptr(GPtrArray) all =
            prometheus_query(batch->prometheus, query, 0, batch->now, 0, error);

        if (!all)
            return FALSE;
        for (guint i = 0; i < batch->count; i++) {
            double value = NAN;

            for (guint j = 0; j < all->len; j++) {
                const Series *series = all->pdata[j];

                if (series->points->len > 0 && is_about(batch, series, batch->gpus[i]))
                    value = fmax(value, g_array_index(series->points, Point, 0).percent * scale);
            }
            if (isfinite(value))
                values[i] = isnan(values[i]) ? value : values[i] + value;
        }
    }
    return TRUE;
}

static gboolean read_batch(const Batch *batch, GError **error)
{
    const MetricNames *names = batch->names;
    const char *metric = batch->mig ? names->mig_metric : names->utilization_metric;
    double scale = batch->mig ? names->mig_scale : names->utilization_scale;
    gboolean is_sum = names->memory_total_metric && strchr(names->memory_total_metric, ',');
    double load[GPUS_IN_A_QUERY];
    double used[GPUS_IN_A_QUERY];
    double total[GPUS_IN_A_QUERY];

    if (batch->count == 0)
        return TRUE;
    if ((metric && !read_window(batch, metric, scale, error)) ||
        !read_latest(batch, metric, scale, load, error) ||
        !read_latest(batch, names->memory_used_metric, names->memory_scale / MIB, used, error) ||
        !read_latest(batch, names->memory_total_metric, names->memory_scale / MIB, total, error))
        return FALSE;
    for (guint i = 0; i < batch->count; i++) {
        GpuUse *gpu = batch->gpus[i];

        gpu->latest = (Point){ batch->now, load[i] };
        if (used[i] >= 0 && used[i] < G_MAXINT)
            gpu->memory_used_mib = (int)lround(used[i]);
        /* A sum that is no more than the memory in use lacks its other parts. */
        if (total[i] > 0 && total[i] < G_MAXINT && !(is_sum && total[i] <= used[i]))
            gpu->memory_total_mib = (int)lround(total[i]);
    }
    return TRUE;
}

static gboolean read_kind(Batch batch, const GPtrArray *gpus, GError **error)
{
    for (guint i = 0; i < gpus->len; i++) {
        GpuUse *gpu = gpus->pdata[i];

        if ((gpu->gpu_instance >= 0) == batch.mig)
            batch.gpus[batch.count++] = gpu;
        if (batch.count < GPUS_IN_A_QUERY)
            continue;
        if (!read_batch(&batch, error))
            return FALSE;
        batch.count = 0;
    }
    return read_batch(&batch, error);
}

gboolean exporter_read(Prometheus *prometheus, const MetricNames *names, const GPtrArray *gpus,
                       int window_s, gint64 now, GError **error)
{
    g_auto(GStrv) labels = text_split(names->uuid_label, ",");
    Batch whole = {
        .prometheus = prometheus, .names = names, .labels = labels, .window_s = window_s, .now = now
    };
    Batch split = whole;

    split.mig = TRUE;
    for (guint i = 0; i < gpus->len; i++) {
        GpuUse *gpu = gpus->pdata[i];

        g_array_set_size(gpu->points, 0);
        gpu->latest.percent = NAN;
    }
    return read_kind(whole, gpus, error) && read_kind(split, gpus, error);
}
