/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the doctor found, remark by remark. Any text may be given: it is cleaned here. */
#pragma once

#include <jansson.h>

#include <glib.h>

typedef enum {
    GRADE_OK,
    GRADE_WARNING,
    GRADE_FAILED,
    GRADE_SKIPPED
} Grade;

typedef struct {
    const char *topic;
    Grade grade;
    char *message;
    char *fix; /* every warning and failure has one; else NULL */
} Remark;

typedef struct {
    GPtrArray *remarks;
    const char *topic; /* static; of the remarks that come next */
} Chart;

Chart *chart_new(void);
void chart_free(Chart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_free)

void chart_add(Chart *chart, Grade grade, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Says how to mend what was added last. */
void chart_fix(Chart *chart, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A fix, for the messages that hold `sign`. A list of them ends with the sign "", which all do. */
typedef struct {
    const char *sign;
    const char *fix;
} Advice;

/* Like chart_fix(), with the first advice that fits. */
void chart_advise(Chart *chart, const Advice *advice);

/* Turns back to an earlier topic, and withdraws the ok that it got. */
void chart_reopen(Chart *chart, const char *topic);

/* Whether nothing has been said yet of the current topic. */
gboolean chart_is_silent(const Chart *chart);

guint chart_count(const Chart *chart, Grade grade);

/* The table and its summary. */
void chart_render(const Chart *chart, gboolean colour, GString *out);

json_t *chart_json(const Chart *chart);
