/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From our drain back to service: perhaps a reboot, then passes, a test and the resume. */
#include "policy/private.h"

#include "health/health.h"
#include "model/handback.h"
#include "util/text.h"

/* Longer than Slurm's ResumeTimeout, which a healthy GPU node often exceeds. */
enum { LONGEST_REBOOT_S = 3600 };

gboolean recovery_needs_person(const Incident *incident)
{
    return incident->test_failed || incident->outlived || incident->was_handed_over ||
           proof_is_impossible(incident);
}

void recovery_restart(const Case *c)
{
    Incident *incident = c->history->incident;

    if (!incident_has_our_drain(incident))
        return;
    incident->passes = 0;
    if (incident->worn->len > 0)
        incident_enter(incident, PHASE_NEEDS_REPLACEMENT);
    else if (recovery_needs_person(incident))
        incident_enter(incident, PHASE_WAITING);
    else if (incident->rebooted && c->node->state & NODE_REBOOTING)
        incident_enter(incident, PHASE_REBOOTING);
    else
        incident_enter(incident, PHASE_DRAINED);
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
    const Incident *incident = c->history->incident;
    Remedy remedy = incident->finding->remedy;

    return incident->worn->len == 0 && !recovery_needs_person(incident) &&
           (remedy == REMEDY_RESET || remedy == REMEDY_REBOOT) &&
           (case_result(c) == RESULT_FAULTY || proof_needs_boot(c, incident));
}

const char *recovery_outlook(const Policy *policy, const Case *c)
{
    const Settings *settings = policy->settings;
    const Incident *incident = c->history->incident;

    if (!settings->resume.enabled || !settings->misc.do_drain_nodes || !policy->has_history ||
        recovery_needs_person(incident))
        return "It stays drained until a person resumes it.";
    if (!may_act(policy, c))
        return "It has reached the limit of max_per_week, so it stays drained until a person "
               "resumes it.";
    if (proof_lacks_test(incident))
        return "It is resumed automatically once someone has repaired it and it has passed that "
               "test in \"gpu-checker test\".";
    if (incident->worn->len > 0)
        return "It is resumed automatically once its board has been replaced and it shows no "
               "fault.";
    if (settings->resume.reboot && !incident->rebooted && reboot_may_help(c))
        return "No action is needed now: it is rebooted once it has no jobs, and resumed if it "
               "then shows no fault.";
    if (proof_needs_boot(c, incident))
        return "It is resumed automatically once someone has rebooted it and it shows no fault.";
    return "It is resumed automatically once someone has repaired it and it shows no fault.";
}

static gboolean reboot_is_due(const Policy *policy, const Case *c)
{
    const Incident *incident = c->history->incident;

    return incident_has_our_drain(incident) && !incident->dropped && !incident->rebooted &&
           policy->settings->resume.reboot && may_act(policy, c) && c->verdict &&
           c->verdict->result != RESULT_UNKNOWN && c->reached &&
           !(c->node->state & (NODE_DOWN | NODE_REBOOTING)) && reboot_may_help(c);
}

static gboolean is_at_work(const Case *c)
{
    return c->node->state & NODE_BUSY || test_runs_find_running(c->history->runs);
}

gboolean recovery_wants_reboot(const Policy *policy, const Case *c)
{
    return reboot_is_due(policy, c) && !is_at_work(c);
}

static void plan_reboot(const Policy *policy, Case *c)
{
    if (is_at_work(c)) {
        case_set_action(c, ACTION_STILL_DRAINED, "reboots when its %s ended",
                        c->node->state & NODE_BUSY ? "jobs have" : "load test has");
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

    return incident->rebooted && !incident->outlived && incident->worn->len == 0 &&
           proof_booted_since(c, incident->reboot_from);
}

gboolean recovery_outlives_reboot(const Case *c, const Finding *fault)
{
    return recovery_is_after_reboot(c) && !rules_has_trait(fault->code, RULE_TESTED);
}

/* The rest are about the driver, a service, another part, the node's set-up or a site's check. */
static gboolean may_need_board(const Finding *finding)
{
    const Rule *rule = rules_find(finding->code);

    return rule && !(rule->traits & RULE_NO_BOARD) && finding->remedy != REMEDY_NONE &&
           finding->remedy != REMEDY_RESTART_SERVICE;
}

void recovery_judge_reboot(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;
    const Finding *confirmed = case_confirmed_fault(c);

    if (!confirmed || !recovery_outlives_reboot(c, confirmed))
        return;
    /* A driver that does not work makes the GPUs look missing too, and its rules come first. */
    const Rule *first = rules_find(confirmed->code);
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (case_confirms(c, finding) && may_need_board(finding) &&
            !(first && first->traits & RULE_NO_BOARD))
            proof_add_worn(c, &finding->gpu);
    }
    incident->outlived = incident->worn->len == 0;
    recovery_restart(c);
    if (incident->outlived) {
        incident_record(policy, c, EVENT_OUTLIVED,
                        "It is still faulty after a reboot (%s). It is not rebooted again, and "
                        "stays drained until a person has repaired and resumed it.",
                        confirmed->cause);
        return;
    }
    incident->finding->remedy = REMEDY_REPLACE;
    incident_record(policy, c, EVENT_REPLACE,
                    "It is still faulty after a reboot, so it is marked for replacement. It is not "
                    "rebooted again, and stays drained until it has another board or a person "
                    "resumes it.");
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

static void report_failed_test(const Policy *policy, Case *c)
{
    if (c->history->incident->test_failed &&
        incident_is_first_notice(c->history->incident, EVENT_TEST_FAILED))
        incident_record(policy, c, EVENT_TEST_FAILED,
                        "It stays drained and waits for a person, since test_command failed (%s). "
                        "The test is not run again.",
                        c->test_output ? c->test_output : "its output has been removed");
}

static void decide_failing(const Policy *policy, Case *c, Bar bar)
{
    Incident *incident = c->history->incident;
    g_autofree char *why = policy_describe_bar(policy, c, bar);

    recovery_judge_reboot(policy, c);
    watch_reboot(policy, c);
    if (bar == BAR_WRONG_RESULT && incident_is_first_notice(incident, EVENT_TEST_FAILED))
        incident_record(policy, c, EVENT_TEST_FAILED, "It stays drained: %s.", why);
    if ((bar == BAR_WORN || bar == BAR_LINE_GONE || bar == BAR_NOT_RETESTED) &&
        incident_is_first_notice(incident, EVENT_UNPROVEN))
        incident_record(policy, c, EVENT_UNPROVEN, "It shows no fault but stays drained: %s.", why);
    if (bar == BAR_LINE_GONE || bar == BAR_NOT_RETESTED || bar == BAR_WRONG_RESULT)
        incident_enter(incident, PHASE_WAITING);
    if (incident->phase == PHASE_NEEDS_REPLACEMENT)
        case_set_action(c, ACTION_STILL_DRAINED, "marked for replacement");
    else if (incident->phase == PHASE_REBOOTING)
        case_set_action(c, ACTION_REBOOTING, NULL);
    else if (bar == BAR_REBOOT_PENDING)
        case_set_action(c, ACTION_LEFT_ALONE, "%s", why);
    else if (incident->phase == PHASE_WAITING)
        case_set_action(c, ACTION_STILL_DRAINED, "for a person to resume: %s", why);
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

static void wait_for_person(const Policy *policy, Case *c, EventKind kind, const char *why)
{
    /* A test that was started still counts when the wait is over. */
    if (c->history->incident->phase != PHASE_TESTING)
        incident_enter(c->history->incident, PHASE_WAITING);
    case_set_action(c, ACTION_STILL_DRAINED, "for a person to resume: %s", why);
    if (incident_is_first_notice(c->history->incident, kind))
        incident_record(policy, c, kind, "It shows no fault but stays drained: %s.", why);
}

/* A pass from before the node last failed a probe does not count. One test runs at a time. */
static void plan_test(Case *c, Bar bar)
{
    Incident *incident = c->history->incident;

    if (c->test == TEST_RUNNING) {
        case_set_action(c, ACTION_TESTING, NULL);
    } else if (c->node->state & NODE_BUSY) {
        case_set_action(c, ACTION_STILL_DRAINED, "is tested when its jobs have ended");
    } else if (bar == BAR_LOAD_TEST) {
        incident_enter(incident, PHASE_TESTING);
        /* What this test comes to is news, whatever the node has waited for before. */
        incident->reported &= ~(1U << EVENT_UNPROVEN | 1U << EVENT_TEST_FAILED);
        c->decision.load_test = resume_tests_find_due(c);
        case_set_action(c, ACTION_WOULD_RESUME, "if test %s passes", c->decision.load_test->name);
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
    case BAR_HEATED:
        case_set_action(c, ACTION_STILL_DRAINED, "%s", why);
        break;
    case BAR_UNDER_TEST:
        case_set_action(c, ACTION_TESTING, "%s", why);
        break;
    case BAR_TEST:
    case BAR_LOAD_TEST:
        plan_test(c, bar);
        break;
    case BAR_NO_TEST_RESULT:
        incident_enter(c->history->incident, PHASE_WAITING);
        wait_for_person(policy, c, EVENT_UNPROVEN, why);
        break;
    case BAR_REPORT_ONLY:
        wait_for_person(policy, c, EVENT_REPAIRED, why);
        case_set_action(c, ACTION_WOULD_RESUME, NULL);
        break;
    default:
        wait_for_person(policy, c, bar == BAR_NO_PROOF ? EVENT_UNPROVEN : EVENT_REPAIRED, why);
        break;
    }
}

void recovery_decide(const Policy *policy, Case *c, gboolean is_first)
{
    const ResumeSettings *resume = &policy->settings->resume;
    Incident *incident = c->history->incident;
    /* Only a node that a person could resume now has passed this sweep. */
    Bar bar = policy_find_bar(policy, c, RESUME_BY_PERSON);

    /* Neither a load test that is running nor its heat is a setback. */
    if (bar == BAR_UNDER_TEST || bar == BAR_HEATED)
        bar = BAR_NONE;
    /* This stays set when the week is over: the node waits for a person. */
    incident->over_limit |= resume->enabled && c->history->resumes >= resume->max_per_week;
    report_failed_test(policy, c);
    if (bar != BAR_NONE || reboot_is_due(policy, c))
        recovery_restart(c);
    if (!policy->has_history || (reboot_is_due(policy, c) && !is_first)) {
        case_set_action(c, ACTION_STILL_DRAINED, NULL);
    } else if (reboot_is_due(policy, c)) {
        plan_reboot(policy, c);
    } else if (bar != BAR_NONE) {
        decide_failing(policy, c, bar);
    } else {
        if (is_first && !proof_awaits_cooling(c, incident))
            count_pass(policy, incident);
        decide_passing(policy, c);
    }
}

static char *list_passed_tests(const Policy *policy, const Case *c)
{
    GString *text = g_string_new(NULL);

    if (c->history->incident->phase == PHASE_TESTING && policy->settings->resume.test_command)
        g_string_append(text, " and test_command");
    FOR_EACH (const LoadTest, test, c->resume_tests)
        g_string_append_printf(text, " and test %s", test->name);
    return g_string_free(text, FALSE);
}

void recovery_resumed(const Policy *policy, Case *c)
{
    const Incident *incident = c->history->incident;
    g_autofree char *out = format_span(policy->now - incident->drained);
    g_autofree char *tests = list_passed_tests(policy, c);

    incident_record(policy, c, EVENT_RESUMED,
                    "Back in service after %s. It %spassed %d sweep%s%s; there is nothing to do.",
                    out, incident->rebooted ? "was rebooted, then " : "", incident->passes,
                    text_plural(incident->passes), tests);
    c->history->resumes++;
    /* No person has handed it back. */
    c->history->last_out.state &= ~(guint)NODE_OUT;
    handback_note_return(&c->history->memo, policy->now);
    incident_close(policy, c);
    case_set_action(c, ACTION_RESUMED, NULL);
}
