/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Slurm is the record of which drains are ours. This makes the history agree with it, after the
 * hook, a person or Slurm itself has changed a node, or a run has crashed before its result.
 */
#include "policy/private.h"

#include "util/text.h"

void policy_forget(const Policy *policy, Case *c)
{
    g_return_if_fail(c->history->incident);
    /* Before 23.02, Slurm hides a CLOUD node that is powered down. */
    if (c->history->last_out.state & NODE_CLOUD) {
        power_machine_gone(policy, c);
        return;
    }
    incident_record(policy, c, EVENT_REMOVED, NULL);
    incident_close(policy, c);
    c->history->last_out = (Sighting){ 0 };
}

/* The hook may have seen another fault, or the same in a later boot. Only its reason says so. */
static void learn_from_reason(const Case *c, const char *reason)
{
    Incident *incident = c->history->incident;
    g_autoptr(Finding) named = reason_finding(reason);

    if (named->remedy == REMEDY_REPLACE)
        proof_add_worn(c, &named->gpu);
    if (g_str_equal(incident->finding->code, named->code))
        return;
    g_autofree char *codes = g_strconcat(incident->codes, " ", named->code, NULL);
    text_set(&incident->codes, codes);
    incident_set_finding(incident, g_steal_pointer(&named));
    text_set(&incident->boot_id, NULL);
}

/* Takes a drain of ours that the history does not have: the hook's, or a crashed run's. */
static void adopt(const Policy *policy, Case *c, const char *reason)
{
    gint64 since = c->node->reason_time > 0 ? MIN(c->node->reason_time, policy->now) : policy->now;

    if (!c->history->incident)
        incident_open(c, reason_finding(reason), since);
    learn_from_reason(c, reason);
    Incident *incident = c->history->incident;
    incident->drained = since;
    text_set(&incident->reason, reason);
    incident->adopted = TRUE;
    incident_enter(incident, PHASE_DRAINED);
}

/* The node had the incident's drain, and now has another reason or none. */
static void follow_change(const Policy *policy, Case *c, const char *ours, Act intent, Drop drop)
{
    Incident *incident = c->history->incident;
    gboolean is_out = (c->node->state & NODE_OUT) != 0;

    if ((intent == ACT_UNDRAIN || intent == ACT_RESUME) && (!is_out || ours)) {
        recovery_resumed(policy, c);
    } else if (drop && ours) {
        dropped_note(c, drop);
        learn_from_reason(c, ours);
        if (intent != ACT_PUT_BACK)
            text_set(&incident->boot_id, NULL);
        recovery_restart(c);
        dropped_put_back(policy, c, ours);
    } else if (drop && reason_is_nobodys(c->node) &&
               (!is_out || incident_has_our_drain(incident))) {
        dropped_note(c, drop);
    } else if (is_out && !ours) {
        incident_enter(incident, PHASE_HANDED_OVER);
    } else {
        people_resumed(policy, c);
    }
}

/* If such a node is still drained then, that drain is adopted once the new machine is up. */
static gboolean changes_machine(guint state)
{
    return state & NODE_CLOUD && state & (NODE_OFF | NODE_POWERING_UP);
}

/* The act was asked for, and the run did not learn that it was done. */
static void follow_intent(const Policy *policy, Case *c, Act intent)
{
    if (intent == ACT_REBOOT &&
        (c->node->state & NODE_REBOOTING || c->node->boot_time > c->history->incident->intended))
        recovery_rebooted(policy, c);
    if (intent == ACT_POWER_UP && !power_is_off(c->node))
        power_requested(policy, c);
}

void policy_note_drain(Case *c, const Node *node)
{
    Incident *incident = c->history->incident;
    g_autofree char *ours = reason_ours(node);

    if (incident && ours && g_strcmp0(ours, incident->reason) == 0)
        incident->reason_time = node->reason_time;
}

void policy_reconcile(const Policy *policy, Case *c)
{
    g_return_if_fail(policy && c);
    Act intent = ACT_NONE;
    Drop drop = dropped_find(c);

    c->silenced |= (c->node->state & NODE_MAINTENANCE) != 0;
    g_autofree char *ours = reason_ours(c->node);
    Incident *incident = c->history->incident;
    if (incident) {
        intent = incident->intent;
        incident->intent = ACT_NONE;
    }
    /* Without the flag the reason may be stale, unless the incident has had it all along. */
    if (!(c->node->state & NODE_DRAIN) && !(incident && g_strcmp0(ours, incident->reason) == 0))
        g_clear_pointer(&ours, g_free);
    follow_intent(policy, c, intent);
    if (incident &&
        (changes_machine(c->node->state) || changes_machine(c->history->last_out.state)))
        power_machine_gone(policy, c);
    else if (incident && incident_was_drained(incident) &&
             (incident->dropped || !incident_owns_drain(incident, c->node, ours)))
        follow_change(policy, c, ours, intent, drop);
    if (ours && !incident_has_our_drain(c->history->incident) && !changes_machine(c->node->state))
        adopt(policy, c, ours);
    policy_note_drain(c, c->node);
    people_follow(policy, c, drop);
    people_note_sighting(c);
}
