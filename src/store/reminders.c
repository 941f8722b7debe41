/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which owners have been mailed about which workloads, and which of those mails were delivered. */
#include "store/sql.h"

gboolean store_load_owner(Store *store, Owner *owner, GError **error)
{
    Row row = sql_query(
        store, "SELECT mailed, repeats, low_mailed FROM owners WHERE user = ? AND is_namespace = ?",
        VALUES(TEXT(owner->user), INTEGER(owner->is_namespace)));

    while (sql_next(&row)) {
        owner->mailed = sql_integer(&row);
        owner->repeats = (int)sql_integer(&row);
        owner->low_mailed = sql_integer(&row);
    }
    return sql_check(store, error);
}

static void mark_notified(Store *store, const Workload *workload, const Message *message)
{
    const char *counting = workload_is_all_idle(workload) ? message->id : NULL;

    sql_run(store, "INSERT OR IGNORE INTO workloads (key) VALUES (?)", VALUES(TEXT(workload->key)));
    sql_run(store,
            "UPDATE workloads SET notified = ?, message = ?, announced = ?3,"
            " warned = warned * (announced = ?3) WHERE key = ?",
            VALUES(INTEGER(message->created), TEXT(counting), INTEGER(workload->warnings.announced),
                   TEXT(workload->key)));
}

gboolean store_queue_reminder(Store *store, const Message *message, const Owner *owner,
                              const GPtrArray *workloads, GError **error)
{
    g_return_val_if_fail(message && owner, FALSE);
    sql_begin(store);
    save_message(store, message, CHANNEL_MAIL);
    sql_run(store, "REPLACE INTO owners VALUES (?, ?, ?, ?, ?)",
            VALUES(TEXT(owner->user), INTEGER(owner->is_namespace), INTEGER(owner->mailed),
                   INTEGER(owner->repeats), INTEGER(owner->low_mailed)));
    for (guint i = 0; workloads && i < workloads->len; i++)
        mark_notified(store, workloads->pdata[i], message);
    return sql_check(store, error);
}

gboolean store_credit_reminder(Store *store, const Message *message, gint64 now, GError **error)
{
    sql_run(store,
            "UPDATE workloads SET message = NULL, mails = mails + 1,"
            " warned = CASE WHEN announced AND NOT warned THEN ? ELSE warned END WHERE message = ?",
            VALUES(INTEGER(now), TEXT(message->id)));
    return sql_check(store, error);
}

gboolean store_reset_warnings(Store *store, const GPtrArray *workloads, GError **error)
{
    sql_begin(store);
    FOR_EACH (const Workload, workload, workloads)
        sql_run(
            store,
            "UPDATE workloads SET notified = notified * ?, mails = 0, announced = 0, warned = 0,"
            " message = NULL WHERE key = ?",
            VALUES(INTEGER(workload->warnings.notified != 0), TEXT(workload->key)));
    return sql_check(store, error);
}

int store_drop_reminders(Store *store, gint64 before, GError **error)
{
    sql_run(store,
            "DELETE FROM outbox WHERE message_id LIKE '" MESSAGE_REMINDER "%' AND created < ?",
            VALUES(INTEGER(before)));
    int count = sqlite3_changes(store->db);
    return sql_check(store, error) ? count : -1;
}
