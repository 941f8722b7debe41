/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gets the run's news to people: into the logs, and through the outbox to mail and the webhook. */
#pragma once

#include "check/run.h"

/* A line for each node that is not simply well, for each event, and for the whole. */
void tell_logs(const Run *run);

/*
 * Queues one digest of all that is untold, and delivers all that the outbox holds. A message with
 * no recipients goes to whoever [email] names at the time. With no store, it sends directly.
 */
void tell_people(Run *run);
