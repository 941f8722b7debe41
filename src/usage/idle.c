/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides whether a workload wastes its GPUs. Any doubt gives "unknown", never "idle", and work
 * that either the samples or Prometheus show wins over its absence in the other.
 */
#include "usage/private.h"

#include "util/text.h"

enum { RECENT_S = 300, GAPS_IN_A_WINDOW = 4, GAPS_IN_A_START = 2, READINGS_IN_A_START = 3 };

/* What one track says of the window. */
typedef struct {
    guint count;
    double mean; /* NaN without a reading */
    gint64 widest_gap_s;
    gboolean has_blank;
    gboolean works_now;
    Use use;
    UseReason why;
} Summary;

/* Whether that long a time without a sample leaves too few samples to judge by. */
static gboolean is_gap(const IdleSettings *rules, gint64 span_s)
{
    return span_s * GAPS_IN_A_WINDOW > rules->window_s;
}

static gboolean is_recent_work(Point point, const IdleSettings *rules, gint64 now)
{
    return point.percent >= rules->threshold_percent && now - point.time < RECENT_S &&
           !is_gap(rules, now - point.time);
}

static Summary summarize(const Track *track, const Workload *workload, gint64 now)
{
    const IdleSettings *rules = &workload->rules;
    Point latest = { track->latest.time, load_percent(&track->latest) };
    Summary summary = { .works_now = is_recent_work(latest, rules, now) };
    gint64 from = MAX(now - rules->window_s, workload->started);
    gint64 before = from;
    double sum = 0;

    for (guint i = 0; i < track->points->len; i++) {
        Point point = g_array_index(track->points, Point, i);

        if (point.time < from || point.time > now)
            continue;
        if (!isfinite(point.percent)) {
            summary.has_blank = TRUE;
            continue;
        }
        summary.count++;
        sum += point.percent;
        summary.works_now |= is_recent_work(point, rules, now);
        summary.widest_gap_s = MAX(summary.widest_gap_s, point.time - before);
        before = point.time;
    }
    summary.widest_gap_s = MAX(summary.widest_gap_s, now - before);
    summary.mean = summary.count > 0 ? sum / summary.count : NAN;
    return summary;
}

static Summary judge_track(const GpuUse *gpu, const Track *track, const Workload *workload,
                           gint64 now)
{
    Summary summary = summarize(track, workload, now);
    gboolean young = now - workload->started < workload->rules.window_s;
    gboolean low = summary.mean < workload->rules.threshold_percent;

    if (summary.has_blank) {
        summary.why = gpu->gpu_instance >= 0 ? WHY_MIG : WHY_BLANK_SAMPLE;
    } else if (summary.works_now) {
        summary.use = USE_BUSY;
        summary.why = low ? WHY_RECENT_WORK : WHY_NONE;
    } else if (young && (low || summary.count == 0)) {
        summary.why = WHY_TOO_YOUNG;
    } else if (summary.count == 0 || is_gap(&workload->rules, summary.widest_gap_s)) {
        summary.why = summary.count > 0 ? WHY_FEW_SAMPLES : WHY_NO_SAMPLES;
    } else {
        summary.use = low ? USE_IDLE : USE_BUSY;
    }
    return summary;
}

static gboolean shows_work(const Summary *summary, const IdleSettings *rules)
{
    return summary->works_now || summary->mean >= rules->threshold_percent;
}

/* With Prometheus, only it can show that a GPU is idle, unless that GPU's UUID is not known. */
static Summary weigh_sources(const GpuUse *gpu, const Workload *workload, gint64 now,
                             gboolean *by_series)
{
    Summary samples = judge_track(gpu, &gpu->samples, workload, now);

    *by_series = FALSE;
    if (!workload->has_prometheus)
        return samples;
    Summary series = { .mean = NAN, .why = gpu->doubt };
    if (!gpu->doubt)
        series = judge_track(gpu, &gpu->series, workload, now);
    gboolean samples_win =
        samples.use == USE_BUSY ||
        (series.use == USE_IDLE && shows_work(&samples, &workload->rules)) ||
        (!gpu->id.uuid && !gpu->doubt && series.use == USE_UNKNOWN && samples.count > 0 &&
         !shows_work(&series, &workload->rules) &&
         (samples.use == USE_IDLE || samples.widest_gap_s < series.widest_gap_s));
    *by_series = series.use == USE_BUSY || !samples_win;
    return *by_series ? series : samples;
}

/* Whether the readings of a workload that is younger than the window are enough for start_window_s.
 */
static gboolean covers_the_start(const Summary *summary, const Workload *workload, gint64 now)
{
    return summary->why == WHY_TOO_YOUNG && summary->count >= READINGS_IN_A_START &&
           summary->widest_gap_s * GAPS_IN_A_START <= now - workload->started;
}

static void conclude(GpuUse *gpu, Use use, UseReason why)
{
    gpu->use = use;
    gpu->why = why;
}

/* Returns whether the readings show that the GPU has not been used since the start. */
static gboolean judge_gpu(GpuUse *gpu, const Workload *workload, gint64 now)
{
    const IdleSettings *rules = &workload->rules;
    gboolean by_series = FALSE;
    Summary summary = weigh_sources(gpu, workload, now, &by_series);
    gint64 age_s = now - gpu->samples.latest.time;

    gpu->now = LOAD_NONE;
    if (by_series && !gpu->doubt && !isnan(load_percent(&gpu->series.latest)))
        gpu->now = gpu->series.latest;
    else if (age_s <= RECENT_S || !is_gap(rules, age_s))
        gpu->now = gpu->samples.latest;
    gpu->mean_percent = summary.mean;
    conclude(gpu, summary.use, summary.why);
    if (gpu->use == USE_BUSY && gpu->now.video_percent >= rules->threshold_percent &&
        !(gpu->now.compute_percent >= rules->threshold_percent))
        gpu->why = WHY_VIDEO;
    return !gpu->used && covers_the_start(&summary, workload, now);
}

static void conclude_all(const Workload *workload, Use use, UseReason why)
{
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++)
            conclude(holding_gpu(holding, i), use, why);
    }
}

static gboolean is_past_the_start(const Workload *workload, gint64 now)
{
    return workload->rules.start_window_s > 0 &&
           now - workload->started >= workload->rules.start_window_s;
}

static void judge_readings(const Workload *workload, gint64 now)
{
    gboolean never_used = is_past_the_start(workload, now);

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < MIN(holding_size(holding), holding->gpus->len + 1); i++)
            never_used &= judge_gpu(holding_gpu(holding, i), workload, now);
    }
    if (never_used)
        conclude_all(workload, USE_IDLE, WHY_NEVER_USED);
    if (workload->stalled &&
        (now - workload->stalled >= workload->rules.window_s ||
         (workload->stalled == workload->started && is_past_the_start(workload, now))))
        conclude_all(workload, USE_IDLE, WHY_NO_CONTAINER);
}

/* Its GPUs on the other nodes may only be waiting for that work. */
gint64 idle_find_hidden(const Workload *workload)
{
    gint64 hidden = 0;

    FOR_EACH (const Holding, holding, workload->holdings)
        hidden = MAX(hidden, holding->hidden);
    return hidden;
}

static gboolean is_hidden(const Workload *workload, gint64 now)
{
    gint64 hidden = idle_find_hidden(workload);

    return hidden && now - hidden < workload->rules.window_s;
}

static void apply_doubts(const Holding *holding, gboolean any_faulty, gboolean any_hidden)
{
    int busy = 0;

    for (guint i = 0; i < holding_size(holding); i++)
        busy += holding_gpu(holding, i)->use == USE_BUSY;
    for (guint i = 0; i < holding_size(holding); i++) {
        GpuUse *gpu = holding_gpu(holding, i);

        /* Where nothing confines a job, it may keep a context open on GPUs that it does not hold.
         */
        if (gpu->use != USE_BUSY && busy >= holding->count)
            conclude(gpu, USE_UNKNOWN, WHY_NOT_HELD);
        else if (gpu->use != USE_BUSY && any_hidden)
            conclude(gpu, USE_UNKNOWN, WHY_OUT_OF_SIGHT);
        /* The healthy GPUs may only be waiting for the faulty one. */
        if (holding->faulty || (any_faulty && gpu->use == USE_IDLE))
            conclude(gpu, USE_UNKNOWN, WHY_FAULTY);
    }
}

static UseReason find_doubt(const Workload *workload)
{
    UseReason why = WHY_NONE;

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++) {
            const GpuUse *gpu = holding_gpu(holding, i);

            if (gpu->use == USE_UNKNOWN && gpu->why != WHY_NOT_HELD &&
                (!why || why == WHY_TOO_YOUNG))
                why = gpu->why;
        }
    }
    return why;
}

/* A short burst leaves the mean of a window under the threshold, and so does not start it again. */
static gint64 find_idle_time(const Workload *workload, gint64 now)
{
    gint64 since = MAX(workload->started, workload->stalled);

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding) && !workload->stalled; i++) {
            if (holding_gpu(holding, i)->use == USE_IDLE)
                since = MAX(since, holding_gpu(holding, i)->quiet_since);
        }
    }
    return MAX(now - since, MIN(workload->rules.window_s, now - workload->started));
}

gboolean idle_is_faulty(const Workload *workload)
{
    FOR_EACH (const Holding, holding, workload->holdings) {
        if (holding->faulty)
            return TRUE;
    }
    return FALSE;
}

void idle_judge(Workload *workload, gint64 now)
{
    gboolean any_faulty = idle_is_faulty(workload);
    gboolean any_hidden = is_hidden(workload, now);

    judge_readings(workload, now);
    FOR_EACH (const Holding, holding, workload->holdings)
        apply_doubts(holding, any_faulty, any_hidden);
    UseReason why = find_doubt(workload);
    if (workload_count_use(workload, USE_IDLE) > 0)
        workload->use = USE_IDLE;
    else if (workload_count_use(workload, USE_BUSY) > 0 && (!why || why == WHY_TOO_YOUNG))
        workload->use = USE_BUSY;
    else
        workload->use = USE_UNKNOWN;
    workload->why = workload->use == USE_UNKNOWN ? why : WHY_NONE;
    workload->idle_for_s = workload->use == USE_IDLE ? find_idle_time(workload, now) : 0;
}

gint64 idle_find_work(const Track *track, const Workload *workload, gint64 now)
{
    const IdleSettings *rules = &workload->rules;
    Summary summary = summarize(track, workload, now);

    if (summary.works_now)
        return now;
    for (guint i = track->points->len; shows_work(&summary, rules) && i-- > 0;) {
        if (g_array_index(track->points, Point, i).percent >= rules->threshold_percent)
            return g_array_index(track->points, Point, i).time;
    }
    return 0;
}

static gboolean has_point(const Track *track, gint64 after, double least_percent)
{
    for (guint i = 0; i < track->points->len; i++) {
        Point point = g_array_index(track->points, Point, i);

        if (point.time > after && point.percent >= least_percent)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_reading(const GpuUse *gpu, gint64 after, double least_percent)
{
    return has_point(&gpu->samples, after, least_percent) ||
           has_point(&gpu->series, after, least_percent);
}

/* A burst between two runs leaves the verdict as it was, so the readings themselves count. */
gboolean idle_may_have_worked(const Workload *workload, gint64 since, gint64 now)
{
    const IdleSettings *rules = &workload->rules;

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i < holding_size(holding); i++) {
            const GpuUse *gpu = holding_gpu(holding, i);

            if (gpu->use == USE_BUSY || has_reading(gpu, since, rules->threshold_percent) ||
                !has_reading(gpu, now - idle_longest_gap_s(rules) - 1, 0))
                return TRUE;
        }
    }
    return is_hidden(workload, now);
}

gint64 idle_longest_gap_s(const IdleSettings *rules)
{
    return rules->window_s / GAPS_IN_A_WINDOW;
}

gint64 idle_shortest_window_s(gint64 interval_s, gboolean for_start)
{
    return interval_s * (for_start ? READINGS_IN_A_START : GAPS_IN_A_WINDOW);
}

gboolean idle_exempts(const IdleSettings *rules, const char *user, const char *account,
                      const char *qos, const char *partition)
{
    return text_list_has(rules->exempt_users, user) ||
           text_list_has(rules->exempt_accounts, account) ||
           text_list_has(rules->exempt_qos, qos) ||
           text_list_has(rules->exempt_partitions, partition);
}

gboolean idle_is_exempt(const Workload *workload)
{
    if (workload_is_spared(workload))
        return TRUE;
    if (workload_is_pod(workload))
        return text_list_has(workload->rules.exempt_namespaces, workload->user);
    return idle_exempts(&workload->rules, workload->user, workload->account, workload->qos,
                        workload->partition);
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

static void trim(Track *track, gint64 oldest)
{
    track_clip(track, oldest, G_MAXINT64);
    while (track->points->len > IDLE_MAX_POINTS)
        g_array_remove_index(track->points, most_crowded(track->points));
}

void idle_trim(const Workload *workload, gint64 now)
{
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint i = 0; i <= holding->gpus->len; i++) {
            trim(&holding_gpu(holding, i)->samples, now - workload->rules.window_s);
            trim(&holding_gpu(holding, i)->series, now - workload->rules.window_s);
        }
    }
}
