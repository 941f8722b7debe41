/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads and writes the silences. */
#include "store/sql.h"

GHashTable *store_load_silences(Store *store, gint64 now, GError **error)
{
    g_autoptr(GHashTable) silences =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)silence_free);
    Row row = sql_query(store, "SELECT node, until, reason, by FROM silences WHERE until > ?",
                        VALUES(INTEGER(now)));

    while (sql_next(&row)) {
        Silence *silence = g_new0(Silence, 1);

        silence->node = sql_text(&row);
        silence->until = sql_integer(&row);
        silence->reason = sql_text(&row);
        silence->by = sql_text(&row);
        g_hash_table_replace(silences, silence->node, silence);
    }
    return sql_check(store, error) ? g_steal_pointer(&silences) : NULL;
}

gboolean store_set_silence(Store *store, char **nodes, const Silence *silence, GError **error)
{
    sql_begin(store);
    for (char **node = nodes; *node; node++) {
        if (silence)
            sql_run(store, "REPLACE INTO silences VALUES (?, ?, ?, ?)",
                    VALUES(TEXT(*node), INTEGER(silence->until), TEXT(silence->reason),
                           TEXT(silence->by)));
        else
            sql_run(store, "DELETE FROM silences WHERE node = ?", VALUES(TEXT(*node)));
    }
    return sql_check(store, error);
}
