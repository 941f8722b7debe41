/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Renders results and history for people and for monitoring programs. Nothing here does I/O or
 * reads a clock. The caller frees each string and owns each JSON document; the other functions
 * append to `out`.
 */
#pragma once

#include <jansson.h>

#include "model/case.h"
#include "model/impact.h"
#include "model/overview.h"
#include "model/warranty.h"
#include "model/workload.h"

/* Writes names (char *) as one host list, which the caller frees. Commands pass hostlist_fold(). */
typedef char *(*FoldFunc)(const GPtrArray *names);

/* The results of a sweep or a check (results.c) */

enum { RESULT_KINDS = RESULT_SKIPPED + 1 };

typedef struct {
    guint of[RESULT_KINDS];
} ResultCounts;

/* How many cases have each result. */
ResultCounts results_count(const GPtrArray *cases);

/* "200 nodes: 191 ok, 1 warning, ..." */
char *results_summary(const GPtrArray *cases) G_GNUC_WARN_UNUSED_RESULT;

/* What is wrong with the node, or why it was not judged, in a few words. */
char *results_detail(const Case *c) G_GNUC_WARN_UNUSED_RESULT;

/* What was done about the node; "" if nothing. */
char *results_action(const Case *c) G_GNUC_WARN_UNUSED_RESULT;

/* A row for each set of nodes with the same result, worst first. Healthy nodes only with `all`. */
void results_table(const GPtrArray *cases, gboolean all, gboolean colour, FoldFunc fold,
                   GString *out);

/* A line for each event of the run. */
void results_changes(const GPtrArray *cases, GString *out);

/* All that is known of a node (results.c) */

/* Every GPU, finding and rule of each case. */
void verbose_render(const GPtrArray *cases, gboolean colour, GString *out);

/* The finding's message, its GPU and its evidence, on lines indented by two. */
void verbose_finding(const Finding *finding, GString *out);

/* "serial S, GPU-UUID", as far as they are known; "" if neither is. */
char *verbose_identity(const GpuId *gpu) G_GNUC_WARN_UNUSED_RESULT;

/* The cause, and the node's name for the part, which a cause lacks since it has only our words. */
char *verbose_cause(const char *cause, const Part *part) G_GNUC_WARN_UNUSED_RESULT;

/* A line for each Note, indented by two. */
void verbose_notes(const GPtrArray *notes, GString *out);

/* What is open now (status.c) */

typedef struct {
    gint64 now;
    const GPtrArray *incidents; /* each open Incident */
    GHashTable *silences;       /* from a node's name to its Silence */
    int undelivered;            /* messages in the outbox */
    const GPtrArray *open_runs; /* TestRun; only those that are running are shown */
    const GPtrArray *overdue;   /* OverdueTest */
    const Overview *overview;
} Status;

/* Nodes with the same trouble share a row, unless it is `verbose`. */
void status_render(const Status *status, gboolean verbose, gboolean colour, FoldFunc fold,
                   GString *out);
json_t *status_json(const Status *status) G_GNUC_WARN_UNUSED_RESULT;

/* The history of nodes or a GPU, and the ranking of the worst (history.c) */

typedef struct {
    const char *subject; /* a node's name, or a GPU's UUID or serial; NULL for several nodes */
    GPtrArray *events;
    GPtrArray *notes;
    GPtrArray *impacts;
    GPtrArray *placements;
    GPtrArray *runs; /* TestRun */
} SubjectHistory;

void history_render(const SubjectHistory *history, GString *out);
json_t *history_json(const SubjectHistory *history) G_GNUC_WARN_UNUSED_RESULT;

/* Both arrays hold Offender. */
void history_render_worst(const GPtrArray *nodes, const GPtrArray *gpus, GString *out);
json_t *history_worst_json(const GPtrArray *nodes, const GPtrArray *gpus) G_GNUC_WARN_UNUSED_RESULT;

/* The summary of a warranty claim (warranty.c) */
void warranty_render(const Warranty *claim, GString *out);

/* The jobs that faults hit (impacts.c). Each array holds Impact. */

/* "at 2026-03-01 14:05:09", or "between ... and ...". */
char *impact_describe_time(const Impact *impact) G_GNUC_WARN_UNUSED_RESULT;

/* Lines indented by two, for a notice. */
void impacts_render_notice(const GPtrArray *impacts, GString *out);

/* An empty line and a row for each job; nothing if there are no jobs. */
void impacts_render(const GPtrArray *impacts, GString *out);
json_t *impacts_json(const GPtrArray *impacts) G_GNUC_WARN_UNUSED_RESULT;

void job_history_render(const JobHistory *history, GString *out);
json_t *job_history_json(const JobHistory *history) G_GNUC_WARN_UNUSED_RESULT;

/* The runs of load tests (test-runs.c). Each array holds TestRun. */

/* A row for each run, with the lowest and the highest of each speed. */
void test_runs_table(const GPtrArray *runs, gboolean colour, GString *out);

/* These put an empty line before each table, and append nothing if there are no rows. */
void test_runs_render_history(const GPtrArray *runs, const char *subject, GString *out);
void test_runs_render_status(const Status *status, FoldFunc fold, GString *out);

json_t *json_test_run(const TestRun *run) G_GNUC_WARN_UNUSED_RESULT;
json_t *json_tests_running(const GPtrArray *open_runs, gint64 now) G_GNUC_WARN_UNUSED_RESULT;

/* The array holds OverdueTest. */
json_t *json_tests_overdue(const GPtrArray *overdue) G_GNUC_WARN_UNUSED_RESULT;

/* Prometheus's text format (metrics.c) */

/* What is not known is NULL or -1, and its metrics are left out. */
typedef struct {
    gint64 ended;
    double duration_s;
    gboolean succeeded;
    gint64 last_complete; /* 0 if no sweep has been complete */
    int undelivered;
    const GPtrArray *cases;
    const GPtrArray *incidents; /* the open ones */
    const GPtrArray *workloads; /* judged if they are running */

    /* Of the three below it, only what is about one of the tests and one of the cases is written.
     */
    const GPtrArray *tests;       /* LoadTest */
    const GPtrArray *latest_runs; /* as from store_load_latest_runs() */
    const GPtrArray *open_runs;
    const GPtrArray *overdue;
} Metrics;

void metrics_render(const Metrics *metrics, GString *out);

/* Reads the time of the last complete sweep from earlier output of metrics_render(); else 0. */
gint64 metrics_parse_last_complete(const char *text);

/* The output of a plugin for Nagios or Icinga (nagios.c) */

typedef struct {
    int status;             /* the exit status, from 0 to 3 */
    const GPtrArray *cases; /* NULL if the check failed */
    const char *problems;   /* cleaned lines that would have gone to standard error */
    const char *details;    /* cleaned lines for people */
    double duration_s;
} NagiosReport;

/* One line with the summary and the performance data, then the problems and the details. */
void nagios_render(const NagiosReport *report, FoldFunc fold, GString *out);

/* What a sweep saves for "status" and its page (overview.c) */

void overview_add_cases(Overview *overview, const GPtrArray *cases, gint64 now);

/* Each Workload that is running must have been judged. */
void overview_add_workloads(Overview *overview, const GPtrArray *workloads, FoldFunc fold);

/* The HTML page, which runs no script and loads nothing (html/page.c) */

typedef struct {
    const Status *status;
    const GPtrArray *worst; /* Offender, by GPU */
    int worst_days;
} Page;

void page_render(const Page *page, FoldFunc fold, GString *out);
