/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plans a run, case by case and then for the whole cluster, and records what came of each act. */
#include "policy/private.h"

#include "util/text.h"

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
    if (!incident || !(c->node->state & NODE_OUT) || recovery_is_after_reboot(c))
        return TRUE;
    return incident_has_our_drain(incident) && !incident->adopted &&
           observe_find_new_fault(c, FALSE);
}

gboolean policy_needs_cluster(const Policy *policy, const Case *c)
{
    return !c->silenced &&
           ((case_confirmed_fault(c) && may_drain(c->node)) || recovery_wants_reboot(policy, c));
}

/* Says whose reason or which state keeps us from the node. */
static void leave_alone(Case *c, const Node *node)
{
    g_autofree char *reason = text_clean(node->reason, 100);
    g_autofree char *state = node_state_text(node->state);

    if (node->reason && node->state & NODE_OUT)
        case_set_action(c, ACTION_LEFT_ALONE, "\"%s\"", reason);
    else
        case_set_action(c, ACTION_LEFT_ALONE, "the node is %s", state);
}

static void leave_fault_alone(const Policy *policy, Case *c, const Node *node)
{
    leave_alone(c, node);
    flapping_report_fault(policy, c, EVENT_LEFT_ALONE,
                          "Not drained by us, as it is out of service already: %s.",
                          c->decision.why);
}

static void hand_over(const Policy *policy, Case *c, const Node *node)
{
    /* Slurm itself may put its reason over ours, if the node comes back with too few GPUs. */
    recovery_judge_reboot(policy, c);
    leave_alone(c, node);
    if (incident_is_first_notice(c->history->incident, EVENT_HANDED_OVER))
        incident_record(policy, c, EVENT_HANDED_OVER,
                        "Its reason in Slurm is no longer ours (%s), so a person must resume it.",
                        c->decision.why);
}

static void record_drain(const Policy *policy, Case *c, const char *how)
{
    c->history->incident->adopted = FALSE;
    incident_record(policy, c, EVENT_DRAINED, "%s; running jobs continue. %s", how,
                    recovery_outlook(policy, c));
}

/* A rule that is no longer run, such as a site's check that was removed, counts as passed. */
static gboolean has_recovered(const Case *c)
{
    const char *code = c->history->incident->finding->code;
    Result result = case_result(c);

    if ((result != RESULT_OK && result != RESULT_WARNING) || c->verdict->unread || c->doubt)
        return FALSE;
    for (guint i = 0; i < c->verdict->outcomes->len; i++) {
        const RuleOutcome *rule = &g_array_index(c->verdict->outcomes, RuleOutcome, i);

        if (g_str_equal(rule->code, code))
            return rule->outcome != OUTCOME_UNKNOWN;
    }
    return TRUE;
}

/* Why a fault that no longer shows has not ended; or BAR_NONE. */
static Bar find_lack_of_proof(const Case *c, const Incident *incident)
{
    if (incident->worn->len > 0)
        return BAR_WORN;
    if (proof_is_impossible(incident))
        return BAR_NO_PROOF;
    return !c->handed_back && proof_lacks_line(c, incident) ? BAR_LINE_GONE : BAR_NONE;
}

static const char *describe_recovery(const Case *c, const Incident *incident)
{
    if (proof_lacks_test(incident))
        return "Someone resumed it in Slurm, and it has not passed its load test since. That is "
               "taken as their decision.";
    if (proof_needs_boot(c, incident))
        return "The fault no longer shows, but the node has not rebooted. Check that someone has "
               "reset the GPU.";
    return "The fault has gone; there is nothing to do.";
}

/* Without a fault in two probes the node is not drained, but its incident stays open. */
static void decide_faded(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;
    Bar bar = find_lack_of_proof(c, incident);

    if (bar == BAR_NONE) {
        flapping_report_recovery(policy, c, describe_recovery(c, incident));
        incident_close(policy, c);
        return;
    }
    g_autofree char *why = policy_describe_bar(policy, c, bar);
    case_set_action(c, ACTION_LEFT_ALONE, "%s", why);
    if (incident_is_first_notice(incident, EVENT_UNPROVEN))
        incident_record(policy, c, EVENT_UNPROVEN,
                        "It shows no fault and is NOT drained, but %s. The incident stays open.",
                        why);
}

/* For an incident that never had our drain. */
static void decide_undrained(const Policy *policy, Case *c)
{
    if (has_recovered(c)) {
        decide_faded(policy, c);
    } else if (outage_holds(c)) {
        return;
    } else if (case_result(c) == RESULT_FAULTY && !may_drain(c->node)) {
        leave_fault_alone(policy, c, c->node);
    } else if (case_confirmed_fault(c)) {
        c->decision.act = ACT_DRAIN;
        c->decision.reason = reason_format(c->history->incident->finding);
        case_set_action(c, ACTION_WOULD_DRAIN, NULL);
    }
}

static void stand_back(Case *c)
{
    recovery_restart(c);
    case_set_action(c, ACTION_SILENCED,
                    c->node->state & NODE_MAINTENANCE ? "reserved for maintenance" : NULL);
}

static void decide_one(const Policy *policy, Case *c)
{
    policy_observe(policy, c);
    Incident *incident = c->history->incident;
    if (c->silenced) {
        stand_back(c);
        return;
    }
    people_report_held(policy, c);
    outage_report(policy, c);
    observe_streaks(policy, c);
    if (!incident)
        return;
    if (!incident_was_drained(incident)) {
        decide_undrained(policy, c);
        return;
    }
    /* Without a history, every run would report each of our drains again. */
    if (incident->adopted && !policy->lacks_history)
        record_drain(policy, c, "Drained by the hook, or by a sweep that was cut short");
    if (!incident_has_our_drain(incident)) {
        hand_over(policy, c, c->node);
    } else if (incident->dropped) {
        dropped_decide(policy, c);
    } else {
        recovery_decide(policy, c, TRUE);
        if (policy->has_history && power_is_off(c->node))
            power_decide(policy, c);
    }
}

static void intend(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    if (incident && c->decision.act != ACT_NONE) {
        incident->intent = c->decision.act;
        incident->intended = policy->now;
    }
    people_note_sighting(c);
}

void policy_decide(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases)
{
    g_return_if_fail(policy && cases);
    FOR_EACH (Case, c, cases)
        decide_one(policy, c);
    if (!policy->drainer)
        cap_apply(policy, nodes, cases);
    recovery_limit_reboots(policy, nodes, cases);
    FOR_EACH (Case, c, cases) {
        if (c->decision.act == ACT_DRAIN && !policy->settings->misc.do_drain_nodes &&
            !policy->drainer) {
            c->decision.act = ACT_NONE;
            flapping_report_fault(policy, c, EVENT_WOULD_DRAIN,
                                  "NOT drained, and still taking jobs: do_drain_nodes is off.");
        }
        intend(policy, c);
    }
}

/* Takes a later reading of that one node, which lacks what is known of slurmctld. */
static void take_node(const Policy *policy, Case *c, Node *node)
{
    node_copy_controller(node, c->node);
    node_free(c->node);
    c->node = node;
    policy_reconcile(policy, c);
}

void policy_tested(const Policy *policy, Case *c)
{
    g_return_if_fail(c->decision.act == ACT_TEST);
    c->decision.act = c->history->incident->intent = ACT_NONE;
    if (c->test != TEST_PASSED && c->test != TEST_FAILED) {
        case_set_action(c, ACTION_TESTING, NULL);
        return;
    }
    policy_observe(policy, c);
    if (c->silenced)
        stand_back(c);
    else
        recovery_decide(policy, c, FALSE);
    intend(policy, c);
}

void policy_powering_up(const Policy *policy, Case *c, Node *node)
{
    g_return_if_fail(c->decision.act == ACT_NONE && node);
    take_node(policy, c, node);
    if (c->history->incident && c->history->incident->dropped && !c->silenced)
        dropped_decide(policy, c);
    intend(policy, c);
}

void policy_lose_history(Policy *policy, const GPtrArray *cases)
{
    policy->has_history = FALSE;
    FOR_EACH (Case, c, cases) {
        if (c->decision.act == ACT_NONE || c->decision.act == ACT_DRAIN ||
            c->decision.act == ACT_PUT_BACK)
            continue;
        c->decision.act = ACT_NONE;
        case_set_action(c, ACTION_STILL_DRAINED, "the store has failed");
    }
}

gboolean policy_allows(const Case *c, const Node *node)
{
    Act act = c->decision.load_test ? ACT_TEST : c->decision.act;

    g_return_val_if_fail(c->history->incident && act != ACT_NONE, FALSE);
    const Incident *incident = c->history->incident;
    g_autofree char *ours = reason_ours(node);
    guint bars = NODE_REBOOTING;

    if (node->state & NODE_MAINTENANCE && !c->decision.by_person)
        return FALSE;
    if (act == ACT_DRAIN)
        return may_drain(node);
    if (incident->dropped)
        return reason_is_nobodys(node);
    if (act != ACT_RESUME && act != ACT_TEST)
        bars |= NODE_DOWN;
    if (act == ACT_REBOOT || act == ACT_TEST)
        bars |= NODE_BUSY;
    return !(node->state & bars) && incident_owns_drain(incident, node, ours) &&
           (act != ACT_POWER_UP || power_is_off(node));
}

/* Someone changed the node between the plan and the act. The next run follows up on the rest. */
static void record_overtaken(const Policy *policy, Case *c, const Node *node, Act act)
{
    g_autofree char *ours = reason_ours(node);

    if (act == ACT_DRAIN && ours && node->state & NODE_DRAIN) {
        take_node(policy, c, node_copy(node));
        record_drain(policy, c, "Drained by the hook");
        case_set_action(c, ACTION_STILL_DRAINED, "the hook drained it meanwhile");
    } else if (node->state & NODE_MAINTENANCE) {
        c->node->state |= NODE_MAINTENANCE;
        c->silenced = TRUE;
        stand_back(c);
    } else if (act == ACT_DRAIN) {
        leave_fault_alone(policy, c, node);
    } else {
        if (act == ACT_PUT_BACK)
            take_node(policy, c, node_copy(node));
        leave_alone(c, node);
    }
}

void policy_acted(const Policy *policy, Case *c, const Node *node, gboolean made)
{
    Incident *incident = c->history->incident;
    Act act = c->decision.act;

    g_return_if_fail(incident && act != ACT_NONE && (act != ACT_TEST || !made));
    c->decision.act = ACT_NONE;
    incident->intent = ACT_NONE;
    if (!made) {
        record_overtaken(policy, c, node, act);
    } else if (act == ACT_DRAIN) {
        g_autofree char *how =
            g_strconcat("Drained", policy->drainer ? " by " : NULL, policy->drainer, NULL);

        incident->drained = policy->now;
        text_set(&incident->reason, c->decision.reason);
        incident_enter(incident, PHASE_DRAINED);
        recovery_restart(c);
        record_drain(policy, c, how);
        case_set_action(c, ACTION_DRAINED, NULL);
    } else if (act == ACT_PUT_BACK) {
        dropped_put_back(policy, c, c->decision.reason);
    } else if (act == ACT_REBOOT) {
        recovery_rebooted(policy, c);
    } else if (act == ACT_POWER_UP) {
        power_requested(policy, c);
    } else {
        recovery_resumed(policy, c);
    }
    people_note_sighting(c);
}

void policy_failed(const Policy *policy, Case *c, const char *cause, gboolean may_take_effect)
{
    static const EventKind kinds[] = {
        [ACT_DRAIN] = EVENT_DRAIN_FAILED,     [ACT_UNDRAIN] = EVENT_RESUME_FAILED,
        [ACT_RESUME] = EVENT_RESUME_FAILED,   [ACT_REBOOT] = EVENT_REBOOT_FAILED,
        [ACT_TEST] = EVENT_TEST_FAILED,       [ACT_PUT_BACK] = EVENT_DRAIN_FAILED,
        [ACT_POWER_UP] = EVENT_RESUME_FAILED,
    };
    Incident *incident = c->history->incident;
    EventKind kind = kinds[c->decision.act];

    g_return_if_fail(incident && c->decision.act != ACT_NONE);
    c->decision.act = ACT_NONE;
    if (!may_take_effect)
        incident->intent = ACT_NONE;
    case_set_action(c, ACTION_FAILED, "%s: %s", event_kind_label(kind), cause);
    if (incident_is_first_notice(incident, kind))
        incident_record(policy, c, kind, "%s: %s. The next sweep tries again.",
                        kind == EVENT_DRAIN_FAILED && !(c->node->state & NODE_OUT)
                            ? "NOT drained, and still taking jobs"
                            : "It stays drained",
                        cause);
}
