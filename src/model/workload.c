/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/workload.h"

#include <string.h>

#include "util/scan.h"

enum { STEPS_IN_A_WINDOW = 72 };

/* The A30 is cut in four slices of 6 GB, and the other GPUs that have MIG in seven. */
enum { USUAL_SLICES = 7, A30_SLICES = 4, A30_SLICE_GB = 6 };

void waste_free(Waste *waste)
{
    g_free(waste->user);
    g_free(waste->account);
    g_free(waste->partition);
    g_free(waste->qos);
    g_free(waste);
}

double mean_percent(Mean mean)
{
    return mean.seconds > 0 ? mean.sum / mean.seconds : NAN;
}

void mean_add(Mean *to, Mean more, double weight)
{
    to->seconds += more.seconds * weight;
    to->sum += more.sum * weight;
}

void account_add(Account *to, const Account *more)
{
    to->held_s += more->held_s;
    to->idle_s += more->idle_s;
    mean_add(&to->use, more->use, 1);
}

double load_percent(const Load *load)
{
    if (load->video_percent > 0)
        return fmax(load->compute_percent, load->video_percent);
    return load->compute_percent;
}

void track_clip(Track *track, gint64 first, gint64 last)
{
    GArray *points = track->points;
    guint early = 0;

    while (points->len > 0 && g_array_index(points, Point, points->len - 1).time > last)
        g_array_set_size(points, points->len - 1);
    while (early < points->len && g_array_index(points, Point, early).time < first)
        early++;
    if (early > 0)
        g_array_remove_range(points, 0, early);
}

void track_add(Track *track, gint64 time, double percent)
{
    Point point = { time, percent };

    /* A clock that was set back leaves points in the future. */
    track_clip(track, 0, time);
    g_array_append_val(track->points, point);
}

void track_add_all(Track *to, const Track *from)
{
    g_array_append_vals(to->points, from->points->data, from->points->len);
}

GpuUse *gpu_use_new(void)
{
    GpuUse *gpu = g_new(GpuUse, 1);

    *gpu = (GpuUse){
        .id.index = -1,
        .mig_index = -1,
        .gpu_instance = -1,
        .memory_used_mib = -1,
        .memory_total_mib = -1,
        .samples = { g_array_new(FALSE, FALSE, sizeof(Point)), LOAD_NONE },
        .series = { g_array_new(FALSE, FALSE, sizeof(Point)), LOAD_NONE },
        .peak_memory_mib = -1,
        .now = LOAD_NONE,
        .mean_percent = NAN,
    };
    return gpu;
}

void gpu_use_free(GpuUse *gpu)
{
    gpu_id_clear(&gpu->id);
    g_free(gpu->model);
    g_free(gpu->holder);
    g_array_unref(gpu->samples.points);
    g_array_unref(gpu->series.points);
    g_free(gpu);
}

static GPtrArray *gpu_use_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)gpu_use_free);
}

guint holding_size(const Holding *holding)
{
    return MAX((guint)holding->count, holding->gpus->len);
}

GpuUse *holding_gpu(const Holding *holding, guint place)
{
    return place < holding->gpus->len ? holding->gpus->pdata[place] : holding->unused;
}

GpuUse *holding_find(const Holding *holding, const char *uuid, int gpu_instance, int mig_index)
{
    FOR_EACH (GpuUse, gpu, holding->gpus) {
        if (g_strcmp0(gpu->id.uuid, uuid) == 0 && gpu->gpu_instance == gpu_instance &&
            (gpu->mig_index == mig_index || gpu->mig_index < 0 || mig_index < 0))
            return gpu;
    }
    return NULL;
}

GpuUse *holding_add(Holding *holding)
{
    const GpuUse *unused = holding->unused;
    GpuUse *gpu = gpu_use_new();

    track_add_all(&gpu->samples, &unused->samples);
    track_add_all(&gpu->series, &unused->series);
    gpu->life = unused->life;
    gpu->used = unused->used;
    gpu->quiet_since = unused->quiet_since;
    g_ptr_array_add(holding->gpus, gpu);
    return gpu;
}

static gboolean is_whole(const GpuUse *gpu)
{
    return gpu->id.uuid && gpu->gpu_instance < 0 && !g_str_has_prefix(gpu->id.uuid, "MIG-");
}

/* The rows that are not known to be whole GPUs divide the rest of the weight among them. */
double holding_weigh(const Holding *holding, const GpuUse *gpu)
{
    int whole = 0;

    if (holding->weight >= holding->count)
        return 1;
    FOR_EACH (const GpuUse, each, holding->gpus)
        whole += is_whole(each);
    if (whole >= holding->weight)
        return holding->weight / holding->count;
    return is_whole(gpu) ? 1 : (holding->weight - whole) / (holding->count - whole);
}

static void holding_free(gpointer data)
{
    Holding *holding = data;

    g_free(holding->node);
    g_ptr_array_unref(holding->gpus);
    g_ptr_array_unref(holding->suspects);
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
    workload->uid = -1;
    workload->holdings = g_ptr_array_new_with_free_func(holding_free);
    workload->hours = g_array_new(FALSE, FALSE, sizeof(HourlyAccount));
    return workload;
}

Holding *workload_add_holding(Workload *workload, const char *node, int count)
{
    Holding *holding = g_new0(Holding, 1);

    holding->workload = workload;
    holding->node = g_strdup(node);
    holding->count = count;
    holding->weight = count;
    holding->gpus = gpu_use_array_new();
    holding->unused = gpu_use_new();
    holding->cores = NAN;
    holding->suspects = gpu_use_array_new();
    g_ptr_array_add(workload->holdings, holding);
    return holding;
}

GpuUse *workload_add_row(Workload *workload, const char *node)
{
    guint count = workload->holdings->len;
    Holding *holding = count > 0 ? workload->holdings->pdata[count - 1] : NULL;

    if (!holding || !g_str_equal(holding->node, node))
        holding = workload_add_holding(workload, node, 0);
    holding->weight = ++holding->count;
    return holding_add(holding);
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

int workload_step_s(const Workload *workload)
{
    return (workload->rules.window_s + STEPS_IN_A_WINDOW - 1) / STEPS_IN_A_WINDOW;
}

int workload_count_use(const Workload *workload, Use use)
{
    int count = 0;

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++)
            count += holding_gpu(holding, i)->use == use;
    }
    return count;
}

gboolean workload_is_all_idle(const Workload *workload)
{
    return workload->use == USE_IDLE && workload_count_use(workload, USE_BUSY) == 0 &&
           workload_count_use(workload, USE_UNKNOWN) == 0;
}

double workload_weigh(const Workload *workload, gboolean idle_only)
{
    double total = 0;

    FOR_EACH (const Holding, holding, workload->holdings) {
        double left = holding->weight;
        double idle = 0;

        for (guint i = 0; idle_only && i < holding_size(holding); i++) {
            const GpuUse *gpu = holding_gpu(holding, i);

            if (gpu->use == USE_IDLE)
                idle += holding_weigh(holding, gpu);
            else
                left -= gpu->use == USE_BUSY ? holding_weigh(holding, gpu) : 0;
        }
        total += idle_only ? fmin(idle, fmax(left, 0)) : holding->weight;
    }
    return total;
}

gboolean workload_is_spared(const Workload *workload)
{
    double limit = workload->rules.exempt_memory_percent;

    FOR_EACH (const Holding, holding, workload->holdings) {
        FOR_EACH (const GpuUse, gpu, holding->gpus) {
            if (limit > 0 && gpu->memory_total_mib > 0 &&
                100.0 * gpu->memory_used_mib >= limit * gpu->memory_total_mib)
                return TRUE;
        }
    }
    return FALSE;
}

/* The number whose digits end just before `end`, or -1. */
static int number_before(const char *start, const char *end)
{
    while (end > start && g_ascii_isdigit(end[-1]))
        end--;
    return scan_number(&end);
}

/* In 1c.3g.20gb, a compute instance has one of the three slices. */
double mig_profile_share(const char *name)
{
    const char *mark = g_strrstr(name, "g.");
    const char *part = g_strrstr(name, "c.");
    const char *rest = mark ? mark + strlen("g.") : "";
    int slices = mark ? number_before(name, mark) : -1;
    int memory_gb = scan_number(&rest);

    if (slices < 1 || slices > USUAL_SLICES || memory_gb < 1 || !scan_literal(&rest, "gb"))
        return 1;
    double all = memory_gb == slices * A30_SLICE_GB ? A30_SLICES : USUAL_SLICES;
    if (part && number_before(name, part) > 0)
        slices = MIN(slices, number_before(name, part));
    return fmin(slices / all, 1);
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

void workload_free(Workload *workload)
{
    g_free(workload->id);
    g_free(workload->key);
    g_free(workload->handle);
    g_free(workload->parent);
    g_free(workload->name);
    g_free(workload->user);
    g_free(workload->owner);
    g_strfreev(workload->people);
    g_strfreev(workload->addresses);
    g_free(workload->account);
    g_free(workload->qos);
    g_free(workload->partition);
    g_free(workload->advice);
    g_ptr_array_unref(workload->holdings);
    g_array_unref(workload->hours);
    g_free(workload);
}

GPtrArray *workload_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)workload_free);
}
