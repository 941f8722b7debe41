/* SPDX-License-Identifier: GPL-2.0-or-later */
/* People's notes on incidents. No sweep writes them, so adding one need not wait for a sweep. */
#include "store/sql.h"

#define NOTE_QUERY                                                                                 \
    "SELECT time, incident, node, by, text FROM notes JOIN incidents ON id = incident"

static GPtrArray *read_notes(Row row)
{
    GPtrArray *notes = note_array_new();

    while (sql_next(&row)) {
        Note *note = g_new0(Note, 1);

        note->time = sql_integer(&row);
        note->incident = sql_integer(&row);
        note->node = sql_text(&row);
        note->by = sql_text(&row);
        note->text = sql_text(&row);
        g_ptr_array_add(notes, note);
    }
    return notes;
}

GPtrArray *notes_load(Store *store, gint64 incident)
{
    return read_notes(sql_query(store, NOTE_QUERY " WHERE incident = ? ORDER BY notes.rowid",
                                VALUES(INTEGER(incident))));
}

GPtrArray *store_load_incident_notes(Store *store, gint64 incident, GError **error)
{
    return sql_check_rows(store, notes_load(store, incident), error);
}

GPtrArray *store_load_notes(Store *store, const char *subject, gint64 since, GError **error)
{
    Row row = sql_query(store,
                        NOTE_QUERY " WHERE (closed = 0 OR closed >= ?2) AND incident IN"
                                   " (SELECT incident FROM events WHERE node = ?1 UNION"
                                   "  SELECT incident FROM events WHERE uuid IN " UUIDS " UNION"
                                   "  SELECT id FROM incidents WHERE closed = 0 AND node = ?1)"
                                   " ORDER BY notes.rowid",
                        VALUES(TEXT(subject), INTEGER(since)));

    return sql_check_rows(store, read_notes(row), error);
}

gboolean store_add_note(Store *store, const GPtrArray *incidents, const Note *note, GError **error)
{
    g_return_val_if_fail(incidents && note, FALSE);
    sql_begin(store);
    FOR_EACH (const Incident, incident, incidents)
        sql_run(
            store, "INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?)",
            VALUES(INTEGER(incident->id), INTEGER(note->time), TEXT(note->by), TEXT(note->text)));
    return sql_check(store, error);
}
