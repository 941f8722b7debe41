/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides what to do about each node and what to tell people, from its verdict, its history and
 * its state in Slurm. It only changes the cases that it is given: it does no I/O and reads no
 * clock. A run calls these in the order in which they stand here.
 */
#pragma once

#include "model/case.h"
#include "model/settings.h"

typedef struct {
    const Settings *settings;
    gint64 now;
    /* Whether the history is real and will be kept. Without that, no node is brought back. */
    gboolean has_history;
    guint nodes_in_scope; /* those with GPUs, for the cap */
} Policy;

/* Squares the history with what Slurm says now: crashed runs, the hook's drains, people's edits. */
void policy_reconcile(const Policy *policy, Case *c);

/* Closes the incident of a node that Slurm no longer has. */
void policy_forget(const Policy *policy, Case *c);

/* Adds what the rules need to know of a node's past. */
void policy_add_history(const History *history, Criteria *criteria);

/* Whether the fault in the case's verdict could lead to anything, and so needs a second probe. */
gboolean policy_wants_confirmation(const Case *c);

gboolean policy_needs_cluster(const Policy *policy, const Case *c);

/*
 * Plans the whole run: sets each decision, and records each act as the incident's intent. `nodes`
 * is every Node of the cluster; it may be NULL if no case needs the cluster.
 */
void policy_decide(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);

/* The store has failed: cancels every planned act but the drains, since the others rely on it. */
void policy_lose_history(Policy *policy, const GPtrArray *cases);

/* Decides again about a node whose test has ended. */
void policy_tested(const Policy *policy, Case *c);

/* Whether the decided act may still be done to the node as it is at the last moment. */
gboolean policy_allows(const Case *c, const Node *node);

/* Records the act. `node` is as it was just before, and `made` what policy_allows() said. */
void policy_acted(const Policy *policy, Case *c, const Node *node, gboolean made);

/* Takes Slurm's time for our drain from the node as it is just after, to know it from a later one.
 */
void policy_note_drain(Case *c, const Node *node);

/* Records that the act failed. If it may yet take effect, the intent stays for the next run. */
void policy_failed(const Policy *policy, Case *c, const char *cause, gboolean may_take_effect);

/* Why the node's verdict is no ground to return our drain by hand, or NULL. The caller frees it. */
char *policy_objection(const Case *c);

/* Records that a person returned our drain, which settles the kernel log as last seen. */
void policy_returned_by_hand(const Policy *policy, Case *c, const char *note);
