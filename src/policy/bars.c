/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that bars a resume, in order, and in words. proof.c has the bars that come from the node. */
#include "policy/private.h"

#include "util/text.h"

static gint64 clean_time_left_s(const Policy *policy, const Incident *incident)
{
    return incident->passing_since + policy->settings->resume.after_s - policy->now;
}

Bar bars_find_lasting(const Policy *policy, const Incident *incident)
{
    if (incident->worn->len > 0)
        return BAR_WORN;
    if (incident->test_failed)
        return BAR_TEST_FAILED;
    if (proof_is_impossible(incident))
        return BAR_NO_PROOF;
    if (incident->outlived)
        return BAR_OUTLIVED;
    if (incident->was_handed_over)
        return BAR_HANDED_OVER;
    if (!policy->settings->resume.enabled)
        return BAR_DISABLED;
    if (incident->over_limit)
        return BAR_WEEK_LIMIT;
    return policy->settings->misc.do_drain_nodes ? BAR_NONE : BAR_REPORT_ONLY;
}

/* `otherwise` is the result if nothing about a test says more. */
static Bar find_load_test_bar(const Policy *policy, const Case *c, Bar otherwise)
{
    g_autofree char *failed = resume_tests_find_failed(policy, c);

    if (policy->lacks_history && policy->settings->tests->len > 0)
        return BAR_NO_HISTORY;
    if (failed)
        return BAR_WRONG_RESULT;
    return test_runs_find_running(c->history->runs) ? BAR_UNDER_TEST : otherwise;
}

Bar policy_find_bar(const Policy *policy, const Case *c, ResumeBy by)
{
    g_return_val_if_fail(policy && c, BAR_NOT_OURS);
    const Settings *settings = policy->settings;
    const Incident *incident = c->history->incident;

    if (!incident_has_our_drain(incident))
        return BAR_NOT_OURS;
    if (c->node->state & NODE_REBOOTING)
        return BAR_REBOOT_PENDING;
    if (c->node->state & NODE_INVALID_REG)
        return BAR_REGISTRATION;
    if (by == RESUME_BY_FORCE)
        return BAR_NONE;

    Bar bar = proof_find_bar(c, incident);
    if (bar == BAR_NONE || bar == BAR_HEATED)
        bar = find_load_test_bar(policy, c, bar);
    if (bar != BAR_NONE || by == RESUME_BY_PERSON)
        return bar;

    if (c->silenced)
        return BAR_SILENCED;
    if (!policy->has_history)
        return BAR_NO_HISTORY;
    bar = bars_find_lasting(policy, incident);
    if (bar != BAR_NONE && bar != BAR_REPORT_ONLY)
        return bar;
    if (resume_tests_find_spent(c))
        return BAR_NO_TEST_RESULT;
    if (proof_needs_boot(c, incident))
        return BAR_NOT_REBOOTED;
    if (c->node->state & NODE_DOWN && !proof_booted_since(c, incident->boot_id))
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
    return resume_tests_find_due(c) ? BAR_LOAD_TEST : BAR_NONE;
}

static char *describe_worn(const GpuId *board)
{
    if (!board->pci)
        return g_strdup("it needs replacement, and has the same boards");
    return g_strdup_printf("the board at %s needs replacement", board->pci);
}

static char *describe_spent(const TestRun *run)
{
    return g_strdup_printf("test %s gave no result twice (%s)", run->test,
                           text_or_empty(run->detail));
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
        [BAR_TEST_FAILED] = "test_command failed",
        [BAR_LINE_GONE] =
            "its kernel line has only left the log or grown old, and it has not rebooted",
        [BAR_NOT_RETESTED] = "it failed a load test, and has not passed \"gpu-checker test\" since",
        [BAR_HEATED] = "a load test has heated its GPUs, so its fault cannot be judged yet",
        [BAR_SILENCED] = "it is silenced",
        [BAR_NO_PROOF] = "neither a reboot nor time repairs such a fault",
        [BAR_OUTLIVED] = "its fault outlived a reboot",
        [BAR_HANDED_OVER] = "someone had taken it over, until Slurm dropped their reason",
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
        return g_strdup_printf("the rule %s has not passed", proof_find_open_rule(c, incident));
    case BAR_WORN:
        return describe_worn(incident->worn->pdata[0]);
    case BAR_WRONG_RESULT:
        part = resume_tests_find_failed(policy, c);
        return g_strdup_printf(
            "it failed test %s, and has not passed it in \"gpu-checker test\" since", part);
    case BAR_UNDER_TEST:
        return g_strdup_printf("test %s is running",
                               test_runs_find_running(c->history->runs)->test);
    case BAR_NO_TEST_RESULT:
        return describe_spent(resume_tests_find_spent(c));
    case BAR_LOAD_TEST:
        return g_strdup_printf("test %s has not passed", resume_tests_find_due(c)->name);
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
