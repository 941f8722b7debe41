/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/verdict.h"

const char *result_name(Result result)
{
    static const char *const names[] = { "ok", "warning", "faulty", "unknown", "skipped" };

    return names[result];
}

const char *outcome_name(Outcome outcome)
{
    static const char *const names[] = { "unknown", "pass", "fail" };

    return names[outcome];
}

Verdict *verdict_new(void)
{
    Verdict *verdict = g_new0(Verdict, 1);

    verdict->result = RESULT_UNKNOWN;
    verdict->expected = -1;
    verdict->found = -1;
    verdict->findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    verdict->outcomes = g_array_new(FALSE, FALSE, sizeof(RuleOutcome));
    return verdict;
}

void verdict_free(Verdict *verdict)
{
    if (!verdict)
        return;
    g_free(verdict->unknown);
    g_ptr_array_unref(verdict->findings);
    g_array_unref(verdict->outcomes);
    g_free(verdict);
}

void verdict_conclude(Verdict *verdict)
{
    if (verdict_first(verdict, SEVERITY_FAULT))
        verdict->result = RESULT_FAULTY;
    else if (verdict->unknown)
        verdict->result = RESULT_UNKNOWN;
    else if (verdict_first(verdict, SEVERITY_WARNING))
        verdict->result = RESULT_WARNING;
    else
        verdict->result = RESULT_OK;
}

Finding *verdict_first(const Verdict *verdict, Severity severity)
{
    for (guint i = 0; i < verdict->findings->len; i++) {
        Finding *finding = verdict->findings->pdata[i];

        if (finding->severity == severity)
            return finding;
    }
    return NULL;
}

Finding *verdict_find(const Verdict *verdict, const char *code, Severity at_least)
{
    for (guint i = 0; i < verdict->findings->len; i++) {
        Finding *finding = verdict->findings->pdata[i];

        if (finding->severity >= at_least && g_str_equal(finding->code, code))
            return finding;
    }
    return NULL;
}

Outcome verdict_outcome(const Verdict *verdict, const char *code)
{
    for (guint i = 0; i < verdict->outcomes->len; i++) {
        const RuleOutcome *rule = &g_array_index(verdict->outcomes, RuleOutcome, i);

        if (g_str_equal(rule->code, code))
            return rule->outcome;
    }
    return OUTCOME_UNKNOWN;
}
