/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what a load test has printed. Nothing here does I/O or reads a clock. */
#pragma once

#include "model/load-test.h"
#include "model/settings.h"

/* The file of a test's command. It is run as ../NAME, with which the shell's own errors start. */
#define TEST_SCRIPT_NAME PACKAGE_NAME "-command"

/* A test has passed if it has no `unknown`, and no problem that fails it. */
typedef struct {
    GPtrArray *gpus;     /* TestedGpu, each named only as far as the tool names it */
    GPtrArray *problems; /* TestProblem, likewise */
    char *unknown;       /* why it proves nothing about the GPUs without a problem, cleaned */
    char *version;       /* whatever changes the meaning of its speeds, cleaned; may be NULL */
    /* Its indexes count the GPUs that CUDA saw, so they name none unless it saw all of the
     * node's, or all that are not ignored. */
    gboolean counts_visible;
} TestReport;

TestReport *test_report_new(void) G_GNUC_WARN_UNUSED_RESULT;
void test_report_free(TestReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestReport, test_report_free)

/*
 * `output` is both streams, and may hold any bytes. It may lack its end, or a part in the middle.
 * `status` is as a shell gives it, or -1 if the test did not end by itself. Never NULL.
 */
TestReport *test_report_read(TestFormat format, const GString *output,
                             int status) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Gives the node's GPUs (TestedGpu) the report's speeds and `tested`, and gives each problem the
 * whole id of its GPU. A problem whose GPU cannot be told for certain is left with none.
 */
void test_report_match(TestReport *report, const GPtrArray *node_gpus);

/* The readers, each in the file of its tool. They fill in an empty report. */

void dcgmi_read(TestReport *report, const GString *output, int status);
void gpu_burn_read(TestReport *report, const GString *output, int status);
void nccl_read(TestReport *report, const GString *output, int status);
void builtin_read(TestReport *report, const GString *output, int status);
