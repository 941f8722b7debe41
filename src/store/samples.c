/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What lasts only as long as its workload: the readings of one window, a row for each GPU, and how
 * far the account has got. The long record is in records.c, and the sums are in waste.c.
 */
#include "store/sql.h"

enum { WORDS_IN_A_CELL = 2 };

static double read_percent(Row *row)
{
    gint64 percent = sql_integer(row);

    return percent < 0 ? NAN : (double)percent;
}

static SqlValue percent_value(double percent)
{
    return INTEGER(percent >= 0 ? llround(percent) : -1);
}

static void read_track(Row *row, Track *track)
{
    gsize size = 0;
    const guint8 *bytes = sql_blob(row, &size);

    unpack_points(track->points, bytes, size);
}

static void read_latest(Row *row, Track *samples)
{
    Load *latest = &samples->latest;

    latest->compute_percent = read_percent(row);
    latest->video_percent = read_percent(row);
    latest->controller_percent = read_percent(row);
    if (samples->points->len == 0)
        return;
    const Point *last = &g_array_index(samples->points, Point, samples->points->len - 1);
    latest->time = last->time;
    if (!(latest->video_percent > 0))
        latest->compute_percent = last->percent;
}

/*
 * The caller may have found a pod's GPUs already. One that it has not found again is added only up
 * to the pod's count, and only the series that name the pod count for it.
 */
static GpuUse *read_identity(Row *row, Holding *holding, GpuUse *stored)
{
    sql_gpu_id(row, &stored->id);
    stored->id.index = (int)sql_integer(row);
    stored->model = sql_text(row);
    stored->mig_index = (int)sql_integer(row);
    stored->gpu_instance = (int)sql_integer(row);
    if (!stored->id.uuid)
        return holding->unused;
    GpuUse *known = holding_find(holding, stored->id.uuid, stored->gpu_instance, stored->mig_index);
    if (known || (workload_is_pod(holding->workload) && (int)holding->gpus->len >= holding->count))
        return known;
    if (workload_is_pod(holding->workload))
        stored->holder = g_strdup(holding->workload->id);
    g_ptr_array_add(holding->gpus, stored);
    return stored;
}

static void read_gpu(Row *row, Holding *holding)
{
    GpuUse *stored = gpu_use_new();
    GpuUse *gpu = read_identity(row, holding, stored);

    if (gpu != stored)
        gpu_use_free(stored);
    if (!gpu)
        return;
    gpu->memory_used_mib = (int)sql_integer(row);
    gpu->memory_total_mib = (int)sql_integer(row);
    read_track(row, &gpu->samples);
    read_track(row, &gpu->series);
    gpu->guessed = sql_integer(row) != 0;
    read_latest(row, &gpu->samples);
    gpu->life.seconds = sql_real(row);
    gpu->life.sum = sql_real(row);
    gpu->peak_memory_mib = (int)sql_integer(row);
    gpu->used = sql_integer(row) != 0;
    gpu->quiet_since = sql_integer(row);
}

static void load_holding(Store *store, Holding *holding)
{
    Row row = sql_query(
        store,
        "SELECT place, faulty, foreign_gpus, hidden, cpu_read, cpu_used, cpu_steps, pci, uuid,"
        " serial, gpu_index, model, mig_index, gpu_instance, memory_used, memory_total, points,"
        " series, guessed, compute, video, controller, life_seconds, life_load, peak_memory, used,"
        " quiet_since FROM samples WHERE workload = ? AND node = ? ORDER BY place",
        VALUES(TEXT(holding->workload->key), TEXT(holding->node)));

    while (sql_next(&row)) {
        Holding ignored;
        Holding *whole = sql_integer(&row) == 0 ? holding : &ignored;

        whole->faulty = sql_integer(&row) != 0;
        whole->foreign = (guint64)sql_integer(&row);
        whole->hidden = sql_integer(&row);
        whole->cpu.read_s = sql_real(&row);
        whole->cpu.cpu_s = sql_real(&row);
        whole->cpu.steps = sql_real(&row);
        read_gpu(&row, holding);
    }
}

/* Slurm no longer says how many GPUs a job that has ended had on each node. */
static void restore_holdings(Store *store, Workload *workload)
{
    Row row = sql_query(store,
                        "SELECT node, count, weight FROM samples WHERE workload = ? AND place = 0"
                        " ORDER BY rowid",
                        VALUES(TEXT(workload->key)));

    g_ptr_array_set_size(workload->holdings, 0);
    while (sql_next(&row)) {
        const char *node = sql_peek(&row);
        Holding *holding = workload_add_holding(workload, node, (int)sql_integer(&row));

        holding->weight = sql_real(&row);
    }
}

/* The length of a cell, and then each one's seconds and mean, in ten-thousandths of a percent. */
static GByteArray *pack_timeline(const Timeline *timeline)
{
    GByteArray *blob = g_byte_array_new();

    pack_u32(blob, (guint32)timeline->cell_s);
    for (int i = 0; i < TIMELINE_CELLS; i++) {
        Mean cell = timeline->cells[i];

        pack_u32(blob, (guint32)llround(fmin(cell.seconds, G_MAXUINT32)));
        pack_u32(blob, cell.seconds > 0 ? (guint32)llround(mean_percent(cell) * 1e4) : 0);
    }
    return blob;
}

static void read_timeline(Row *row, Timeline *timeline)
{
    gsize size = 0;
    const guint8 *bytes = sql_blob(row, &size);

    if (size != (1 + WORDS_IN_A_CELL * TIMELINE_CELLS) * sizeof(guint32))
        return;
    timeline->cell_s = unpack_u32(bytes, 0);
    for (gsize i = 0; i < TIMELINE_CELLS; i++) {
        double seconds = unpack_u32(bytes, 1 + WORDS_IN_A_CELL * i);

        timeline->cells[i] =
            (Mean){ seconds, seconds * unpack_u32(bytes, 2 + WORDS_IN_A_CELL * i) / 1e4 };
    }
}

/* Up to when an earlier record has its time. An older store gave a job a new key at each resume. */
static gint64 find_counted_before(Store *store, const Workload *workload)
{
    gint64 recorded = record_find_earlier(store, workload);

    if (recorded || workload->started == workload->launched)
        return recorded;
    return sql_number(store, "SELECT counted FROM workloads WHERE key = ? || ' ' || ? || ' ' || ?",
                      VALUES(TEXT(workload->kind), TEXT(workload->id), INTEGER(workload->started)));
}

static void load_workload(Store *store, Workload *workload)
{
    Row row = sql_query(store,
                        "SELECT counted, record, series_read, timeline, notified, mails, announced,"
                        " warned FROM workloads WHERE key = ?",
                        VALUES(TEXT(workload->key)));

    while (sql_next(&row)) {
        workload->counted = sql_integer(&row);
        workload->record = sql_integer(&row);
        workload->series_read = sql_integer(&row);
        read_timeline(&row, &workload->timeline);
        workload->warnings.notified = sql_integer(&row);
        workload->warnings.mails = (int)sql_integer(&row);
        workload->warnings.announced = sql_integer(&row);
        workload->warnings.warned = sql_integer(&row);
    }
    if (workload->record && workload->state == WORKLOAD_FINISHED)
        restore_holdings(store, workload);
    /* An older store has counted a running job's time, and has no record of it. */
    if (workload->record)
        record_load_totals(store, workload);
    else if (workload->counted > workload->started)
        workload->life.held_s =
            workload_weigh(workload, FALSE) * (double)(workload->counted - workload->started);
    else if (!workload->counted)
        workload->counted = find_counted_before(store, workload);
    FOR_EACH (Holding, holding, workload->holdings)
        load_holding(store, holding);
}

gboolean store_load_workloads(Store *store, const GPtrArray *workloads, GError **error)
{
    sql_script(store, "BEGIN");
    FOR_EACH (Workload, workload, workloads)
        load_workload(store, workload);
    return sql_check(store, error);
}

static void save_gpu(Store *store, const Holding *holding, guint place, gint64 now)
{
    static const Holding none = { 0 };
    const Holding *whole = place == 0 ? holding : &none;
    const GpuUse *gpu = place == 0 ? holding->unused : holding->gpus->pdata[place - 1];
    const Load *latest = &gpu->samples.latest;
    g_autoptr(GByteArray) samples = pack_points(gpu->samples.points);
    g_autoptr(GByteArray) series = pack_points(gpu->series.points);

    sql_run(store,
            "REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
            " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(TEXT(holding->workload->key), TEXT(holding->node), INTEGER(place), INTEGER(now),
                   INTEGER(holding->faulty), BLOB(samples), GPU_ID(&gpu->id),
                   INTEGER(gpu->id.index), TEXT(gpu->model), INTEGER(gpu->mig_index),
                   INTEGER(gpu->gpu_instance), INTEGER(gpu->memory_used_mib),
                   INTEGER(gpu->memory_total_mib), BLOB(series), INTEGER(gpu->guessed),
                   percent_value(latest->compute_percent), percent_value(latest->video_percent),
                   percent_value(latest->controller_percent), REAL(gpu->life.seconds),
                   REAL(gpu->life.sum), INTEGER(gpu->peak_memory_mib), INTEGER(gpu->used),
                   INTEGER(gpu->quiet_since), INTEGER(whole->count), REAL(whole->weight),
                   INTEGER((gint64)whole->foreign), INTEGER(whole->hidden), REAL(whole->cpu.read_s),
                   REAL(whole->cpu.cpu_s), REAL(whole->cpu.steps)));
}

static void save_running(Store *store, const Workload *workload, gint64 record, gint64 now)
{
    g_autoptr(GByteArray) timeline = pack_timeline(&workload->timeline);

    sql_run(store, "DELETE FROM samples WHERE workload = ?", VALUES(TEXT(workload->key)));
    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint place = 0; place <= holding->gpus->len; place++)
            save_gpu(store, holding, place, now);
    }
    sql_run(store, "INSERT OR IGNORE INTO workloads (key) VALUES (?)", VALUES(TEXT(workload->key)));
    sql_run(store,
            "UPDATE workloads SET counted = ?, record = ?, series_read = ?, timeline = ?"
            " WHERE key = ?",
            VALUES(INTEGER(MAX(now, workload->counted)), INTEGER(record),
                   INTEGER(workload->series_read), BLOB(timeline), TEXT(workload->key)));
}

static void finish(Store *store, const char *key, gint64 record, gint64 gone_by)
{
    record_finish(store, record, gone_by);
    sql_run(store, "DELETE FROM samples WHERE workload = ?", VALUES(TEXT(key)));
    sql_run(store, "DELETE FROM workloads WHERE key = ?", VALUES(TEXT(key)));
}

/* A sweep and "jobs --notify" may both have loaded it, and only the first may count its time. */
static gboolean is_as_loaded(Store *store, const Workload *workload)
{
    gint64 counted = sql_number(store, "SELECT counted FROM workloads WHERE key = ?",
                                VALUES(TEXT(workload->key)));

    return (counted ? counted : find_counted_before(store, workload)) == workload->counted &&
           (counted || !workload->record);
}

gboolean store_save_workloads(Store *store, const GPtrArray *workloads, gint64 now, GError **error)
{
    Ledger *ledger = ledger_new(store, now);

    sql_begin(store);
    FOR_EACH (const Workload, workload, workloads) {
        gboolean is_over = workload->state == WORKLOAD_FINISHED;

        if (!is_as_loaded(store, workload))
            continue;
        gint64 seen = is_over ? MAX(workload->ended, workload->counted) : now;
        gint64 record = record_save(store, workload, ledger_add(ledger, workload), seen);
        if (is_over)
            finish(store, workload->key, record, 0);
        else
            save_running(store, workload, record, now);
    }
    ledger_close(ledger);
    return sql_check(store, error);
}

gboolean store_finish_absent(Store *store, const char *kind, GHashTable *present, gint64 from,
                             gint64 until, GError **error)
{
    g_autoptr(GPtrArray) absent = g_ptr_array_new_with_free_func(g_free);

    sql_begin(store);
    Row row = sql_query(store,
                        "SELECT key FROM workloads WHERE key LIKE ? || ' %'"
                        " AND max(counted, notified) NOT BETWEEN ? AND ?",
                        VALUES(TEXT(kind), INTEGER(from), INTEGER(until)));
    while (sql_next(&row)) {
        const char *key = sql_peek(&row);

        if (!g_hash_table_contains(present, key))
            g_ptr_array_add(absent, g_strdup(key));
    }
    FOR_EACH (const char, key, absent)
        finish(store, key,
               sql_number(store, "SELECT record FROM workloads WHERE key = ?", VALUES(TEXT(key))),
               from);
    return sql_check(store, error);
}
