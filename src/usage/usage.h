/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who holds each GPU (ps), how well they use it (jobs), and the mail about idle GPUs. Nothing here
 * changes a node, a job or a pod.
 */
#pragma once

#include <jansson.h>

#include "check/check.h"
#include "model/snapshot.h"
#include "model/workload.h"

/* Which jobs or pods a command is about. A NULL string selects all. */
typedef struct {
    char *users; /* separated by commas, like the next */
    char *jobs;  /* or the names of pods and of their owners */
    gboolean kubernetes;
    char *kubeconfig; /* this and the next override the settings */
    char *context;
    char *ns;
    char *selector;
} UsageFilter;

/* The processes on the GPUs (ps.c) */

typedef struct {
    const char *nodes; /* a host list; NULL for the configured nodes */
    gboolean local;    /* this machine instead */
    gboolean use_slurm;
    gboolean by_memory; /* the largest process comes first */
    gboolean show_progress;
} PsOptions;

typedef struct {
    const char *node;
    const Process *process;
} ProcessRow;

/* Why a node's list may be incomplete. */
typedef struct {
    const char *node;
    char *message;
} ProcessProblem;

typedef struct {
    GPtrArray *cases;    /* which own what the rows point to */
    GPtrArray *rows;     /* ProcessRow */
    GPtrArray *problems; /* ProcessProblem */
    gboolean of_pods;
    gboolean any_listed; /* FALSE if every node failed to list its processes */
    gboolean lacks_jobs; /* Slurm was needed, and did not list its jobs */
} ProcessList;

/* Probes the nodes once. The caller owns the result; NULL sets the error. */
ProcessList *ps_run(const Site *site, const UsageFilter *filter, const PsOptions *options,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ps_list_free(ProcessList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessList, ps_list_free)

/* Whether Slurm answers promptly, and has this machine as a node. */
gboolean ps_is_on_slurm_node(void);

/* Their tables and JSON (report.c) */

/* With `verbose`, command lines are not shortened, and containers are described. */
void ps_report_table(const ProcessList *list, gboolean verbose, gboolean colour, GString *out);

/* The load and memory of each GPU. */
void ps_report_gpus(const ProcessList *list, gboolean colour, GString *out);

json_t *ps_report_json(const ProcessList *list) G_GNUC_WARN_UNUSED_RESULT;

/* How well jobs and pods use their GPUs (jobs.c) */

typedef struct {
    gboolean notify;  /* mail the owners of idle GPUs */
    gboolean dry_run; /* compose that mail, but send and record nothing */
    gboolean no_probe;
    gboolean show_progress;
} JobsOptions;

typedef struct {
    GPtrArray *workloads; /* Workload, judged */
    gint64 now;
    char *source;        /* of the readings, in words */
    GPtrArray *messages; /* each Message to an owner; NULL without `notify` */
} JobList;

/*
 * The caller owns the result. What goes wrong on the way is logged, as a failure if it must change
 * the exit status. NULL means that the run ended before it had any result.
 */
JobList *jobs_run(const Site *site, const UsageFilter *filter,
                  const JobsOptions *options) G_GNUC_WARN_UNUSED_RESULT;
void jobs_list_free(JobList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobList, jobs_list_free)

/* The Waste of each selected user since that time. The caller owns it; NULL sets the error. */
GPtrArray *jobs_load_waste(const Settings *settings, const UsageFilter *filter, gint64 since,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Their tables and JSON (report.c) */

/* A row for each GPU, and then a summary, which counts all workloads even with `idle_only`. */
void jobs_report_table(const JobList *list, gboolean idle_only, int window_s, gboolean colour,
                       GString *out);
json_t *jobs_report_json(const JobList *list, gboolean idle_only) G_GNUC_WARN_UNUSED_RESULT;

/* The mail to the owners, as a dry run shows it. */
void jobs_report_messages(const JobList *list, GString *out);

/* These take an array of Waste. */
void jobs_report_waste(const GPtrArray *sums, GString *out);
json_t *jobs_report_waste_json(const GPtrArray *sums) G_GNUC_WARN_UNUSED_RESULT;

/* For the sweep (workloads.c, idle.c, reminder.c) */

/* A Workload for each running Job that holds GPUs. The caller owns the array. */
GPtrArray *workloads_from_jobs(const GPtrArray *jobs) G_GNUC_WARN_UNUSED_RESULT;

/* Saves a sample from each judged Case, and adds to the daily sums, if the store takes writes. */
void workloads_record(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now);

/* Judges each of its GPUs, and by them the workload. */
void idle_judge(Workload *workload, const IdleSettings *idle, gint64 now);

/* Drops the mail to owners that is a day old: its readings are stale, or its address is dead. */
void reminder_expire(StoreHandle *store, gint64 now);

/* For doctor (reminder.c, pods.c) */

/* The template and the address map of the mail to owners. */
typedef struct Reminder Reminder;

/* Reads both files. NULL sets the error. */
Reminder *reminder_new(const IdleSettings *idle, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void reminder_free(Reminder *reminder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reminder, reminder_free)

/* Whether the configuration file sets anything in [kubernetes]. */
gboolean pods_are_configured(const Settings *settings);

/*
 * Makes the requests that ps and jobs make, and appends one line's summary of what it found. The
 * error has one of the codes that kube.h names.
 */
gboolean pods_check_access(const Settings *settings, GString *summary,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
