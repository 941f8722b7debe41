/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/message.h"

#include <string.h>

#include "util/text.h"

Message *message_new(const char *subject, const char *body, gint64 now)
{
    Message *message = g_new0(Message, 1);
    g_autofree char *unique = g_uuid_string_random();

    message->id = g_strdup_printf("%s.gpu-checker@%s", unique, g_get_host_name());
    message->created = now;
    message->to = g_new0(char *, 1);
    message->cc = g_new0(char *, 1);
    message->subject = g_strdup(subject);
    message->body = g_strdup(body);
    return message;
}

void message_free(Message *message)
{
    if (!message)
        return;
    g_free(message->id);
    g_strfreev(message->to);
    g_strfreev(message->cc);
    g_strfreev(message->reply_to);
    g_strfreev(message->pending);
    g_free(message->subject);
    g_free(message->body);
    g_free(message->document);
    g_free(message);
}

void message_add_origin(Message *message, const char *cluster)
{
    g_autofree char *zone = format_zone(message->created);
    g_autofree char *subject = message->subject;
    g_autofree char *body = message->body;

    message->cluster = g_intern_string(cluster);
    if (cluster && g_str_has_prefix(subject, MESSAGE_TAG))
        message->subject =
            g_strdup_printf(MESSAGE_TAG "[%s] %s", cluster, subject + strlen(MESSAGE_TAG));
    else
        message->subject = g_strdup(subject);
    message->body =
        g_strdup_printf("%s%s\nSent from %s%s%s. Times are in %s.\n", body,
                        g_str_has_suffix(body, "\n") ? "" : "\n", g_get_host_name(),
                        cluster ? ", for the cluster " : "", text_or_empty(cluster), zone);
}
