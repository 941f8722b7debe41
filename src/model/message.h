/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A message for people, to be sent by mail, the webhook or the site's command. */
#pragma once

#include <glib.h>

/* How the id of a message to the owner of idle GPUs starts. */
#define MESSAGE_REMINDER "idle."

/* How a subject starts, unless a site may have written it. */
#define MESSAGE_TAG "[gpu-checker] "

typedef struct {
    char *id;       /* the Message-ID without its brackets, the same on every attempt */
    gint64 created; /* seconds since the epoch */
    char **to;      /* never NULL, like cc */
    char **cc;
    char **reply_to; /* or NULL */
    char **pending;  /* the recipients who have not received it yet; NULL means all */
    char *subject;
    char *body;          /* UTF-8, with LF line ends */
    const char *cluster; /* what message_add_origin() was given; not stored */
    char *document;      /* the JSON for the command; or NULL */
} Message;

/* A message with a new id and no recipients. The caller owns it. */
Message *message_new(const char *subject, const char *body, gint64 now) G_GNUC_WARN_UNUSED_RESULT;
void message_free(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_free)

/*
 * Adds a last line with the cluster, this machine and the time zone, and puts the cluster's name
 * after a MESSAGE_TAG. `cluster` may be NULL.
 */
void message_add_origin(Message *message, const char *cluster);
