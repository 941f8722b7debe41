/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives the workloads Prometheus's readings. A GPU with none of a job's processes has no UUID, so
 * the node's other GPUs are read too: their work may be the job's, done between two probes.
 */
#include "usage/private.h"

#include "util/log.h"

static void append_points(Track *to, const Track *from)
{
    track_add_all(to, from);
    to->latest = from->latest;
}

static void adopt(Holding *holding, const GpuUse *suspect)
{
    GpuUse *gpu = holding_add(holding);

    gpu_id_copy(&gpu->id, &suspect->id);
    gpu->model = g_strdup(suspect->model);
    gpu->guessed = TRUE;
    gpu->memory_used_mib = suspect->memory_used_mib;
    gpu->memory_total_mib = suspect->memory_total_mib;
    gpu->samples.latest = holding->unused->samples.latest;
    append_points(&gpu->series, &suspect->series);
}

static gboolean has_blank(const Track *track)
{
    for (guint i = 0; i < track->points->len; i++) {
        if (isnan(g_array_index(track->points, Point, i).percent))
            return TRUE;
    }
    return FALSE;
}

/* The unused GPUs are among these, so they get the series that says the least. */
static void copy_weakest(Holding *holding, const GPtrArray *suspects)
{
    const Track *weakest = NULL;

    FOR_EACH (const GpuUse, suspect, suspects) {
        if (has_blank(&suspect->series))
            return;
        if (!weakest || suspect->series.points->len < weakest->points->len)
            weakest = &suspect->series;
    }
    if (weakest)
        append_points(&holding->unused->series, weakest);
}

/*
 * Work on a free GPU is the job's if it goes on, and no other job there could have done it. Work
 * that has stopped may have been that of a job which has ended.
 */
static void weigh_suspects(Holding *holding, gint64 now)
{
    const Workload *workload = holding->workload;
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    g_autoptr(GPtrArray) quiet = g_ptr_array_new();
    gint64 doubtful = 0;
    gint64 latest = 0;

    FOR_EACH (GpuUse, suspect, holding->suspects) {
        gint64 worked = idle_find_work(&suspect->series, workload, now);

        latest = MAX(latest, worked);
        if (worked && suspect->guessed && now - worked <= idle_longest_gap_s(&workload->rules))
            g_ptr_array_add(busy, suspect);
        else if (worked)
            doubtful = MAX(doubtful, worked);
        else if (suspect->guessed && suspect->series.points->len > 0)
            g_ptr_array_add(quiet, suspect);
    }
    if (holding->rivals > 0 && (int)busy->len >= holding->unplaced + holding->rivals &&
        (int)holding->gpus->len + holding->unplaced <= holding->count) {
        copy_weakest(holding, busy);
        return;
    }
    for (int i = 0; holding->rivals == 0 && i < MIN((int)busy->len, holding->unplaced); i++)
        adopt(holding, busy->pdata[i]);
    holding->hidden = MAX(holding->hidden, holding->rivals > 0 ? latest : doubtful);
    if (holding->sampled == now && holding->gpus->len + quiet->len >= (guint)holding->count)
        copy_weakest(holding, quiet);
}

static gboolean has_reading(const GpuUse *gpu, const Period *period)
{
    const GArray *points = gpu->series.points;

    return !isnan(load_percent(&gpu->series.latest)) ||
           (points->len > 0 &&
            (!period->wants_latest ||
             g_array_index(points, Point, points->len - 1).time > period->since));
}

static void apply_answer(Holding *holding, const Period *period, UseReason doubt)
{
    /* A step that began before the workload did has the last holder's work in it. */
    gint64 first = holding->workload->started + period->step_s;

    FOR_EACH (GpuUse, gpu, holding->gpus) {
        gpu->doubt = doubt;
        if (!doubt && !has_reading(gpu, period) && period->now >= first)
            gpu->doubt = gpu->gpu_instance >= 0 ? WHY_MIG : WHY_NO_SERIES;
        track_clip(&gpu->series, first, period->now);
    }
    holding->unused->doubt = doubt;
    if (doubt)
        return;
    FOR_EACH (GpuUse, suspect, holding->suspects)
        track_clip(&suspect->series, first, period->now);
    track_clip(&holding->unused->series, first, period->since);
    weigh_suspects(holding, period->now);
}

static gboolean has_any_reading(const GPtrArray *gpus, const Period *period)
{
    gboolean any_whole = FALSE;

    FOR_EACH (const GpuUse, gpu, gpus) {
        if (has_reading(gpu, period))
            return TRUE;
        any_whole |= gpu->gpu_instance < 0;
    }
    return !any_whole;
}

/* Returns why the answer cannot be trusted, or WHY_NONE. */
static UseReason ask(Prometheus *prometheus, const GPtrArray *workloads, const Period *period,
                     GError **error)
{
    MetricNames names = exporter_names(prometheus->settings);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();

    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings) {
            FOR_EACH (GpuUse, gpu, holding->gpus)
                g_ptr_array_add(asked, gpu);
            FOR_EACH (GpuUse, suspect, holding->suspects)
                g_ptr_array_add(asked, suspect);
        }
    }
    if (!exporter_read(prometheus, &names, asked, period, error))
        return WHY_NO_ANSWER;
    if (prometheus->warning)
        return WHY_WARNING;
    if (period->wants_latest && !has_any_reading(asked, period))
        log_problem("Prometheus has no %s for any of these GPUs, by the label %s; see [prometheus] "
                    "exporter",
                    names.utilization_metric, names.uuid_label);
    return WHY_NONE;
}

/* Moves the first workload, and all that have its window, from `left` to a new array. */
static GPtrArray *take_group(GPtrArray *left)
{
    int window_s = ((const Workload *)left->pdata[0])->rules.window_s;
    GPtrArray *group = g_ptr_array_new();

    for (guint i = left->len; i-- > 0;) {
        if (((const Workload *)left->pdata[i])->rules.window_s == window_s)
            g_ptr_array_add(group, g_ptr_array_remove_index_fast(left, i));
    }
    return group;
}

static Period find_period(const GPtrArray *group, gboolean whole_window, gint64 now)
{
    const Workload *first = group->pdata[0];
    gint64 oldest = now - first->rules.window_s;
    Period period = { whole_window ? oldest : now - 1, now, workload_step_s(first), whole_window };

    /* The account needs all the time since the last run, even where the window is shorter. */
    FOR_EACH (const Workload, workload, group) {
        gint64 unread = MAX(workload->series_read, workload->started);

        period.since =
            MIN(period.since, now - unread <= ACCOUNT_PAUSE_S ? unread : MAX(unread, oldest));
    }
    return period;
}

void series_read(Prometheus *prometheus, const GPtrArray *workloads, gboolean whole_window,
                 gint64 now, GError **error)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    UseReason doubt = prometheus ? WHY_NONE : WHY_NO_ANSWER;

    FOR_EACH (Workload, workload, workloads)
        g_ptr_array_add(left, workload);
    while (left->len > 0) {
        g_autoptr(GPtrArray) group = take_group(left);
        Period period = find_period(group, whole_window, now);

        if (!doubt)
            doubt = ask(prometheus, group, &period, error);
        FOR_EACH (Workload, workload, group) {
            FOR_EACH (Holding, holding, workload->holdings)
                apply_answer(holding, &period, doubt);
            workload->series_read = doubt ? MIN(workload->series_read, period.since) : now;
        }
    }
    if (doubt == WHY_WARNING)
        log_problem("%s", prometheus->warning);
}

gboolean series_read_configured(const Settings *settings, const GPtrArray *workloads,
                                gboolean whole_window, gint64 now, gint64 deadline_ms,
                                GError **error)
{
    GError *failure = NULL;
    g_autoptr(Prometheus) prometheus = prometheus_new(&settings->prometheus, &failure);

    if (prometheus)
        prometheus->deadline_ms = deadline_ms;
    series_read(prometheus, workloads, whole_window, now, &failure);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
