/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is pending: events that wait for a digest, and messages that wait for delivery. */
#include "store/sql.h"

#include "util/text.h"

const char *channel_name(Channel channel)
{
    if (channel == CHANNEL_COMMAND)
        return "command";
    return channel == CHANNEL_MAIL ? "mail" : "webhook";
}

GPtrArray *store_load_unreported(Store *store, Channel channels, gint64 *last, GError **error)
{
    GPtrArray *events = event_array_new();
    /* An incident closes with its last event. One that is only flapping has told nobody. */
    Row row = sql_query(
        store,
        "SELECT " EVENT_COLUMNS ", id, (SELECT opened FROM incidents WHERE id = events.incident)"
        " FROM events WHERE id IN (SELECT id FROM events WHERE text IS NOT NULL UNION ALL"
        "  SELECT (SELECT max(id) FROM events WHERE node = own.node AND incident = own.id)"
        "  FROM incidents AS own WHERE ? AND id IN"
        "   (SELECT incident FROM announced UNION SELECT id FROM incidents"
        "    WHERE closed = 0 AND (drained <> 0 OR told <> ''))"
        "  AND (closed <> 0) = (id IN (SELECT incident FROM announced))) ORDER BY id",
        VALUES(INTEGER(channels & CHANNEL_COMMAND)));

    *last = 0;
    while (sql_next(&row)) {
        Event *event = row_event(&row);

        *last = sql_integer(&row);
        event->since = sql_integer(&row);
        g_ptr_array_add(events, event);
    }
    return sql_check_rows(store, events, error);
}

gboolean store_drop_stale_unreported(Store *store, GError **error)
{
    sql_run(store,
            "UPDATE events SET text = NULL WHERE text IS NOT NULL"
            " AND incident NOT IN (SELECT id FROM incidents WHERE closed = 0)",
            NULL);
    return sql_check(store, error);
}

void save_message(Store *store, const Message *message, Channel channel)
{
    g_autofree char *to = g_strjoinv("\n", message->to);
    g_autofree char *cc = g_strjoinv("\n", message->cc);
    g_autofree char *reply_to = message->reply_to ? g_strjoinv("\n", message->reply_to) : NULL;

    sql_run(store, "INSERT INTO outbox VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?)",
            VALUES(TEXT(channel_name(channel)), TEXT(message->id), INTEGER(message->created),
                   TEXT(to), TEXT(cc), TEXT(message->subject), TEXT(message->body), TEXT(reply_to),
                   TEXT(channel == CHANNEL_COMMAND ? message->document : NULL)));
}

static void note_announced(Store *store, const GPtrArray *events)
{
    FOR_EACH (const Event, event, events) {
        const SqlValue *incident = VALUES(INTEGER(event->incident));

        if (event_kind_closes(event->kind))
            sql_run(store, "DELETE FROM announced WHERE incident = ?", incident);
        else if (event->incident)
            sql_run(store, "INSERT OR IGNORE INTO announced VALUES (?)", incident);
    }
}

gboolean store_queue(Store *store, const Message *message, Channel channels,
                     const GPtrArray *events, gint64 last, GError **error)
{
    g_return_val_if_fail(message && channels, FALSE);
    g_return_val_if_fail(!(channels & CHANNEL_COMMAND) || (events && message->document), FALSE);
    sql_begin(store);
    if (channels & CHANNEL_MAIL)
        save_message(store, message, CHANNEL_MAIL);
    if (channels & CHANNEL_WEBHOOK)
        save_message(store, message, CHANNEL_WEBHOOK);
    if (channels & CHANNEL_COMMAND) {
        save_message(store, message, CHANNEL_COMMAND);
        note_announced(store, events);
    }
    sql_run(store, "UPDATE events SET text = NULL WHERE text IS NOT NULL AND id <= ?",
            VALUES(INTEGER(last)));
    return sql_check(store, error);
}

GPtrArray *store_load_outbox(Store *store, Channel channel, GError **error)
{
    GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    Row row = sql_query(store,
                        "SELECT message_id, created, recipients, copies, pending, subject, body,"
                        " reply_to, document FROM outbox WHERE channel = ? ORDER BY rowid",
                        VALUES(TEXT(channel_name(channel))));

    while (sql_next(&row)) {
        Message *message = g_new0(Message, 1);

        message->id = sql_text(&row);
        message->created = sql_integer(&row);
        message->to = text_split(sql_peek(&row), "\n");
        message->cc = text_split(sql_peek(&row), "\n");
        const char *pending = sql_peek(&row);
        message->pending = pending ? text_split(pending, "\n") : NULL;
        message->subject = sql_text(&row);
        message->body = sql_text(&row);
        const char *reply_to = sql_peek(&row);
        message->reply_to = reply_to ? text_split(reply_to, "\n") : NULL;
        message->document = sql_text(&row);
        g_ptr_array_add(messages, message);
    }
    return sql_check_rows(store, messages, error);
}

gboolean store_mark_delivered(Store *store, Channel channel, const Message *message, char **pending,
                              GError **error)
{
    g_autofree char *lines = pending && *pending ? g_strjoinv("\n", pending) : NULL;

    if (lines)
        sql_run(store, "UPDATE outbox SET pending = ? WHERE channel = ? AND message_id = ?",
                VALUES(TEXT(lines), TEXT(channel_name(channel)), TEXT(message->id)));
    else
        sql_run(store, "DELETE FROM outbox WHERE channel = ? AND message_id = ?",
                VALUES(TEXT(channel_name(channel)), TEXT(message->id)));
    return sql_check(store, error);
}

gboolean store_replace_messages(Store *store, Channel channel, const GPtrArray *messages,
                                const Message *summary, GError **error)
{
    sql_begin(store);
    FOR_EACH (const Message, message, messages)
        sql_run(store, "DELETE FROM outbox WHERE channel = ? AND message_id = ?",
                VALUES(TEXT(channel_name(channel)), TEXT(message->id)));
    if (summary) {
        save_message(store, summary, channel);
        sql_run(store,
                "UPDATE outbox SET rowid = (SELECT min(rowid) - 1 FROM outbox) WHERE rowid = ?",
                VALUES(INTEGER(sqlite3_last_insert_rowid(store->db))));
    }
    return sql_check(store, error);
}

int store_count_outbox(Store *store, GError **error)
{
    int count = (int)sql_number(store, "SELECT count(DISTINCT message_id) FROM outbox", NULL);

    return sql_check(store, error) ? count : -1;
}
