/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides whether a workload wastes its GPUs. Any doubt gives "unknown", never "idle". */
#include "usage/private.h"

#include <math.h>

#include "util/text.h"

enum {
    RECENT_S = 300,
    GAPS_IN_A_WINDOW = 4
};

typedef struct {
    guint count;
    double sum;
    gint64 widest_gap_s;
    gboolean has_blank;
    gboolean works_now;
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
    gboolean low = FALSE;

    gpu->mean_percent = summary.count > 0 ? summary.sum / summary.count : NAN;
    low = gpu->mean_percent < idle->threshold_percent;
    if (age_s > RECENT_S && idle_is_gap(idle, age_s))
        gpu->latest.percent = NAN;

    if (gpu->doubt)
        conclude(gpu, USE_UNKNOWN, gpu->doubt);
    else if (summary.has_blank)
        conclude(gpu, USE_UNKNOWN, gpu->gpu_instance >= 0 ? WHY_MIG : WHY_BLANK_SAMPLE);
    else if (summary.works_now)
        conclude(gpu, USE_BUSY, low ? WHY_RECENT_WORK : WHY_NONE);
    else if (young && (low || summary.count == 0))
        conclude(gpu, USE_UNKNOWN, WHY_TOO_YOUNG);
    else if (summary.count == 0 || idle_is_gap(idle, summary.widest_gap_s))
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

    g_return_if_fail(workload && idle);

    for (guint i = 0; i < workload->holdings->len; i++)
        faulty |= ((const Holding *)workload->holdings->pdata[i])->faulty;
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
