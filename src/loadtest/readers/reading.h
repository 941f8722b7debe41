/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readers share. Each function cleans the text that it keeps. */
#pragma once

#include "loadtest/readers/readers.h"

/* A GPU with this number or a higher one is not believed. */
enum { READING_MAX_GPUS = 64 };

/* The first reason is kept, so a reader gives its most exact one first. */
void reading_set_unknown(TestReport *report, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, and adds the first line of the output that looks like an error message. */
void reading_set_unknown_quoting(TestReport *report, const GString *output, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Leaves out a repeat, and all but the first few of one kind on one GPU. `gpu` may be NULL. */
void reading_add_problem(TestReport *report, ProblemKind kind, const GpuId *gpu, const char *format,
                         ...) G_GNUC_PRINTF(4, 5);

/* The speed, or -1 if no GPU could have it. */
double reading_check_speed(Measure measure, double speed);
