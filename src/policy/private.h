/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the policy's files share. Each file calls only those that stand above it here. */
#pragma once

#include "policy/policy.h"

/* Phases and events (incident.c) */

/* The only function that changes a phase. A change that the diagram lacks is a bug. */
void incident_enter(Incident *incident, Phase phase);

/* Takes the finding. */
void incident_open(Case *c, Finding *finding, gint64 since);
void incident_close(const Policy *policy, Case *c);

/* Takes the finding, and lets it name the incident. */
void incident_set_finding(Incident *incident, Finding *finding);

/* Adds an event about the open incident, with a note if `format` is not NULL. */
Event *incident_record(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* TRUE only the first time that it is asked for a kind, so that each is reported once. */
gboolean incident_is_first_notice(Incident *incident, EventKind kind);

/* Whether the node still has the incident's drain. `ours` is its reason_ours(), or NULL. */
gboolean incident_owns_drain(const Incident *incident, const Node *node, const char *ours);

/* The cap (cap.c): cancels the planned drains that would exceed it. */
void cap_apply(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);

/* From our drain back to service (recovery.c) */

/* One sentence on what will happen to a node that has our drain. */
const char *recovery_outlook(const Policy *policy, const Case *c);

/* Whether the incident's fault needs a reboot, and the node has had none since. */
gboolean recovery_needs_boot(const Case *c);

/* Whether the node has booted since our reboot, and a fault would now mark it for replacement. */
gboolean recovery_is_after_reboot(const Case *c);

/* Marks the node for replacement if so, and if a fault is confirmed. */
void recovery_judge_reboot(const Policy *policy, Case *c);

/* Starts the count of passes again, if the node has our drain. */
void recovery_restart(const Case *c);

void recovery_decide(const Policy *policy, Case *c);
gboolean recovery_wants_reboot(const Policy *policy, const Case *c);
void recovery_limit_reboots(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);
void recovery_rebooted(const Policy *policy, Case *c);
void recovery_resumed(const Policy *policy, Case *c);

/* What a probe adds to the history (observe.c) */

/* The verdict's first fault, or confirmed one, that the open incident has not had; or NULL. */
const Finding *observe_find_new_fault(const Case *c, gboolean confirmed);

/* Opens an incident for a confirmed fault, and keeps an open one up with the latest probe. */
void observe_faults(const Policy *policy, Case *c);

/* Counts consecutive sweeps with a warning, no result or no kernel log, and reports each once. */
void observe_streaks(const Policy *policy, Case *c);

/* Notes which board sits in which slot. */
void observe_boards(const Policy *policy, Case *c);
