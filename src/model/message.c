/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/message.h"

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
