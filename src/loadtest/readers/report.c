/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the reader, and holds what is true of every format: a test that did not end by itself
 * has not passed, though the wrong data that it printed until then still counts.
 */
#include "loadtest/readers/reading.h"

#include "util/scan.h"

/* The statuses of a shell, and of timeout(1). */
enum {
    STATUS_TIMED_OUT = 124,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128,
    STATUS_LAST_SIGNAL = STATUS_SIGNAL + 64,
};

enum { MAX_QUOTED_END = 150 };

typedef void (*Reader)(TestReport *report, const GString *output, int status);

TestReport *test_report_new(void)
{
    TestReport *report = g_new0(TestReport, 1);

    report->gpus = tested_gpus_new();
    report->problems = test_problems_new();
    return report;
}

void test_report_free(TestReport *report)
{
    g_ptr_array_unref(report->gpus);
    g_ptr_array_unref(report->problems);
    g_free(report->unknown);
    g_free(report->version);
    g_free(report);
}

/* The last words of the output, on one line. */
static char *quote_end(const GString *output)
{
    gsize end = output->len;

    while (end > 0 && g_ascii_isspace(output->str[end - 1]))
        end--;
    gsize start = end - MIN(end, MAX_QUOTED_END);
    GString *quote = g_string_new(start > 0 ? "..." : "");

    for (gsize at = start; at < end; at++) {
        char byte = output->str[at];

        if (byte != '\0' && !g_ascii_isspace(byte))
            g_string_append_c(quote, byte);
        else if (quote->len > 0 && quote->str[quote->len - 1] != ' ')
            g_string_append_c(quote, ' ');
    }
    return g_string_free(quote, FALSE);
}

/* Why the test did not end by itself, or NULL. dcgmi's own statuses lie above the last signal. */
static char *describe_bad_ending(int status)
{
    if (status < 0)
        return g_strdup("the test was stopped before it finished");
    if (status == STATUS_TIMED_OUT)
        return g_strdup_printf("the test timed out (exit status %d)", status);
    if (status == STATUS_NOT_EXECUTABLE || status == STATUS_NOT_FOUND)
        return g_strdup_printf("the test could not start (exit status %d)", status);
    if (status > STATUS_SIGNAL && status <= STATUS_LAST_SIGNAL)
        return g_strdup_printf("the test was killed by signal %d", status - STATUS_SIGNAL);
    return NULL;
}

/* For a syntax error or a failed "cd", a shell exits with 1 or 2, as a test that fails does. */
static gboolean ends_with_shell_error(const GString *output)
{
    g_auto(Lines) lines = lines_of(output);
    gboolean is_shells = FALSE;

    for (const char *line; (line = lines_next(&lines));) {
        if (*line)
            is_shells = g_str_has_prefix(line, "../" TEST_SCRIPT_NAME ": ");
    }
    return is_shells;
}

static void exit_status_read(TestReport *report, const GString *output, int status)
{
    g_autofree char *bad_ending = describe_bad_ending(status);
    g_autofree char *end = quote_end(output);
    const char *colon = *end ? ": " : "";

    if (status != 0 && ends_with_shell_error(output))
        reading_set_unknown(report, "the test could not start: %s", end);
    else if (status > STATUS_LAST_SIGNAL)
        reading_set_unknown(report, "the test died with exit status %d%s%s", status, colon, end);
    else if (status != 0 && !bad_ending)
        reading_add_problem(report, PROBLEM_FAILURE, NULL, "exit status %d%s%s", status, colon,
                            end);
}

static const Reader readers[] = {
    [FORMAT_DCGMI] = dcgmi_read,     [FORMAT_GPU_BURN] = gpu_burn_read,
    [FORMAT_NCCL_TESTS] = nccl_read, [FORMAT_EXIT_STATUS] = exit_status_read,
    [FORMAT_BUILTIN] = builtin_read,
};

TestReport *test_report_read(TestFormat format, const GString *output, int status)
{
    TestReport *report = test_report_new();
    g_autofree char *bad_ending = describe_bad_ending(status);

    readers[format](report, output, status);
    /* Our own test knows better: which GPU did not finish, or why it did not start. */
    if (bad_ending && !(format == FORMAT_BUILTIN && report->unknown)) {
        g_clear_pointer(&report->unknown, g_free);
        reading_set_unknown_quoting(report, output, "%s", bad_ending);
    }
    return report;
}
