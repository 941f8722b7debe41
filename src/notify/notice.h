/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The text of notices: a paragraph for each event, and one digest for the events of a run. Nothing
 * here does I/O or reads a clock. The caller owns each result.
 */
#pragma once

#include "model/message.h"
#include "report/report.h"

/* One event (notice.c) */

/* The text between an event's name and its cause in a heading. */
const char *notice_separator(const Event *event);

/* Whether the paragraph lists the node's jobs. */
gboolean notice_wants_jobs(const Event *event);

/*
 * `jobs` holds every Job of the cluster, or is NULL if they are not known. `program` is the command
 * that runs gpu-checker with this configuration.
 */
char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs,
                  const char *program) G_GNUC_WARN_UNUSED_RESULT;

/* All events of a run (digest.c) */

/*
 * There must be at least one Event, and each must have its text. The digest ends with how many of
 * the cluster's `nodes` are out of service, and with `store_failure`. Both may be NULL.
 */
Message *digest_compose(const GPtrArray *events, const GPtrArray *nodes, const char *store_failure,
                        FoldFunc fold, gint64 now) G_GNUC_WARN_UNUSED_RESULT;
