/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An incident's record: when it opens and closes, and how it follows what Slurm says. */
#include "policy/parts.h"

#include <string.h>

#include "policy/reason.h"
#include "util/text.h"

Event *incident_record(const Policy *policy, Case *c, EventKind kind, const char *format, ...)
{
    const Incident *incident = c->history->incident;
    Event *event = event_new(c->node->name, kind, incident->finding->cause, policy->now);
    va_list args;

    event->code = g_strdup(incident->finding->code);
    event->incident = incident->id;
    event->since = incident->opened;
    gpu_id_copy(&event->gpu, &incident->finding->gpu);
    va_start(args, format);
    event->note = format ? g_strdup_vprintf(format, args) : NULL;
    va_end(args);
    g_ptr_array_add(c->events, event);
    return event;
}

gboolean incident_is_news(Incident *incident, EventKind kind)
{
    gboolean news = !(incident->told & 1U << kind);

    incident->told |= 1U << kind;
    return news;
}

void incident_close(const Policy *policy, Case *c)
{
    Incident *incident = g_steal_pointer(&c->history->incident);

    incident->closed = MAX(policy->now, incident->opened);
    incident->intent = ACT_NONE;
    g_ptr_array_add(c->closed, incident);
}

void incident_setback(Incident *incident)
{
    incident->passes = 0;
    incident->test_open = FALSE;
}

void incident_leave_alone(Case *c, const Node *node)
{
    g_autofree char *reason = text_clean(node->reason, 100);
    g_autofree char *state = node_state_text(node->state);

    if (node->reason && node->state & NODE_OUT)
        case_set_action(c, ACTION_LEFT_ALONE, "\"%s\"", reason);
    else
        case_set_action(c, ACTION_LEFT_ALONE, "the node is %s", state);
}

static void open_incident(Case *c, Finding *finding, gint64 since)
{
    c->history->incident = incident_new(c->node->name, finding, since);
    c->history->incident->gpus = MAX(c->node->gpus, 0);
}

static void replace_finding(Incident *incident, Finding *finding)
{
    finding->needs_boot |= incident->finding->needs_boot && incident->drained;
    finding_free(incident->finding);
    incident->finding = finding;
}

static char *fault_key(const Finding *finding)
{
    return g_strconcat(finding->code, "@", finding->gpu.pci, NULL);
}

/* A bare code is a fault that was known before its GPU was, as from the hook's reason. */
static gboolean knows_fault(const Incident *incident, const Finding *finding)
{
    g_auto(GStrv) known = text_split(incident->codes, " ");
    g_autofree char *key = fault_key(finding);
    g_autofree char *placed = g_strconcat(" ", finding->code, "@", NULL);

    return g_strv_contains((const char **)known, key) ||
           (g_strv_contains((const char **)known, finding->code) &&
            !strstr(incident->codes, placed));
}

const Finding *incident_find_new_fault(const Case *c)
{
    for (guint i = 0; i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];

        if (finding->severity == SEVERITY_FAULT && !knows_fault(c->history->incident, finding))
            return finding;
    }
    return NULL;
}

static void learn_faults(Incident *incident, const Verdict *verdict)
{
    for (guint i = 0; i < verdict->findings->len; i++) {
        const Finding *finding = verdict->findings->pdata[i];
        g_auto(GStrv) known = text_split(incident->codes, " ");
        g_autofree char *key = fault_key(finding);
        g_autofree char *more = g_strconcat(incident->codes, " ", key, NULL);

        if (finding->severity == SEVERITY_FAULT && !g_strv_contains((const char **)known, key))
            text_set(&incident->codes, more);
    }
}

static void tell_new_fault(const Policy *policy, Case *c, const Finding *finding)
{
    Event *event =
        incident_record(policy, c, EVENT_NEW_FAULT, "It is drained already, for %s. %s",
                        c->history->incident->finding->cause, comeback_outlook(policy, c));

    text_set(&event->code, finding->code);
    text_set(&event->cause, finding->cause);
    gpu_id_copy(&event->gpu, &finding->gpu);
}

static void observe_fault(const Policy *policy, Case *c, const Finding *first)
{
    Incident *incident = c->history->incident;
    const Finding *same = verdict_find(c->verdict, incident->finding->code, SEVERITY_FAULT);
    gboolean needs_boot = FALSE;
    const Finding *news = c->confirmed && !c->silenced ? incident_find_new_fault(c) : NULL;
    /* The notice of a drain lists every fault that the node has by then. */
    gboolean drain_untold = incident->drained && !(incident->told & 1U << EVENT_DRAINED);

    if ((c->confirmed && !c->silenced) || drain_untold)
        learn_faults(incident, c->verdict);
    if (!incident->drained && c->confirmed) {
        replace_finding(incident, finding_copy(first));
        if (news)
            incident->told = 0;
    } else if (same && !incident->boot_id) {
        /* The hook's drain: until now, its reason was all that we knew. */
        replace_finding(incident, finding_copy(same));
    }
    for (guint i = 0; i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];

        needs_boot |= finding->severity == SEVERITY_FAULT && finding->needs_boot;
    }
    incident->finding->needs_boot |= needs_boot;
    /* A lesser fault after the reboot does not call for another. */
    if (needs_boot || !incident->finding->needs_boot)
        text_set(&incident->boot_id, c->snapshot ? c->snapshot->boot_id : NULL);
    /* After our reboot, any fault marks the node for replacement, and is told as that. */
    if (news && incident->reason && !drain_untold && !comeback_reboot_on_trial(c))
        tell_new_fault(policy, c, news);
}

/* For a fault that we never saw ourselves. Both Slurm and the node must vouch for a reboot. */
static void assume_boot(const Policy *policy, const Case *c)
{
    Incident *incident = c->history->incident;
    /* Our clock may have been behind Slurm's, whose time holds until it adds to the reason. */
    gint64 stamped = g_strcmp0(c->node->reason, incident->reason) == 0 ? incident->reason_time : 0;
    gboolean rebooted = c->node->boot_time > MAX(incident->drained, stamped) &&
                        c->snapshot->uptime_s >= 0 &&
                        c->snapshot->uptime_s < (double)(policy->now - incident->drained);

    text_set(&incident->boot_id, rebooted ? "" : c->snapshot->boot_id);
}

void incident_observe(const Policy *policy, Case *c)
{
    const Finding *first = c->verdict ? verdict_first(c->verdict, SEVERITY_FAULT) : NULL;
    const Snapshot *snapshot = c->snapshot;
    Incident *incident = NULL;

    if (first && c->confirmed && !c->history->incident && !c->silenced)
        open_incident(c, finding_copy(first), policy->now);
    incident = c->history->incident;
    if (!incident)
        return;
    if (first)
        observe_fault(policy, c, first);
    if (!snapshot || !snapshot->boot_id)
        return;
    if (!incident->boot_id)
        assume_boot(policy, c);
    snapshot_mark_log_end(snapshot, &incident->seen);
}

void policy_returned_by_hand(const Policy *policy, Case *c, const char *note)
{
    const LogPosition *seen = &c->history->incident->seen;

    if (seen->boot_id)
        log_position_set(&c->history->acknowledged, seen->boot_id, seen->uptime_s);
    incident_record(policy, c, EVENT_RESUMED_BY_HAND, "%s", note);
    incident_close(policy, c);
    g_hash_table_remove_all(c->history->warnings);
}

void policy_forget(const Policy *policy, Case *c)
{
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
        open_incident(c, g_steal_pointer(&named), since);
    } else if (!g_str_equal(incident->finding->code, named->code)) {
        replace_finding(incident, g_steal_pointer(&named));
        text_set(&incident->boot_id, NULL);
    }
    incident = c->history->incident;
    incident->drained = since;
    text_set(&incident->reason, reason);
    incident_setback(incident);
}

/* Our reason is gone from a node that bore it. */
static void follow_change(const Policy *policy, Case *c, const char *ours, Act intent)
{
    Incident *incident = c->history->incident;

    if (c->node->state & NODE_OUT && !ours) {
        text_set(&incident->reason, NULL);
        incident_setback(incident);
    } else if (intent == ACT_UNDRAIN || intent == ACT_RESUME) {
        comeback_resumed(policy, c);
    } else {
        policy_returned_by_hand(policy, c, "Someone returned it through Slurm.");
    }
}

/*
 * Only the reason's time shows it. Slurm also moves that around a reboot and when the node is set
 * DOWN, but then the node has such a flag, or words after our reason.
 */
gboolean incident_is_superseded(const Incident *incident, const Node *node)
{
    return incident->reason_time && node->reason_time &&
           node->reason_time != incident->reason_time && node->state & NODE_DRAIN &&
           !(node->state & (NODE_REBOOTING | NODE_DOWN)) &&
           g_strcmp0(node->reason, incident->reason) == 0;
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
    g_autofree char *ours = reason_ours(c->node);
    Incident *incident = c->history->incident;
    Act intent = incident ? incident->intent : ACT_NONE;

    /* Without the flag the reason may be a leftover, unless we have followed it all along. */
    if (!(c->node->state & NODE_DRAIN) && !(incident && g_strcmp0(ours, incident->reason) == 0))
        g_clear_pointer(&ours, g_free);
    if (incident)
        incident->intent = ACT_NONE;
    if (intent == ACT_REBOOT &&
        (c->node->state & NODE_REBOOTING || c->node->boot_time > incident->intended))
        comeback_rebooted(policy, c);
    if (incident && incident->drained &&
        (!ours || g_strcmp0(ours, incident->reason) != 0 ||
         incident_is_superseded(incident, c->node)))
        follow_change(policy, c, ours, intent);
    incident = c->history->incident;
    if (ours && !(incident && incident->reason))
        adopt(policy, c, ours);
    policy_note_drain(c, c->node);
}
