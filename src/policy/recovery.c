/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The way back for a node that bears our drain: perhaps a reboot, passes, a test, the resume. */
#include "policy/parts.h"

#include "policy/reason.h"
#include "util/format.h"
#include "util/text.h"

/* Longer than Slurm's ResumeTimeout, which a sound GPU node often overruns. */
enum {
    LONGEST_REBOOT_S = 3600
};

static gboolean booted_since(const Case *c, const char *boot_id)
{
    return boot_id && c->snapshot && c->snapshot->boot_id &&
           !g_str_equal(boot_id, c->snapshot->boot_id);
}

gboolean comeback_awaits_boot(const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident->finding->needs_boot && !booted_since(c, incident->boot_id);
}

char *policy_objection(const Case *c)
{
    const char *code = c->history->incident->finding->code;
    Result result = case_result(c);

    if (result == RESULT_SKIPPED)
        return g_strdup("it was not checked");
    if (result == RESULT_FAULTY)
        return g_strdup("it is still faulty");
    if (result == RESULT_UNKNOWN || c->node->state & NODE_INVALID_REG)
        return g_strdup("it could not be checked");
    if (c->doubt)
        return g_strdup("it showed a fault in one of two probes");
    if (verdict_outcome(c->verdict, code) != OUTCOME_PASS)
        return g_strdup_printf("the rule %s has not passed", code);
    return NULL;
}

static gboolean may_act(const Policy *policy, const Case *c)
{
    const ResumeSettings *resume = &policy->settings->resume;

    return resume->enabled && policy->has_history && !c->history->incident->over_limit &&
           c->history->resumes < resume->max_per_week;
}

/* A fault that only a new board mends is not worth a reboot, whatever else is wrong. */
static gboolean reboot_may_help(const Case *c)
{
    Remedy remedy = c->history->incident->finding->remedy;

    for (guint i = 0; c->verdict && i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];

        if (finding->severity == SEVERITY_FAULT && finding->remedy == REMEDY_REPLACE)
            return FALSE;
    }
    return (remedy == REMEDY_RESET || remedy == REMEDY_REBOOT) &&
           (case_result(c) == RESULT_FAULTY || comeback_awaits_boot(c));
}

const char *comeback_outlook(const Policy *policy, const Case *c)
{
    const Settings *settings = policy->settings;

    if (!settings->resume.enabled || !settings->misc.do_drain_nodes || !policy->has_history)
        return "It stays drained until a person resumes it.";
    if (!may_act(policy, c))
        return "It has come back max_per_week times already, and is now held for a person.";
    if (settings->resume.reboot && !c->history->incident->rebooted && reboot_may_help(c))
        return "Nothing need be done now: it reboots by itself once it has no jobs, and returns "
               "if it then stays clean.";
    if (comeback_awaits_boot(c))
        return "It returns by itself once someone has rebooted it and it stays clean.";
    return "It returns by itself once someone has repaired it and it stays clean.";
}

static gboolean reboot_is_due(const Policy *policy, const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident && incident->reason && !incident->rebooted && policy->settings->resume.reboot &&
           may_act(policy, c) && c->verdict && c->verdict->result != RESULT_UNKNOWN && c->reached &&
           !(c->node->state & (NODE_DOWN | NODE_REBOOTING)) && reboot_may_help(c);
}

gboolean comeback_wants_reboot(const Policy *policy, const Case *c)
{
    return reboot_is_due(policy, c) && !(c->node->state & NODE_BUSY);
}

static void plan_reboot(const Policy *policy, Case *c)
{
    if (c->node->state & NODE_BUSY) {
        case_set_action(c, ACTION_STILL_DRAINED, "reboots when its jobs have ended");
    } else if (!policy->settings->misc.do_drain_nodes) {
        case_set_action(c, ACTION_WOULD_REBOOT, NULL);
    } else {
        c->decision.act = ACT_REBOOT;
        case_set_action(c, ACTION_WOULD_REBOOT, NULL);
        text_set(&c->history->incident->reboot_from, c->snapshot->boot_id);
    }
}

void comeback_limit_reboots(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases)
{
    int rebooting = 0;

    for (guint i = 0; nodes && i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        g_autofree char *ours = node->state & NODE_REBOOTING ? reason_ours(node) : NULL;

        rebooting += ours != NULL;
    }
    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];

        if (c->decision.act == ACT_REBOOT &&
            rebooting++ >= policy->settings->resume.max_rebooting) {
            c->decision.act = ACT_NONE;
            case_set_action(c, ACTION_STILL_DRAINED, "waits its turn to reboot");
        }
    }
}

void comeback_rebooted(const Policy *policy, Case *c)
{
    c->history->incident->rebooted = policy->now;
    c->history->incident->told &= ~(1U << EVENT_REBOOT_FAILED);
    incident_record(policy, c, EVENT_REBOOTED, NULL);
    case_set_action(c, ACTION_REBOOTING, NULL);
}

void comeback_resumed(const Policy *policy, Case *c)
{
    const Incident *incident = c->history->incident;
    g_autofree char *out = format_span(policy->now - incident->drained);

    incident_record(policy, c, EVENT_RESUMED,
                    "Back in service after %s. It %spassed %d sweep%s%s; there is nothing to do.",
                    out, incident->rebooted ? "was rebooted, then " : "", incident->passes,
                    text_plural(incident->passes), incident->test_open ? " and test_command" : "");
    c->history->resumes++;
    incident_close(policy, c);
    case_set_action(c, ACTION_RESUMED, NULL);
}

static void hold_for_person(const Policy *policy, Case *c, const char *why)
{
    case_set_action(c, ACTION_STILL_DRAINED, "for a person to resume: %s", why);
    if (incident_is_news(c->history->incident, EVENT_REPAIRED))
        incident_record(policy, c, EVENT_REPAIRED, "It reads clean but stays drained: %s.", why);
}

static void plan_resume(const Policy *policy, Case *c)
{
    if (policy->settings->misc.do_drain_nodes)
        c->decision.act = c->node->state & NODE_DOWN ? ACT_RESUME : ACT_UNDRAIN;
    else
        hold_for_person(policy, c, "do_drain_nodes is off");
    case_set_action(c, ACTION_WOULD_RESUME, NULL);
}

void policy_tested(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    c->decision.act = ACT_NONE;
    if (c->test == TEST_PASSED) {
        plan_resume(policy, c);
    } else if (c->test == TEST_FAILED) {
        incident_setback(incident);
        case_set_action(c, ACTION_STILL_DRAINED, "test_command failed");
        if (incident_is_news(incident, EVENT_TEST_FAILED))
            incident_record(policy, c, EVENT_TEST_FAILED,
                            "It reads clean but stays drained: test_command failed (%s).",
                            c->test_output);
    } else {
        case_set_action(c, ACTION_TESTING, NULL);
    }
    incident->intent = c->decision.act;
}

static void plan_test(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    if (c->test == TEST_RUNNING || (incident->test_open && c->test != TEST_NONE)) {
        policy_tested(policy, c);
    } else if (c->node->state & NODE_BUSY) {
        case_set_action(c, ACTION_STILL_DRAINED, "is tested when its jobs have ended");
    } else {
        incident->tests++;
        incident->test_open = TRUE;
        c->decision.act = ACT_TEST;
        case_set_action(c, ACTION_WOULD_RESUME, "if test_command passes");
    }
}

/* Why a node that reads clean is not ours to return, or NULL. */
static const char *find_bar(const Policy *policy, const Case *c)
{
    const Incident *incident = c->history->incident;

    if (!policy->settings->resume.enabled)
        return "[resume] is not enabled";
    if (incident->over_limit)
        return "it has been resumed max_per_week times";
    if (comeback_awaits_boot(c))
        return "it has not rebooted since the fault";
    if (c->node->state & NODE_DOWN && !booted_since(c, incident->boot_id))
        return "it is DOWN and has not rebooted";
    return NULL;
}

static void decide_passing(const Policy *policy, Case *c)
{
    const ResumeSettings *resume = &policy->settings->resume;
    Incident *incident = c->history->incident;
    const char *bar = NULL;
    gint64 wait_s = 0;

    /* A clock that was set back must not keep the node out until it has caught up. */
    if (incident->passes == 0 || policy->now < incident->passing_since)
        incident->passing_since = policy->now;
    incident->passes = MIN(incident->passes, G_MAXINT - 1) + 1;
    wait_s = incident->passing_since + resume->after_s - policy->now;
    bar = find_bar(policy, c);
    if (bar) {
        hold_for_person(policy, c, bar);
    } else if (incident->passes < resume->after_passes) {
        case_set_action(c, ACTION_STILL_DRAINED, "%d of %d passes", incident->passes,
                        resume->after_passes);
    } else if (wait_s > 0) {
        g_autofree char *wait = format_span(wait_s);

        case_set_action(c, ACTION_STILL_DRAINED, "must stay clean for %s more", wait);
    } else if (resume->test_command && policy->settings->misc.do_drain_nodes) {
        plan_test(policy, c);
    } else {
        plan_resume(policy, c);
    }
}

gboolean comeback_reboot_on_trial(const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident->rebooted && !(incident->told & 1U << EVENT_REPLACE) &&
           booted_since(c, incident->reboot_from);
}

void comeback_judge_reboot(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    if (!c->confirmed || !comeback_reboot_on_trial(c))
        return;
    incident->told |= 1U << EVENT_REPLACE;
    incident->finding->remedy = REMEDY_REPLACE;
    incident_record(policy, c, EVENT_REPLACE,
                    "It is still faulty after a reboot, so it is marked for replacement. It stays "
                    "drained, and is not rebooted again.");
}

static void watch_reboot(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    if (incident->rebooted && policy->now - incident->rebooted >= LONGEST_REBOOT_S &&
        c->node->state & (NODE_DOWN | NODE_REBOOTING) && c->node->boot_time < incident->rebooted &&
        !(incident->told & 1U << EVENT_REPLACE) && incident_is_news(incident, EVENT_REBOOT_FAILED))
        incident_record(policy, c, EVENT_REBOOT_FAILED,
                        "It has not come back from its reboot within an hour: see its console.");
}

static void decide_failing(const Policy *policy, Case *c, const char *objection)
{
    const Incident *incident = c->history->incident;

    comeback_judge_reboot(policy, c);
    watch_reboot(policy, c);
    if (incident->told & 1U << EVENT_REPLACE)
        case_set_action(c, ACTION_STILL_DRAINED, "marked for replacement");
    else if (c->node->state & NODE_REBOOTING && incident->rebooted)
        case_set_action(c, ACTION_REBOOTING, NULL);
    else if (c->node->state & NODE_REBOOTING)
        case_set_action(c, ACTION_LEFT_ALONE, "a reboot is pending");
    else if (c->verdict && c->verdict->result != RESULT_FAULTY)
        case_set_action(c, ACTION_STILL_DRAINED, "%s", objection);
    else
        case_set_action(c, ACTION_STILL_DRAINED, NULL);
}

void comeback_decide(const Policy *policy, Case *c)
{
    const ResumeSettings *resume = &policy->settings->resume;
    Incident *incident = c->history->incident;
    g_autofree char *objection = policy_objection(c);

    /* This holds even when the week has rolled on: the node waits for a person. */
    incident->over_limit |= resume->enabled && c->history->resumes >= resume->max_per_week;
    if (objection || reboot_is_due(policy, c))
        incident_setback(incident);
    if (!policy->has_history)
        case_set_action(c, ACTION_STILL_DRAINED, NULL);
    else if (reboot_is_due(policy, c))
        plan_reboot(policy, c);
    else if (objection || c->node->state & NODE_REBOOTING)
        decide_failing(policy, c, objection ? objection : "a reboot is pending");
    else
        decide_passing(policy, c);
}
