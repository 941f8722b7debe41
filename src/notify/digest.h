/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One message for all the events of a run. */
#pragma once

#include "model/event.h"
#include "model/message.h"

/* How much of the cluster is out, given its Node array, as a sentence. The caller frees it. */
char *digest_share(const GPtrArray *nodes);

/* Each event must have its text. `remarks` are lines that follow the summary. */
Message *digest_compose(const GPtrArray *events, const char *remarks, gint64 now);
