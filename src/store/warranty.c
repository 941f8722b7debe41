/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads what a warranty claim needs. */
#include "store/sql.h"

#include "util/error.h"

Warranty *store_load_warranty(Store *store, const char *subject, gint64 incident, GError **error)
{
    g_autoptr(Warranty) claim = NULL;
    Row row = sql_query(store,
                        "SELECT text, " INCIDENT_COLUMNS " FROM evidence"
                        " JOIN incidents ON id = incident WHERE ?2 IN (0, id)"
                        " AND (?1 IS NULL OR node = ?1 COLLATE NOCASE"
                        "  OR uuid COLLATE NOCASE IN " UUIDS
                        "  OR id IN (SELECT incident FROM impacts WHERE uuid IN " UUIDS "))"
                        " ORDER BY id DESC LIMIT 1",
                        VALUES(TEXT(subject), INTEGER(incident)));

    while (sql_next(&row)) {
        char *evidence = sql_text(&row);

        claim = warranty_new(row_incident(&row), evidence);
    }
    if (!sql_check(store, error))
        return NULL;
    if (!claim)
        return error_set_null(error, "no evidence is stored for that node, GPU or incident");
    claim->impacts = store_load_incident_impacts(store, claim->incident->id, error);
    return claim->impacts ? g_steal_pointer(&claim) : NULL;
}

/* An event names one fault of a sweep. The impacts have them all, but only from version 9 on. */
static void load_earlier(Store *store, gint64 incident, WarrantyBoard *board)
{
    Row row = sql_query(store,
                        "SELECT node, cause, min(time), incident, code FROM"
                        " (SELECT node, cause, time, incident, code FROM events"
                        "   WHERE uuid IN " UUIDS " UNION ALL"
                        "  SELECT node, cause, until, incident, code FROM impacts"
                        "   WHERE uuid IN " UUIDS ")"
                        " WHERE incident > 0 AND incident < ?2 GROUP BY incident, code ORDER BY 3",
                        VALUES(TEXT(board->id.uuid), INTEGER(incident)));

    while (sql_next(&row)) {
        Event *event = event_new(sql_peek(&row), EVENT_NEW_FAULT, NULL, 0);

        event->cause = sql_text(&row);
        event->time = sql_integer(&row);
        event->incident = sql_integer(&row);
        event->code = sql_text(&row);
        g_ptr_array_add(board->earlier, event);
    }
}

gboolean store_load_warranty_boards(Store *store, const Warranty *claim, GError **error)
{
    FOR_EACH (WarrantyBoard, board, claim->boards) {
        const SqlValue *uuid = VALUES(TEXT(board->id.uuid));
        Row row = sql_query(store, "SELECT model, vbios, driver FROM makes WHERE uuid = ?", uuid);

        while (sql_next(&row)) {
            board->model = sql_text(&row);
            board->vbios_version = sql_text(&row);
            board->driver_version = sql_text(&row);
        }
        board->first_seen =
            sql_number(store, "SELECT min(since) FROM placements WHERE uuid = ?", uuid);
        load_earlier(store, claim->incident->id, board);
    }
    return sql_check(store, error);
}
