/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel log, for all sources. The probe runs dmesg once. A source names its kinds of line in a
 * table, and the node sends the last two of each kind and subject, with a count.
 */
#pragma once

#include "rule/source.h"

#define SECTION_KERNEL "kernel" /* dmesg, condensed */

/* For a pattern: a PCI address as the kernel prints it. */
#define LINE_ADDRESS "[0-9a-f]+:[0-9a-f]+:[0-9a-f]+[.][0-7]"

/* The lines of one kind about one subject. */
typedef struct {
    int kind;      /* the place of its pattern in the table */
    char *subject; /* cleaned; may be empty */
    char *text;    /* the latest, cleaned */
    gint64 count;
    double stamp_s;  /* of the latest; -1 if it has none */
    double before_s; /* of the one before it, likewise */
} LogLine;

typedef struct {
    GPtrArray *lines; /* LogLine */
    gboolean is_whole;
} KernelLog;

/* Reading it (lines.c) */

/* Appends lines_awk, the code that keeps the sources' lines. They must always be the same. */
void kernel_write_filter(GString *script, const Source *const *sources);

/* Passes over "<4>", a time stamp or a date, a caller's id and the journal's "kernel: ". */
const char *kernel_message(const char *line, double *stamp_s);

/* Finds the lines in the evidence, and adds them to what the snapshot knows of the log's end. */
KernelLog kernel_log_read(Snapshot *snapshot, const Evidence *evidence,
                          const LinePattern *patterns) G_GNUC_WARN_UNUSED_RESULT;
void kernel_log_clear(KernelLog *log);

/* The lines of that kind and subject, or NULL. */
const LogLine *kernel_log_find(const KernelLog *log, int kind, const char *subject);

LineTimes kernel_line_times(const LogLine *line);

/* What a line still counts for (age.c). One without a time stamp is new. */

/* Notes which lines were over a day old when the node's log was first read. */
void kernel_update_memo(const Judge *judge);

/* Makes the rule unknown unless the log is whole. */
void kernel_require_log(Judge *judge, const KernelLog *log);

/* Whether a person has dealt with the line, so that it no longer counts. */
gboolean kernel_is_acknowledged(const Judge *judge, double stamp_s);

/* Whether it is from the last day. */
gboolean kernel_is_recent(const Judge *judge, double stamp_s);

/* Whether it is from the first seconds of the boot. */
gboolean kernel_is_early(double stamp_s);

/*
 * Why the line is at most a warning, as the end of a message; or NULL. `works` says whether its
 * device now reads well.
 */
const char *kernel_find_doubt(const Judge *judge, const LogLine *line, gboolean works);
