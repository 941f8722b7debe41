/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How far the record reaches, so that a job is cleared only if its nodes were seen to be clean.
 *
 * A node's tile has its LastChecks. "gaps" has each period between two clean probes in which a
 * sweep found the node faulty or did not check it, or in which a reboot took its kernel log away.
 * The one before its first clean probe begins at 0. So a node that stays clean costs no write but
 * its tile.
 */
#include "store/sql.h"

/* A node that has left the boot of its tile counts as not clean. NULL leaves that open. */
static LastChecks load_for_boot(Store *store, const char *node, const char *boot_id)
{
    Row row = sql_query(store,
                        "SELECT probed, clean, is_clean AND ifnull(boot_id = ?, 1) FROM tiles"
                        " WHERE node = ?",
                        VALUES(TEXT(boot_id), TEXT(node)));
    LastChecks last = { 0 };

    while (sql_next(&row)) {
        last.probed = sql_integer(&row);
        last.clean = sql_integer(&row);
        last.is_clean = sql_integer(&row) != 0;
    }
    return last;
}

LastChecks coverage_load(Store *store, const char *node)
{
    return load_for_boot(store, node, NULL);
}

GArray *coverage_advance(Store *store, const GPtrArray *nodes)
{
    GArray *checks = g_array_sized_new(FALSE, FALSE, sizeof(LastChecks), nodes->len);

    FOR_EACH (const NodeOverview, node, nodes) {
        LastChecks last = load_for_boot(store, node->name, node->boot_id);

        if (node->is_clean && !last.is_clean)
            sql_run(store, "INSERT OR IGNORE INTO gaps VALUES (?, ?, ?)",
                    VALUES(TEXT(node->name), INTEGER(node->probed), INTEGER(last.clean)));
        if (node->probed)
            last.probed = node->probed;
        if (node->is_clean)
            last.clean = node->probed;
        last.is_clean = node->is_clean;
        g_array_append_val(checks, last);
    }
    return checks;
}

void coverage_extend(Store *store, const char *node, const char *boot_id, gint64 until)
{
    sql_run(store,
            "UPDATE tiles SET clean = ?2 WHERE node = ?1 AND is_clean AND clean < ?2"
            " AND boot_id = ?3",
            VALUES(TEXT(node), INTEGER(until), TEXT(boot_id)));
}

gint64 store_load_last_probe(Store *store, const char *node, GError **error)
{
    LastChecks last = coverage_load(store, node);

    return sql_check(store, error) ? last.probed : -1;
}
