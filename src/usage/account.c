/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds the time since a workload's last count to its account: its totals, each GPU's, its timeline,
 * and the sums by the hour. It goes by the readings that the verdict goes by, and by the same rule:
 * work from any source wins, and time that is in doubt is never idle.
 */
#include "usage/private.h"

#include "util/text.h"

enum {
    LONGEST_CATCH_UP_S = 366 * DAY_S,
    LONGEST_SCRAPE_S = 300, /* as Prometheus itself assumes */
    FIRST_CELL_S = 60,
    SHORTEST_ADVISED_S = 600,
    STARVED_GPU_PERCENT = 50,
    STARVED_CPU_PERCENT = 75,
};

/* A MIG device that does nothing may read a little above 0. */
#define USED_PERCENT 0.1

/* A part of the time that is being counted, within one hour and one cell. */
typedef struct {
    const Workload *workload;
    gint64 from;
    gint64 until;
    gint64 first; /* the whole time */
    gint64 last;
    gboolean in_doubt; /* a GPU is faulty, or there was work that may be the workload's */
} Slice;

static void add_reading(Account *account, const Slice *slice, double percent, gint64 from,
                        gint64 until)
{
    double seconds = (double)(MIN(until, slice->until) - MAX(from, slice->from));

    if (seconds <= 0 || isnan(percent))
        return;
    mean_add(&account->use, (Mean){ 1, percent }, seconds);
    if (percent < slice->workload->rules.threshold_percent)
        account->idle_s += seconds;
}

/* A sample stands for the time since the last count, unless that is too long. */
static Account read_sample(const GpuUse *gpu, const Slice *slice)
{
    const Load *latest = &gpu->samples.latest;
    gint64 longest_s = MAX(idle_longest_gap_s(&slice->workload->rules), ACCOUNT_PAUSE_S);
    Account account = { 0 };

    if (latest->time == slice->last && slice->last - slice->first <= longest_s)
        add_reading(&account, slice, load_percent(latest), slice->from, slice->until);
    return account;
}

/* Each point stands for the time since the one before it, and the last also for that up to now. */
static Account read_series(const GpuUse *gpu, const Slice *slice)
{
    const GArray *points = gpu->series.points;
    gint64 longest_s = MAX(workload_step_s(slice->workload), LONGEST_SCRAPE_S);
    Account account = { 0 };

    for (guint i = points->len; !gpu->doubt && i-- > 0;) {
        Point point = g_array_index(points, Point, i);
        gint64 before = i > 0 ? g_array_index(points, Point, i - 1).time : 0;
        gboolean is_current = i + 1 == points->len && slice->last - point.time <= longest_s;

        add_reading(&account, slice, point.percent, MAX(before, point.time - longest_s),
                    is_current ? slice->last : point.time);
        if (point.time <= slice->from)
            break;
    }
    return account;
}

static Account read_gpu(const GpuUse *gpu, const Slice *slice)
{
    const Workload *workload = slice->workload;
    double threshold = workload->rules.threshold_percent;
    Account sample = read_sample(gpu, slice);
    Account account = workload->has_prometheus ? read_series(gpu, slice) : sample;

    if (workload->stalled && slice->until > workload->stalled) {
        account = (Account){ 0 };
        add_reading(&account, slice, 0, workload->stalled, slice->until);
    } else if (mean_percent(sample.use) >= threshold) {
        if (mean_percent(account.use) >= threshold)
            sample.use.sum = sample.use.seconds * mean_percent(account.use);
        account = sample;
    } else if (!gpu->id.uuid && !gpu->doubt && account.use.seconds <= 0) {
        account = sample;
    } else if (account.use.seconds <= 0 && !slice->in_doubt) {
        /* Only Prometheus can show that it was idle, but a mean of busy samples would mislead. */
        account.use = sample.use;
    }
    if (slice->in_doubt) {
        account.use.seconds -= account.idle_s;
        account.idle_s = 0;
        if (account.use.seconds < 1)
            account.use = (Mean){ 0 };
        account.use.sum = fmin(account.use.sum, 100 * account.use.seconds);
    }
    return account;
}

typedef struct {
    Account account;
    double weight;
} Row;

static int compare_rows(gconstpointer one, gconstpointer other)
{
    double first = ((const Row *)one)->account.use.sum;
    double second = ((const Row *)other)->account.use.sum;

    return (first < second) - (first > second);
}

/* Where nothing confines a job, it may use more GPUs than it holds, and the busiest count. */
static void count_holding(const Holding *holding, const Slice *slice, Account *total)
{
    g_autoptr(GArray) rows = g_array_sized_new(FALSE, FALSE, sizeof(Row), holding_size(holding));
    Row row = { 0 };

    for (guint i = 0; i < MAX(holding_size(holding), holding->gpus->len + 1); i++) {
        GpuUse *gpu = holding_gpu(holding, i);

        if (i <= holding->gpus->len) {
            row = (Row){ read_gpu(gpu, slice), holding_weigh(holding, gpu) };
            mean_add(&gpu->life, row.account.use, 1);
        }
        if (i < holding_size(holding))
            g_array_append_val(rows, row);
    }
    if (rows->len > (guint)holding->count)
        g_array_sort(rows, compare_rows);
    for (int i = 0; i < holding->count; i++) {
        row = g_array_index(rows, Row, i);
        mean_add(&total->use, row.account.use, row.weight);
        total->idle_s += row.account.idle_s * row.weight;
    }
    total->held_s += holding->weight * (double)(slice->until - slice->from);
}

static void stretch(Timeline *timeline, gint64 age_s)
{
    timeline->cell_s = MAX(timeline->cell_s, FIRST_CELL_S);
    for (; age_s > timeline->cell_s * TIMELINE_CELLS; timeline->cell_s *= 2) {
        for (int i = 0; i < TIMELINE_CELLS; i++) {
            Mean cell = timeline->cells[i];

            timeline->cells[i] = (Mean){ 0 };
            mean_add(&timeline->cells[i / 2], cell, 1);
        }
    }
}

static void add_to_hour(GArray *hours, gint64 hour, const Account *account)
{
    if (hours->len == 0 || g_array_index(hours, HourlyAccount, hours->len - 1).hour != hour)
        g_array_append_vals(hours, &(HourlyAccount){ .hour = hour }, 1);
    account_add(&g_array_index(hours, HourlyAccount, hours->len - 1).account, account);
}

static void count_time(Workload *workload, gint64 first, gint64 last)
{
    Timeline *timeline = &workload->timeline;
    gboolean in_doubt = idle_find_hidden(workload) > first || idle_is_faulty(workload);
    Slice slice = { workload, first, first, first, last, in_doubt };

    stretch(timeline, last - workload->launched);
    for (; slice.from < last; slice.from = slice.until) {
        gint64 cell = (slice.from - workload->launched) / timeline->cell_s;
        gint64 hour = slice.from / HOUR_S;
        Account account = { 0 };

        slice.until =
            MIN(MIN((hour + 1) * HOUR_S, last), workload->launched + (cell + 1) * timeline->cell_s);
        FOR_EACH (const Holding, holding, workload->holdings)
            count_holding(holding, &slice, &account);
        account_add(&workload->life, &account);
        mean_add(&timeline->cells[cell], account.use, 1);
        if (!workload->shares)
            add_to_hour(workload->hours, hour, &account);
    }
}

static void count_cpu(Workload *workload, gint64 span_s)
{
    Mean cores = { 0 };

    FOR_EACH (const Holding, holding, workload->holdings) {
        if (!isnan(holding->cores))
            mean_add(&cores, (Mean){ 1, holding->cores }, 1);
    }
    if (cores.seconds > 0 && workload->cpus > 0)
        mean_add(&workload->cpu,
                 (Mean){ 1, 100 * mean_percent(cores) * workload->holdings->len / workload->cpus },
                 (double)span_s);
}

static void note_track(GpuUse *gpu, const Track *track, const Workload *workload)
{
    for (guint i = 0; i < track->points->len; i++) {
        Point point = g_array_index(track->points, Point, i);

        if (point.time < workload->started)
            continue;
        gpu->used |= point.percent > USED_PERCENT;
        if (point.percent >= workload->rules.threshold_percent)
            gpu->quiet_since = MAX(gpu->quiet_since, point.time);
    }
    gpu->used |= load_percent(&track->latest) > USED_PERCENT;
}

/* Since when the track has had no gap, looking back no further than `from`. */
static gint64 find_unbroken(const Track *track, gint64 from, gint64 gap_s, gint64 now)
{
    gint64 since = now;

    for (guint i = track->points->len; i-- > 0 && since > from;) {
        gint64 time = g_array_index(track->points, Point, i).time;

        if (since - time > gap_s)
            break;
        since = time;
    }
    return since - from > gap_s ? since : 0;
}

/* The GPU may have worked in any time that neither source covers. */
static void note_gaps(GpuUse *gpu, const Workload *workload, gint64 now)
{
    gint64 gap_s = idle_longest_gap_s(&workload->rules);
    gint64 from = now - workload->rules.window_s;

    from = MAX(workload->counted ? MIN(from, workload->counted) : from, workload->started);
    gint64 unbroken = MIN(find_unbroken(&gpu->samples, from, gap_s, now),
                          find_unbroken(&gpu->series, from, gap_s, now));
    gpu->quiet_since = MAX(gpu->quiet_since ? gpu->quiet_since : from, unbroken);
}

static void note_readings(const Holding *holding, gint64 hidden, gint64 now)
{
    for (guint i = 0; i <= holding->gpus->len; i++) {
        GpuUse *gpu = holding_gpu(holding, i);

        note_gaps(gpu, holding->workload, now);
        note_track(gpu, &gpu->samples, holding->workload);
        note_track(gpu, &gpu->series, holding->workload);
        gpu->used |= hidden != 0;
        gpu->quiet_since = MAX(gpu->quiet_since, hidden);
        gpu->peak_memory_mib = MAX(gpu->peak_memory_mib, gpu->memory_used_mib);
    }
}

void account_count(Workload *workload, gint64 now)
{
    gint64 last = workload->state == WORKLOAD_FINISHED ? MIN(workload->ended, now) : now;
    gint64 first = MAX(MAX(workload->counted, workload->started), last - LONGEST_CATCH_UP_S);
    gint64 hidden = idle_find_hidden(workload);

    g_return_if_fail(workload->started >= workload->launched);
    FOR_EACH (const Holding, holding, workload->holdings)
        note_readings(holding, hidden, last);
    if (first >= last)
        return;
    count_time(workload, first, last);
    count_cpu(workload, last - first);
}

/* GPUs that it does not hold may be among the rows, and so may GPUs that have no readings. */
static int count_never_used(const Workload *workload)
{
    int count = 0;

    FOR_EACH (const Holding, holding, workload->holdings) {
        int left = holding->count;

        for (guint i = 0; i < holding_size(holding); i++)
            left -= holding_gpu(holding, i)->used || holding_gpu(holding, i)->life.seconds <= 0;
        count += MAX(left, 0);
    }
    return count;
}

char *account_advise(const Workload *workload)
{
    const Account *life = &workload->life;
    int all = workload_count_gpus(workload);
    int unused = count_never_used(workload);
    double use = mean_percent(life->use);
    double cpu = mean_percent(workload->cpu);

    /* Advice needs readings of most of a life that was not too short to tell. */
    if (workload->shares || life->use.seconds * 2 < life->held_s ||
        life->use.seconds < SHORTEST_ADVISED_S * workload_weigh(workload, FALSE))
        return NULL;
    if (unused == all)
        return g_strdup_printf("The GPU%s never used. Check that the program is built and set to "
                               "use one, or ask for none.",
                               all == 1 ? " was" : "s were");
    if (unused > 0)
        return g_strdup_printf("%d of the %d GPUs %s never used. Ask for %d next time, or start "
                               "the program on all of them.",
                               unused, all, unused == 1 ? "was" : "were", all - unused);
    if (use < STARVED_GPU_PERCENT && cpu >= STARVED_CPU_PERCENT)
        return g_strdup_printf("The GPU%s may be starved by the CPU: %.0f%% use, with the %d CPU%s "
                               "at %.0f%%. Ask for more CPUs, and load the data with more workers.",
                               text_plural(all), use, workload->cpus, text_plural(workload->cpus),
                               cpu);
    return NULL;
}
