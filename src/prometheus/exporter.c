/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names that each exporter uses, and which GPUs a Prometheus has series of. */
#include "prometheus/private.h"

#include <string.h>

#include "util/text.h"

enum { MAX_LABEL = 320, MIB = 1 << 20 };

#define INDEX_LABELS "gpu,minor_number"
#define MODEL_LABELS "modelName"
#define NODE_LABELS "node_name,kubernetes_node,node,Hostname,hostname"
#define CLUSTER_LABELS "cluster"

/* clang-format off */
static const MetricNames presets[] = {
    [EXPORTER_DCGM] = {
        .uuid_label = "UUID,uuid",
        .utilization_metric = "DCGM_FI_DEV_GPU_UTIL", .utilization_scale = 1,
        .video_metrics = "DCGM_FI_DEV_ENC_UTIL,DCGM_FI_DEV_DEC_UTIL",
        .controller_metric = "DCGM_FI_DEV_MEM_COPY_UTIL",
        .memory_used_metric = "DCGM_FI_DEV_FB_USED", .memory_scale = MIB,
        .memory_total_metric = "DCGM_FI_DEV_FB_USED,DCGM_FI_DEV_FB_FREE,DCGM_FI_DEV_FB_RESERVED",
        .mig_metric = "DCGM_FI_PROF_GR_ENGINE_ACTIVE", .mig_scale = 100, .mig_label = "GPU_I_ID",
    },
    [EXPORTER_NVIDIA_GPU] = {
        .uuid_label = "uuid",
        .utilization_metric = "nvidia_smi_utilization_gpu_ratio", .utilization_scale = 100,
        .video_metrics = "nvidia_smi_utilization_encoder_ratio,nvidia_smi_utilization_decoder_ratio",
        .controller_metric = "nvidia_smi_utilization_memory_ratio",
        .memory_used_metric = "nvidia_smi_memory_used_bytes", .memory_scale = 1,
        .memory_total_metric = "nvidia_smi_memory_total_bytes",
        .mig_metric = "nvidia_smi_mig_graphics_activity_ratio", .mig_scale = 100,
        .mig_label = "gpu_instance_id",
    },
    [EXPORTER_PRINCETON] = {
        .uuid_label = "uuid",
        .utilization_metric = "nvidia_gpu_duty_cycle", .utilization_scale = 1,
        .memory_used_metric = "nvidia_gpu_memory_used_bytes", .memory_scale = 1,
        .memory_total_metric = "nvidia_gpu_memory_total_bytes",
        .mig_metric = "nvidia_gpu_graphics_util_percent", .mig_scale = 100, .mig_label = "GPU_I_ID",
    },
    [EXPORTER_ARENA] = {
        .uuid_label = "uuid",
        .utilization_metric = "nvidia_gpu_duty_cycle", .utilization_scale = 1,
        .memory_used_metric = "nvidia_gpu_memory_used_bytes", .memory_scale = 1,
        .memory_total_metric = "nvidia_gpu_memory_total_bytes",
        .mig_scale = 1, .mig_label = "GPU_I_ID",
    },
    [EXPORTER_NAUTILUS] = {
        .uuid_label = "device_uuid",
        .utilization_metric = "nvml_gpu_percent", .utilization_scale = 1,
        .memory_scale = 1,
        .mig_scale = 1, .mig_label = "GPU_I_ID",
    },
};
/* clang-format on */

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
    OVERRIDE(video_metrics);
    OVERRIDE(controller_metric);
#undef OVERRIDE
    double preset_scale = presets[settings->exporter].utilization_scale;
    names.video_scale = own->video_metrics ? names.utilization_scale : preset_scale;
    names.controller_scale = own->controller_metric ? names.utilization_scale : preset_scale;
    return names;
}

const char *exporter_bare_uuid(const char *uuid)
{
    return g_str_has_prefix(uuid, "GPU-") ? uuid + strlen("GPU-") : uuid;
}

const char *series_label(const Series *series, const char *labels)
{
    const char *value = NULL;

    while (*labels && !value) {
        char name[MAX_LABEL];
        gsize length = strcspn(labels, ",");

        g_strlcpy(name, labels, MIN(length + 1, sizeof name));
        value = g_hash_table_lookup(series->labels, name);
        labels += length + (labels[length] == ',');
    }
    return value;
}

int series_number(const Series *series, const char *labels)
{
    const char *text = series_label(series, labels);
    gint64 number = -1;

    if (text)
        g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL);
    return (int)number;
}

char *series_holder(const Series *series)
{
    const char *ns = series_label(series, NAMESPACE_LABELS);
    const char *pod = series_label(series, POD_LABELS);

    return ns && pod ? g_strconcat(ns, "/", pod, NULL) : NULL;
}

void exporter_append_selector(GString *query, const Prometheus *prometheus, const char *metric,
                              const char *filter)
{
    const char *match = prometheus->settings->match;

    g_string_append_printf(query, "%s{%s%s%s}", metric, filter, *filter && match ? "," : "",
                           text_or_empty(match));
}

/* Unless it is told its node's name, an exporter in a pod gives that pod's as the host name. */
static const char *node_of(const Series *series)
{
    const char *node = series_label(series, NODE_LABELS);

    if (!node || strstr(node, "exporter") || g_strcmp0(node, series_label(series, "pod")) == 0)
        return NULL;
    return node;
}

static void listed_free(gpointer data)
{
    Listed *listed = data;

    g_clear_pointer(&listed->gpu, gpu_use_free);
    g_free(listed->node);
    g_free(listed->cluster);
    g_free(listed);
}

static void list_series(const Series *series, const MetricNames *names, GHashTable *seen,
                        GPtrArray *all)
{
    const char *uuid = series_label(series, names->uuid_label);
    const char *model = series_label(series, MODEL_LABELS);
    int instance = series_number(series, names->mig_label);
    g_autofree char *holder = series_holder(series);

    if (!uuid || !g_hash_table_add(seen, g_strdup_printf("%s %d %s", exporter_bare_uuid(uuid),
                                                         instance, text_or_empty(holder))))
        return;
    g_autofree char *full_uuid =
        g_strconcat(g_str_has_prefix(uuid, "MIG-") ? "" : "GPU-", exporter_bare_uuid(uuid), NULL);
    GpuUse *gpu = gpu_use_new();
    gpu->id.uuid = text_clean(full_uuid, MAX_LABEL);
    gpu->id.index = series_number(series, INDEX_LABELS);
    gpu->model = model ? text_clean(model, MAX_LABEL) : NULL;
    gpu->gpu_instance = instance;
    gpu->holder = g_steal_pointer(&holder);
    Listed *listed = g_new(Listed, 1);
    *listed =
        (Listed){ gpu, g_strdup(node_of(series)), g_strdup(series_label(series, CLUSTER_LABELS)) };
    g_ptr_array_add(all, listed);
}

/* This asks for one metric at a time: without their names, the series of two would collide. */
GPtrArray *exporter_list(Prometheus *prometheus, const MetricNames *names, gint64 now,
                         GError **error)
{
    const char *const metrics[] = { names->utilization_metric, names->mig_metric,
                                    names->memory_used_metric };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(listed_free);
    g_autoptr(GString) query = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(metrics); i++) {
        if (!metrics[i])
            continue;
        g_string_printf(query,
                        "count by (%s,%s," HOLDER_LABELS "," INDEX_LABELS "," MODEL_LABELS
                        "," NODE_LABELS "," CLUSTER_LABELS ") (",
                        names->uuid_label, names->mig_label);
        exporter_append_selector(query, prometheus, metrics[i], "");
        g_autoptr(GPtrArray) all =
            prometheus_query(prometheus, g_string_append_c(query, ')')->str, 0, now, 0, error);
        if (!all)
            return NULL;
        FOR_EACH (const Series, series, all)
            list_series(series, names, seen, listed);
    }
    return g_steal_pointer(&listed);
}

int exporter_count(Prometheus *prometheus, const MetricNames *names, gint64 now, GError **error)
{
    g_auto(GStrv) labels = text_split(names->uuid_label, ",");
    g_autoptr(GString) query = g_string_new("count(");
    double count = 0;

    for (guint i = 0; labels[i]; i++) {
        g_autofree char *filter = g_strconcat(labels[i], "!=\"\"", NULL);

        g_string_append(query, i ? " or " : "");
        exporter_append_selector(query, prometheus, names->utilization_metric, filter);
    }
    g_autoptr(GPtrArray) all =
        prometheus_query(prometheus, g_string_append_c(query, ')')->str, 0, now, 0, error);
    if (!all)
        return -1;
    const Series *series = all->len > 0 ? all->pdata[0] : NULL;
    if (series && series->points->len > 0)
        count = g_array_index(series->points, Point, 0).percent;
    return count > 0 ? (int)MIN(count, G_MAXINT) : 0;
}
