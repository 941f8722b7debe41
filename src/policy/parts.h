/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the policy's files share. */
#pragma once

#include "policy/policy.h"

enum {
    DAY_S = 86400
};

/* incident.c */

/* Adds an event about the open incident, with a note if `format` is not NULL. */
Event *incident_record(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Whether people have yet to hear this kind of news of the incident. They then count as told. */
gboolean incident_is_news(Incident *incident, EventKind kind);

/* Opens an incident for a confirmed fault, and keeps an open one up with the latest probe. */
void incident_observe(const Policy *policy, Case *c);

/* The first fault in the case's verdict that its open incident has not had, or NULL. */
const Finding *incident_find_new_fault(const Case *c);

void incident_close(const Policy *policy, Case *c);

/* Whether the node has left the incident's drain, and been drained again in the same words. */
gboolean incident_is_superseded(const Incident *incident, const Node *node);

/* Starts the count of passes again. */
void incident_setback(Incident *incident);

/* Says whose reason or which state keeps us from the node. */
void incident_leave_alone(Case *c, const Node *node);

/* streaks.c: warnings and unknown results that last. */
void streaks_observe(const Policy *policy, Case *c);

/* boards.c: which board sits in which slot. */
void boards_observe(const Policy *policy, Case *c);

/* cap.c: of the cases whose act is a drain, holds back those that the cap does not admit. */
void cap_apply(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);

/* comeback.c: the way back for a node that bears our drain. */
const char *comeback_outlook(const Policy *policy, const Case *c);
gboolean comeback_awaits_boot(const Case *c);
gboolean comeback_reboot_on_trial(const Case *c);
void comeback_judge_reboot(const Policy *policy, Case *c);
void comeback_decide(const Policy *policy, Case *c);
gboolean comeback_wants_reboot(const Policy *policy, const Case *c);
void comeback_limit_reboots(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases);
void comeback_rebooted(const Policy *policy, Case *c);
void comeback_resumed(const Policy *policy, Case *c);
