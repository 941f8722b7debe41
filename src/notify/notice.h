/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paragraph that tells a person, who may have just woken, of one event. */
#pragma once

#include "model/case.h"

/* What stands between an event's name and its cause in a heading. */
const char *notice_joint(const Event *event);

/* Whether the paragraph would list the node's jobs. */
gboolean notice_wants_jobs(const Event *event);

/*
 * `jobs` holds every Job of the cluster, or is NULL if they are not known. `program` is what to
 * type for gpu-checker. The caller frees the text.
 */
char *notice_text(const Case *c, const Event *event, const GPtrArray *jobs, const char *program);
