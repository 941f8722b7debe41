/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the load and memory of GPUs.
 *
 * One GPU may have many series: one for each job, or a new one when a label changes. Averaging
 * them step by step merges those, keeps a NaN visible, and leaves a gap as a gap.
 */
#include "prometheus/private.h"

#include <string.h>

#include "util/text.h"

enum {
    GPUS_IN_A_LIST = 32, /* which keeps a query's URL under 8 kB */
    MOST_LISTED = 128,   /* more are asked for by the first character of their UUIDs */
    MIB = 1 << 20
};

/* A ratio may be a little above 1 by rounding. */
#define HIGHEST_PERCENT 100.5

typedef struct {
    GpuUse *gpu;
    int part_mib; /* of its total memory, in the latest answer */
    gint64 total_mib;
} Asked;

/* Some GPUs that are asked about together, all whole or all MIG devices. */
typedef struct {
    Prometheus *prometheus;
    const MetricNames *names;
    const Period *period;
    gboolean mig;
    GPtrArray *gpus;     /* Asked */
    GHashTable *by_uuid; /* from a bare UUID to a list of those */
    GString *pattern;    /* for their bare UUIDs */
    gboolean by_holder;
} Batch;

typedef enum {
    ASK_MEANS, /* of each step whose values are all in range */
    ASK_WORK,  /* those of them that are above 0 */
    ASK_LATEST,
} Question;

/* Gets a series that is about the GPU, with its values scaled. */
typedef void (*Take)(Asked *asked, const GArray *points);

static void append_term(GString *query, const Batch *batch, const char *function,
                        const char *metric, const char *filter)
{
    g_string_append_printf(query, "%s(", function);
    exporter_append_selector(query, batch->prometheus, metric, filter);
    g_string_append_printf(query, "[%ds])", batch->period->step_s);
}

static char *write_query(const Batch *batch, Question question, const char *metric, double scale)
{
    g_auto(GStrv) labels = text_split(batch->names->uuid_label, ",");
    GString *query = g_string_new(NULL);
    char limit[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_printf(query, "avg by (%s,%s%s) (", batch->names->uuid_label, batch->names->mig_label,
                    batch->by_holder ? "," HOLDER_LABELS : "");
    for (guint i = 0; labels[i]; i++) {
        g_autofree char *filter =
            g_strdup_printf("%s=~\"(GPU-)?(%s)\"", labels[i], batch->pattern->str);

        g_string_append(query, i ? " or " : "");
        if (question == ASK_LATEST) {
            exporter_append_selector(query, batch->prometheus, metric, filter);
        } else {
            append_term(query, batch, "avg_over_time", metric, filter);
            g_string_append(query, " unless ");
            append_term(query, batch, "max_over_time", metric, filter);
            g_string_append_printf(query, " > %s",
                                   g_ascii_dtostr(limit, sizeof limit, HIGHEST_PERCENT / scale));
        }
    }
    return g_string_free(g_string_append(query, question == ASK_WORK ? ") > 0" : ")"), FALSE);
}

static void hand_out(const Batch *batch, const Series *series, Take take)
{
    const char *uuid = series_label(series, batch->names->uuid_label);
    int instance = series_number(series, batch->names->mig_label);
    g_autofree char *holder = batch->by_holder ? series_holder(series) : NULL;
    const GSList *same =
        uuid ? g_hash_table_lookup(batch->by_uuid, exporter_bare_uuid(uuid)) : NULL;

    for (; same && series->points->len > 0; same = same->next) {
        const GpuUse *gpu = ((const Asked *)same->data)->gpu;

        if (gpu->gpu_instance == instance && (!gpu->holder || g_strcmp0(holder, gpu->holder) == 0))
            take(same->data, series->points);
    }
}

/* The end of the first step. The steps reach back to `since`, and the last one ends now. */
static gint64 first_step(const Period *period)
{
    return period->now - MAX(period->now - period->since - 1, 0) / period->step_s * period->step_s;
}

/* `metrics` may be NULL, or several joined by commas. */
static gboolean ask(const Batch *batch, Question question, const char *metrics, double scale,
                    Take take, GError **error)
{
    const Period *period = batch->period;
    g_auto(GStrv) names = text_split(metrics, ",");
    int step_s = question == ASK_MEANS || question == ASK_WORK ? period->step_s : 0;

    for (char **metric = names; *metric; metric++) {
        g_autofree char *query = write_query(batch, question, *metric, scale);
        g_autoptr(GPtrArray) all = prometheus_query(batch->prometheus, query, first_step(period),
                                                    period->now, step_s, error);

        if (!all)
            return FALSE;
        FOR_EACH (const Series, series, all) {
            for (guint i = 0; i < series->points->len; i++)
                g_array_index(series->points, Point, i).percent *= scale;
            hand_out(batch, series, take);
        }
    }
    return TRUE;
}

/* Where the GPU has a point at that time already, the higher of the two stays. */
static void take_steps(Asked *asked, const GArray *steps)
{
    GArray *points = asked->gpu->series.points;

    for (guint i = 0; i < steps->len; i++) {
        Point step = g_array_index(steps, Point, i);
        guint place = points->len;

        if (step.percent < 0)
            continue;
        step.percent = step.percent > 100 ? 100 : step.percent;
        while (place > 0 && g_array_index(points, Point, place - 1).time >= step.time)
            place--;
        if (place == points->len || g_array_index(points, Point, place).time > step.time)
            g_array_insert_val(points, place, step);
        else if (isnan(step.percent) || step.percent > g_array_index(points, Point, place).percent)
            g_array_index(points, Point, place) = step;
    }
}

static void raise_percent(double *percent, const GArray *points)
{
    double value = g_array_index(points, Point, 0).percent;

    if (value >= 0 && value <= HIGHEST_PERCENT)
        *percent = fmax(*percent, fmin(value, 100));
}

static void take_compute(Asked *asked, const GArray *points)
{
    raise_percent(&asked->gpu->series.latest.compute_percent, points);
}

static void take_video(Asked *asked, const GArray *points)
{
    raise_percent(&asked->gpu->series.latest.video_percent, points);
}

static void take_controller(Asked *asked, const GArray *points)
{
    raise_percent(&asked->gpu->series.latest.controller_percent, points);
}

/* -1 if it is out of range. */
static int mib_of(const GArray *points)
{
    double mib = g_array_index(points, Point, 0).percent;

    return mib >= 0 && mib < G_MAXINT / 8 ? (int)lround(mib) : -1;
}

static void take_memory(Asked *asked, const GArray *points)
{
    if (mib_of(points) >= 0)
        asked->gpu->memory_used_mib = mib_of(points);
}

static void take_part_of_total(Asked *asked, const GArray *points)
{
    asked->part_mib = MAX(asked->part_mib, mib_of(points));
}

/* The total may be the sum of several metrics. One that is no more than the memory in use lacks
 * some. */
static gboolean read_total_memory(const Batch *batch, GError **error)
{
    g_auto(GStrv) metrics = text_split(batch->names->memory_total_metric, ",");

    for (char **metric = metrics; *metric; metric++) {
        if (!ask(batch, ASK_LATEST, *metric, batch->names->memory_scale / MIB, take_part_of_total,
                 error))
            return FALSE;
        FOR_EACH (Asked, asked, batch->gpus) {
            asked->total_mib += asked->part_mib;
            asked->part_mib = 0;
        }
    }
    FOR_EACH (const Asked, asked, batch->gpus) {
        if (asked->total_mib > 0 && (!metrics[1] || asked->total_mib > asked->gpu->memory_used_mib))
            asked->gpu->memory_total_mib = (int)MIN(asked->total_mib, G_MAXINT);
    }
    return TRUE;
}

static gboolean read_batch(const Batch *batch, GError **error)
{
    const MetricNames *names = batch->names;
    const char *metric = batch->mig ? names->mig_metric : names->utilization_metric;
    double scale = batch->mig ? names->mig_scale : names->utilization_scale;
    const char *video = batch->mig ? NULL : names->video_metrics;
    const char *controller = batch->mig ? NULL : names->controller_metric;
    double to_mib = names->memory_scale / MIB;

    if (!ask(batch, ASK_MEANS, metric, scale, take_steps, error) ||
        !ask(batch, ASK_WORK, video, names->video_scale, take_steps, error))
        return FALSE;
    if (!batch->period->wants_latest)
        return ask(batch, ASK_LATEST, names->memory_used_metric, to_mib, take_memory, error);
    return ask(batch, ASK_LATEST, metric, scale, take_compute, error) &&
           ask(batch, ASK_LATEST, video, names->video_scale, take_video, error) &&
           ask(batch, ASK_LATEST, controller, names->controller_scale, take_controller, error) &&
           ask(batch, ASK_LATEST, names->memory_used_metric, to_mib, take_memory, error) &&
           read_total_memory(batch, error);
}

static void add_to_pattern(GString *pattern, const char *uuid, gboolean by_prefix)
{
    g_autofree char *part = g_strndup(uuid, by_prefix ? 1 : strlen(uuid));

    /* A label's value may hold anything, and "." matches whatever it was. */
    g_strcanon(part, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '.');
    if (by_prefix)
        g_string_printf(pattern, "%s.*", part);
    else
        g_string_append_printf(pattern, "%s%s", pattern->len ? "|" : "", part);
}

/* Reads the GPUs of the sorted array from `*next` on that fit in one query, and moves past them. */
static gboolean read_next(Batch batch, const GPtrArray *sorted, guint *next, GError **error)
{
    g_autoptr(GPtrArray) gpus = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_uuid =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
    g_autoptr(GString) pattern = g_string_new(NULL);
    gboolean by_prefix = sorted->len > MOST_LISTED;
    char prefix = *exporter_bare_uuid(((const GpuUse *)sorted->pdata[*next])->id.uuid);

    for (; *next < sorted->len; ++*next) {
        GpuUse *gpu = sorted->pdata[*next];
        const char *uuid = exporter_bare_uuid(gpu->id.uuid);
        GSList *same = g_hash_table_lookup(by_uuid, uuid);

        if (by_prefix ? *uuid != prefix : gpus->len == GPUS_IN_A_LIST)
            break;
        if (!same && (!by_prefix || gpus->len == 0))
            add_to_pattern(pattern, uuid, by_prefix);
        Asked *asked = g_new0(Asked, 1);
        asked->gpu = gpu;
        g_ptr_array_add(gpus, asked);
        g_hash_table_steal(by_uuid, uuid);
        g_hash_table_insert(by_uuid, (char *)uuid, g_slist_prepend(same, asked));
        batch.by_holder |= gpu->holder != NULL;
    }
    batch.gpus = gpus;
    batch.by_uuid = by_uuid;
    batch.pattern = pattern;
    return read_batch(&batch, error);
}

static int compare_uuids(gconstpointer one, gconstpointer other)
{
    return strcmp(exporter_bare_uuid((*(GpuUse *const *)one)->id.uuid),
                  exporter_bare_uuid((*(GpuUse *const *)other)->id.uuid));
}

static gboolean read_kind(Batch batch, const GPtrArray *gpus, GError **error)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    FOR_EACH (GpuUse, gpu, gpus) {
        if ((gpu->gpu_instance >= 0) == batch.mig)
            g_ptr_array_add(sorted, gpu);
    }
    g_ptr_array_sort(sorted, compare_uuids);
    for (guint next = 0; next < sorted->len;) {
        if (!read_next(batch, sorted, &next, error))
            return FALSE;
    }
    return TRUE;
}

gboolean exporter_read(Prometheus *prometheus, const MetricNames *names, const GPtrArray *gpus,
                       const Period *period, GError **error)
{
    Batch whole = { .prometheus = prometheus, .names = names, .period = period };
    Batch mig_devices = whole;

    g_return_val_if_fail(prometheus && period->step_s > 0, FALSE);
    mig_devices.mig = TRUE;
    FOR_EACH (GpuUse, gpu, gpus) {
        track_clip(&gpu->series, 0, period->since);
        gpu->series.latest = LOAD_NONE;
        gpu->series.latest.time = period->now;
    }
    return read_kind(whole, gpus, error) && read_kind(mig_devices, gpus, error);
}
