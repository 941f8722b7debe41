/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each incident's faults with the jobs that they hit, and the runs in which to look for those. */
#include "store/sql.h"

#define IMPACT_QUERY                                                                               \
    "SELECT id, incident, node, code, cause, pci, uuid, serial, keys, since, until, by_line,"      \
    " boot_id, last_line, hook_sees, log_unread, only_ends FROM impacts WHERE "

G_STATIC_ASSERT(FLAG_UNKNOWN == 0 && FLAG_NO == 1 && FLAG_YES == 2);

static NodeRun *row_hit(Row *row)
{
    guint32 id = (guint32)sql_integer(row);
    const char *handle = sql_peek(row);
    const char *user = sql_peek(row);
    NodeRun *hit = node_run_new(id, handle, user, (guint32)sql_integer(row));

    hit->parent = sql_integer(row);
    hit->partition = sql_text(row);
    hit->qos = sql_text(row);
    hit->interactive = sql_integer(row) != 0;
    hit->started = sql_integer(row);
    hit->ended = sql_integer(row);
    hit->seen = sql_integer(row);
    hit->is_certain = sql_integer(row) != 0;
    gint64 held = sql_integer(row);
    hit->held_gpu = held == FLAG_NO || held == FLAG_YES ? (Flag)held : FLAG_UNKNOWN;
    hit->is_mail_due = sql_integer(row) == 1;
    return hit;
}

static void load_hits(Store *store, Impact *impact)
{
    Row row = sql_query(store,
                        "SELECT job, handle, user, uid, ifnull(parent, -1), partition_name, qos,"
                        " interactive, started, ended, seen, certain, held_gpu, mail_due"
                        " FROM hits WHERE impact = ? ORDER BY rowid",
                        VALUES(INTEGER(impact->id)));

    while (sql_next(&row))
        g_ptr_array_add(impact->hits, row_hit(&row));
}

static GPtrArray *read_impacts(Row row, GError **error)
{
    GPtrArray *impacts = impact_array_new();

    while (sql_next(&row)) {
        Impact *impact = impact_array_add(impacts);

        impact->id = sql_integer(&row);
        impact->incident = sql_integer(&row);
        impact->node = sql_text(&row);
        impact->code = sql_text(&row);
        impact->cause = sql_text(&row);
        sql_gpu_id(&row, &impact->gpu);
        impact->keys = sql_text(&row);
        impact->since = sql_integer(&row);
        impact->until = sql_integer(&row);
        impact->by_line = sql_integer(&row) != 0;
        impact->last_line.boot_id = sql_text(&row);
        impact->last_line.uptime_s = sql_real(&row);
        impact->hook_sees = sql_integer(&row) != 0;
        impact->is_log_unread = sql_integer(&row) != 0;
        impact->only_ends = sql_integer(&row) != 0;
        load_hits(row.store, impact);
    }
    return sql_check_rows(row.store, impacts, error);
}

GPtrArray *store_load_incident_impacts(Store *store, gint64 incident, GError **error)
{
    return read_impacts(
        sql_query(store, IMPACT_QUERY "incident = ? ORDER BY id", VALUES(INTEGER(incident))),
        error);
}

GPtrArray *store_load_impacts(Store *store, const char *subject, gint64 since, GError **error)
{
    return read_impacts(sql_query(store,
                                  IMPACT_QUERY
                                  "id IN (SELECT id FROM impacts WHERE node = ?1 UNION"
                                  " SELECT id FROM impacts WHERE uuid IN " UUIDS ") AND EXISTS"
                                  " (SELECT 1 FROM incidents WHERE incidents.id = incident"
                                  " AND (closed = 0 OR closed >= ?2)) ORDER BY id",
                                  VALUES(TEXT(subject), INTEGER(since))),
                        error);
}

GPtrArray *store_load_job_impacts(Store *store, guint32 id, GError **error)
{
    return read_impacts(sql_query(store,
                                  IMPACT_QUERY "id IN (SELECT impact FROM hits WHERE job = ?1 UNION"
                                               " SELECT impact FROM hits WHERE parent = ?1)"
                                               " ORDER BY id",
                                  VALUES(INTEGER(id))),
                        error);
}

GPtrArray *store_load_unmailed_impacts(Store *store, GError **error)
{
    return read_impacts(sql_query(store,
                                  IMPACT_QUERY
                                  "id IN (SELECT impact FROM hits WHERE mail_due = 1) ORDER BY id",
                                  NULL),
                        error);
}

/* A long job may meet fault after fault, and its owner gets one mail. */
static gboolean was_mailed(Store *store, const NodeRun *hit)
{
    return sql_number(store,
                      "SELECT count(*) FROM hits WHERE job = ? AND started = ? AND started"
                      " AND mail_due = 2",
                      VALUES(INTEGER(hit->id), INTEGER(hit->started))) > 0;
}

static void save_hit(Store *store, gint64 impact, const NodeRun *hit)
{
    gboolean is_mail_due = hit->is_mail_due && !was_mailed(store, hit);

    sql_run(store,
            "INSERT INTO hits VALUES (?, ?, nullif(?, -1), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(INTEGER(impact), INTEGER(hit->id), INTEGER(hit->parent), TEXT(hit->handle),
                   TEXT(hit->user), INTEGER(hit->uid), TEXT(hit->partition), TEXT(hit->qos),
                   INTEGER(hit->interactive), INTEGER(hit->started), INTEGER(hit->ended),
                   INTEGER(hit->seen), INTEGER(hit->is_certain), INTEGER(hit->held_gpu),
                   INTEGER(is_mail_due)));
}

/* Gives its id. */
static gint64 save_impact(Store *store, const Impact *impact)
{
    const LogPosition *line = &impact->last_line;

    if (impact->id && !line->boot_id) {
        sql_run(store, "UPDATE impacts SET log_unread = 0 WHERE id = ?",
                VALUES(INTEGER(impact->id)));
        return impact->id;
    }
    if (impact->id) {
        sql_run(store,
                "UPDATE impacts SET until = max(until, ?), by_line = 1, boot_id = ?, last_line = ?"
                " WHERE id = ?",
                VALUES(INTEGER(impact->until), TEXT(line->boot_id), REAL(line->uptime_s),
                       INTEGER(impact->id)));
        return impact->id;
    }
    sql_run(store,
            "INSERT INTO impacts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(INTEGER(impact->incident), TEXT(impact->node), TEXT(impact->code),
                   TEXT(impact->cause), GPU_ID(&impact->gpu), TEXT(impact->keys),
                   INTEGER(impact->since), INTEGER(impact->until), INTEGER(impact->by_line),
                   TEXT(line->boot_id), REAL(line->uptime_s), INTEGER(impact->hook_sees),
                   INTEGER(impact->is_log_unread), INTEGER(impact->only_ends)));
    return sqlite3_last_insert_rowid(store->db);
}

gboolean store_save_impacts(Store *store, const GPtrArray *impacts, GError **error)
{
    sql_begin(store);
    FOR_EACH (const Impact, impact, impacts) {
        gint64 id = save_impact(store, impact);

        FOR_EACH (const NodeRun, hit, impact->hits)
            save_hit(store, id, hit);
    }
    FOR_EACH (const Impact, impact, impacts) {
        gint64 first = sql_number(store, "SELECT min(since) FROM impacts WHERE incident = ?",
                                  VALUES(INTEGER(impact->incident)));

        coverage_extend(store, impact->node, impact->boot_id, first - 1);
    }
    return sql_check(store, error);
}

gboolean store_queue_impact_mail(Store *store, const GPtrArray *messages, const GPtrArray *impacts,
                                 GError **error)
{
    sql_begin(store);
    FOR_EACH (const Message, message, messages)
        save_message(store, message, CHANNEL_MAIL);
    FOR_EACH (const Impact, impact, impacts)
        sql_run(store, "UPDATE hits SET mail_due = 2 WHERE impact = ? AND mail_due = 1",
                VALUES(INTEGER(impact->id)));
    return sql_check(store, error);
}

/* The long record does not tell the GPUs that a job was seen on from those that are guessed. */
static void load_used(Store *store, const Holding *holding, NodeRun *run)
{
    Row row =
        sql_query(store,
                  "SELECT pci, uuid, serial FROM samples WHERE workload = ? || ' ' || ? || ' ' || ?"
                  " AND node = ? AND place > 0 AND pci NOT NULL AND guessed IS NOT 1",
                  VALUES(TEXT(holding->workload->kind), TEXT(holding->workload->id),
                         INTEGER(run->started), TEXT(holding->node)));

    while (sql_next(&row)) {
        GpuId gpu = { 0 };

        sql_gpu_id(&row, &gpu);
        gpu_id_array_add(run->used, &gpu);
        gpu_id_clear(&gpu);
    }
}

static NodeRun *run_of_holding(Store *store, const Holding *holding)
{
    const Workload *record = holding->workload;
    NodeRun *run = node_run_new((guint32)g_ascii_strtoull(record->id, NULL, 10), record->handle,
                                record->user, (guint32)record->uid);

    run->parent = record->parent ? (guint32)g_ascii_strtoull(record->parent, NULL, 10) : 0;
    run->partition = g_strdup(record->partition);
    run->qos = g_strdup(record->qos);
    run->interactive = record->interactive;
    run->started = record->launched;
    run->seen = MAX(record->ended, record->launched);
    run->gone_by = record_gone_by(store, record->record);
    run->may_have_lasted = run->gone_by || record_is_open(store, record->record);
    run->ended = run->may_have_lasted ? 0 : run->seen;
    run->gpus = record->shares ? -1 : holding->count;
    load_used(store, holding, run);
    return run;
}

gboolean store_load_runs(Store *store, GHashTable *runs, gint64 since, gint64 until, GError **error)
{
    g_autoptr(GPtrArray) records = records_load_period(store, since, until, error);
    if (!records)
        return FALSE;
    sql_script(store, "BEGIN");
    FOR_EACH (const Workload, record, records) {
        FOR_EACH (const Holding, holding, record->holdings) {
            GPtrArray *on_node = g_hash_table_lookup(runs, holding->node);

            if (on_node && !workload_is_pod(record))
                g_ptr_array_add(on_node, run_of_holding(store, holding));
        }
    }
    return sql_check(store, error);
}
