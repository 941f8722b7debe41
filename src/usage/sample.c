/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns one probe of a node into one more point for each GPU that a workload holds there. It takes
 * no sample if the workload's work could be out of our sight.
 */
#include "usage/private.h"

#include <math.h>

#include "util/text.h"

static gboolean is_same_gpu(const GpuId *named, const GpuId *gpu)
{
    if (named->pci && gpu->pci)
        return g_str_equal(named->pci, gpu->pci);
    if (named->uuid && gpu->uuid)
        return g_str_equal(named->uuid, gpu->uuid);
    return named->index >= 0 && named->index == gpu->index;
}

static gboolean is_listed(const Snapshot *snapshot, const GpuId *named)
{
    for (guint i = 0; i < snapshot->gpus->len; i++) {
        if (is_same_gpu(named, &((const Gpu *)snapshot->gpus->pdata[i])->id))
            return TRUE;
    }
    return FALSE;
}

/* With a NULL `gpu`: whether a fault names no listed GPU, and so may be about any of them. */
static gboolean has_fault(const Snapshot *snapshot, const Verdict *verdict, const Gpu *gpu)
{
    FOR_EACH (const Finding, finding, verdict->findings) {
        if (finding->severity == SEVERITY_FAULT &&
            (gpu ? is_same_gpu(&finding->gpu, &gpu->id) : !is_listed(snapshot, &finding->gpu)))
            return TRUE;
    }
    return gpu && gpu->state != GPU_READ && gpu->state != GPU_UNREAD;
}

typedef enum {
    HAS_OURS = 1 << 0,
    HAS_OTHERS = 1 << 1,
    HAS_UNTRACED = 1 << 2,
    HAS_LEFTOVER = 1 << 3,
    HAS_DAEMON = 1 << 4,
} Occupants;

static Occupants occupants_of(const Snapshot *snapshot, const Gpu *gpu, const char *workload)
{
    Occupants occupants = 0;

    FOR_EACH (const Process, process, snapshot->processes) {
        if (process->device.gpu != gpu)
            continue;
        if (process->workload)
            occupants |= g_strcmp0(process->workload, workload) == 0 ? HAS_OURS : HAS_OTHERS;
        else if (process->computes && process->is_daemon)
            occupants |= HAS_DAEMON;
        else if (process->computes)
            occupants |= process->leftover ? HAS_LEFTOVER : HAS_UNTRACED;
    }
    return occupants;
}

gboolean sample_is_occupied(const Snapshot *snapshot, const Gpu *gpu)
{
    return (occupants_of(snapshot, gpu, NULL) & ~HAS_DAEMON) != 0;
}

static GpuUse *find_or_add(Holding *holding, const Device *device)
{
    GpuUse *use = NULL;

    for (guint i = 0; i < holding->gpus->len; i++) {
        use = holding->gpus->pdata[i];
        if (g_str_equal(use->id.uuid, device->gpu->id.uuid) &&
            use->gpu_instance == device->gpu_instance && use->mig_index == device->mig_index)
            return use;
    }
    /* Until now it was one of the unused. */
    use = gpu_use_new();
    gpu_use_copy_points(use, holding->unused);
    use->mig_index = device->mig_index;
    use->gpu_instance = device->gpu_instance;
    g_ptr_array_add(holding->gpus, use);
    return use;
}

/* From each GpuUse with a process of the workload's to its Device. */
static GHashTable *find_in_use(Holding *holding, const char *workload, const Snapshot *snapshot)
{
    GHashTable *in_use = g_hash_table_new(NULL, NULL);

    FOR_EACH (Process, process, snapshot->processes) {
        const Gpu *gpu = process->device.gpu;
        GpuUse *use = NULL;

        if (g_strcmp0(process->workload, workload) != 0 || !gpu->id.uuid)
            continue;
        use = find_or_add(holding, &process->device);
        gpu_id_copy(&use->id, &gpu->id);
        text_set(&use->model, gpu->model);
        use->memory_total_mib = process->device.memory_total_mib;
        g_hash_table_insert(in_use, use, &process->device);
    }
    return in_use;
}

/*
 * A job's work may run outside it: in a container, over ssh, or in the MPS server. That is likely
 * if every GPU that could be the job's is busy, or if one is busy with only a daemon on it.
 */
static gboolean may_work_unseen(const Snapshot *snapshot, const char *workload)
{
    guint working = 0;
    guint quiet = 0;

    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        Occupants occupants = occupants_of(snapshot, gpu, workload);

        if (occupants & (HAS_OURS | HAS_OTHERS))
            continue;
        if (occupants == HAS_DAEMON && gpu->utilization_percent > 0)
            return TRUE;
        if (occupants && gpu->utilization_percent > 0)
            working++;
        else
            quiet++;
    }
    return working > 0 && quiet == 0;
}

/* This also decides whether the holding is faulty. */
static gboolean can_sample(Holding *holding, const char *workload, const Snapshot *snapshot,
                           const Verdict *verdict, gboolean has_unused)
{
    gboolean certain =
        snapshot->gpus->len > 0 && !snapshot->in_job &&
        !(has_unused && (snapshot->processes_left_out > 0 || may_work_unseen(snapshot, workload)));

    holding->faulty = has_fault(snapshot, verdict, NULL);
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        Occupants occupants = occupants_of(snapshot, gpu, workload);
        gboolean may_be_ours =
            has_unused && (gpu->mig == FLAG_YES || !(occupants & (HAS_OURS | HAS_OTHERS)));

        if (may_be_ours || occupants & HAS_OURS)
            holding->faulty |= has_fault(snapshot, verdict, gpu);
        if (may_be_ours && (gpu->state == GPU_UNREAD || occupants & HAS_UNTRACED))
            certain = FALSE;
        if (occupants & HAS_OURS && !gpu->id.uuid)
            certain = FALSE;
    }
    return certain && !holding->faulty;
}

/* The reading of a GPU in MIG mode, if it has one, is not that of any one device. */
static double load_of(const Device *device)
{
    int percent = device->gpu->utilization_percent;

    return percent < 0 || device->gpu_instance >= 0 || device->gpu->mig == FLAG_YES
               ? NAN
               : (double)percent;
}

gboolean sample_take(Holding *holding, const char *workload, const Snapshot *snapshot,
                     const Verdict *verdict, gint64 now)
{
    g_autoptr(GHashTable) in_use = find_in_use(holding, workload, snapshot);

    if (!can_sample(holding, workload, snapshot, verdict,
                    (int)g_hash_table_size(in_use) < holding->count))
        return FALSE;
    FOR_EACH (GpuUse, use, holding->gpus) {
        const Device *device = g_hash_table_lookup(in_use, use);

        gpu_use_add(use, now, device ? load_of(device) : 0);
        use->memory_used_mib = device ? device->memory_used_mib : 0;
    }
    gpu_use_add(holding->unused, now, 0);
    return TRUE;
}

/* The point whose loss leaves the smallest gap. */
static guint most_crowded(const GArray *points)
{
    const Point *all = &g_array_index(points, Point, 0);
    guint best = 1;

    for (guint i = 2; i + 1 < points->len; i++) {
        if (all[i + 1].time - all[i - 1].time < all[best + 1].time - all[best - 1].time)
            best = i;
    }
    return best;
}

static void trim(GArray *points, gint64 oldest)
{
    guint stale = 0;

    while (stale < points->len && g_array_index(points, Point, stale).time < oldest)
        stale++;
    if (stale > 0)
        g_array_remove_range(points, 0, stale);
    while (points->len > SAMPLE_MAX_POINTS)
        g_array_remove_index(points, most_crowded(points));
}

void sample_trim(Holding *holding, gint64 oldest)
{
    for (guint i = 0; i < holding->gpus->len; i++)
        trim(((GpuUse *)holding->gpus->pdata[i])->points, oldest);
    trim(holding->unused->points, oldest);
}

void sample_count(const Workload *workload, const Holding *holding, const IdleSettings *idle,
                  gint64 now, Waste *sums)
{
    gint64 span_s = now - MAX(workload->counted, workload->started);
    int unread = 0;
    int busy = 0;

    if (span_s <= 0 || idle_is_gap(idle, span_s))
        return;
    for (guint i = 0; i < holding->gpus->len; i++) {
        double percent = ((const GpuUse *)holding->gpus->pdata[i])->latest.percent;

        unread += isnan(percent) ? 1 : 0;
        busy += percent >= idle->threshold_percent;
    }
    /* Where nothing confines a job, it may use more GPUs than it holds. */
    sums->sampled_s += span_s * MAX(holding->count - unread, 0);
    sums->idle_s += span_s * MAX(holding->count - unread - busy, 0);
}
