/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/policy.h"

#include "policy/parts.h"
#include "policy/reason.h"
#include "util/text.h"

static gboolean is_confirmed_fault(const Case *c)
{
    return c->confirmed && case_result(c) == RESULT_FAULTY;
}

static gboolean may_drain(const Node *node)
{
    return !(node->state & (NODE_OUT | NODE_REBOOTING | NODE_INVALID_REG | NODE_POWERED_DOWN |
                            NODE_POWERING_DOWN | NODE_POWERING_UP));
}

gboolean policy_wants_confirmation(const Case *c)
{
    const Incident *incident = c->history->incident;

    if (case_result(c) != RESULT_FAULTY || c->silenced)
        return FALSE;
    return !(incident && c->node->state & NODE_OUT) || comeback_reboot_on_trial(c) ||
           (incident->reason && incident->told & 1U << EVENT_DRAINED && incident_find_new_fault(c));
}

gboolean policy_needs_cluster(const Policy *policy, const Case *c)
{
    return !c->silenced &&
           ((is_confirmed_fault(c) && may_drain(c->node)) || comeback_wants_reboot(policy, c));
}

static void leave_fault_alone(const Policy *policy, Case *c, const Node *node)
{
    incident_leave_alone(c, node);
    if (incident_is_news(c->history->incident, EVENT_LEFT_ALONE))
        incident_record(policy, c, EVENT_LEFT_ALONE,
                        "Not drained by us, as it is out of service already: %s.", c->decision.why);
}

static void hand_over(const Policy *policy, Case *c, const Node *node)
{
    /* Slurm itself may put its reason over ours, if the node comes back with too few GPUs. */
    comeback_judge_reboot(policy, c);
    incident_leave_alone(c, node);
    if (incident_is_news(c->history->incident, EVENT_HANDED_OVER))
        incident_record(policy, c, EVENT_HANDED_OVER,
                        "Its reason in Slurm is no longer ours (%s), so a person must resume it.",
                        c->decision.why);
}

static void tell_drained(const Policy *policy, Case *c, const char *how)
{
    if (incident_is_news(c->history->incident, EVENT_DRAINED))
        incident_record(policy, c, EVENT_DRAINED, "%s; running jobs go on. %s", how,
                        comeback_outlook(policy, c));
}

/* A rule that is no longer run, such as a site's check that was removed, has nothing against it. */
static gboolean has_recovered(const Case *c)
{
    const char *code = c->history->incident->finding->code;
    Result result = case_result(c);

    if ((result != RESULT_OK && result != RESULT_WARNING) || c->doubt)
        return FALSE;
    for (guint i = 0; i < c->verdict->outcomes->len; i++) {
        const RuleOutcome *rule = &g_array_index(c->verdict->outcomes, RuleOutcome, i);

        if (g_str_equal(rule->code, code))
            return rule->outcome != OUTCOME_UNKNOWN;
    }
    return TRUE;
}

/* For an incident that never bore our drain. */
static void decide_undrained(const Policy *policy, Case *c)
{
    if (has_recovered(c)) {
        incident_record(policy, c, EVENT_RECOVERED, "%s",
                        comeback_awaits_boot(c)
                            ? "The fault no longer shows, but the node has not rebooted. Unless "
                              "someone reset the GPU, its record may just have been lost."
                            : "The fault has gone; there is nothing to do.");
        incident_close(policy, c);
    } else if (case_result(c) == RESULT_FAULTY && !may_drain(c->node)) {
        leave_fault_alone(policy, c, c->node);
    } else if (is_confirmed_fault(c)) {
        c->decision.act = ACT_DRAIN;
        c->decision.reason = reason_format(c->history->incident->finding);
        case_set_action(c, ACTION_WOULD_DRAIN, NULL);
    }
}

static void decide_one(const Policy *policy, Case *c)
{
    Incident *incident = NULL;

    boards_observe(policy, c);
    incident_observe(policy, c);
    incident = c->history->incident;
    if (c->silenced) {
        if (incident)
            incident_setback(incident);
        case_set_action(c, ACTION_SILENCED, NULL);
        return;
    }
    streaks_observe(policy, c);
    if (!incident)
        return;
    if (!incident->drained) {
        decide_undrained(policy, c);
        return;
    }
    /* With no memory, every run would take each of our drains for news. */
    if (policy->has_history || incident->id)
        tell_drained(policy, c, "Drained by the hook, or by a sweep that was cut short");
    if (incident->reason)
        comeback_decide(policy, c);
    else
        hand_over(policy, c, c->node);
}

void policy_decide(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases)
{
    for (guint i = 0; i < cases->len; i++)
        decide_one(policy, cases->pdata[i]);
    cap_apply(policy, nodes, cases);
    comeback_limit_reboots(policy, nodes, cases);
    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];
        Incident *incident = c->history->incident;

        if (c->decision.act == ACT_DRAIN && !policy->settings->misc.do_drain_nodes) {
            c->decision.act = ACT_NONE;
            if (incident_is_news(incident, EVENT_WOULD_DRAIN))
                incident_record(policy, c, EVENT_WOULD_DRAIN,
                                "NOT drained, and still taking jobs: do_drain_nodes is off.");
        }
        if (incident && c->decision.act != ACT_NONE) {
            incident->intent = c->decision.act;
            incident->intended = policy->now;
        }
    }
}

void policy_lose_history(Policy *policy, const GPtrArray *cases)
{
    policy->has_history = FALSE;
    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];

        if (c->decision.act == ACT_NONE || c->decision.act == ACT_DRAIN)
            continue;
        c->decision.act = ACT_NONE;
        case_set_action(c, ACTION_STILL_DRAINED, "the store has failed");
    }
}

gboolean policy_allows(const Case *c, const Node *node)
{
    g_autofree char *ours = reason_ours(node);
    guint bars = NODE_REBOOTING;

    if (c->decision.act == ACT_DRAIN)
        return may_drain(node);
    if (c->decision.act != ACT_RESUME)
        bars |= NODE_DOWN;
    if (c->decision.act == ACT_REBOOT)
        bars |= NODE_BUSY;
    return ours && g_strcmp0(ours, c->history->incident->reason) == 0 && !(node->state & bars) &&
           !incident_is_superseded(c->history->incident, node);
}

/* Someone changed the node between the plan and the act. The next run follows up on the rest. */
static void record_overtaken(const Policy *policy, Case *c, const Node *node, Act act)
{
    g_autofree char *ours = reason_ours(node);

    if (act == ACT_DRAIN && ours && node->state & NODE_DRAIN) {
        g_autoptr(Node) planned = c->node;

        c->node = node_copy(node);
        policy_reconcile(policy, c);
        tell_drained(policy, c, "Drained by the hook");
        case_set_action(c, ACTION_STILL_DRAINED, "the hook drained it meanwhile");
    } else if (act == ACT_DRAIN) {
        leave_fault_alone(policy, c, node);
    } else {
        incident_leave_alone(c, node);
    }
}

void policy_acted(const Policy *policy, Case *c, const Node *node, gboolean made)
{
    Incident *incident = c->history->incident;
    Act act = c->decision.act;

    c->decision.act = ACT_NONE;
    incident->intent = ACT_NONE;
    if (!made) {
        record_overtaken(policy, c, node, act);
    } else if (act == ACT_DRAIN) {
        incident->drained = policy->now;
        text_set(&incident->reason, c->decision.reason);
        tell_drained(policy, c, "Drained");
        case_set_action(c, ACTION_DRAINED, NULL);
    } else if (act == ACT_REBOOT) {
        comeback_rebooted(policy, c);
    } else {
        comeback_resumed(policy, c);
    }
}

void policy_failed(const Policy *policy, Case *c, const char *cause, gboolean may_take_effect)
{
    static const EventKind kinds[] = {
        [ACT_DRAIN] = EVENT_DRAIN_FAILED,   [ACT_UNDRAIN] = EVENT_RESUME_FAILED,
        [ACT_RESUME] = EVENT_RESUME_FAILED, [ACT_REBOOT] = EVENT_REBOOT_FAILED,
        [ACT_TEST] = EVENT_TEST_FAILED,
    };
    Incident *incident = c->history->incident;
    EventKind kind = kinds[c->decision.act];

    c->decision.act = ACT_NONE;
    if (!may_take_effect)
        incident->intent = ACT_NONE;
    case_set_action(c, ACTION_FAILED, "%s: %s", event_kind_name(kind), cause);
    if (incident_is_news(incident, kind))
        incident_record(policy, c, kind, "%s: %s. The next sweep tries again.",
                        kind == EVENT_DRAIN_FAILED ? "NOT drained, and still taking jobs"
                                                   : "It stays drained",
                        cause);
}
