/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Slurm is the record of which drains are ours. This makes the history agree with it, after the
 * hook has drained a node, a person has changed one, or a run has crashed before its result.
 */
#include "policy/private.h"

#include "util/text.h"

void policy_resumed_manually(const Policy *policy, Case *c, const char *note)
{
    g_return_if_fail(incident_was_drained(c->history->incident));
    const LogPosition *seen = &c->history->incident->seen;
    if (seen->boot_id)
        log_position_set(&c->history->acknowledged, seen->boot_id, seen->uptime_s);
    incident_record(policy, c, EVENT_RESUMED_MANUALLY, "%s", note);
    incident_close(policy, c);
    g_hash_table_remove_all(c->history->warnings);
}

void policy_forget(const Policy *policy, Case *c)
{
    g_return_if_fail(c->history->incident);
    incident_record(policy, c, EVENT_REMOVED, NULL);
    incident_close(policy, c);
}

/* Takes a drain of ours that the history does not have: the hook's, or a crashed run's. */
static void adopt(const Policy *policy, Case *c, const char *reason)
{
    gint64 since = c->node->reason_time > 0 ? MIN(c->node->reason_time, policy->now) : policy->now;
    g_autoptr(Finding) named = reason_finding(reason);
    Incident *incident = c->history->incident;

    if (!incident) {
        incident_open(c, g_steal_pointer(&named), since);
    } else if (!g_str_equal(incident->finding->code, named->code)) {
        incident_set_finding(incident, g_steal_pointer(&named));
        text_set(&incident->boot_id, NULL);
    }
    incident = c->history->incident;
    incident->drained = since;
    text_set(&incident->reason, reason);
    incident->adopted = TRUE;
    incident_enter(incident, PHASE_DRAINED);
}

/* The node had the incident's drain, and now has another reason or none. */
static void follow_change(const Policy *policy, Case *c, const char *ours, Act intent)
{
    if (c->node->state & NODE_OUT && !ours)
        incident_enter(c->history->incident, PHASE_HANDED_OVER);
    else if (intent == ACT_UNDRAIN || intent == ACT_RESUME)
        recovery_resumed(policy, c);
    else
        policy_resumed_manually(policy, c, "Someone resumed it in Slurm.");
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

    g_autofree char *ours = reason_ours(c->node);
    Incident *incident = c->history->incident;
    if (incident) {
        intent = incident->intent;
        incident->intent = ACT_NONE;
    }
    /* Without the flag the reason may be stale, unless the incident has had it all along. */
    if (!(c->node->state & NODE_DRAIN) && !(incident && g_strcmp0(ours, incident->reason) == 0))
        g_clear_pointer(&ours, g_free);
    if (intent == ACT_REBOOT &&
        (c->node->state & NODE_REBOOTING || c->node->boot_time > incident->intended))
        recovery_rebooted(policy, c);
    if (incident && incident_was_drained(incident) && !incident_owns_drain(incident, c->node, ours))
        follow_change(policy, c, ours, intent);
    if (ours && !incident_has_our_drain(c->history->incident))
        adopt(policy, c, ours);
    policy_note_drain(c, c->node);
}
