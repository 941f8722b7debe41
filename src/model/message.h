/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Something to tell people, by mail or webhook. */
#pragma once

#include <glib.h>

/* How the id of a message to the owner of idle GPUs starts. */
#define MESSAGE_REMINDER "idle."

typedef struct {
    char *id;       /* the Message-ID without its brackets, the same on every attempt */
    gint64 created; /* seconds since the epoch */
    char **to;      /* never NULL, like cc */
    char **cc;
    char **pending; /* those of them who are still owed it, or NULL for all */
    char *subject;
    char *body; /* UTF-8, with LF line ends */
} Message;

/* With a new id and no recipients. */
Message *message_new(const char *subject, const char *body, gint64 now);
void message_free(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_free)
