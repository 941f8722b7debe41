/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides what to do about each node and what to report, from its verdict, its history and its
 * state in Slurm. It only changes the cases that it is given: it does no I/O and reads no clock.
 */
#pragma once

#include "model/case.h"
#include "model/settings.h"

typedef struct {
    const Settings *settings;
    gint64 now;
    gboolean has_history; /* it is real and will be kept; without that, the sweep resumes no node */
    gboolean lacks_history; /* it was not even read, so every drain looks new */
    const char *drainer;  /* who runs the drain command, to which neither the cap nor do_drain_nodes
                             applies; else NULL */
    guint nodes_in_scope; /* those with GPUs, for the cap */
} Policy;

/* Before the plan (reconcile.c, dropped.c, observe.c, proof.c, policy.c) */

/*
 * Reconciles the history with what Slurm says: crashed runs, the hook's drains, people's work, and
 * drains that Slurm has dropped. The case must have its silences.
 */
void policy_reconcile(const Policy *policy, Case *c);

/* What Slurm shows that it has done since that sighting, and that may have dropped a drain. */
Drop policy_find_drop(const Sighting *last, const Node *node);

/* Closes the incident of a node that Slurm no longer has. */
void policy_forget(const Policy *policy, Case *c);

/* Adds what the rules need to know of a node's history. */
void policy_add_history(const History *history, Criteria *criteria);

/* Takes what a new verdict leaves for the node's next probe, which may be in this run. */
void policy_note_verdict(Case *c);

/* Adds the probe and the test's result to the history. The plan does this first. */
void policy_observe(const Policy *policy, Case *c);

/* Whether the fault in the case's verdict could lead to anything, and so needs a second probe. */
gboolean policy_wants_confirmation(const Case *c);

/* Whether the case may get an act that is limited for the whole cluster: a drain or a reboot. */
gboolean policy_needs_cluster(const Policy *policy, const Case *c);

/* The plan (policy.c, bars.c, cap.c) */

/*
 * Plans the whole run: sets each decision, and records each act as the incident's intent. `nodes`
 * is every Node of the cluster; it may be NULL if no case needs the cluster.
 */
void policy_decide(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);

/* The store has failed: cancels every planned act but the drains, since the others rely on it. */
void policy_lose_history(Policy *policy, const GPtrArray *cases);

/* Decides again about a node whose test was started. One that has ended needs a new probe first. */
void policy_tested(const Policy *policy, Case *c);

/* Decides again about a node that we are powering up, and takes that node as Slurm now has it. */
void policy_powering_up(const Policy *policy, Case *c, Node *node);

/* Whether drains that are made at the same moment could exceed the cap. */
gboolean policy_cap_can_be_exceeded(const Policy *policy, const GPtrArray *nodes);

/* Whether our drain of the node is beyond the cap, counted by the reasons' times and then names. */
gboolean policy_is_beyond_cap(const Policy *policy, const GPtrArray *nodes, const Node *node);

/* Whether a drain is so, and so new that its hook may be about to lift it. */
gboolean policy_has_fresh_surplus(const Policy *policy, const GPtrArray *nodes);

typedef enum { RESUME_BY_SWEEP, RESUME_BY_PERSON, RESUME_BY_FORCE } ResumeBy;

/* What bars a resume, in the order in which it is looked for. */
typedef enum {
    BAR_NONE,
    /* These bar every resume. */
    BAR_NOT_OURS,
    BAR_REBOOT_PENDING,
    BAR_REGISTRATION,
    /* The node does not read clean. --force overrides these. */
    BAR_NOT_CHECKED,
    BAR_FAULTY,
    BAR_UNKNOWN,
    BAR_UNREAD,
    BAR_DOUBT,
    BAR_RULE_NOT_PASSED,
    /* It does, but that is no proof of repair. --force overrides these too. */
    BAR_WORN,
    BAR_TEST_FAILED,
    BAR_LINE_GONE,
    BAR_NOT_RETESTED,
    BAR_HEATED,
    BAR_WRONG_RESULT,
    /* A load test has the GPUs. --force stops it. */
    BAR_UNDER_TEST,
    /* These bar only the sweep. */
    BAR_SILENCED,
    BAR_NO_HISTORY, /* with load tests, which only the history knows, it bars a person too */
    BAR_NO_PROOF,
    BAR_OUTLIVED,
    BAR_HANDED_OVER,
    BAR_DISABLED,
    BAR_WEEK_LIMIT,
    BAR_NO_TEST_RESULT,
    BAR_NOT_REBOOTED,
    BAR_DOWN,
    BAR_PASSES,
    BAR_CLEAN_TIME,
    BAR_REPORT_ONLY,
    BAR_TEST,
    BAR_LOAD_TEST,
} Bar;

/* The first thing that bars the node's resume. The sweep and the resume command both ask this. */
Bar policy_find_bar(const Policy *policy, const Case *c, ResumeBy by);

/* That bar in words, for the caller to free. */
char *policy_describe_bar(const Policy *policy, const Case *c, Bar bar) G_GNUC_WARN_UNUSED_RESULT;

/* The act and its result (policy.c, reconcile.c, people.c, cap.c) */

/* Whether the node, as it is at the last moment, still allows the decided act or load test. */
gboolean policy_allows(const Case *c, const Node *node);

/* Records the act. `node` is as it was just before, and `made` what policy_allows() said. */
void policy_acted(const Policy *policy, Case *c, const Node *node, gboolean made);

/* Records, in place of that, that the drain was beyond the cap and has been lifted again. */
void policy_withdrew(const Policy *policy, Case *c);

/* Takes Slurm's time for our drain from the node, to know that drain from a later one. */
void policy_note_drain(Case *c, const Node *node);

/* Records that the act failed. If it may yet take effect, the intent stays for the next run. */
void policy_failed(const Policy *policy, Case *c, const char *cause, gboolean may_take_effect);

/*
 * Records that a person ended the incident with the resume command, which acknowledges the kernel
 * log as last seen.
 */
void policy_resumed_by_command(const Policy *policy, Case *c, const char *note);

/* The sweep itself (failing.c) */

/*
 * A sweep counts as failed from its start, since it may be killed, until it ends with no `failure`.
 * Each gives the event to report, for the caller to free; mostly NULL.
 */
Event *policy_sweep_begins(Streak *failed, gint64 now) G_GNUC_WARN_UNUSED_RESULT;
Event *policy_sweep_ends(Streak *failed, const char *failure, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* Our drain reasons, "CAUSE [gpu-checker:CODE]" (reason.c). The caller frees each result. */

char *reason_format(const Finding *finding) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The reason as we wrote it, less what Slurm appended, if the node has our drain; else NULL. A
 * reason that a person edited is not ours.
 */
char *reason_ours(const Node *node) G_GNUC_WARN_UNUSED_RESULT;

/* Whether the node is in service, or out of it with no reason but Slurm's own words for a state. */
gboolean reason_is_nobodys(const Node *node);

/* The fault that such a reason names, as far as the reason says. */
Finding *reason_finding(const char *reason) G_GNUC_WARN_UNUSED_RESULT;
