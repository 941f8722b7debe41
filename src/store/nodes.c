/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads and writes what is remembered of each node. */
#include "store/incidents.h"

enum {
    WEEK_S = 7 * 86400
};

static void load_history(Store *store, History *history, gint64 now)
{
    const SqlValue *node = VALUES(TEXT(history->node));
    Row row = sql_query(store,
                        "SELECT unknown_sweeps, unknown_told, settled_boot_id, settled_uptime"
                        " FROM nodes WHERE node = ?",
                        node);

    while (sql_next(&row)) {
        history->unknown_sweeps = (int)sql_integer(&row);
        history->unknown_told = sql_integer(&row) != 0;
        history->acknowledged.boot_id = sql_text(&row);
        history->acknowledged.uptime_s = sql_real(&row);
    }
    row = sql_query(store, "SELECT key, sweeps, told FROM warnings WHERE node = ?", node);
    while (sql_next(&row)) {
        Streak *streak = history_streak(history, sql_peek(&row));

        streak->sweeps = (int)sql_integer(&row);
        streak->told = sql_integer(&row) != 0;
    }
    row = sql_query(
        store, "SELECT " INCIDENT_COLUMNS " FROM incidents WHERE node = ? AND closed = 0", node);
    while (sql_next(&row))
        history->incident = row_incident(&row);
    row = sql_query(store, "SELECT pci, uuid, serial FROM placements WHERE node = ? AND until = 0",
                    node);
    while (sql_next(&row)) {
        GpuId board = { 0 };

        sql_gpu_id(&row, &board);
        gpu_id_array_add(history->gpus, &board);
        gpu_id_clear(&board);
    }
    history->resumes = (int)sql_number(
        store, "SELECT count(*) FROM events WHERE node = ? AND time > ? AND kind = ?",
        VALUES(TEXT(history->node), INTEGER(now - WEEK_S), TEXT(event_kind_name(EVENT_RESUMED))));
}

gboolean store_load_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error)
{
    sql_script(store, "BEGIN");
    for (guint i = 0; i < cases->len; i++)
        load_history(store, ((Case *)cases->pdata[i])->history, now);
    return sql_check(store, error);
}

static void save_streaks(Store *store, const History *history)
{
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer streak = NULL;

    if (history->unknown_sweeps || history->unknown_told || history->acknowledged.boot_id)
        sql_run(store, "REPLACE INTO nodes VALUES (?, ?, ?, ?, ?)",
                VALUES(TEXT(history->node), INTEGER(history->unknown_sweeps),
                       INTEGER(history->unknown_told), TEXT(history->acknowledged.boot_id),
                       REAL(history->acknowledged.uptime_s)));
    else
        sql_run(store, "DELETE FROM nodes WHERE node = ?", VALUES(TEXT(history->node)));
    sql_run(store, "DELETE FROM warnings WHERE node = ?", VALUES(TEXT(history->node)));
    g_hash_table_iter_init(&iter, history->warnings);
    while (g_hash_table_iter_next(&iter, &key, &streak))
        sql_run(store, "INSERT INTO warnings VALUES (?, ?, ?, ?)",
                VALUES(TEXT(history->node), TEXT(key), INTEGER(((Streak *)streak)->sweeps),
                       INTEGER(((Streak *)streak)->told)));
}

/* Ends all the node's placements, and takes up again those that still hold. */
static void save_boards(Store *store, const History *history, gint64 now)
{
    sql_run(store, "UPDATE placements SET until = -1 WHERE node = ? AND until = 0",
            VALUES(TEXT(history->node)));
    for (guint i = 0; i < history->gpus->len; i++) {
        const GpuId *board = history->gpus->pdata[i];

        sql_run(store,
                "UPDATE placements SET until = 0, serial = ?4 WHERE node = ?1 AND until = -1"
                " AND pci = ?2 AND uuid = ?3 AND (serial IS NULL OR serial = ?4)",
                VALUES(TEXT(history->node), GPU_ID(board)));
        if (sqlite3_changes(store->db) == 0)
            sql_run(store, "INSERT INTO placements VALUES (?, ?, ?, ?, ?, 0)",
                    VALUES(TEXT(history->node), GPU_ID(board), INTEGER(now)));
    }
    sql_run(store, "UPDATE placements SET until = ? WHERE node = ? AND until = -1",
            VALUES(INTEGER(now), TEXT(history->node)));
}

static void save_case(Store *store, const Case *c, gint64 now)
{
    Incident *open = c->history->incident;
    const Incident *latest = open;

    for (guint i = 0; i < c->closed->len; i++) {
        incidents_save(store, c->closed->pdata[i]);
        latest = open ? open : c->closed->pdata[i];
    }
    if (open)
        incidents_save(store, open);
    if (open && c->evidence)
        incidents_save_evidence(store, open, c->evidence);
    for (guint i = c->events_saved; i < c->events->len; i++) {
        Event *event = c->events->pdata[i];

        /* Its incident began in this run, and had no id until now. */
        if (event->since && !event->incident && latest)
            event->incident = latest->id;
        incidents_save_event(store, event);
    }
    save_streaks(store, c->history);
    if (c->history->gpus_moved)
        save_boards(store, c->history, now);
}

gboolean store_save_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error)
{
    sql_begin(store);
    for (guint i = 0; i < cases->len; i++)
        save_case(store, cases->pdata[i], now);
    if (!sql_check(store, error))
        return FALSE;
    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];

        c->events_saved = c->events->len;
        c->history->gpus_moved = FALSE;
    }
    return TRUE;
}
