/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An incident's phases and events: when it opens and closes, and which phase may follow which. */
#include "policy/private.h"

#define TO(phase) (1U << PHASE_##phase)

/* What can happen to any node with our drain: it fails a probe, or someone takes it over. */
#define SETBACKS (TO(DRAINED) | TO(REBOOTING) | TO(NEEDS_REPLACEMENT) | TO(HANDED_OVER))

/* The diagram in gpu-checker(8). An incident can close in any phase. */
static const guint next_phases[PHASE_COUNT] = {
    [PHASE_OPEN] = TO(OVER_CAP) | TO(DRAINED),
    [PHASE_OVER_CAP] = TO(DRAINED),
    [PHASE_DRAINED] = SETBACKS | TO(PROVING) | TO(WAITING),
    [PHASE_REBOOTING] = SETBACKS | TO(PROVING) | TO(WAITING),
    [PHASE_PROVING] = SETBACKS | TO(TESTING) | TO(WAITING),
    [PHASE_TESTING] = SETBACKS | TO(WAITING),
    [PHASE_WAITING] = SETBACKS | TO(PROVING),
    [PHASE_NEEDS_REPLACEMENT] = SETBACKS | TO(PROVING) | TO(WAITING),
    [PHASE_HANDED_OVER] = TO(DRAINED),
};

void incident_enter(Incident *incident, Phase phase)
{
    g_return_if_fail(phase == incident->phase || next_phases[incident->phase] & 1U << phase);
    incident->phase = phase;
    if (SETBACKS & 1U << phase)
        incident->passes = 0;
    if (phase == PHASE_HANDED_OVER) {
        g_clear_pointer(&incident->reason, g_free);
        incident->dropped = DROP_NONE;
    }
}

void incident_open(Case *c, Finding *finding, gint64 since)
{
    c->history->incident = incident_new(c->node->name, finding, since);
    c->history->incident->gpus = MAX(c->node->gpus, 0);
}

void incident_close(const Policy *policy, Case *c)
{
    Incident *incident = g_steal_pointer(&c->history->incident);

    incident->closed = MAX(policy->now, incident->opened);
    incident->intent = ACT_NONE;
    g_ptr_array_add(c->closed, incident);
}

void incident_set_finding(Incident *incident, Finding *finding)
{
    finding->needs_boot |= incident->finding->needs_boot && incident_was_drained(incident);
    finding_free(incident->finding);
    incident->finding = finding;
}

char *incident_fault_key(const Finding *finding)
{
    g_autofree char *place = finding_place(finding);

    return g_strconcat(finding->code, "@", place, NULL);
}

Event *incident_record(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
{
    const Incident *incident = c->history->incident;
    Event *event = event_new(c->node->name, kind, NULL, policy->now);
    va_list args;

    event_set_finding(event, incident->finding);
    event->incident = incident->id;
    event->since = incident->opened;
    va_start(args, format);
    event->note = format ? g_strdup_vprintf(format, args) : NULL;
    va_end(args);
    g_ptr_array_add(c->events, event);
    return event;
}

gboolean incident_is_first_notice(Incident *incident, EventKind kind)
{
    gboolean is_first = !(incident->reported & 1U << kind);

    incident->reported |= 1U << kind;
    return is_first;
}

/*
 * Whether the node has left the incident's drain, and been drained again in the same words.
 * Only the reason's time shows it. Slurm also moves that around a reboot and when the node is set
 * DOWN, but then the node has such a flag, or words after our reason.
 */
static gboolean is_superseded(const Incident *incident, const Node *node)
{
    return incident->reason_time && node->reason_time &&
           node->reason_time != incident->reason_time && node->state & NODE_DRAIN &&
           !(node->state & (NODE_REBOOTING | NODE_DOWN)) &&
           g_strcmp0(node->reason, incident->reason) == 0;
}

gboolean incident_owns_drain(const Incident *incident, const Node *node, const char *ours)
{
    return ours && g_strcmp0(ours, incident->reason) == 0 && !is_superseded(incident, node);
}
