/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A check as a plugin of Nagios or Icinga prints it. */
#include "report/report.h"

#include <string.h>

#include "util/text.h"

#define PROBLEM_PREFIX PACKAGE_NAME ": "

/* NRPE 2 cuts its answer at 1,024 bytes, and the performance data must come before that. */
enum { NAMES_LIMIT = 120, DETAIL_LIMIT = 200, FAILURE_LIMIT = 600 };

/* On any line, a "|" would start performance data. */
static void append_words(GString *out, const char *words)
{
    for (const char *at = words; *at; at++) {
        if (*at == '|')
            g_string_append(out, "\\x7c");
        else
            g_string_append_c(out, *at);
    }
}

/* Names the nodes with that result, and their detail if it is the same. FALSE if there is none. */
static gboolean append_nodes(const GPtrArray *cases, Result result, FoldFunc fold, GString *line)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *shared = NULL;
    gboolean alike = TRUE;

    FOR_EACH (const Case, c, cases) {
        g_autofree char *detail = case_result(c) == result ? results_detail(c) : NULL;

        if (!detail)
            continue;
        g_ptr_array_add(names, c->node->name);
        if (!shared)
            shared = g_strdup(detail);
        alike &= g_str_equal(shared, detail);
    }
    if (names->len == 0)
        return FALSE;
    g_autofree char *folded = fold(names);
    g_autofree char *list = text_clean(folded, NAMES_LIMIT);
    g_autofree char *trouble = text_clean(alike ? shared : result_names[result], DETAIL_LIMIT);
    g_string_append_printf(line, "%s: %s - ", list, trouble);
    return TRUE;
}

static char *summarize(const GPtrArray *cases, FoldFunc fold)
{
    static const Result worst_first[] = { RESULT_FAULTY, RESULT_UNKNOWN, RESULT_WARNING };
    g_autofree char *summary = results_summary(cases);
    GString *line = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(worst_first); i++) {
        if (append_nodes(cases, worst_first[i], fold, line))
            break;
    }
    return g_string_free(g_string_append(line, summary), FALSE);
}

/* The last problem is the one that ended the check. */
static char *explain_failure(const char *problems)
{
    g_auto(GStrv) lines = text_split(problems, "\n");
    const char *last = *lines ? lines[g_strv_length(lines) - 1] : "the check has failed";

    return text_clean(last + (g_str_has_prefix(last, PROBLEM_PREFIX) ? strlen(PROBLEM_PREFIX) : 0),
                      FAILURE_LIMIT);
}

/* "U" is how a plugin says that it has no value. */
static void append_figure(GString *out, const char *label, gboolean known, gint64 value)
{
    if (known)
        g_string_append_printf(out, " %s=%" G_GINT64_FORMAT ";;;0", label, value);
    else
        g_string_append_printf(out, " %s=U;;;0", label);
}

static void append_figures(const GPtrArray *cases, GString *out)
{
    ResultCounts counts = { 0 };
    gint64 expected = 0;
    gint64 found = 0;
    gboolean any_expected = FALSE;
    gboolean any_found = FALSE;

    for (guint i = 0; cases && i < cases->len; i++) {
        const Case *c = cases->pdata[i];

        /* A node that could not be counted has not lost its GPUs. */
        if (!c->verdict || c->verdict->found < 0)
            continue;
        any_found = TRUE;
        any_expected |= c->verdict->expected >= 0;
        found += c->verdict->found;
        expected += MAX(c->verdict->expected, 0);
    }
    if (cases)
        counts = results_count(cases);
    for (int result = 0; result < RESULT_KINDS; result++)
        append_figure(out, result_names[result], cases != NULL, counts.of[result]);
    append_figure(out, "gpus_expected", any_expected, expected);
    append_figure(out, "gpus_found", any_found, found);
}

void nagios_render(const NagiosReport *report, FoldFunc fold, GString *out)
{
    static const char *const states[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

    g_return_if_fail(report && fold && out);
    g_return_if_fail(report->status >= 0 && report->status < (int)G_N_ELEMENTS(states));
    g_autofree char *line =
        report->cases ? summarize(report->cases, fold) : explain_failure(report->problems);
    g_string_append_printf(out, "GPU %s - ", states[report->status]);
    append_words(out, line);
    g_string_append(out, " |");
    append_figures(report->cases, out);
    g_string_append_printf(out, " time=%.3fs;;;0\n", report->duration_s);
    append_words(out, report->problems);
    append_words(out, report->details);
}
