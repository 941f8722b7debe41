/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of notify/ share. The caller owns each result. */
#pragma once

#include "notify/notify.h"
#include "report/report.h"

/* An event's paragraph (notice.c) */

/* The line before the commands to paste, each of which is indented by four. */
#define NEXT_HEADING "  Next:"
#define NEXT_STEPS NEXT_HEADING "\n"

typedef enum {
    SHOW_FINDINGS = 1 << 0, /* and the node's jobs */
    SUGGEST_SILENCE = 1 << 1,
    SUGGEST_DRAIN = 1 << 2, /* if the node is in service */
    SUGGEST_REMEDY = 1 << 3,
    SUGGEST_NOTHING = 1 << 4,
    ONE_FOR_ALL = 1 << 5,    /* the nodes share one paragraph, since one cause is likely */
    SUGGEST_DOCTOR = 1 << 6, /* and nothing about a node */
    SUGGEST_POWER_UP = 1 << 7,
    DRAIN_ALL = 1 << 8, /* the digest has one command that drains all such nodes */
    URGENT = 1 << 9,    /* such kinds come first */
} NoticeFlags;

gboolean notice_has(const Event *event, NoticeFlags flag);

/*
 * `jobs` holds every Job of the cluster, or is NULL if they are not known. `program` is the command
 * that runs gpu-checker with this configuration. An event about the sweep needs no case.
 */
char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs,
                  const char *program) G_GNUC_WARN_UNUSED_RESULT;

/* Adds to the paragraph the event's notes, and the jobs that each Impact hit unless that is NULL.
 */
void notice_add_later(Event *event, const GPtrArray *impacts);

/* The word, quoted if a shell needs that. */
char *notice_quote(const char *word) G_GNUC_WARN_UNUSED_RESULT;

/* The message with all paragraphs (digest.c) */

typedef struct {
    const GPtrArray *events;   /* at least one Event, each with its text */
    const GPtrArray *nodes;    /* to say how many are out of service; may be NULL */
    const char *store_failure; /* may be NULL */
    const char *program;       /* as for notice_text() */
    FoldFunc fold;
    gint64 now;
} Digest;

Message *digest_compose(const Digest *digest) G_GNUC_WARN_UNUSED_RESULT;

/* The last paragraph of such a digest, as a message of its own. */
Message *digest_store_failure(const char *failure, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* What no channel will deliver (backlog.c). FALSE sets the store's error. */

/* Drops the channel's messages, with a line in the log. */
gboolean backlog_drop(Store *store, Channel channel, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* After a long outage, puts one summary in place of the channel's notices. */
gboolean backlog_fold(Store *store, Channel channel, const Cluster *cluster, gint64 now,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* What has been sent while the store could not record it (marks.c). A key is any text. */

gboolean marks_has(const Settings *settings, const char *key);
void marks_add(const Settings *settings, const char *key);
void marks_clear(const Settings *settings);

/*
 * One plain-text MIME message with `eol` for its line ends. `from` must be a valid mailbox;
 * recipients that are not valid addresses are left out. `signature` may be NULL.
 */
char *mime_compose(const Message *message, const char *from, const char *signature,
                   const char *eol) G_GNUC_WARN_UNUSED_RESULT;

/* The address, with this machine's full name if it has only the short one, or no domain. */
char *mime_qualify(const char *address) G_GNUC_WARN_UNUSED_RESULT;

/* The JSON that webhook_send() posts. */
char *webhook_payload(const Message *message) G_GNUC_WARN_UNUSED_RESULT;
