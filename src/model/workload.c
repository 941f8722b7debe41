/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/workload.h"

#include <math.h>

GpuUse *gpu_use_new(void)
{
    GpuUse *gpu = g_new(GpuUse, 1);

    *gpu = (GpuUse){
        .id.index = -1,
        .mig_index = -1,
        .gpu_instance = -1,
        .memory_used_mib = -1,
        .memory_total_mib = -1,
        .points = g_array_new(FALSE, FALSE, sizeof(Point)),
        .latest.percent = NAN,
        .mean_percent = NAN,
    };
    return gpu;
}

void gpu_use_free(GpuUse *gpu)
{
    gpu_id_clear(&gpu->id);
    g_free(gpu->model);
    g_free(gpu->holder);
    g_array_unref(gpu->points);
    g_free(gpu);
}

void gpu_use_add(GpuUse *gpu, gint64 time, double percent)
{
    GArray *points = gpu->points;

    /* A clock that was set back leaves points in the future. */
    while (points->len > 0 && g_array_index(points, Point, points->len - 1).time > time)
        g_array_set_size(points, points->len - 1);
    gpu->latest = (Point){ time, percent };
    g_array_append_val(points, gpu->latest);
}

void gpu_use_copy_points(GpuUse *to, const GpuUse *from)
{
    g_array_set_size(to->points, 0);
    g_array_append_vals(to->points, from->points->data, from->points->len);
}

guint holding_size(const Holding *holding)
{
    return MAX((guint)holding->count, holding->gpus->len);
}

GpuUse *holding_gpu(const Holding *holding, guint place)
{
    return place < holding->gpus->len ? holding->gpus->pdata[place] : holding->unused;
}

static void holding_free(gpointer data)
{
    Holding *holding = data;

    g_free(holding->node);
    g_ptr_array_unref(holding->gpus);
    gpu_use_free(holding->unused);
    g_free(holding);
}

Workload *workload_new(const char *kind, const char *id, const char *instance)
{
    g_return_val_if_fail(kind && id && instance, NULL);
    Workload *workload = g_new0(Workload, 1);
    workload->kind = kind;
    workload->id = g_strdup(id);
    workload->key = g_strjoin(" ", kind, id, instance, NULL);
    workload->holdings = g_ptr_array_new_with_free_func(holding_free);
    return workload;
}

Holding *workload_add_holding(Workload *workload, const char *node, int count)
{
    Holding *holding = g_new0(Holding, 1);

    holding->node = g_strdup(node);
    holding->count = count;
    holding->gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_free);
    holding->unused = gpu_use_new();
    g_ptr_array_add(workload->holdings, holding);
    return holding;
}

gboolean workload_is_pod(const Workload *workload)
{
    return g_strcmp0(workload->kind, WORKLOAD_POD) == 0;
}

int workload_count_gpus(const Workload *workload)
{
    int count = 0;

    FOR_EACH (const Holding, holding, workload->holdings)
        count += holding->count;
    return count;
}

gboolean pod_resource_is_mig(const char *resource)
{
    return g_str_has_prefix(resource, "nvidia.com/mig-");
}

gboolean pod_resource_is_gpu(const char *resource)
{
    return g_str_equal(resource, "nvidia.com/gpu") ||
           g_str_equal(resource, "nvidia.com/gpu.shared") || pod_resource_is_mig(resource);
}

static void workload_free(gpointer data)
{
    Workload *workload = data;

    g_free(workload->id);
    g_free(workload->key);
    g_free(workload->user);
    g_free(workload->owner);
    g_strfreev(workload->people);
    g_strfreev(workload->addresses);
    g_free(workload->account);
    g_free(workload->qos);
    g_free(workload->partition);
    g_free(workload->handle);
    g_free(workload->cancel);
    g_ptr_array_unref(workload->holdings);
    g_free(workload);
}

GPtrArray *workload_array_new(void)
{
    return g_ptr_array_new_with_free_func(workload_free);
}
