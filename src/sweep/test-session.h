/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of the test command share: its nodes, and how far each has come. */
#pragma once

#include "sweep/steps.h"

/* One of the nodes. */
typedef struct {
    guint place;         /* of its Case among the results */
    GQueue tests;        /* LoadTest: those that are still to start */
    GPtrArray *tokens;   /* of this command's runs; it waits for the last until it is done */
    gboolean knows_wait; /* it has said that it waits for a run of someone else */
    gboolean is_done;
} Subject;

typedef struct {
    const Site *site;
    const TestOptions *options;
    StoreHandle store;
    GPtrArray *results;   /* each node's Case from its latest turn */
    GHashTable *subjects; /* from a node's name to its Subject */
    gint64 started_ms;
} Session;

/* The nodes, and the progress on standard error (test-session.c) */

/* Fills in `results` and `subjects`. */
gboolean session_select(Session *session, const char *list,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

Subject *session_subject(const Session *session, const Case *c);

/* The cases that are not done. The caller owns the array alone. */
GPtrArray *session_list_pending(const Session *session) G_GNUC_WARN_UNUSED_RESULT;

/* Whether this command has added the run, which may be NULL. */
gboolean session_owns_run(const Subject *subject, const TestRun *run);

/* Whether the case has a run that is running, and still within its time. */
gboolean session_may_wait(const Case *c);

/* A line that says that the run has started, or how it has ended. */
void session_tell(const Session *session, const TestRun *run);

void session_show_wait(const Session *session, guint pending);

/* Collects, probes, drains, and starts each pending node's next test (test-turn.c). */
gboolean session_take_turn(Session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;
