/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One node on its way through one run: what is known of it, and what is decided. */
#pragma once

#include "model/history.h"
#include "model/node.h"
#include "model/settings.h"
#include "model/snapshot.h"
#include "model/verdict.h"

/* What a run did about a node, as the table and the JSON name it. */
typedef enum {
    ACTION_NONE,
    ACTION_DRAINED,
    ACTION_WOULD_DRAIN,
    ACTION_OVER_CAP,
    ACTION_LEFT_ALONE,
    ACTION_SILENCED,
    ACTION_STILL_DRAINED,
    ACTION_TESTING,
    ACTION_REBOOTING,
    ACTION_WOULD_REBOOT,
    ACTION_POWERING_UP,
    ACTION_WOULD_POWER_UP,
    ACTION_RESUMED,
    ACTION_WOULD_RESUME,
    ACTION_FAILED,
} Action;

typedef enum { TEST_NONE, TEST_RUNNING, TEST_PASSED, TEST_FAILED } TestState;

typedef struct {
    Act act;      /* what is still to be done */
    char *reason; /* for a drain */
    gboolean by_person;
    const LoadTest *load_test; /* to start before the node is resumed; else NULL */
    Action action;
    char *why; /* a few words that go with the action; may be NULL */
} Decision;

typedef struct {
    Node *node;
    History *history;            /* never NULL; the policy brings it up to date */
    char *skipped;               /* why it is not checked; else NULL */
    gboolean silenced;           /* or in maintenance; once set, it stays for the run */
    gint64 silence_ended;        /* when its latest silence did, if that is recent; else 0 */
    gboolean handed_back;        /* this run has the first probe since people were at work on it */
    gboolean has_new_controller; /* slurmctld has started since it was last seen out of service */

    Snapshot *snapshot;  /* NULL if it was not probed */
    Verdict *verdict;    /* NULL if it was not judged */
    gboolean reached;    /* the probe ran on it */
    gint64 faulty_since; /* the end of its first probe in this run that showed a fault; else 0 */
    GPtrArray *suspects; /* the code and the GPU's address of each fault in its earlier probes */
    char *doubt;         /* the cause of a fault that no later probe showed */
    char *evidence;      /* in its saved form, if it is faulty */
    int outage_nodes;    /* how many share its trouble with ports, if enough do; else 0 */
    Part outage_port;    /* the first of its ports that this sweep has added to that outage */
    TestState test;      /* of the incident's open test */
    char *test_output;
    gboolean passed_by_hand; /* a load test that a person started has passed in this run */
    GPtrArray *resume_tests; /* LoadTest: those of [resume] tests that apply to the node */

    Decision decision;
    GPtrArray *events; /* Event, of this run */
    guint events_saved;
    GPtrArray *closed; /* Incident, closed in this run */
} Case;

/* NULL for none. */
extern const char *const action_names[];

/* An empty array that owns its cases. */
GPtrArray *case_array_new(void);

/* Adds a case that takes the node and has an empty history, and gives that case. */
Case *case_array_add(GPtrArray *cases, Node *node);

Result case_result(const Case *c);

/* Whether every GPU was read, and no probe of this run showed a fault. */
gboolean case_is_clean(const Case *c);

/* Whether the finding is a fault, and an earlier probe showed its code or a fault of its GPU. */
gboolean case_confirms(const Case *c, const Finding *finding);

/* Whether the finding is put down to an outage that the node shares with others. */
gboolean case_blames_outage(const Case *c, const Finding *finding);

/* The first confirmed fault in the verdict, with those of an outage last; or NULL. */
const Finding *case_confirmed_fault(const Case *c);

/* Sets the action, and its words if `format` is not NULL. */
void case_set_action(Case *c, Action action, const char *format, ...) G_GNUC_PRINTF(3, 4);
