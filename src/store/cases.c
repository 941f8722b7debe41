/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads and saves each node's history: its incidents, events, streaks and boards. */
#include "store/sql.h"

#include "util/error.h"
#include "util/span.h"
#include "util/text.h"

static char *format_kinds(guint kinds)
{
    GString *names = g_string_new(NULL);

    for (EventKind kind = 0; kind < EVENT_KINDS; kind++) {
        if (kinds & 1U << kind)
            g_string_append_printf(names, "%s;", event_kind_names[kind]);
    }
    return g_string_free(names, FALSE);
}

static guint parse_kinds(const char *text)
{
    g_auto(GStrv) names = text_split(text, ";");
    guint kinds = 0;

    for (char **name = names; *name; name++) {
        EventKind kind = 0;

        if (text_choose(event_kind_names, *name, &kind))
            kinds |= 1U << kind;
    }
    return kinds;
}

static void row_part(Row *row, Part *part)
{
    part->name = sql_text(row);
    part->pci = sql_text(row);
}

static Finding *row_finding(Row *row)
{
    Finding *finding = finding_new(sql_peek(row), SEVERITY_FAULT, REMEDY_NONE);

    text_choose(remedy_names, sql_peek(row), &finding->remedy);
    finding->cause = sql_text(row);
    finding->message = sql_text(row);
    finding->needs_boot = sql_integer(row) != 0;
    sql_gpu_id(row, &finding->gpu);
    return finding;
}

static void load_boards(Row row, GPtrArray *boards)
{
    while (sql_next(&row)) {
        GpuId board = { 0 };

        sql_gpu_id(&row, &board);
        gpu_id_array_add(boards, &board);
        gpu_id_clear(&board);
    }
}

Incident *row_incident(Row *row)
{
    Incident *incident = g_new0(Incident, 1);

    incident->id = sql_integer(row);
    incident->node = sql_text(row);
    incident->finding = row_finding(row);
    incident->gpus = (int)sql_integer(row);
    incident->codes = sql_text(row);
    incident->opened = sql_integer(row);
    incident->drained = sql_integer(row);
    incident->closed = sql_integer(row);
    incident->reason = sql_text(row);
    incident->last_action = sql_text(row);
    incident->reported = parse_kinds(sql_peek(row));
    incident->cap_reported = sql_integer(row);
    incident->intent = (Act)sql_integer(row);
    incident->intended = sql_integer(row);
    incident->boot_id = sql_text(row);
    incident->seen.boot_id = sql_text(row);
    incident->seen.uptime_s = sql_real(row);
    incident->passes = (int)sql_integer(row);
    incident->passing_since = sql_integer(row);
    incident->rebooted = sql_integer(row);
    incident->reboot_from = sql_text(row);
    incident->tests = (int)sql_integer(row);
    incident->over_limit = sql_integer(row) != 0;
    incident->reason_time = sql_integer(row);
    if (!text_choose(phase_names, sql_peek(row), &incident->phase) && !row->store->failure)
        error_set(&row->store->failure, "%s is corrupt: an incident has an unknown phase",
                  row->store->path);
    incident->adopted = sql_integer(row) != 0;
    incident->unselected = sql_integer(row) != 0;
    incident->dropped = (Drop)sql_integer(row);
    incident->outlived = sql_integer(row) != 0;
    incident->powered_up = sql_integer(row) != 0;
    incident->test_failed = sql_integer(row) != 0;
    incident->was_put_back = sql_integer(row) != 0;
    incident->was_handed_over = sql_integer(row) != 0;
    row_part(row, &incident->finding->part);
    incident->worn = gpu_id_array_new();
    load_boards(sql_query(row->store, "SELECT pci, uuid, serial FROM worn WHERE incident = ?",
                          VALUES(INTEGER(incident->id))),
                incident->worn);
    incident->notes = notes_load(row->store, incident->id);
    return incident;
}

static void save_worn(Store *store, const Incident *incident)
{
    sql_run(store, "DELETE FROM worn WHERE incident = ?", VALUES(INTEGER(incident->id)));
    if (incident->closed)
        return;
    FOR_EACH (const GpuId, board, incident->worn)
        sql_run(store, "INSERT INTO worn VALUES (?, ?, ?, ?)",
                VALUES(INTEGER(incident->id), GPU_ID(board)));
}

/* Gives a new incident its id. */
static void save_incident(Store *store, Incident *incident)
{
    const Finding *finding = incident->finding;
    g_autofree char *kinds = format_kinds(incident->reported);

    sql_run(store,
            "REPLACE INTO incidents (" INCIDENT_COLUMNS ") VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?,"
            " ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
            " ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(INTEGER(incident->id), TEXT(incident->node), TEXT(finding->code),
                   TEXT(remedy_names[finding->remedy]), TEXT(finding->cause),
                   TEXT(finding->message), INTEGER(finding->needs_boot), GPU_ID(&finding->gpu),
                   INTEGER(incident->gpus), TEXT(incident->codes), INTEGER(incident->opened),
                   INTEGER(incident->drained), INTEGER(incident->closed), TEXT(incident->reason),
                   TEXT(incident->last_action), TEXT(kinds), INTEGER(incident->cap_reported),
                   INTEGER(incident->intent), INTEGER(incident->intended), TEXT(incident->boot_id),
                   TEXT(incident->seen.boot_id), REAL(incident->seen.uptime_s),
                   INTEGER(incident->passes), INTEGER(incident->passing_since),
                   INTEGER(incident->rebooted), TEXT(incident->reboot_from),
                   INTEGER(incident->tests), INTEGER(incident->over_limit),
                   INTEGER(incident->reason_time), TEXT(phase_names[incident->phase]),
                   INTEGER(incident->adopted), INTEGER(incident->unselected),
                   INTEGER(incident->dropped), INTEGER(incident->outlived),
                   INTEGER(incident->powered_up), INTEGER(incident->test_failed),
                   INTEGER(incident->was_put_back), INTEGER(incident->was_handed_over),
                   PART(&finding->part)));
    if (!store->failure)
        incident->id = sqlite3_last_insert_rowid(store->db);
    save_worn(store, incident);
}

Event *row_event(Row *row)
{
    Event *event = event_new(sql_peek(row), EVENT_WARNING, NULL, 0);

    text_choose(event_kind_names, sql_peek(row), &event->kind);
    event->cause = sql_text(row);
    event->time = sql_integer(row);
    event->incident = sql_integer(row);
    event->code = sql_text(row);
    event->note = sql_text(row);
    event->text = sql_text(row);
    sql_gpu_id(row, &event->gpu);
    row_part(row, &event->part);
    return event;
}

void save_event(Store *store, const Event *event)
{
    sql_run(store,
            "INSERT INTO events (" EVENT_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(TEXT(event->node), TEXT(event_kind_names[event->kind]), TEXT(event->cause),
                   INTEGER(event->time), INTEGER(event->incident), TEXT(event->code),
                   TEXT(event->note), TEXT(event->text), GPU_ID(&event->gpu), PART(&event->part)));
}

static void load_history(Store *store, History *history, gint64 now)
{
    const SqlValue *node = VALUES(TEXT(history->node));
    Row row = sql_query(store,
                        "SELECT unknown_sweeps, unknown_told, settled_boot_id, settled_uptime,"
                        " log_misses, memo, out_state, out_boot, out_controller"
                        " FROM nodes WHERE node = ?",
                        node);

    while (sql_next(&row)) {
        history->unknown_sweeps = (int)sql_integer(&row);
        history->unknown_reported = sql_integer(&row) != 0;
        history->acknowledged.boot_id = sql_text(&row);
        history->acknowledged.uptime_s = sql_real(&row);
        history->log_misses = (int)sql_integer(&row);
        history->memo = sql_text(&row);
        history->last_out.state = (guint)sql_integer(&row);
        history->last_out.boot_time = sql_integer(&row);
        history->last_out.controller_start = sql_integer(&row);
    }
    row = sql_query(store, "SELECT key, sweeps, told FROM warnings WHERE node = ?", node);
    while (sql_next(&row)) {
        Streak *streak = history_streak(history, sql_peek(&row));

        streak->sweeps = (int)sql_integer(&row);
        streak->reported = sql_integer(&row) != 0;
    }
    row = sql_query(
        store, "SELECT " INCIDENT_COLUMNS " FROM incidents WHERE node = ? AND closed = 0", node);
    while (sql_next(&row))
        history->incident = row_incident(&row);
    row = sql_query(store, "SELECT pci, uuid, serial FROM placements WHERE node = ? AND until = 0",
                    node);
    load_boards(row, history->boards);
    test_runs_load(store, history);
    history->resumes = (int)sql_number(
        store, "SELECT count(*) FROM events WHERE node = ? AND time > ? AND kind = ?",
        VALUES(TEXT(history->node), INTEGER(now - WEEK_S), TEXT(event_kind_names[EVENT_RESUMED])));
}

gboolean store_load_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error)
{
    g_return_val_if_fail(store && cases, FALSE);
    sql_script(store, "BEGIN");
    FOR_EACH (const Case, c, cases)
        load_history(store, c->history, now);
    return sql_check(store, error);
}

static void save_node(Store *store, const History *history)
{
    if (history->unknown_sweeps || history->unknown_reported || history->acknowledged.boot_id ||
        history->log_misses >= 0 || history->memo || history->last_out.state)
        sql_run(store, "REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(TEXT(history->node), INTEGER(history->unknown_sweeps),
                       INTEGER(history->unknown_reported), TEXT(history->acknowledged.boot_id),
                       REAL(history->acknowledged.uptime_s), INTEGER(history->log_misses),
                       TEXT(history->memo), INTEGER(history->last_out.state),
                       INTEGER(history->last_out.boot_time),
                       INTEGER(history->last_out.controller_start)));
    else
        sql_run(store, "DELETE FROM nodes WHERE node = ?", VALUES(TEXT(history->node)));
}

static void save_streaks(Store *store, const History *history)
{
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer streak = NULL;

    sql_run(store, "DELETE FROM warnings WHERE node = ?", VALUES(TEXT(history->node)));
    g_hash_table_iter_init(&iter, history->warnings);
    while (g_hash_table_iter_next(&iter, &key, &streak))
        sql_run(store, "INSERT INTO warnings VALUES (?, ?, ?, ?)",
                VALUES(TEXT(history->node), TEXT(key), INTEGER(((Streak *)streak)->sweeps),
                       INTEGER(((Streak *)streak)->reported)));
}

/* Ends all the node's placements, and reopens those of the boards that are still there. */
static void save_boards(Store *store, const History *history, gint64 now)
{
    sql_run(store, "UPDATE placements SET until = -1 WHERE node = ? AND until = 0",
            VALUES(TEXT(history->node)));
    FOR_EACH (const GpuId, board, history->boards) {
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

void makes_save(Store *store, const Snapshot *snapshot)
{
    if (!snapshot)
        return;
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (gpu->state != GPU_READ || !gpu->id.uuid)
            continue;
        sql_run(store,
                "REPLACE INTO makes SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM makes"
                " WHERE uuid = ?1 AND model IS ?2 AND vbios IS ?3 AND driver IS ?4)",
                VALUES(TEXT(gpu->id.uuid), TEXT(gpu->model), TEXT(gpu->vbios_version),
                       TEXT(snapshot->driver_version)));
    }
}

static void save_case(Store *store, const Case *c, gint64 now)
{
    Incident *open = c->history->incident;
    const Incident *latest = open;

    FOR_EACH (Incident, closed, c->closed) {
        save_incident(store, closed);
        latest = open ? open : closed;
    }
    if (open)
        save_incident(store, open);
    /* An incident keeps its first evidence. */
    if (open && c->evidence)
        sql_run(store, "INSERT OR IGNORE INTO evidence VALUES (?, ?)",
                VALUES(INTEGER(open->id), TEXT(c->evidence)));
    for (guint i = c->events_saved; i < c->events->len; i++) {
        Event *event = c->events->pdata[i];

        /* Its incident began in this run, and had no id until now. */
        if (event->since && !event->incident && latest)
            event->incident = latest->id;
        save_event(store, event);
    }
    save_node(store, c->history);
    save_streaks(store, c->history);
    test_runs_save(store, c->history);
    makes_save(store, c->snapshot);
    if (c->history->boards_changed)
        save_boards(store, c->history, now);
}

gboolean store_save_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error)
{
    g_return_val_if_fail(store && cases, FALSE);
    sql_begin(store);
    FOR_EACH (const Case, c, cases)
        save_case(store, c, now);
    if (!sql_check(store, error))
        return FALSE;
    FOR_EACH (Case, c, cases) {
        c->events_saved = c->events->len;
        c->history->boards_changed = FALSE;
        FOR_EACH (TestRun, run, c->history->runs)
            run->changed = FALSE;
    }
    return TRUE;
}

/* Queries for people. A GPU is identified by its UUID and serial, whichever slot it was in. */

/* The GPU-hours that were lost to incidents' drains between ?1 and ?2. */
#define HOURS_LOST                                                                                 \
    "total(CASE WHEN drained THEN gpus *"                                                          \
    " max(0, CASE WHEN closed THEN closed ELSE ?2 END - max(drained, ?1)) END) / 3600"

GPtrArray *store_load_open_incidents(Store *store, GError **error)
{
    GPtrArray *incidents = g_ptr_array_new_with_free_func((GDestroyNotify)incident_free);
    Row row = sql_query(
        store, "SELECT " INCIDENT_COLUMNS " FROM incidents WHERE closed = 0 ORDER BY node", NULL);

    while (sql_next(&row))
        g_ptr_array_add(incidents, row_incident(&row));
    return sql_check_rows(store, incidents, error);
}

GPtrArray *store_load_events(Store *store, const char *subject, gint64 since, GError **error)
{
    GPtrArray *events = event_array_new();
    Row row = sql_query(store,
                        "SELECT " EVENT_COLUMNS " FROM events WHERE id IN"
                        " (SELECT id FROM events WHERE node = ?1 AND time >= ?2 UNION"
                        "  SELECT id FROM events WHERE uuid IN " UUIDS " AND +time >= ?2)"
                        " ORDER BY id",
                        VALUES(TEXT(subject), INTEGER(since)));

    while (sql_next(&row))
        g_ptr_array_add(events, row_event(&row));
    return sql_check_rows(store, events, error);
}

GPtrArray *store_load_placements(Store *store, const char *subject, GError **error)
{
    GPtrArray *placements = g_ptr_array_new_with_free_func((GDestroyNotify)placement_free);
    Row row = sql_query(store,
                        "SELECT node, pci, uuid, serial, since, until FROM placements"
                        " WHERE node = ?1 OR uuid IN " UUIDS " ORDER BY since, rowid",
                        VALUES(TEXT(subject)));

    while (sql_next(&row)) {
        Placement *placement = g_new0(Placement, 1);

        placement->node = sql_text(&row);
        sql_gpu_id(&row, &placement->gpu);
        placement->since = sql_integer(&row);
        placement->until = sql_integer(&row);
        g_ptr_array_add(placements, placement);
    }
    return sql_check_rows(store, placements, error);
}

GPtrArray *store_load_worst(Store *store, gboolean by_gpu, gint64 since, gint64 now, int limit,
                            GError **error)
{
    /* With max(), SQLite takes the plain columns from the latest incident. */
    static const char gpus[] =
        "SELECT node, pci, uuid, serial, count(*) AS faults, " HOURS_LOST " AS hours, max(id)"
        " FROM incidents WHERE (closed = 0 OR closed >= ?1) AND uuid IS NOT NULL"
        " GROUP BY uuid ORDER BY faults DESC, hours DESC, uuid LIMIT ?3";
    static const char nodes[] =
        "SELECT node, NULL, NULL, NULL, count(*) AS faults, " HOURS_LOST " AS hours"
        " FROM incidents WHERE closed = 0 OR closed >= ?1"
        " GROUP BY node ORDER BY faults DESC, hours DESC, node LIMIT ?3";
    GPtrArray *offenders = g_ptr_array_new_with_free_func((GDestroyNotify)offender_free);
    Row row = sql_query(store, by_gpu ? gpus : nodes,
                        VALUES(INTEGER(since), INTEGER(now), INTEGER(limit)));

    while (sql_next(&row)) {
        Offender *offender = g_new0(Offender, 1);

        offender->node = sql_text(&row);
        sql_gpu_id(&row, &offender->gpu);
        offender->faults = (int)sql_integer(&row);
        offender->gpu_hours_lost = sql_real(&row);
        g_ptr_array_add(offenders, offender);
    }
    return sql_check_rows(store, offenders, error);
}
