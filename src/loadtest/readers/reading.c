/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "loadtest/readers/reading.h"

#include <string.h>

#include "util/array.h"
#include "util/scan.h"
#include "util/text.h"

enum { MAX_UNKNOWN_TEXT = 300, MAX_LIKE_PROBLEMS = 3 };

/* Some hundred times what GPUs do today. */
#define MAX_GOPS 1e9
#define MAX_GB_PER_S 1e6

/* In lower case. */
static const char *const error_words[] = {
    "error", "fail", "abort", "denied", "unable", "invalid", "not ", "n't ", "no such", "no cuda",
};

/* A tool's ordinary lines can have those words too. */
static const char *const ordinary_words[] = {
    "gflop/s", "temps:", "run length not specified", "terminate called", "nccl info",
};

static gboolean has_any(const char *line, const char *const *words, gsize count)
{
    for (gsize i = 0; i < count; i++) {
        if (strstr(line, words[i]))
            return TRUE;
    }
    return FALSE;
}

static char *find_error_line(const GString *output)
{
    g_auto(Lines) lines = lines_of(output);

    for (const char *line; (line = lines_next(&lines));) {
        g_autofree char *lower = g_ascii_strdown(line, -1);

        /* The headings of nccl-tests and the keys of JSON are no messages. */
        if (!strchr("#\"{", *scan_blanks(line)) &&
            has_any(lower, error_words, G_N_ELEMENTS(error_words)) &&
            !has_any(lower, ordinary_words, G_N_ELEMENTS(ordinary_words)))
            return g_strstrip(g_strdup(line));
    }
    return NULL;
}

void reading_set_unknown(TestReport *report, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list arguments;

    if (report->unknown)
        return;
    va_start(arguments, format);
    text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report->unknown = text_clean(text, MAX_UNKNOWN_TEXT);
}

void reading_set_unknown_quoting(TestReport *report, const GString *output, const char *format, ...)
{
    g_autofree char *text = NULL;
    g_autofree char *line = NULL;
    va_list arguments;

    if (report->unknown)
        return;
    va_start(arguments, format);
    text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    line = find_error_line(output);
    reading_set_unknown(report, "%s%s%s", text, line ? ": " : "", text_or_empty(line));
}

static gboolean is_needless(const GPtrArray *problems, const TestProblem *latest)
{
    int alike = 0;

    FOR_EACH (const TestProblem, other, problems) {
        if (other == latest || other->kind != latest->kind || other->gpu.index != latest->gpu.index)
            continue;
        if (++alike == MAX_LIKE_PROBLEMS || g_str_equal(other->text, latest->text))
            return TRUE;
    }
    return FALSE;
}

void reading_add_problem(TestReport *report, ProblemKind kind, const GpuId *gpu, const char *format,
                         ...)
{
    GPtrArray *problems = report->problems;
    g_autofree char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (is_needless(problems, test_problems_add(problems, kind, gpu, text)))
        g_ptr_array_remove_index(problems, problems->len - 1);
}

double reading_check_speed(Measure measure, double speed)
{
    double limit = measure == MEASURE_COMPUTE ? MAX_GOPS : MAX_GB_PER_S;

    return speed > 0 && speed < limit ? speed : -1;
}
