/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A check that could not be run, or not to its end, says nothing about the node. */
#include "health/rules-site.h"

#include <string.h>

#include "nvidia/coverage.h"

/* A rule with the state that its function needs. */
typedef struct {
    Rule rule;
    const Call *call;
} SiteRule;

static gboolean has_result(const Call *call)
{
    if (call->end == SECTION_DONE)
        return call->status != 126 && call->status != 127;
    return call->end == SECTION_TIMEOUT;
}

static void judge_check(Judge *judge)
{
    const Call *call = ((const SiteRule *)judge->rule)->call;
    const char *name = call->name + strlen(SECTION_CHECK_PREFIX);
    g_autofree char *subject = g_strdup_printf("check %s", name);
    g_autofree char *what = coverage_describe(subject, call);
    g_autofree char *cause = NULL;
    Sign sign = { .evidence = call->words };

    if (call_is_done(call) && call->status == 0)
        return;
    if (has_result(call)) {
        sign.cause = cause = g_strdup_printf("%.40s check failed", name);
        judge_report(judge, &sign, "%s", what);
        return;
    }
    sign.cause = cause = g_strdup_printf("%.40s check not run", name);
    sign.at_most = call->end == SECTION_BROKEN ? SEVERITY_NOTE : SEVERITY_WARNING;
    judge_report(judge, &sign, "no result: %s", what);
    /* The finding is about the check, which has neither passed nor failed. */
    judge->failed = FALSE;
    judge_unknown(judge, "the check gave no result");
}

void rules_site_judge(Judge *judge)
{
    const GArray *checks = judge->snapshot->checks;

    for (guint i = 0; i < checks->len; i++) {
        const Call *call = &g_array_index(checks, Call, i);
        SiteRule site = {
            .rule = { .code = g_intern_string(call->name),
                      .severity = SEVERITY_WARNING,
                      .judge_node = judge_check },
            .call = call,
        };

        judge_rule(judge, &site.rule);
    }
    judge->rule = NULL;
}
