/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gets a run's events to people, through the store's outbox, by mail and the webhook. */
#pragma once

#include "model/settings.h"
#include "slurm/cluster.h"
#include "store/store.h"

/* Gives its paragraph to each unsaved event that is to be reported. The cluster has the jobs. */
void outbox_write_notices(const Settings *settings, Cluster *cluster, const GPtrArray *cases);

/*
 * Queues one digest of all events that are not yet reported, and delivers all that the outbox
 * holds. A message with no recipients goes to whoever [email] names at the time. If the store has
 * failed, it sends the cases' events directly. `cluster` and `cases` may be NULL. What cannot be
 * delivered is logged with log_failure().
 */
void outbox_send(const Settings *settings, StoreHandle *store, Cluster *cluster,
                 const GPtrArray *cases, gint64 deadline_ms);
