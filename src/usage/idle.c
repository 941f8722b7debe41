/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/idle.h"

#include <math.h>

#include "usage/filter.h"

enum {
    RECENT_S = 300,
    GAPS_IN_A_WINDOW = 4
};

static const char too_young[] = "younger than the window";
static const char not_held[] = "beyond those that it holds";
static const char is_faulty[] = "a GPU is faulty";

typedef struct {
    guint count;
    double sum;
    gint64 widest_gap_s;
    gboolean has_blank;
    gboolean at_work;
} Summary;

gboolean idle_is_gap(const IdleSettings *idle, gint64 span_s)
{
    return span_s * GAPS_IN_A_WINDOW > idle->window_s;
}

static gboolean is_recent_work(const Point *point, const IdleSettings *idle, gint64 now)
{
    return point->percent >= idle->threshold_percent && now - point->time < RECENT_S &&
           !idle_is_gap(idle, now - point->time);
}

static Summary summarize(const GpuUse *gpu, const IdleSettings *idle, gint64 from, gint64 now)
{
    Summary summary = { .at_work = is_recent_work(&gpu->latest, idle, now) };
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
        summary.at_work |= is_recent_work(point, idle, now);
        summary.widest_gap_s = MAX(summary.widest_gap_s, point->time - before);
        before = point->time;
    }
    summary.widest_gap_s = MAX(summary.widest_gap_s, now - before);
    return summary;
}

static void conclude(GpuUse *gpu, Use use, const char *why)
{
    gpu->use = use;
    gpu->why = why;
}

void idle_judge_gpu(GpuUse *gpu, const IdleSettings *idle, gint64 started, gint64 now)
{
    Summary summary = summarize(gpu, idle, MAX(now - idle->window_s, started), now);
    gboolean young = now - started < idle->window_s;
    gint64 age_s = now - gpu->latest.time;
    gboolean low = FALSE;

    gpu->mean_percent = summary.count > 0 ? summary.sum / summary.count : NAN;
    low = gpu->mean_percent < idle->threshold_percent;
    if (age_s > RECENT_S && idle_is_gap(idle, age_s))
        gpu->latest.percent = NAN;

    if (gpu->doubt)
        conclude(gpu, USE_UNKNOWN, gpu->doubt);
    else if (summary.has_blank)
        conclude(gpu, USE_UNKNOWN,
                 gpu->gpu_instance >= 0 ? "MIG has no utilisation figure"
                                        : "a sample has no figure");
    else if (summary.at_work)
        conclude(gpu, USE_BUSY, low ? "at work just now" : NULL);
    else if (young && (low || summary.count == 0))
        conclude(gpu, USE_UNKNOWN, too_young);
    else if (summary.count == 0 || idle_is_gap(idle, summary.widest_gap_s))
        conclude(gpu, USE_UNKNOWN, summary.count > 0 ? "too few samples" : "no samples");
    else
        conclude(gpu, low ? USE_IDLE : USE_BUSY, NULL);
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
            conclude(holding_gpu(holding, i), USE_UNKNOWN, not_held);
    }
}

void idle_judge(Workload *workload, const IdleSettings *idle, gint64 now)
{
    guint counts[USE_IDLE + 1] = { 0 };
    gboolean faulty = FALSE;
    const char *why = NULL;

    for (guint i = 0; i < workload->holdings->len; i++)
        faulty |= ((const Holding *)workload->holdings->pdata[i])->faulty;
    for (guint i = 0; i < workload->holdings->len; i++) {
        const Holding *holding = workload->holdings->pdata[i];

        judge_holding(holding, idle, workload->started, now);
        for (guint j = 0; j < holding_size(holding); j++) {
            GpuUse *gpu = holding_gpu(holding, j);

            /* Its sound GPUs may only be waiting for the faulty one. */
            if (holding->faulty || (faulty && gpu->use == USE_IDLE))
                conclude(gpu, USE_UNKNOWN, is_faulty);
            counts[gpu->use]++;
            if (gpu->use == USE_UNKNOWN && gpu->why != not_held && (!why || why == too_young))
                why = gpu->why;
        }
    }
    if (counts[USE_IDLE] > 0)
        workload->use = USE_IDLE;
    else
        workload->use = counts[USE_BUSY] > 0 && (!why || why == too_young) ? USE_BUSY : USE_UNKNOWN;
    workload->why = workload->use == USE_UNKNOWN ? why : NULL;
}

gboolean idle_is_exempt(const Workload *workload, const IdleSettings *idle)
{
    if (workload_is_pod(workload))
        return filter_has(idle->exempt_namespaces, workload->user);
    return filter_has(idle->exempt_users, workload->user) ||
           filter_has(idle->exempt_accounts, workload->account) ||
           filter_has(idle->exempt_qos, workload->qos) ||
           filter_has(idle->exempt_partitions, workload->partition);
}
