/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The SQLite file in state_dir. A file that is corrupt, foreign or from a newer version is
 * refused and left as it is.
 *
 * FALSE, NULL or -1 sets the error, which names the file, and then the call has changed nothing.
 * The code is CHECKER_ERROR_VERSION for a newer file, and CHECKER_ERROR_LOCKED if another program
 * kept it locked. The caller owns each array, table and string.
 */
#pragma once

#include "model/case.h"
#include "model/impact.h"
#include "model/message.h"
#include "model/overview.h"
#include "model/warranty.h"
#include "model/workload.h"

typedef struct Store Store;

typedef enum {
    STORE_READ,  /* changes nothing; a file that is not there reads as empty */
    STORE_WRITE, /* makes the file, or checks it and brings its schema up to date */
} StoreMode;

gboolean store_exists(const char *state_dir);

/* Whether it exists, and this user may read it. */
gboolean store_is_readable(const char *state_dir);

Store *store_open(const char *state_dir, StoreMode mode, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Whether its file system still does. */
gboolean store_answers(const Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Finds out whether a write would fail, as on a full disk. */
gboolean store_test_write(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * A store that a run can lose (handle.c). Each failure is logged, and the run continues. After the
 * first, a store that was open to write is only read. All zero is a handle that was never opened.
 */
typedef struct {
    Store *store; /* NULL if it is not open */
    StoreMode mode;
    char *failure; /* the first; else NULL */
} StoreHandle;

void store_handle_open(StoreHandle *handle, const char *state_dir, StoreMode mode);
void store_handle_fail(StoreHandle *handle, const GError *error);

/* For after a long wait: gives the store up if its file system no longer answers. */
void store_handle_check(StoreHandle *handle);

/* Whether it is open, and has had no failure. */
gboolean store_handle_works(const StoreHandle *handle);

gboolean store_handle_can_write(const StoreHandle *handle);

/* The history does not keep what ended before this time. */
gint64 store_oldest_kept(int history_days, gint64 now);

/* Deletes what is older than that, if it takes writes. */
void store_handle_prune(StoreHandle *handle, int history_days);

void store_handle_clear(StoreHandle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoreHandle, store_handle_clear)

/* Reads the whole file to find damage. Opening it to write does that too, daily if it is large. */
gboolean store_check_integrity(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Drops what ended before that time. Open incidents with their test runs, and undelivered messages,
 * stay. So does each node's latest pass or failure of a test, for a year and a week.
 */
gboolean store_prune(Store *store, gint64 before, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Nodes (cases.c) */

/* Fills in each case's history, which must still be empty. */
gboolean store_load_cases(Store *store, const GPtrArray *cases, gint64 now,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Saves the cases' histories, evidence and new events, in one transaction. */
gboolean store_save_cases(Store *store, const GPtrArray *cases, gint64 now,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The outbox (outbox.c) */

typedef enum { CHANNEL_MAIL = 1 << 0, CHANNEL_WEBHOOK = 1 << 1, CHANNEL_COMMAND = 1 << 2 } Channel;

/* "mail", "webhook" or "command", for a single channel. */
const char *channel_name(Channel channel);

/*
 * Every Event that is not in a digest yet, and the id of the last. For CHANNEL_COMMAND that
 * includes the latest of each incident whose opening or end it has not been told of. Such an event
 * has no text if people need no notice of it.
 */
GPtrArray *store_load_unreported(Store *store, Channel channels, gint64 *last,
                                 GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* For a site without any channel: only the events of open incidents stay pending. */
gboolean store_drop_stale_unreported(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Queues the message on each channel. The events up to the id `last` then count as reported.
 * `events` are those that it has; only CHANNEL_COMMAND needs them.
 */
gboolean store_queue(Store *store, const Message *message, Channel channels,
                     const GPtrArray *events, gint64 last,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Every Message that is pending on a channel, oldest first. */
GPtrArray *store_load_outbox(Store *store, Channel channel,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Removes the message, or keeps it for the `pending` recipients if there are any. */
gboolean store_mark_delivered(Store *store, Channel channel, const Message *message, char **pending,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Removes the channel's messages in `messages`, and queues `summary`, if any, before the rest. */
gboolean store_replace_messages(Store *store, Channel channel, const GPtrArray *messages,
                                const Message *summary, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* How many messages are pending. */
int store_count_outbox(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The workloads that are running (samples.c) */

/* Fills in all that is stored of each Workload, which must not have any readings yet. */
gboolean store_load_workloads(Store *store, const GPtrArray *workloads,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Saves each Workload with its record, and adds its `hours` to the sums. Of one that is finished,
 * only the record stays. One that another run has saved since it was loaded is left as it is.
 */
gboolean store_save_workloads(Store *store, const GPtrArray *workloads, gint64 now,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Finishes those of a kind whose keys are not `present`, unless they were seen in that period. */
gboolean store_finish_absent(Store *store, const char *kind, GHashTable *present, gint64 from,
                             gint64 until, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The long records (records.c). Each is read as a Workload that finished when it was last seen. */

/* Those with that id or parent, or a pod's with that name. `handle`, if not NULL, must match too.
 */
GPtrArray *store_load_records(Store *store, const char *id, const char *handle,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The latest finished ones that have not been marked as published. */
GPtrArray *store_load_unpublished(Store *store, int limit,
                                  GError **error) G_GNUC_WARN_UNUSED_RESULT;
gboolean store_mark_published(Store *store, const GPtrArray *workloads,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Each Waste between two times, which are rounded down to the hour (waste.c). */
GPtrArray *store_load_waste(Store *store, gint64 since, gint64 until,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The mail to owners (reminders.c) */

/* Fills in the owner, whose name must be set. */
gboolean store_load_owner(Store *store, Owner *owner, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Queues the mail, and saves the owner. Each of the workloads, which may be NULL, is marked as
 * notified, with the time that its warnings say is announced.
 */
gboolean store_queue_reminder(Store *store, const Message *message, const Owner *owner,
                              const GPtrArray *workloads, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Counts the mail as delivered to the owner, for each workload whose GPUs were all idle in it. */
gboolean store_credit_reminder(Store *store, const Message *message, gint64 now,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Clears each Workload's warnings, but `notified` only where the caller has cleared that. */
gboolean store_reset_warnings(Store *store, const GPtrArray *workloads,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Drops the undelivered mail to owners from before that time, and counts it. */
int store_drop_reminders(Store *store, gint64 before, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The jobs that faults hit (impacts.c). Each Impact comes with its hits, and the oldest is first.
 */

GPtrArray *store_load_incident_impacts(Store *store, gint64 incident,
                                       GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Those of a node, or of a GPU's UUID or serial, from incidents that were open since then. */
GPtrArray *store_load_impacts(Store *store, const char *subject, gint64 since,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Those that hit a job with that id or parent. */
GPtrArray *store_load_job_impacts(Store *store, guint32 id,
                                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Those that have a hit whose mail is due. */
GPtrArray *store_load_unmailed_impacts(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Saves each Impact with its hits. One that has an id is added to the stored one. No mail is due
 * for a run that the same fault of the node has hit in an earlier incident. */
gboolean store_save_impacts(Store *store, const GPtrArray *impacts,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Queues each Message. The mail of the impacts' hits is then no longer due. */
gboolean store_queue_impact_mail(Store *store, const GPtrArray *messages, const GPtrArray *impacts,
                                 GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Adds what the records of jobs have for that period. `runs` leads from the name of each node of
 * interest to its array of NodeRun.
 */
gboolean store_load_runs(Store *store, GHashTable *runs, gint64 since, gint64 until,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* How far the record reaches (coverage.c, job-history.c) */

/* When a sweep's probe last showed no fault on the node but those on record; 0 if never. */
gint64 store_load_last_probe(Store *store, const char *node,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* For a job as a user names it, such as 88 or 88_3. The history has nothing from before `oldest`.
 */
JobHistory *store_load_job_history(Store *store, const char *name, gint64 oldest,
                                   GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Load tests (test-runs.c). store_save_cases() saves each run of a history that has changed. */

/* Each TestRun that is running, or whose folder is still to be removed; without its GPUs. */
GPtrArray *store_load_open_runs(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The one with that token, with its GPUs. NULL may come with no error. */
TestRun *store_load_run(Store *store, const char *token, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * For each node and test, the latest TestRun that passed or failed, with its GPUs, and the latest
 * that is RUN_UNKNOWN, without them. They are in the order in which they started.
 */
GPtrArray *store_load_latest_runs(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Each ended TestRun of a node, or of a GPU's UUID or serial, oldest first. For a GPU, each run has
 * only the GPUs of that board.
 */
GPtrArray *store_load_test_history(Store *store, const char *subject, gint64 since,
                                   GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Replaces, and reads, the list of OverdueTest. */
gboolean store_save_overdue(Store *store, const GPtrArray *overdue,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
GPtrArray *store_load_overdue(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The present state (status.c) */

/* The silences that have not ended, from a node's name to its Silence. */
GHashTable *store_load_silences(Store *store, gint64 now, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Sets each case's `silenced`, or its `silence_ended` for a day after that. */
gboolean store_mark_silenced(Store *store, const GPtrArray *cases, gint64 now,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Gives each node this silence. NULL ends their silences. */
gboolean store_set_silence(Store *store, char **nodes, const Silence *silence, gint64 now,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The consecutive sweeps that have not done their job. The event may be NULL. */
gboolean store_load_failed_sweeps(Store *store, Streak *failed,
                                  GError **error) G_GNUC_WARN_UNUSED_RESULT;
gboolean store_save_failed_sweeps(Store *store, const Streak *failed, const Event *event,
                                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Replaces the saved overview. Nodes that it does not list stay, unless it is of the `whole`
 * cluster. Of a sweep that failed, only the time and the failure are saved.
 */
gboolean store_save_overview(Store *store, const Overview *overview, gboolean whole,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The jobs with the most idle GPUs come first. */
Overview *store_load_overview(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* When that node (any node, for NULL) was last part of a complete sweep; 0 if never. */
gint64 store_load_last_complete(Store *store, const char *node,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The median time between the latest sweeps; 0 before there have been two. */
gint64 store_load_sweep_interval(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* People's notes on incidents (notes.c). Each array holds Note, oldest first. */

/* Adds the note's time, author and text to each Incident that does not have that text yet. */
gboolean store_add_note(Store *store, const GPtrArray *incidents, const Note *note,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

GPtrArray *store_load_incident_notes(Store *store, gint64 incident,
                                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Those of a node, or of a GPU's UUID or serial, from incidents that were open since then. */
GPtrArray *store_load_notes(Store *store, const char *subject, gint64 since,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The history (cases.c). `subject` is a node's name, or a GPU's UUID or serial. */

/* Each Incident that is open, sorted by node. */
GPtrArray *store_load_open_incidents(Store *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Each Event or Placement of the subject, oldest first. */
GPtrArray *store_load_events(Store *store, const char *subject, gint64 since,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;
GPtrArray *store_load_placements(Store *store, const char *subject,
                                 GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The `limit` worst nodes or GPUs since then, each an Offender. */
GPtrArray *store_load_worst(Store *store, gboolean by_gpu, gint64 since, gint64 now, int limit,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Warranty claims (warranty.c) */

/*
 * The incident with that id, or for 0 the subject's latest that has evidence, with that evidence
 * and its impacts. The subject may be NULL.
 */
Warranty *store_load_warranty(Store *store, const char *subject, gint64 incident,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Fills in each of its boards, of which only the id must be set. */
gboolean store_load_warranty_boards(Store *store, const Warranty *claim,
                                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
