/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides whether a workload wastes its GPUs, and takes the samples for that. Any doubt gives
 * "unknown", never "idle", and no sample is taken if the work could be out of our sight.
 */
#include "usage/private.h"

#include <math.h>

#include "util/text.h"

enum { RECENT_S = 300, GAPS_IN_A_WINDOW = 4 };

typedef struct {
    guint count;
    double sum;
    gint64 widest_gap_s;
    gboolean has_blank;
    gboolean works_now;
} Summary;

/* Whether that long a time without a sample leaves too few samples to judge by. */
static gboolean is_gap(const IdleSettings *idle, gint64 span_s)
{
    return span_s * GAPS_IN_A_WINDOW > idle->window_s;
}

static gboolean is_recent_work(const Point *point, const IdleSettings *idle, gint64 now)
{
    return point->percent >= idle->threshold_percent && now - point->time < RECENT_S &&
           !is_gap(idle, now - point->time);
}

static Summary summarize(const GpuUse *gpu, const IdleSettings *idle, gint64 from, gint64 now)
{
    Summary summary = { .works_now = is_recent_work(&gpu->latest, idle, now) };
    gint64 before = from;

    for (guint i = 0; i < gpu->points->len; i++) {
        const Point *point = &g_array_index(gpu->points, Point, i);

        if (point->time < from || point->time > now)
            continue;
        if (!isfinite(point->percent) || point->percent < 0) {
            summary.has_blank = TRUE;
            continue;
        }
        summary.count++;
        summary.sum += point->percent;
        summary.works_now |= is_recent_work(point, idle, now);
        summary.widest_gap_s = MAX(summary.widest_gap_s, point->time - before);
        before = point->time;
    }
    summary.widest_gap_s = MAX(summary.widest_gap_s, now - before);
    return summary;
}

static void conclude(GpuUse *gpu, Use use, UseReason why)
{
    gpu->use = use;
    gpu->why = why;
}

void idle_judge_gpu(GpuUse *gpu, const IdleSettings *idle, gint64 started, gint64 now)
{
    Summary summary = summarize(gpu, idle, MAX(now - idle->window_s, started), now);
    gboolean young = now - started < idle->window_s;
    gint64 age_s = now - gpu->latest.time;

    gpu->mean_percent = summary.count > 0 ? summary.sum / summary.count : NAN;
    gboolean low = gpu->mean_percent < idle->threshold_percent;
    if (age_s > RECENT_S && is_gap(idle, age_s))
        gpu->latest.percent = NAN;

    if (gpu->doubt)
        conclude(gpu, USE_UNKNOWN, gpu->doubt);
    else if (summary.has_blank)
        conclude(gpu, USE_UNKNOWN, gpu->gpu_instance >= 0 ? WHY_MIG : WHY_BLANK_SAMPLE);
    else if (summary.works_now)
        conclude(gpu, USE_BUSY, low ? WHY_RECENT_WORK : WHY_NONE);
    else if (young && (low || summary.count == 0))
        conclude(gpu, USE_UNKNOWN, WHY_TOO_YOUNG);
    else if (summary.count == 0 || is_gap(idle, summary.widest_gap_s))
        conclude(gpu, USE_UNKNOWN, summary.count > 0 ? WHY_FEW_SAMPLES : WHY_NO_SAMPLES);
    else
        conclude(gpu, low ? USE_IDLE : USE_BUSY, WHY_NONE);
}

/* Where nothing confines a job, it may keep a context open on GPUs that it does not hold. */
static void judge_holding(const Holding *holding, const IdleSettings *idle, gint64 started,
                          gint64 now)
{
    int busy = 0;

    for (guint i = 0; i < holding_size(holding); i++) {
        idle_judge_gpu(holding_gpu(holding, i), idle, started, now);
        busy += holding_gpu(holding, i)->use == USE_BUSY;
    }
    for (guint i = 0; i < holding_size(holding) && busy >= holding->count; i++) {
        if (holding_gpu(holding, i)->use != USE_BUSY)
            conclude(holding_gpu(holding, i), USE_UNKNOWN, WHY_NOT_HELD);
    }
}

void idle_judge(Workload *workload, const IdleSettings *idle, gint64 now)
{
    guint counts[USE_IDLE + 1] = { 0 };
    gboolean faulty = FALSE;
    UseReason why = WHY_NONE;

    FOR_EACH (const Holding, holding, workload->holdings)
        faulty |= holding->faulty;
    FOR_EACH (const Holding, holding, workload->holdings) {
        judge_holding(holding, idle, workload->started, now);
        for (guint j = 0; j < holding_size(holding); j++) {
            GpuUse *gpu = holding_gpu(holding, j);

            /* The healthy GPUs may only be waiting for the faulty one. */
            if (holding->faulty || (faulty && gpu->use == USE_IDLE))
                conclude(gpu, USE_UNKNOWN, WHY_FAULTY);
            counts[gpu->use]++;
            if (gpu->use == USE_UNKNOWN && gpu->why != WHY_NOT_HELD &&
                (!why || why == WHY_TOO_YOUNG))
                why = gpu->why;
        }
    }
    if (counts[USE_IDLE] > 0)
        workload->use = USE_IDLE;
    else if (counts[USE_BUSY] > 0 && (!why || why == WHY_TOO_YOUNG))
        workload->use = USE_BUSY;
    else
        workload->use = USE_UNKNOWN;
    workload->why = workload->use == USE_UNKNOWN ? why : WHY_NONE;
}

gboolean idle_is_exempt(const Workload *workload, const IdleSettings *idle)
{
    if (workload_is_pod(workload))
        return text_list_has(idle->exempt_namespaces, workload->user);
    return text_list_has(idle->exempt_users, workload->user) ||
           text_list_has(idle->exempt_accounts, workload->account) ||
           text_list_has(idle->exempt_qos, workload->qos) ||
           text_list_has(idle->exempt_partitions, workload->partition);
}

/* Samples: one probe of a node gives a point for each GPU that a workload holds there. */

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
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (is_same_gpu(named, &gpu->id))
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

gboolean idle_is_occupied(const Snapshot *snapshot, const Gpu *gpu)
{
    return (occupants_of(snapshot, gpu, NULL) & ~HAS_DAEMON) != 0;
}

static GpuUse *find_or_add(Holding *holding, const Device *device)
{
    FOR_EACH (GpuUse, known, holding->gpus) {
        if (g_str_equal(known->id.uuid, device->gpu->id.uuid) &&
            known->gpu_instance == device->gpu_instance && known->mig_index == device->mig_index)
            return known;
    }
    /* Until now it was one of the unused. */
    GpuUse *use = gpu_use_new();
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

        if (g_strcmp0(process->workload, workload) != 0 || !gpu->id.uuid)
            continue;
        GpuUse *use = find_or_add(holding, &process->device);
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

gboolean idle_take_sample(Holding *holding, const char *workload, const Snapshot *snapshot,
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
    while (points->len > IDLE_MAX_POINTS)
        g_array_remove_index(points, most_crowded(points));
}

void idle_trim_samples(Holding *holding, gint64 oldest)
{
    FOR_EACH (const GpuUse, gpu, holding->gpus)
        trim(gpu->points, oldest);
    trim(holding->unused->points, oldest);
}

void idle_count_sample(Workload *workload, const Holding *holding, const IdleSettings *idle,
                       gint64 now)
{
    gint64 span_s = now - MAX(workload->counted, workload->started);
    int unread = 0;
    int busy = 0;

    if (span_s <= 0 || is_gap(idle, span_s))
        return;
    FOR_EACH (const GpuUse, gpu, holding->gpus) {
        unread += isnan(gpu->latest.percent) ? 1 : 0;
        busy += gpu->latest.percent >= idle->threshold_percent;
    }
    /* Where nothing confines a job, it may use more GPUs than it holds. */
    workload->sampled_s += span_s * MAX(holding->count - unread, 0);
    workload->idle_s += span_s * MAX(holding->count - unread - busy, 0);
}
