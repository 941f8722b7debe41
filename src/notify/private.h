/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The texts that notify/ sends. The caller owns each result. */
#pragma once

#include "notify/notify.h"
#include "report/report.h"

/* Whether the event's paragraph lists the node's jobs. */
gboolean notice_wants_jobs(const Event *event);

/*
 * `jobs` holds every Job of the cluster, or is NULL if they are not known. `program` is the command
 * that runs gpu-checker with this configuration.
 */
char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs,
                  const char *program) G_GNUC_WARN_UNUSED_RESULT;

/*
 * There must be at least one Event, and each must have its text. The digest ends with how many of
 * the cluster's `nodes` are out of service, and with `store_failure`. Both may be NULL.
 */
Message *notice_digest(const GPtrArray *events, const GPtrArray *nodes, const char *store_failure,
                       FoldFunc fold, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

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
