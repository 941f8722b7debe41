/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From our drain back to service: perhaps a reboot, then passes, a test and the resume. All that
 * bars a resume is in policy_find_bar().
 */
#include "policy/private.h"

#include "util/text.h"

/* Longer than Slurm's ResumeTimeout, which a healthy GPU node often exceeds. */
enum { LONGEST_REBOOT_S = 3600 };

static gboolean booted_since(const Case *c, const char *boot_id)
{
    return boot_id && c->snapshot && c->snapshot->boot_id &&
           !g_str_equal(boot_id, c->snapshot->boot_id);
}

gboolean recovery_needs_boot(const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident->finding->needs_boot && !booted_since(c, incident->boot_id);
}

/* We reboot only for a fault that a reboot can fix, so this remedy is recovery_judge_reboot()'s. */
static gboolean outlived_reboot(const Incident *incident)
{
    return incident->rebooted && incident->finding->remedy == REMEDY_REPLACE;
}

void recovery_restart(const Case *c)
{
    Incident *incident = c->history->incident;

    if (!incident_has_our_drain(incident))
        return;
    if (outlived_reboot(incident))
        incident_enter(incident, PHASE_NEEDS_REPLACEMENT);
    else if (incident->rebooted && c->node->state & NODE_REBOOTING)
        incident_enter(incident, PHASE_REBOOTING);
    else
        incident_enter(incident, PHASE_DRAINED);
}

/* What bars a resume */

static gint64 clean_time_left_s(const Policy *policy, const Incident *incident)
{
    return incident->passing_since + policy->settings->resume.after_s - policy->now;
}

Bar policy_find_bar(const Policy *policy, const Case *c, ResumeBy by)
{
    g_return_val_if_fail(policy && c, BAR_NOT_OURS);
    const Settings *settings = policy->settings;
    const Incident *incident = c->history->incident;
    Result result = case_result(c);

    if (!incident_has_our_drain(incident))
        return BAR_NOT_OURS;
    if (c->node->state & NODE_REBOOTING)
        return BAR_REBOOT_PENDING;
    if (c->node->state & NODE_INVALID_REG)
        return BAR_REGISTRATION;
    if (by == RESUME_BY_FORCE)
        return BAR_NONE;

    if (result == RESULT_SKIPPED)
        return BAR_NOT_CHECKED;
    if (result == RESULT_FAULTY)
        return BAR_FAULTY;
    if (result == RESULT_UNKNOWN)
        return BAR_UNKNOWN;
    if (c->verdict->unread)
        return BAR_UNREAD;
    if (c->doubt)
        return BAR_DOUBT;
    if (verdict_outcome(c->verdict, incident->finding->code) != OUTCOME_PASS)
        return BAR_RULE_NOT_PASSED;
    if (by == RESUME_BY_PERSON)
        return BAR_NONE;

    if (c->silenced)
        return BAR_SILENCED;
    if (!policy->has_history)
        return BAR_NO_HISTORY;
    if (!settings->resume.enabled)
        return BAR_DISABLED;
    if (incident->over_limit)
        return BAR_WEEK_LIMIT;
    if (recovery_needs_boot(c))
        return BAR_NOT_REBOOTED;
    if (c->node->state & NODE_DOWN && !booted_since(c, incident->boot_id))
        return BAR_DOWN;
    if (incident->passes < settings->resume.after_passes)
        return BAR_PASSES;
    if (clean_time_left_s(policy, incident) > 0)
        return BAR_CLEAN_TIME;
    if (!settings->misc.do_drain_nodes)
        return BAR_REPORT_ONLY;
    if (settings->resume.test_command &&
        !(incident->phase == PHASE_TESTING && c->test == TEST_PASSED))
        return BAR_TEST;
    return BAR_NONE;
}

char *policy_describe_bar(const Policy *policy, const Case *c, Bar bar)
{
    static const char *const words[] = {
        [BAR_REBOOT_PENDING] = "a reboot is pending",
        [BAR_REGISTRATION] = "Slurm refuses its registration; restart its slurmd",
        [BAR_NOT_CHECKED] = "it was not checked",
        [BAR_FAULTY] = "it is still faulty",
        [BAR_UNKNOWN] = "it could not be checked",
        [BAR_UNREAD] = "not all its GPUs could be read",
        [BAR_DOUBT] = "it showed a fault in one of two probes",
        [BAR_SILENCED] = "it is silenced",
        [BAR_NO_HISTORY] = "the history cannot be read",
        [BAR_DISABLED] = "[resume] is not enabled",
        [BAR_NOT_REBOOTED] = "it has not rebooted since the fault",
        [BAR_DOWN] = "it is DOWN and has not rebooted",
        [BAR_REPORT_ONLY] = "do_drain_nodes is off",
        [BAR_TEST] = "test_command has not passed",
    };
    const ResumeSettings *resume = &policy->settings->resume;
    const Incident *incident = c->history->incident;
    g_autofree char *part = NULL;

    g_return_val_if_fail(bar != BAR_NONE && (incident || bar == BAR_NOT_OURS), NULL);
    switch (bar) {
    case BAR_NOT_OURS:
        part = text_clean(c->node->reason, 100);
        return g_strdup_printf("its reason, \"%s\", is not ours; use scontrol", part);
    case BAR_RULE_NOT_PASSED:
        return g_strdup_printf("the rule %s has not passed", incident->finding->code);
    case BAR_WEEK_LIMIT:
        return g_strdup_printf("it was resumed %d time%s in a week, the limit of max_per_week",
                               resume->max_per_week, text_plural(resume->max_per_week));
    case BAR_PASSES:
        return g_strdup_printf("%d of %d passes", incident->passes, resume->after_passes);
    case BAR_CLEAN_TIME:
        part = format_span(clean_time_left_s(policy, incident));
        return g_strdup_printf("must stay clean for %s more", part);
    default:
        return g_strdup(words[bar]);
    }
}

/* The reboot */

static gboolean may_act(const Policy *policy, const Case *c)
{
    const ResumeSettings *resume = &policy->settings->resume;

    return resume->enabled && policy->has_history && !c->history->incident->over_limit &&
           c->history->resumes < resume->max_per_week;
}

/* A fault that only a new board fixes is not worth a reboot, whatever else is wrong. */
static gboolean reboot_may_help(const Case *c)
{
    Remedy remedy = c->history->incident->finding->remedy;

    for (guint i = 0; c->verdict && i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];

        if (finding->severity == SEVERITY_FAULT && finding->remedy == REMEDY_REPLACE)
            return FALSE;
    }
    return (remedy == REMEDY_RESET || remedy == REMEDY_REBOOT) &&
           (case_result(c) == RESULT_FAULTY || recovery_needs_boot(c));
}

const char *recovery_outlook(const Policy *policy, const Case *c)
{
    const Settings *settings = policy->settings;

    if (!settings->resume.enabled || !settings->misc.do_drain_nodes || !policy->has_history)
        return "It stays drained until a person resumes it.";
    if (!may_act(policy, c))
        return "It has reached the limit of max_per_week, so it stays drained until a person "
               "resumes it.";
    if (settings->resume.reboot && !c->history->incident->rebooted && reboot_may_help(c))
        return "No action is needed now: it is rebooted once it has no jobs, and resumed if it "
               "then shows no fault.";
    if (recovery_needs_boot(c))
        return "It is resumed automatically once someone has rebooted it and it shows no fault.";
    return "It is resumed automatically once someone has repaired it and it shows no fault.";
}

static gboolean reboot_is_due(const Policy *policy, const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident_has_our_drain(incident) && !incident->rebooted &&
           policy->settings->resume.reboot && may_act(policy, c) && c->verdict &&
           c->verdict->result != RESULT_UNKNOWN && c->reached &&
           !(c->node->state & (NODE_DOWN | NODE_REBOOTING)) && reboot_may_help(c);
}

gboolean recovery_wants_reboot(const Policy *policy, const Case *c)
{
    return reboot_is_due(policy, c) && !(c->node->state & NODE_BUSY);
}

static void plan_reboot(const Policy *policy, Case *c)
{
    if (c->node->state & NODE_BUSY) {
        case_set_action(c, ACTION_STILL_DRAINED, "reboots when its jobs have ended");
        return;
    }
    case_set_action(c, ACTION_WOULD_REBOOT, NULL);
    if (policy->settings->misc.do_drain_nodes) {
        c->decision.act = ACT_REBOOT;
        text_set(&c->history->incident->reboot_from, c->snapshot->boot_id);
    }
}

void recovery_limit_reboots(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases)
{
    int rebooting = 0;

    for (guint i = 0; nodes && i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        g_autofree char *ours = node->state & NODE_REBOOTING ? reason_ours(node) : NULL;

        rebooting += ours != NULL;
    }
    FOR_EACH (Case, c, cases) {
        if (c->decision.act == ACT_REBOOT &&
            rebooting++ >= policy->settings->resume.max_rebooting) {
            c->decision.act = ACT_NONE;
            case_set_action(c, ACTION_STILL_DRAINED, "waits its turn to reboot");
        }
    }
}

void recovery_rebooted(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    incident_enter(incident, PHASE_REBOOTING);
    incident->rebooted = policy->now;
    incident->reported &= ~(1U << EVENT_REBOOT_FAILED);
    incident_record(policy, c, EVENT_REBOOTED, NULL);
    case_set_action(c, ACTION_REBOOTING, NULL);
}

gboolean recovery_is_after_reboot(const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident->rebooted && !outlived_reboot(incident) &&
           booted_since(c, incident->reboot_from);
}

void recovery_judge_reboot(const Policy *policy, Case *c)
{
    if (!case_confirmed_fault(c) || !recovery_is_after_reboot(c))
        return;
    c->history->incident->finding->remedy = REMEDY_REPLACE;
    recovery_restart(c);
    incident_record(policy, c, EVENT_REPLACE,
                    "It is still faulty after a reboot, so it is marked for replacement. It stays "
                    "drained, and is not rebooted again.");
}

static void watch_reboot(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    if (incident->rebooted && policy->now - incident->rebooted >= LONGEST_REBOOT_S &&
        c->node->state & (NODE_DOWN | NODE_REBOOTING) && c->node->boot_time < incident->rebooted &&
        incident->phase != PHASE_NEEDS_REPLACEMENT &&
        incident_is_first_notice(incident, EVENT_REBOOT_FAILED))
        incident_record(policy, c, EVENT_REBOOT_FAILED,
                        "It has not come back from its reboot within an hour: see its console.");
}

/* The decision */

static void decide_failing(const Policy *policy, Case *c, Bar bar)
{
    const Incident *incident = c->history->incident;
    g_autofree char *why = policy_describe_bar(policy, c, bar);

    recovery_judge_reboot(policy, c);
    watch_reboot(policy, c);
    if (incident->phase == PHASE_NEEDS_REPLACEMENT)
        case_set_action(c, ACTION_STILL_DRAINED, "marked for replacement");
    else if (incident->phase == PHASE_REBOOTING)
        case_set_action(c, ACTION_REBOOTING, NULL);
    else if (bar == BAR_REBOOT_PENDING)
        case_set_action(c, ACTION_LEFT_ALONE, "%s", why);
    else if (c->verdict && c->verdict->result != RESULT_FAULTY)
        case_set_action(c, ACTION_STILL_DRAINED, "%s", why);
    else
        case_set_action(c, ACTION_STILL_DRAINED, NULL);
}

static void count_pass(const Policy *policy, Incident *incident)
{
    if (incident->phase != PHASE_TESTING)
        incident_enter(incident, PHASE_PROVING);
    /* A clock that was set back must not keep the node out until it has caught up. */
    if (incident->passes == 0 || policy->now < incident->passing_since)
        incident->passing_since = policy->now;
    incident->passes = MIN(incident->passes, G_MAXINT - 1) + 1;
}

static void wait_for_person(const Policy *policy, Case *c, const char *why)
{
    /* A test that was started still counts when the wait is over. */
    if (c->history->incident->phase != PHASE_TESTING)
        incident_enter(c->history->incident, PHASE_WAITING);
    case_set_action(c, ACTION_STILL_DRAINED, "for a person to resume: %s", why);
    if (incident_is_first_notice(c->history->incident, EVENT_REPAIRED))
        incident_record(policy, c, EVENT_REPAIRED, "It shows no fault but stays drained: %s.", why);
}

static void fail_test(const Policy *policy, Case *c)
{
    recovery_restart(c);
    case_set_action(c, ACTION_STILL_DRAINED, "test_command failed");
    if (incident_is_first_notice(c->history->incident, EVENT_TEST_FAILED))
        incident_record(policy, c, EVENT_TEST_FAILED,
                        "It shows no fault but stays drained: test_command failed (%s).",
                        c->test_output);
}

/* A test from before the node last failed a probe does not count, but must end before the next. */
static void plan_test(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;

    if (c->test == TEST_RUNNING) {
        case_set_action(c, ACTION_TESTING, NULL);
    } else if (c->test == TEST_FAILED && incident->phase == PHASE_TESTING) {
        fail_test(policy, c);
    } else if (c->node->state & NODE_BUSY) {
        case_set_action(c, ACTION_STILL_DRAINED, "is tested when its jobs have ended");
    } else {
        incident_enter(incident, PHASE_TESTING);
        incident->tests++;
        c->decision.act = ACT_TEST;
        case_set_action(c, ACTION_WOULD_RESUME, "if test_command passes");
    }
}

static void decide_passing(const Policy *policy, Case *c)
{
    Bar bar = policy_find_bar(policy, c, RESUME_BY_SWEEP);
    g_autofree char *why = bar == BAR_NONE ? NULL : policy_describe_bar(policy, c, bar);

    switch (bar) {
    case BAR_NONE:
        c->decision.act = c->node->state & NODE_DOWN ? ACT_RESUME : ACT_UNDRAIN;
        case_set_action(c, ACTION_WOULD_RESUME, NULL);
        break;
    case BAR_PASSES:
    case BAR_CLEAN_TIME:
        case_set_action(c, ACTION_STILL_DRAINED, "%s", why);
        break;
    case BAR_TEST:
        plan_test(policy, c);
        break;
    case BAR_REPORT_ONLY:
        wait_for_person(policy, c, why);
        case_set_action(c, ACTION_WOULD_RESUME, NULL);
        break;
    default:
        wait_for_person(policy, c, why);
        break;
    }
}

void recovery_decide(const Policy *policy, Case *c)
{
    const ResumeSettings *resume = &policy->settings->resume;
    Incident *incident = c->history->incident;
    /* Only a node that a person could resume now has passed this sweep. */
    Bar bar = policy_find_bar(policy, c, RESUME_BY_PERSON);

    /* This stays set when the week is over: the node waits for a person. */
    incident->over_limit |= resume->enabled && c->history->resumes >= resume->max_per_week;
    if (bar != BAR_NONE || reboot_is_due(policy, c))
        recovery_restart(c);
    if (!policy->has_history) {
        case_set_action(c, ACTION_STILL_DRAINED, NULL);
    } else if (reboot_is_due(policy, c)) {
        plan_reboot(policy, c);
    } else if (bar != BAR_NONE) {
        decide_failing(policy, c, bar);
    } else {
        count_pass(policy, incident);
        decide_passing(policy, c);
    }
}

void policy_tested(const Policy *policy, Case *c)
{
    g_return_if_fail(c->decision.act == ACT_TEST);
    c->decision.act = ACT_NONE;
    if (c->test == TEST_PASSED)
        decide_passing(policy, c);
    else if (c->test == TEST_FAILED)
        fail_test(policy, c);
    else
        case_set_action(c, ACTION_TESTING, NULL);
    c->history->incident->intent = c->decision.act;
}

void recovery_resumed(const Policy *policy, Case *c)
{
    const Incident *incident = c->history->incident;
    g_autofree char *out = format_span(policy->now - incident->drained);

    incident_record(policy, c, EVENT_RESUMED,
                    "Back in service after %s. It %spassed %d sweep%s%s; there is nothing to do.",
                    out, incident->rebooted ? "was rebooted, then " : "", incident->passes,
                    text_plural(incident->passes),
                    incident->phase == PHASE_TESTING ? " and test_command" : "");
    c->history->resumes++;
    incident_close(policy, c);
    case_set_action(c, ACTION_RESUMED, NULL);
}
