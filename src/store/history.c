/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the history. A GPU is identified by its UUID and serial, whichever slot it was in. */
#include "store/sql.h"

#include "util/error.h"

/* The UUIDs that the subject in ?1 stands for. Some boards carry two GPUs under one serial. */
#define UUIDS                                                                                      \
    "(SELECT ?1 UNION SELECT uuid FROM placements WHERE serial = ?1"                               \
    " OR serial IN (SELECT serial FROM placements WHERE uuid = ?1))"

/* The GPU-hours that were lost to incidents' drains between ?1 and ?2. */
#define HOURS_LOST                                                                                 \
    "total(CASE WHEN drained THEN gpus *"                                                          \
    " max(0, CASE WHEN closed THEN closed ELSE ?2 END - max(drained, ?1)) END) / 3600"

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

char *store_load_evidence(Store *store, const char *subject, gint64 incident, GError **error)
{
    g_autofree char *text = NULL;
    Row row = sql_query(store,
                        "SELECT text FROM evidence JOIN incidents ON id = incident"
                        " WHERE ?2 IN (0, id) AND (?1 IS NULL OR node = ?1 COLLATE NOCASE"
                        " OR uuid COLLATE NOCASE IN " UUIDS ") ORDER BY id DESC LIMIT 1",
                        VALUES(TEXT(subject), INTEGER(incident)));

    while (sql_next(&row))
        text = sql_text(&row);
    if (!sql_check(store, error))
        return NULL;
    if (!text)
        error_set(error, "no evidence is stored for that node, GPU or incident");
    return g_steal_pointer(&text);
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
