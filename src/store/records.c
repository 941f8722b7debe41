/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The long record of each run of a job or pod: one row, which every sweep rewrites while it runs,
 * and which then stays for history_days. There may be millions, so names are kept in other tables.
 *
 * "id" is a job's id or a pod's name, and "handle" is NULL if it says no more. "timeline" has a
 * byte for each cell, in percent. "gpus" has three words for each GPU: its row in "devices", its
 * peak memory, and its mean in hundredths of a percent with its verdict and "used" above that.
 * "gone" is when a sweep found the job gone, if Slurm never gave its end.
 */
#include "store/sql.h"

#include <string.h>

#include "util/text.h"

#define RECORD_QUERY                                                                               \
    "SELECT " HOLDER_COLUMNS ", records.id, handle, number, parent, name, owner, uid, launched,"   \
    " seen, shares, cpus, use, held, sampled, idle, load, cpu_seconds, cpu_load, cell, timeline,"  \
    " gpus FROM records JOIN holders ON holders.id = holder WHERE "

enum { EMPTY_CELL = 255, WORDS_FOR_A_GPU = 3, NO_MEAN = 0xffff, USE_SHIFT = 16, USED = 1 << 24 };

static const char *short_id(const Workload *workload)
{
    const char *slash = strchr(workload->id, '/');

    return slash ? slash + 1 : workload->id;
}

static void read_totals(Row *row, Workload *workload)
{
    workload->life.held_s = sql_real(row);
    workload->life.use.seconds = sql_real(row);
    workload->life.idle_s = sql_real(row);
    workload->life.use.sum = sql_real(row);
    workload->cpu.seconds = sql_real(row);
    workload->cpu.sum = sql_real(row);
}

void record_load_totals(Store *store, Workload *workload)
{
    Row row = sql_query(
        store,
        "SELECT held, sampled, idle, load, cpu_seconds, cpu_load FROM records WHERE number = ?",
        VALUES(INTEGER(workload->record)));

    while (sql_next(&row))
        read_totals(&row, workload);
}

gint64 record_find_earlier(Store *store, const Workload *workload)
{
    return sql_number(
        store,
        "SELECT max(seen) FROM records JOIN holders ON holders.id = holder"
        " WHERE records.id = ? AND launched = ? AND user = ? AND finished",
        VALUES(TEXT(short_id(workload)), INTEGER(workload->launched), TEXT(workload->user)));
}

static gint64 find_device(Store *store, const char *node, const GpuUse *gpu)
{
    const char *uuid = text_or_empty(gpu->id.uuid);
    gint64 id =
        sql_number(store,
                   "SELECT id FROM devices WHERE node = ? AND uuid = ? AND gpu_index = ?"
                   " AND mig_index = ? AND gpu_instance = ? AND memory_total = ?",
                   VALUES(TEXT(node), TEXT(uuid), INTEGER(gpu->id.index), INTEGER(gpu->mig_index),
                          INTEGER(gpu->gpu_instance), INTEGER(gpu->memory_total_mib)));

    if (id)
        return id;
    sql_run(store, "INSERT INTO devices VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(TEXT(node), TEXT(gpu->id.pci), TEXT(uuid), TEXT(gpu->id.serial),
                   INTEGER(gpu->id.index), INTEGER(gpu->mig_index), INTEGER(gpu->gpu_instance),
                   INTEGER(gpu->memory_total_mib), TEXT(gpu->model)));
    return sqlite3_last_insert_rowid(store->db);
}

/* Of more GPUs than it holds, those that it has used the least are left out. */
static gboolean is_among_the_held(const Holding *holding, guint place)
{
    double own = holding_gpu(holding, place)->life.sum;
    int ahead = 0;

    for (guint i = 0; (int)holding->gpus->len > holding->count && i < holding->gpus->len; i++) {
        double other = holding_gpu(holding, i)->life.sum;

        ahead += other > own || (other >= own && i < place);
    }
    return ahead < holding->count;
}

static void pack_gpus(Store *store, const Holding *holding, GByteArray *blob)
{
    const GpuUse *before = NULL;
    gint64 device = 0;

    for (guint i = 0; i < holding_size(holding); i++) {
        const GpuUse *gpu = holding_gpu(holding, i);
        double mean = mean_percent(gpu->life);

        if (!is_among_the_held(holding, i))
            continue;
        if (gpu != before)
            device = find_device(store, holding->node, gpu);
        before = gpu;
        pack_u32(blob, (guint32)device);
        pack_u32(blob, (guint32)gpu->peak_memory_mib);
        pack_u32(blob, (isnan(mean) ? NO_MEAN : (guint32)lround(mean * 100)) |
                           gpu->use << USE_SHIFT | (gpu->used ? USED : 0));
    }
}

/* Every row has all the cells, so that it does not outgrow its page as the job runs. */
static GByteArray *pack_cells(const Timeline *timeline)
{
    GByteArray *blob = g_byte_array_sized_new(TIMELINE_CELLS);

    for (int i = 0; i < TIMELINE_CELLS; i++) {
        double mean = mean_percent(timeline->cells[i]);
        guint8 cell = isnan(mean) ? EMPTY_CELL : (guint8)lround(mean);

        g_byte_array_append(blob, &cell, 1);
    }
    return blob;
}

gint64 record_save(Store *store, const Workload *workload, gint64 holder, gint64 seen)
{
    g_autoptr(GByteArray) timeline = pack_cells(&workload->timeline);
    g_autoptr(GByteArray) gpus = g_byte_array_new();
    const char *handle = g_str_equal(workload->handle, workload->id) ? NULL : workload->handle;
    const Account *life = &workload->life;
    gint64 number = workload->record;

    FOR_EACH (const Holding, holding, workload->holdings)
        pack_gpus(store, holding, gpus);
    if (!number) {
        sql_run(store,
                "INSERT INTO records (id, handle, parent, owner, uid, launched, finished)"
                " VALUES (?, ?, ?, ?, ?, ?, 0)",
                VALUES(TEXT(short_id(workload)), TEXT(handle), TEXT(workload->parent),
                       TEXT(workload->owner), INTEGER(workload->uid), INTEGER(workload->launched)));
        number = sqlite3_last_insert_rowid(store->db);
    }
    sql_run(store,
            "UPDATE records SET name = ?, holder = ?, seen = ?, shares = ?, cpus = ?, use = ?,"
            " held = ?, sampled = ?, idle = ?, load = ?, cpu_seconds = ?, cpu_load = ?, cell = ?,"
            " timeline = ?, gpus = ? WHERE number = ?",
            VALUES(TEXT(workload->name), INTEGER(holder), INTEGER(seen), INTEGER(workload->shares),
                   INTEGER(workload->cpus), INTEGER(workload->use), ROUNDED(life->held_s),
                   ROUNDED(life->use.seconds), ROUNDED(life->idle_s), ROUNDED(life->use.sum),
                   ROUNDED(workload->cpu.seconds), ROUNDED(workload->cpu.sum),
                   INTEGER(workload->timeline.cell_s), BLOB(timeline), BLOB(gpus),
                   INTEGER(number)));
    return number;
}

void record_finish(Store *store, gint64 number, gint64 gone_by)
{
    sql_run(store, "UPDATE records SET finished = 1, gone = nullif(?, 0) WHERE number = ?",
            VALUES(INTEGER(gone_by), INTEGER(number)));
}

gint64 record_gone_by(Store *store, gint64 number)
{
    return sql_number(store, "SELECT gone FROM records WHERE number = ?", VALUES(INTEGER(number)));
}

gboolean record_is_open(Store *store, gint64 number)
{
    return sql_number(store, "SELECT finished = 0 FROM records WHERE number = ?",
                      VALUES(INTEGER(number))) != 0;
}

static Use parse_use(gint64 number)
{
    return number == USE_BUSY || number == USE_IDLE ? (Use)number : USE_UNKNOWN;
}

/* Adds a row for that device to the workload's last holding, or to a new one. */
static GpuUse *add_device(Store *store, Workload *workload, guint32 device)
{
    GpuUse *gpu = NULL;
    Row row = sql_query(store,
                        "SELECT node, pci, nullif(uuid, ''), serial, gpu_index, mig_index,"
                        " gpu_instance, memory_total, model FROM devices WHERE id = ?",
                        VALUES(INTEGER(device)));

    while (sql_next(&row)) {
        gpu = workload_add_row(workload, sql_peek(&row));
        sql_gpu_id(&row, &gpu->id);
        gpu->id.index = (int)sql_integer(&row);
        gpu->mig_index = (int)sql_integer(&row);
        gpu->gpu_instance = (int)sql_integer(&row);
        gpu->memory_total_mib = (int)sql_integer(&row);
        gpu->model = sql_text(&row);
    }
    return gpu;
}

static void read_gpus(Row *row, Workload *workload)
{
    gsize size = 0;
    const guint8 *bytes = sql_blob(row, &size);

    for (gsize i = 0; i + WORDS_FOR_A_GPU <= size / sizeof(guint32); i += WORDS_FOR_A_GPU) {
        GpuUse *gpu = add_device(row->store, workload, unpack_u32(bytes, i));
        guint32 word = unpack_u32(bytes, i + 2);

        if (!gpu)
            continue;
        gpu->peak_memory_mib = (int)unpack_u32(bytes, i + 1);
        if ((word & NO_MEAN) != NO_MEAN)
            gpu->life = (Mean){ 1, (word & NO_MEAN) / 100.0 };
        gpu->mean_percent = mean_percent(gpu->life);
        gpu->use = parse_use(word >> USE_SHIFT & 0xff);
        gpu->used = (word & USED) != 0;
    }
}

static void read_cells(Row *row, Timeline *timeline)
{
    gsize size = 0;

    timeline->cell_s = sql_integer(row);
    const guint8 *bytes = sql_blob(row, &size);
    for (gsize i = 0; i < MIN(size, TIMELINE_CELLS); i++) {
        if (bytes[i] != EMPTY_CELL)
            timeline->cells[i] = (Mean){ 1, bytes[i] };
    }
}

static Workload *read_identity(Row *row)
{
    const char *user = sql_peek(row);
    const char *account = sql_peek(row);
    const char *partition = sql_peek(row);
    const char *qos = sql_peek(row);
    gint64 flags = sql_integer(row);
    gboolean is_pod = (flags & HOLDER_IS_NAMESPACE) != 0;
    g_autofree char *id = g_strconcat(is_pod ? user : "", is_pod ? "/" : "", sql_peek(row), NULL);
    const char *handle = sql_peek(row);
    Workload *workload = workload_new(is_pod ? WORKLOAD_POD : WORKLOAD_SLURM_JOB, id, "");

    workload->user = g_strdup(user);
    workload->account = g_strdup(account);
    workload->partition = g_strdup(partition);
    workload->qos = g_strdup(qos);
    workload->interactive = (flags & HOLDER_IS_INTERACTIVE) != 0;
    workload->handle = g_strdup(handle ? handle : id);
    return workload;
}

static GPtrArray *read_records(Row row, GError **error)
{
    GPtrArray *workloads = workload_array_new();

    while (sql_next(&row)) {
        Workload *workload = read_identity(&row);

        workload->state = WORKLOAD_FINISHED;
        workload->record = sql_integer(&row);
        workload->parent = sql_text(&row);
        workload->name = sql_text(&row);
        workload->owner = sql_text(&row);
        workload->uid = sql_integer(&row);
        workload->launched = workload->started = sql_integer(&row);
        workload->ended = workload->counted = sql_integer(&row);
        workload->shares = sql_integer(&row) != 0;
        workload->cpus = (int)sql_integer(&row);
        workload->use = parse_use(sql_integer(&row));
        read_totals(&row, workload);
        read_cells(&row, &workload->timeline);
        read_gpus(&row, workload);
        g_ptr_array_add(workloads, workload);
    }
    return sql_check_rows(row.store, workloads, error);
}

GPtrArray *store_load_records(Store *store, const char *id, const char *handle, GError **error)
{
    g_return_val_if_fail(id, NULL);
    return read_records(sql_query(store,
                                  RECORD_QUERY
                                  "number IN (SELECT number FROM records WHERE id = ?1"
                                  " UNION SELECT number FROM records WHERE parent = ?1)"
                                  " AND (?2 IS NULL OR handle = ?2)",
                                  VALUES(TEXT(id), TEXT(handle))),
                        error);
}

/* The index has only "seen", so a job that is gone counts for a day after that. */
GPtrArray *records_load_period(Store *store, gint64 since, gint64 until, GError **error)
{
    return read_records(
        sql_query(store,
                  RECORD_QUERY
                  "number IN (SELECT record FROM workloads UNION SELECT number"
                  " FROM records WHERE finished > 0 AND finished IN (1, 2)"
                  " AND seen >= ?1 - 86400 AND (seen >= ?1 OR gone >= ?1)) AND launched <= ?2",
                  VALUES(INTEGER(since), INTEGER(until))),
        error);
}

GPtrArray *store_load_unpublished(Store *store, int limit, GError **error)
{
    return read_records(sql_query(store,
                                  RECORD_QUERY "finished > 0 AND finished = 1"
                                               " ORDER BY seen DESC LIMIT ?",
                                  VALUES(INTEGER(limit))),
                        error);
}

gboolean store_mark_published(Store *store, const GPtrArray *workloads, GError **error)
{
    sql_begin(store);
    FOR_EACH (const Workload, workload, workloads)
        sql_run(store, "UPDATE records SET finished = 2 WHERE number = ?",
                VALUES(INTEGER(workload->record)));
    return sql_check(store, error);
}
