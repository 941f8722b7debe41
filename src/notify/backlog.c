/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the outbox from growing without end, and a channel that works again from getting weeks of
 * old notices at once. What they said stays in the history.
 */
#include "notify/private.h"

#include <string.h>

#include "util/log.h"
#include "util/scan.h"
#include "util/span.h"
#include "util/text.h"

/* How a summary's id starts, and each of its lines about a notice. */
#define SUMMARY "summary."
#define ITEM "  "

enum {
    /* An outage is long once more notices than this wait, or a few have waited for a day. */
    MOST_WAITING = 10,
    FEW = 3,
    MOST_LINES = 200,
};

gboolean backlog_drop(Store *store, Channel channel, GError **error)
{
    g_autoptr(GPtrArray) messages = store_load_outbox(store, channel, error);

    if (!messages || messages->len == 0)
        return messages != NULL;
    if (!store_replace_messages(store, channel, messages, NULL, error))
        return FALSE;
    log_problem("dropped %u undelivered notice%s, since the settings no longer have the %s",
                messages->len, text_plural(messages->len),
                channel == CHANNEL_MAIL ? "mail enabled" : channel_name(channel));
    return TRUE;
}

static gboolean is_summary(const Message *message)
{
    return g_str_has_prefix(message->id, SUMMARY);
}

/* Adds a line for each notice that the message is or stands for, and counts them all. */
static int add_lines(const Message *message, GPtrArray *lines)
{
    g_autofree char *when = format_zoned(message->created);
    g_auto(GStrv) earlier = text_split(message->body, "\n");
    const char *count = message->body;

    if (!is_summary(message)) {
        g_ptr_array_add(lines, g_strconcat(ITEM, when, " ", message->subject, NULL));
        return 1;
    }
    for (char **line = earlier; *line; line++) {
        if (g_str_has_prefix(*line, ITEM))
            g_ptr_array_add(lines, g_strdup(*line));
    }
    int number = scan_number(&count);
    return CLAMP(number, 1, G_MAXINT / 2);
}

/* Its body starts with the count, which the next summary adds to. */
static Message *summarise(const GPtrArray *messages, const Cluster *cluster, gint64 now)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) body = g_string_new(NULL);
    int count = 0;

    FOR_EACH (const Message, message, messages)
        count += add_lines(message, lines);
    g_string_printf(body,
                    "%d notices could not be delivered in time, and this summary replaces them. "
                    "See \"gpu-checker status\" for the present state, and \"gpu-checker history "
                    "NODE\" for the details.%s\n\n",
                    count, count > MOST_LINES ? " These were the latest:" : "");
    for (guint i = lines->len - MIN(lines->len, MOST_LINES); i < lines->len; i++)
        g_string_append_printf(body, "%s\n", (const char *)lines->pdata[i]);
    g_autofree char *subject =
        g_strdup_printf(MESSAGE_TAG "summary of %d undelivered notices", count);
    Message *summary = message_new(subject, body->str, now);
    message_add_origin(summary, cluster_name(cluster));
    g_autofree char *id = summary->id;
    summary->id = g_strconcat(SUMMARY, id, NULL);
    return summary;
}

static gboolean is_long_outage(const GPtrArray *waiting, gint64 now)
{
    const Message *oldest = waiting->len > 1 ? waiting->pdata[0] : NULL;

    return oldest && (is_summary(oldest) || waiting->len > MOST_WAITING ||
                      (waiting->len >= FEW && now - oldest->created > DAY_S));
}

/* A summary would go to the other recipients too, so these are only dropped. */
static gboolean drop_half_delivered(Store *store, Channel channel, const GPtrArray *messages,
                                    gint64 now, GError **error)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();

    FOR_EACH (Message, message, messages) {
        if (message->pending && now - message->created > WEEK_S)
            g_ptr_array_add(old, message);
    }
    if (old->len == 0)
        return TRUE;
    if (!store_replace_messages(store, channel, old, NULL, error))
        return FALSE;
    log_problem("dropped %u notice%s that some recipients have not taken for a week", old->len,
                text_plural(old->len));
    return TRUE;
}

gboolean backlog_fold(Store *store, Channel channel, const Cluster *cluster, gint64 now,
                      GError **error)
{
    /* A summary would leave its pages and tickets open. */
    if (channel == CHANNEL_COMMAND)
        return TRUE;
    g_autoptr(GPtrArray) messages = store_load_outbox(store, channel, error);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    if (!messages)
        return FALSE;
    if (!drop_half_delivered(store, channel, messages, now, error))
        return FALSE;
    /* Not the mail to the owners of jobs, nor what some of its recipients have already. */
    FOR_EACH (Message, message, messages) {
        if (!*message->to && !message->pending)
            g_ptr_array_add(waiting, message);
    }
    if (!is_long_outage(waiting, now))
        return TRUE;
    g_autoptr(Message) summary = summarise(waiting, cluster, now);
    if (!store_replace_messages(store, channel, waiting, summary, error))
        return FALSE;
    log_problem("dropped %u notices that the %s has not taken; one summary replaces them",
                waiting->len, channel == CHANNEL_MAIL ? "mail server" : "webhook");
    return TRUE;
}
