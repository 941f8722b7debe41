/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Ports that several nodes lose at once are the fault of a switch or the subnet manager. The source
 * of the ports says which nodes those are. They get one notice together, and no drain for it.
 */
#include "policy/private.h"

#define CAUSE "a switch or the subnet manager"

static gboolean has_port_down(const Case *c)
{
    FOR_EACH (const Port, port, c->snapshot->ports) {
        if (port->is_in_outage)
            return TRUE;
    }
    return FALSE;
}

void outage_report(const Policy *policy, Case *c)
{
    if (!c->outage_port.name)
        return;
    Event *event = event_new(c->node->name, EVENT_OUTAGE, "look at " CAUSE, policy->now);
    part_copy(&event->part, &c->outage_port);
    event->note = g_strdup("Ports of these nodes went down or flapped in one sweep. The nodes are "
                           "NOT drained for that, and still take jobs. If only a few stay down, "
                           "each of those is then a fault of its own.");
    /* A port that stays down gets no later notice, so only flaps may be muted. */
    if (!has_port_down(c))
        flapping_mark(event, flapping_count(policy, c, event_kind_names[EVENT_OUTAGE]));
    g_ptr_array_add(c->events, event);
    /* Its end is then reported too. */
    if (c->history->incident && !event->is_muted)
        c->history->incident->reported |= 1U << EVENT_OUTAGE;
}

gboolean outage_holds(Case *c)
{
    const Finding *confirmed = case_confirmed_fault(c);

    if (!confirmed || !case_blames_outage(c, confirmed))
        return FALSE;
    case_set_action(c, ACTION_LEFT_ALONE, "%d nodes lost ports together, so look at " CAUSE,
                    c->outage_nodes);
    return TRUE;
}
