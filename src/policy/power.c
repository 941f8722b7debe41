/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Power saving turns a drained node off like any idle one, and no job ever turns it on again. So it
 * would never be probed, and never come back.
 */
#include "policy/private.h"

gboolean power_is_off(const Node *node)
{
    return node->state & NODE_POWERED_DOWN && !(node->state & (NODE_POWER_UP | NODE_POWERING_UP));
}

/* Why a power-up could not lead to a resume, for the caller to free; or NULL. */
static char *why_not_power_up(const Policy *policy, const Case *c)
{
    const Incident *incident = c->history->incident;
    Bar bar = bars_find_lasting(policy, incident);

    if (bar != BAR_NONE)
        return policy_describe_bar(policy, c, bar);
    if (incident->powered_up)
        return g_strdup("it has been powered up once already");
    return c->node->state & NODE_DOWN ? g_strdup("it is DOWN") : NULL;
}

void power_decide(const Policy *policy, Case *c)
{
    g_autofree char *why = why_not_power_up(policy, c);

    if (!why) {
        c->decision.act = ACT_POWER_UP;
        case_set_action(c, ACTION_WOULD_POWER_UP, NULL);
        return;
    }
    case_set_action(c, ACTION_STILL_DRAINED, "for a person to power up: %s", why);
    if (incident_is_first_notice(c->history->incident, EVENT_POWERED_DOWN))
        incident_record(policy, c, EVENT_POWERED_DOWN,
                        "It cannot be probed while it is off, and we do not power it up: %s.", why);
}

void power_requested(const Policy *policy, Case *c)
{
    c->history->incident->powered_up = TRUE;
    c->history->last_out.state |= NODE_POWER_UP;
    incident_record(policy, c, EVENT_POWERED_UP, NULL);
    case_set_action(c, ACTION_POWERING_UP, NULL);
}

void power_machine_gone(const Policy *policy, Case *c)
{
    History *history = c->history;

    incident_record(policy, c, EVENT_MACHINE_GONE,
                    "It is a CLOUD node and was powered down, so it returns as another machine. If "
                    "Slurm still has it drained, resume it with scontrol.");
    incident_close(policy, c);
    history->last_out = (Sighting){ 0 };
    g_clear_pointer(&history->memo, g_free);
    g_ptr_array_set_size(history->boards, 0);
    history->boards_changed = TRUE;
}
