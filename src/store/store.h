/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The SQLite file in state_dir. A file that is corrupt, foreign or from a newer version is
 * refused and left as it is. Every error names the file.
 */
#pragma once

#include "model/case.h"
#include "model/message.h"
#include "model/overview.h"
#include "model/workload.h"

typedef struct Store Store;

typedef enum {
    STORE_READ,  /* changes nothing; a file that is not there reads as empty */
    STORE_WRITE, /* makes the file, or checks it and brings its schema up to date */
} StoreMode;

gboolean store_exists(const char *state_dir);
Store *store_open(const char *state_dir, StoreMode mode, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/*
 * A store that a run can lose (store/handle.c). The first failure is logged and closes the store,
 * and the run continues without it. All zero is a handle that was never opened.
 */
typedef struct {
    Store *store; /* NULL if it is not open */
    StoreMode mode;
    char *failure; /* why it was lost; else NULL */
} StoreHandle;

void store_handle_open(StoreHandle *handle, const char *state_dir, StoreMode mode);
void store_handle_fail(StoreHandle *handle, const GError *error);
gboolean store_handle_can_write(const StoreHandle *handle);
void store_handle_clear(StoreHandle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoreHandle, store_handle_clear)

/* Reads the whole file for damage, as opening it to write does. */
gboolean store_check_sound(Store *store, GError **error);

/* Drops what ended before that time. Open incidents and undelivered messages stay. */
gboolean store_prune(Store *store, gint64 before, GError **error);

/* Nodes (store/nodes.c) */

/* Fills in each case's history, which must still be empty. */
gboolean store_load_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error);

/* Saves the cases' histories, evidence and new events, in one transaction. */
gboolean store_save_cases(Store *store, const GPtrArray *cases, gint64 now, GError **error);

/* Silences (store/silences.c) */

/* Those in force, from a node's name to its Silence. The caller owns the table. */
GHashTable *store_load_silences(Store *store, gint64 now, GError **error);

/* Gives each node this silence, or lifts theirs if it is NULL. */
gboolean store_set_silence(Store *store, char **nodes, const Silence *silence, GError **error);

/* The outbox (store/outbox.c) */

typedef enum {
    CHANNEL_MAIL = 1 << 0,
    CHANNEL_WEBHOOK = 1 << 1
} Channel;

/* Every Event that is owed a place in a digest, and the id of the last. The caller owns them. */
GPtrArray *store_load_untold(Store *store, gint64 *last, GError **error);

/* For when there is no way to tell anyone: keeps owed only what concerns an open incident. */
gboolean store_drop_stale_untold(Store *store, GError **error);

/* Queues the message on each channel, and marks the events up to `last` (or none, for 0) told. */
gboolean store_queue(Store *store, const Message *message, Channel channels, gint64 last,
                     GError **error);

/* Every Message that is owed on a channel, oldest first. The caller owns them. */
GPtrArray *store_load_outbox(Store *store, Channel channel, GError **error);

/* Takes the message out, or keeps it for the `pending` recipients if there are any. */
gboolean store_delivered(Store *store, Channel channel, const Message *message, char **pending,
                         GError **error);

/* -1 sets the error. */
int store_count_outbox(Store *store, GError **error);

/* The use of GPUs (store/samples.c) */

/* Fills in each Workload's samples, which must still be empty, and its times. */
gboolean store_load_workloads(Store *store, const GPtrArray *workloads, GError **error);

/*
 * Saves the samples, and adds to the daily sums the time that each Workload has held its GPUs
 * since its last count, and the sampled and idle time of each Waste. It forgets the workloads that
 * were last saved before `oldest`, unless their owners were told since `told_since`.
 */
gboolean store_save_workloads(Store *store, const GPtrArray *workloads, const GPtrArray *sums,
                              gint64 now, gint64 oldest, gint64 told_since, GError **error);

/* Records that each Workload's owner has been told. */
gboolean store_mark_notified(Store *store, const GPtrArray *workloads, gint64 now, GError **error);

/* Drops the undelivered mail to owners from before that time, and counts it. -1 sets the error. */
int store_drop_reminders(Store *store, gint64 before, GError **error);

/* Each user's Waste from the day of that time on, the most idle first. The caller owns them. */
GPtrArray *store_load_waste(Store *store, gint64 since, GError **error);

/* The latest sweep (store/overview.c) */

/*
 * Of a sweep with a failure, it keeps only that. Otherwise the overview replaces the last one, but
 * the nodes of other nodes stay unless it is of the `whole` cluster.
 */
gboolean store_save_overview(Store *store, const Overview *overview, gboolean whole,
                             GError **error);

/* The most wasteful jobs come first. The caller owns it. */
Overview *store_load_overview(Store *store, GError **error);

/* When that node, or for NULL any, was last part of a complete sweep, or 0. -1 sets the error. */
gint64 store_last_complete(Store *store, const char *node, GError **error);

/* Questions about the past (store/record.c). The caller owns each array. */

/* Each Incident that is open, by node. */
GPtrArray *store_open_incidents(Store *store, GError **error);

/* In these, `subject` is a node's name, or a GPU's UUID or serial. Oldest come first. */
GPtrArray *store_events_of(Store *store, const char *subject, gint64 since, GError **error);
GPtrArray *store_placements_of(Store *store, const char *subject, GError **error);

/* Of the incident with that id, or for 0 the subject's latest that has any. NULL sets the error. */
char *store_evidence_of(Store *store, const char *subject, gint64 incident, GError **error);

/* The `limit` worst nodes or GPUs since then, each an Offender. */
GPtrArray *store_worst(Store *store, gboolean by_gpu, gint64 since, gint64 now, int limit,
                       GError **error);
