/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Slurm drops drains by itself. Where it shows that it may have, no person has decided anything, so
 * the incident goes on and the drain is put back. It was confirmed and counted when it was made.
 */
#include "policy/private.h"

#include "util/text.h"

/* Slurm works a boot's time out from the node's uptime, so it moves a little. */
enum { BOOT_TIME_TOLERANCE_S = 2 };

static const char *describe(Drop drop)
{
    if (drop == DROP_RESTART)
        return "slurmctld was started";
    if (drop == DROP_SLOW_BOOT)
        return "the node came back from DOWN, as after a reboot that outlasted ResumeTimeout";
    return drop == DROP_REBOOT ? "a reboot was cancelled" : "the node was powered down or up";
}

static gboolean has_booted(const Sighting *last, const Node *node)
{
    return node->boot_time > last->boot_time + BOOT_TIME_TOLERANCE_S;
}

static gboolean was_reboot_cancelled(const Sighting *last, const Node *node)
{
    /* A resume changes that time too: it is 0 until the node has registered again. */
    return last->state & NODE_REBOOTING && !(node->state & NODE_REBOOTING) &&
           ABS(node->boot_time - last->boot_time) <= BOOT_TIME_TOLERANCE_S;
}

Drop policy_find_drop(const Sighting *last, const Node *node)
{
    g_return_val_if_fail(last && node, DROP_NONE);
    if (!(last->state & NODE_OUT))
        return DROP_NONE;
    if (last->controller_start && node->controller_start > last->controller_start)
        return DROP_RESTART;
    /* Only a power-up leaves a drain without a reason. */
    if ((last->state ^ node->state) & (NODE_OFF | NODE_POWERING_UP) ||
        (node->state & NODE_DRAIN && !node->reason))
        return DROP_POWER;
    if (was_reboot_cancelled(last, node))
        return DROP_REBOOT;
    /* A boot that takes too long turns a drain into DOWN. Any answer ends that, booted or not. */
    if (node->returns_if_down && !(last->state & (NODE_DRAIN | NODE_FAIL)) &&
        (has_booted(last, node) || !(node->state & (NODE_DOWN | NODE_NOT_RESPONDING))))
        return DROP_SLOW_BOOT;
    return DROP_NONE;
}

Drop dropped_find(const Case *c)
{
    const Incident *incident = c->history->incident;
    const Sighting *last = &c->history->last_out;
    Drop drop = policy_find_drop(last, c->node);
    gboolean is_back = last->state & NODE_OUT && !(c->node->state & NODE_OUT);

    /* A drop holds from run to run, unless it left a drain that a person has since lifted. */
    if (incident && incident->dropped && !is_back)
        return incident->dropped;
    /* A person's own DOWN that ends with no boot is their handback. */
    if (drop == DROP_SLOW_BOOT && !incident_has_our_drain(incident) && !has_booted(last, c->node))
        return DROP_NONE;
    /* No sweep need have seen it DOWN. After our own reboot, that is likelier than a person. */
    if (!drop && incident && incident->phase == PHASE_REBOOTING && c->node->returns_if_down &&
        has_booted(last, c->node))
        return DROP_SLOW_BOOT;
    return drop;
}

void dropped_note(const Case *c, Drop drop)
{
    Incident *incident = c->history->incident;
    gboolean is_only_erased = c->node->state & NODE_DRAIN;

    if (drop == DROP_POWER && incident->powered_up && c->history->last_out.state & NODE_POWER_UP &&
        is_only_erased)
        drop = DROP_OUR_POWER_UP;
    if (incident->phase == PHASE_HANDED_OVER) {
        incident_enter(incident, PHASE_DRAINED);
        incident->reason = reason_format(incident->finding);
        incident->was_handed_over = TRUE;
    }
    if (!incident->dropped)
        incident->reported &=
            ~(1U << EVENT_WOULD_DRAIN | 1U << EVENT_DRAIN_FAILED | 1U << EVENT_HANDED_OVER);
    incident->dropped = drop;
    incident->reason_time = 0;
}

void dropped_decide(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;
    gboolean is_out = (c->node->state & NODE_OUT) != 0;
    /* Only under a drain are they run. */
    gboolean awaits_tests = c->resume_tests->len > 0 && policy->settings->misc.do_drain_nodes;

    if (!is_out && !recovery_needs_person(incident) && !awaits_tests &&
        proof_is_complete(c, incident)) {
        incident_record(policy, c, EVENT_RECOVERED,
                        "Slurm dropped our drain when %s. A probe proves the repair, so the node "
                        "stays in service.",
                        describe(incident->dropped));
        incident_close(policy, c);
        return;
    }
    recovery_restart(c);
    case_set_action(c, ACTION_WOULD_DRAIN, "Slurm dropped our drain");
    if (policy->settings->misc.do_drain_nodes || policy->drainer) {
        c->decision.act = ACT_PUT_BACK;
        text_set(&c->decision.reason, incident->reason);
    } else if (incident_is_first_notice(incident, EVENT_WOULD_DRAIN)) {
        incident_record(
            policy, c, EVENT_WOULD_DRAIN,
            "Slurm dropped our drain when %s. It is NOT put back: do_drain_nodes is off.",
            describe(incident->dropped));
    }
}

void dropped_put_back(const Policy *policy, Case *c, const char *reason)
{
    Incident *incident = c->history->incident;
    Drop drop = incident->dropped;

    incident->dropped = DROP_NONE;
    incident->was_put_back = TRUE;
    text_set(&incident->reason, reason);
    if (drop == DROP_OUR_POWER_UP) {
        case_set_action(c, ACTION_POWERING_UP, NULL);
        return;
    }
    incident_record(policy, c, EVENT_DRAINED_AGAIN,
                    "Slurm dropped our drain when %s, and no repair is proven, so the drain is put "
                    "back. %s",
                    describe(drop), recovery_outlook(policy, c));
    case_set_action(c, ACTION_DRAINED, "again, since Slurm dropped our drain");
}
