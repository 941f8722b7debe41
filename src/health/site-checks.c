/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The checks that a site adds, each a rule of its own. A check that could not be run, or not to its
 * end, says nothing about the node.
 */
#include "health/health.h"

#include <string.h>

static void write_probe(GString *script, G_GNUC_UNUSED const Settings *settings,
                        const ProbeRequest *request)
{
    for (guint i = 0; request->checks && i < request->checks->len; i++) {
        const SiteCheck *check = request->checks->pdata[i];

        source_append_command(script, check->code, check->timeout_s, check->command);
    }
}

static gint64 probe_time_s(G_GNUC_UNUSED const Settings *settings, const ProbeRequest *request)
{
    gint64 total_s = 0;

    for (guint i = 0; request->checks && i < request->checks->len; i++)
        total_s += ((const SiteCheck *)request->checks->pdata[i])->timeout_s;
    return total_s;
}

/* The readings are an array with a Call for each check. */
static gpointer parse(G_GNUC_UNUSED Snapshot *snapshot, const Evidence *evidence)
{
    GArray *calls = g_array_new(FALSE, TRUE, sizeof(Call));

    g_array_set_clear_func(calls, (GDestroyNotify)call_clear);
    FOR_EACH (const Section, section, evidence->sections) {
        Call call = { 0 };

        if (!g_str_has_prefix(section->name, SECTION_CHECK_PREFIX))
            continue;
        call_record(&call, section);
        call.words = call_quote(section->text);
        /* The name becomes a code, and saved evidence can hold anything. */
        g_strcanon(call.name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-');
        g_array_append_val(calls, call);
    }
    return calls;
}

char *site_checks_cause(const char *code)
{
    g_return_val_if_fail(g_str_has_prefix(code, SECTION_CHECK_PREFIX), NULL);
    return g_strdup_printf("%.40s check failed", code + strlen(SECTION_CHECK_PREFIX));
}

static gboolean has_result(const Call *call)
{
    if (call->end == SECTION_DONE)
        return call->status != 126 && call->status != 127;
    return call->end == SECTION_TIMEOUT;
}

static void judge_check(Judge *judge)
{
    const Call *call = judge->readings;
    const char *name = call->name + strlen(SECTION_CHECK_PREFIX);
    g_autofree char *subject = g_strdup_printf("check %s", name);
    g_autofree char *what = call_describe(subject, call);
    g_autofree char *cause = NULL;
    Sign sign = { .evidence = call->words };

    if (call_is_done(call) && call->status == 0)
        return;
    if (has_result(call)) {
        sign.cause = cause = site_checks_cause(call->name);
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

static void judge_checks(Judge *judge, gconstpointer readings)
{
    const GArray *calls = readings;

    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        Rule rule = { .code = g_intern_string(call->name),
                      .severity = SEVERITY_WARNING,
                      .judge_node = judge_check };

        judge_rule(judge, &rule, call);
    }
    judge->rule = NULL;
}

const Source site_checks_source = {
    .name = "site-checks",
    .write_probe = write_probe,
    .probe_time_s = probe_time_s,
    .parse = parse,
    .free_readings = (GDestroyNotify)g_array_unref,
    .judge_configured = judge_checks,
};
