/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mails the owners of idle workloads, through the outbox. */
#pragma once

#include "check/check.h"

typedef struct Reminder Reminder;

/* Reads the template and the address map. NULL sets the error. */
Reminder *reminder_new(const IdleSettings *idle, GError **error);
void reminder_free(Reminder *reminder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reminder, reminder_free)

/* Keeps other runs from mailing the same owners until this process ends. */
gboolean remind_lock(const Settings *settings, GError **error);

/*
 * Writes each owner one Message about all their idle workloads that are due one, and notes in each
 * Workload what was done. Unless the run is read-only, it queues them. The caller owns the array.
 */
GPtrArray *remind_owners(const Settings *settings, StoreHandle *store, const Reminder *reminder,
                         const GPtrArray *workloads, gint64 now);

/* Gives up the mail to owners that is a day old: its figures are stale, or its address is dead. */
void remind_expire(StoreHandle *store, gint64 now);
