/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the load and memory of GPUs under the names that each exporter uses.
 *
 * One GPU may have many series: one for each job, or a new one when a label changes. Averaging
 * them step by step merges those, keeps a NaN visible, and leaves a gap as a gap.
 */
#include "prometheus/prometheus.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

enum {
    STEPS = 72,
    GPUS_IN_A_QUERY = 64, /* which keeps its URL under 8 kB */
    MAX_LABEL = 320,
    MIB = 1 << 20
};

/*
 * The first of each list that a series has counts. Prometheus gives the exporter's own pod and
 * namespace the plain names, and puts "exported_" before those that clash.
 */
#define POD_LABELS "exported_pod,exported_pod_name,pod_name,pod"
#define NAMESPACE_LABELS "exported_namespace,pod_namespace,namespace_name,namespace"
#define INDEX_LABELS "gpu,minor_number"
#define MODEL_LABELS "modelName"
#define HOLDER_LABELS POD_LABELS "," NAMESPACE_LABELS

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

static const char *first_label(const Series *series, const char *labels)
{
    g_auto(GStrv) names = text_split(labels, ",");
    const char *value = NULL;

    for (char **name = names; *name && !value; name++)
        value = g_hash_table_lookup(series->labels, *name);
    return value;
}

/* -1 if the series has none of the labels. */
static int number_label(const Series *series, const char *labels)
{
    const char *text = first_label(series, labels);
    gint64 number = -1;

    if (text)
        g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL);
    return (int)number;
}

/* NULL if the series names no pod. */
static char *holder_of(const Series *series)
{
    const char *ns = first_label(series, NAMESPACE_LABELS);
    const char *pod = first_label(series, POD_LABELS);

    return ns && pod ? g_strconcat(ns, "/", pod, NULL) : NULL;
}

/* With a step of 0, the query is for the latest value. */
static char *write_query(const Batch *batch, const char *metric, int step_s)
{
    g_autoptr(GString) uuids = g_string_new(NULL);
    GString *query = g_string_new(NULL);
    gboolean by_holder = FALSE;

    for (guint i = 0; i < batch->count; i++) {
        g_autofree char *uuid = g_strdup(bare_uuid(batch->gpus[i]->id.uuid));

        by_holder |= batch->gpus[i]->holder != NULL;
        g_string_append_printf(uuids, "%s%s", i ? "|" : "",
                               g_strcanon(uuid, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-'));
    }
    g_string_printf(query, "avg by (%s,%s%s) (", batch->names->uuid_label, batch->names->mig_label,
                    by_holder ? "," HOLDER_LABELS : "");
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
    for (char **label = batch->labels; *label; label++) {
        const char *uuid = g_hash_table_lookup(series->labels, *label);

        if (!uuid || !g_str_equal(bare_uuid(uuid), bare_uuid(gpu->id.uuid)))
            continue;
        g_autofree char *holder = gpu->holder ? holder_of(series) : NULL;
        return g_strcmp0(holder, gpu->holder) == 0 &&
               number_label(series, batch->names->mig_label) == gpu->gpu_instance;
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

    if (!all)
        return FALSE;
    for (guint i = 0; i < batch->count; i++) {
        GArray *points = batch->gpus[i]->points;

        FOR_EACH (const Series, series, all) {
            if (is_about(batch, series, batch->gpus[i]))
                g_array_append_vals(points, series->points->data, series->points->len);
        }
        for (guint j = 0; j < points->len; j++)
            g_array_index(points, Point, j).percent *= scale;
        g_array_sort(points, compare_times);
    }
    return TRUE;
}

/* Gives each GPU the sum of the latest values of a list of metrics, or NaN if it has none. */
static gboolean read_latest(const Batch *batch, const char *metrics, double scale, double *values,
                            GError **error)
{
    g_auto(GStrv) names = text_split(metrics, ",");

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

            FOR_EACH (const Series, series, all) {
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
    FOR_EACH (GpuUse, gpu, gpus) {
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
    Batch mig_devices = whole;

    g_return_val_if_fail(prometheus && window_s > 0, FALSE);
    mig_devices.mig = TRUE;
    FOR_EACH (GpuUse, gpu, gpus) {
        g_array_set_size(gpu->points, 0);
        gpu->latest.percent = NAN;
    }
    return read_kind(whole, gpus, error) && read_kind(mig_devices, gpus, error);
}

static void list_series(const Series *series, const MetricNames *names, GHashTable *seen,
                        GPtrArray *gpus)
{
    const char *uuid = first_label(series, names->uuid_label);
    const char *model = first_label(series, MODEL_LABELS);
    int instance = number_label(series, names->mig_label);
    g_autofree char *holder = holder_of(series);

    if (!uuid || !g_hash_table_add(seen, g_strdup_printf("%s %d %s", bare_uuid(uuid), instance,
                                                         holder ? holder : "")))
        return;
    g_autofree char *full_uuid =
        g_strconcat(g_str_has_prefix(uuid, "MIG-") ? "" : "GPU-", bare_uuid(uuid), NULL);
    GpuUse *gpu = gpu_use_new();
    gpu->id.uuid = text_clean(full_uuid, MAX_LABEL);
    gpu->id.index = number_label(series, INDEX_LABELS);
    gpu->model = model ? text_clean(model, MAX_LABEL) : NULL;
    gpu->gpu_instance = instance;
    gpu->holder = g_steal_pointer(&holder);
    g_ptr_array_add(gpus, gpu);
}

/* This asks for one metric at a time: without their names, the series of two would collide. */
GPtrArray *exporter_list(Prometheus *prometheus, const MetricNames *names, gint64 now,
                         GError **error)
{
    const char *const metrics[] = { names->utilization_metric, names->mig_metric,
                                    names->memory_used_metric };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_free);

    for (gsize i = 0; i < G_N_ELEMENTS(metrics); i++) {
        if (!metrics[i])
            continue;
        g_autofree char *query = g_strdup_printf("count by (%s,%s," HOLDER_LABELS "," INDEX_LABELS
                                                 "," MODEL_LABELS ") (%s)",
                                                 names->uuid_label, names->mig_label, metrics[i]);
        g_autoptr(GPtrArray) all = prometheus_query(prometheus, query, 0, now, 0, error);
        if (!all)
            return NULL;
        FOR_EACH (const Series, series, all)
            list_series(series, names, seen, gpus);
    }
    return g_steal_pointer(&gpus);
}
