/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of notify/ share. The caller owns each result. */
#pragma once

#include "notify/notify.h"
#include "report/report.h"

/* Whether the event's paragraph lists the node's jobs. */
gboolean notice_wants_jobs(const Event *event);

/*
 * `jobs` holds every Job of the cluster, or is NULL if they are not known. `program` is the command
 * that runs gpu-checker with this configuration. An event about the sweep needs no case.
 */
char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs,
                  const char *program) G_GNUC_WARN_UNUSED_RESULT;

/* Adds to the event's paragraph the jobs that each Impact of its incident hit. */
void notice_add_impacts(Event *event, const GPtrArray *impacts);

/*
 * There must be at least one Event, and each must have its text. The digest ends with how many of
 * the cluster's `nodes` are out of service, and with `store_failure`. Both may be NULL.
 */
Message *notice_digest(const GPtrArray *events, const GPtrArray *nodes, const char *store_failure,
                       FoldFunc fold, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* The same last paragraph as a message of its own. */
Message *notice_store_failure(const char *failure, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* What no channel will deliver (backlog.c). FALSE sets the store's error. */

/* Drops the channel's messages, with a line in the log. */
gboolean backlog_drop(Store *store, Channel channel, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* After a long outage, puts one summary in place of the channel's notices. */
gboolean backlog_fold(Store *store, Channel channel, gint64 now,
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

/* The address, with this machine's name added if it has no domain. */
char *mime_qualify(const char *address) G_GNUC_WARN_UNUSED_RESULT;

/* The JSON that webhook_send() posts. */
char *webhook_payload(const Message *message) G_GNUC_WARN_UNUSED_RESULT;
