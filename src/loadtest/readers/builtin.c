/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what gpu-checker-load prints, as cuda/say.h describes it. A GPU passes only by a line. */
#include "loadtest/readers/readers.h"

#include <string.h>

#include "loadtest/readers/reading.h"
#include "util/scan.h"
#include "util/text.h"

#define HEADING "gpu-checker-load format "

enum {
    FORMAT = 1,
    STATUS_WRONG = 1,
    MAX_PROBLEMS = 4 * READING_MAX_GPUS,
};

typedef struct {
    TestReport *report;
    int format;    /* -1 until the heading is read */
    int end_count; /* of GPUs; -1 until the last line is read */
    char *error;   /* the first */
    char *foreign; /* the first line that is not the program's */
} Reading;

static TestedGpu *find_gpu(const TestReport *report, const char *pci)
{
    for (guint i = 0; pci && i < report->gpus->len; i++) {
        TestedGpu *gpu = g_ptr_array_index(report->gpus, i);

        if (strcmp(gpu->id.pci, pci) == 0)
            return gpu;
    }
    return NULL;
}

/* The GPU whose address is at `at`, which is added if it is new; or NULL. */
static TestedGpu *scan_gpu(TestReport *report, const char **at)
{
    g_autofree char *pci = scan_pci(at);
    TestedGpu *gpu = find_gpu(report, pci);

    if (gpu || !pci || report->gpus->len == READING_MAX_GPUS)
        return gpu;
    return tested_gpus_add(report->gpus, &(GpuId){ .index = -1, .pci = pci }, NULL);
}

static void read_heading(Reading *reading, const char *at)
{
    reading->format = scan_number(&at);
    if (reading->format != FORMAT || !scan_literal(&at, " workload "))
        return;

    int workload = scan_number(&at);
    if (workload >= 0)
        reading->report->version = g_strdup_printf("%d", workload);
}

static void read_gpu(Reading *reading, const char *at)
{
    scan_gpu(reading->report, &at);
}

static void read_speed(Reading *reading, const char *at)
{
    TestedGpu *gpu = scan_gpu(reading->report, &at);

    if (!gpu || !scan_literal(&at, " "))
        return;
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!scan_literal(&at, measures[measure].name) || !scan_literal(&at, " "))
            continue;

        double speed = scan_seconds(&at);
        /* Without its unit, the number may have lost digits. */
        if (speed > 0 && scan_literal(&at, " ") && strcmp(at, measures[measure].unit) == 0)
            gpu->speeds[measure] = speed;
        return;
    }
}

static void read_wrong(Reading *reading, const char *at)
{
    static const struct {
        const char *word;
        ProblemKind kind;
    } kinds[] = {
        { " arithmetic ", PROBLEM_ARITHMETIC },
        { " memory ", PROBLEM_MEMORY },
        { " copy ", PROBLEM_COPY },
    };
    TestReport *report = reading->report;
    TestedGpu *gpu = scan_gpu(report, &at);

    if (!gpu || report->problems->len == MAX_PROBLEMS)
        return;
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (scan_literal(&at, kinds[i].word)) {
            test_problems_add(report->problems, kinds[i].kind, &gpu->id, at);
            gpu->tested = TRUE;
            return;
        }
    }
}

static void read_error(Reading *reading, const char *at)
{
    const TestedGpu *gpu = scan_gpu(reading->report, &at);

    if (reading->error)
        return;
    if (gpu)
        reading->error = g_strdup_printf("GPU %s: %s", gpu->id.pci, scan_blanks(at));
    else
        reading->error = g_strdup(at);
}

static void read_passed(Reading *reading, const char *at)
{
    TestedGpu *gpu = scan_gpu(reading->report, &at);

    if (gpu && !*at)
        gpu->tested = TRUE;
}

static void read_end(Reading *reading, const char *at)
{
    reading->end_count = scan_number(&at);
}

static void read_line(Reading *reading, const char *line)
{
    static const struct {
        const char *start;
        void (*read)(Reading *reading, const char *at);
    } readers[] = {
        { "gpu ", read_gpu },     { "speed ", read_speed },   { "wrong ", read_wrong },
        { "error ", read_error }, { "passed ", read_passed }, { "end ", read_end },
    };

    if (reading->format < 0 && scan_literal(&line, HEADING)) {
        read_heading(reading, line);
        return;
    }
    for (guint i = 0; reading->format == FORMAT && i < G_N_ELEMENTS(readers); i++) {
        if (scan_literal(&line, readers[i].start)) {
            readers[i].read(reading, line);
            return;
        }
    }
    if (!reading->foreign && *scan_blanks(line))
        reading->foreign = g_strdup(line);
}

static int count_speeds(const TestedGpu *gpu)
{
    int count = 0;

    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        count += gpu->speeds[measure] > 0;
    return count;
}

/* Of the GPUs that did not finish, the one for which the others were waiting; or NULL. */
static const TestedGpu *find_furthest_behind(const TestReport *report)
{
    const TestedGpu *behind = NULL;

    for (guint i = 0; i < report->gpus->len; i++) {
        const TestedGpu *gpu = g_ptr_array_index(report->gpus, i);

        if (!gpu->tested && (!behind || count_speeds(gpu) < count_speeds(behind)))
            behind = gpu;
    }
    return behind;
}

static char *explain_no_start(const Reading *reading, int status)
{
    if (reading->foreign)
        return g_strdup_printf("gpu-checker-load did not start: %s", reading->foreign);
    if (status < 0)
        return g_strdup("gpu-checker-load printed nothing, and did not end");
    return g_strdup_printf("gpu-checker-load printed nothing, and exited with status %d", status);
}

/* Why it proves nothing about the GPUs without a problem, not yet cleaned; or NULL. */
static char *explain_unknown(const Reading *reading, int status)
{
    const TestReport *report = reading->report;
    const TestedGpu *behind = find_furthest_behind(report);

    if (reading->format < 0)
        return explain_no_start(reading, status);
    if (reading->format != FORMAT)
        return g_strdup("the node has another version of gpu-checker-load, with unknown output");
    if (reading->error)
        return g_strdup(reading->error);
    if (report->gpus->len == 0)
        return g_strdup("the test ended before CUDA had listed any GPU");
    if (behind)
        return g_strdup_printf("GPU %s did not finish the test", behind->id.pci);
    if (status < 0 || reading->end_count != (int)report->gpus->len)
        return g_strdup("the test did not end, or a part of its output is missing");
    if (status != (report->problems->len > 0 ? STATUS_WRONG : 0))
        return g_strdup_printf("gpu-checker-load exited with status %d", status);
    return NULL;
}

void builtin_read(TestReport *report, const GString *output, int status)
{
    Reading reading = { .report = report, .format = -1, .end_count = -1 };
    g_auto(Lines) lines = lines_of(output);

    for (const char *line = NULL; (line = lines_next(&lines));)
        read_line(&reading, line);

    g_autofree char *unknown = explain_unknown(&reading, status);
    if (unknown)
        reading_set_unknown(report, "%s", unknown);
    g_free(reading.error);
    g_free(reading.foreign);
}
