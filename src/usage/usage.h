/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who holds each GPU (ps), how well they use it (jobs), and the mail about idle GPUs. Nothing here
 * changes a node or a pod, and only cancel.c ends a job.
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

/* Their tables and JSON (ps-report.c) */

/* With `verbose`, command lines are not shortened, and containers are described. */
void ps_report_table(const ProcessList *list, gboolean verbose, gboolean colour, GString *out);

/* The load and memory of each GPU and MIG device. */
void ps_report_gpus(const ProcessList *list, gboolean colour, GString *out);

json_t *ps_report_json(const ProcessList *list) G_GNUC_WARN_UNUSED_RESULT;

/* How well jobs and pods use their GPUs (jobs.c) */

typedef struct {
    const char *nodes; /* a host list: only what runs there; or NULL */
    gboolean notify;   /* mail the owners of idle GPUs */
    gboolean dry_run;  /* compose that mail, but send, cancel and record nothing */
    gboolean record;   /* save the records of pods, even without `notify` */
    gboolean no_probe;
    gboolean show_progress;
} JobsOptions;

/* Whether the run changes the store. */
gboolean jobs_options_write(const JobsOptions *options);

typedef struct {
    GPtrArray *all;     /* every Workload that holds GPUs, selected or not */
    GPtrArray *running; /* the selected ones of those, judged */
    GPtrArray *records; /* a Workload for each run that --job names, and that is not running */
    gboolean by_name;   /* --job was given */
    gint64 now;
    int window_s;
    char *source;        /* of the readings, in words */
    GPtrArray *messages; /* each Message to an owner */
} JobList;

/*
 * The caller owns the result. What goes wrong on the way is logged, as a failure if it must change
 * the exit status. NULL means that the run ended before it had any result.
 */
JobList *jobs_run(const Site *site, const UsageFilter *filter,
                  const JobsOptions *options) G_GNUC_WARN_UNUSED_RESULT;
void jobs_list_free(JobList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobList, jobs_list_free)

/* Their tables and JSON (jobs-report.c, jobs-json.c) */

/*
 * A row for each GPU, and then a summary, which counts all workloads even with `idle_only`. Each
 * that was named also gets its report.
 */
void jobs_report_table(const JobList *list, gboolean idle_only, gboolean colour, GString *out);
json_t *jobs_report_json(const JobList *list, gboolean idle_only) G_GNUC_WARN_UNUSED_RESULT;

/* The mail to the owners, as a dry run shows it. */
void jobs_report_messages(const JobList *list, GString *out);

/* The GPU time of a period (waste.c) */

typedef enum { WASTE_BY_USER, WASTE_BY_ACCOUNT, WASTE_BY_PARTITION, WASTE_BY_NAMESPACE } WasteKind;

/* Their names, ended by NULL. */
extern const char *const waste_kinds[];

typedef struct {
    char *name; /* NULL for the time that has none, as without accounting */
    Account sum;
    Mean use;
} WasteRow;

typedef struct {
    WasteKind by;
    gint64 since;
    gint64 until;
    GPtrArray *rows; /* the most idle first */
    WasteRow total;
} WasteReport;

/* Both ends go back to a whole hour; `until` may be 0. The caller owns it; NULL sets the error. */
WasteReport *waste_load(const Settings *settings, const UsageFilter *filter, WasteKind by,
                        gint64 since, gint64 until, gint64 now,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;
void waste_report_free(WasteReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WasteReport, waste_report_free)

void waste_report_table(const WasteReport *report, GString *out);
json_t *waste_report_json(const WasteReport *report) G_GNUC_WARN_UNUSED_RESULT;

/* For the sweep (workloads.c, publish.c, reminder.c, fault-mail.c) */

/*
 * Brings the record of each job up to date from the judged cases and Prometheus. Gives a Workload
 * for each job that holds GPUs, judged if it is running, for the caller to own. NULL means that
 * Slurm did not list the jobs, or that the store has failed.
 */
GPtrArray *workloads_record(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                            const GPtrArray *cases, gint64 now,
                            gint64 deadline_ms) G_GNUC_WARN_UNUSED_RESULT;

/* Writes those, and the jobs that have finished, to publish_dir if it is set. Failures are logged.
 */
void publish_jobs(const Settings *settings, StoreHandle *store, const GPtrArray *present,
                  gint64 now, gint64 deadline_ms);

/* Drops the mail to owners that is a day old: its readings are stale, or its address is dead. */
void reminder_expire(StoreHandle *store, gint64 now);

/* With [jobs] notify_owner, queues the mail that is due to the owners of jobs that faults hit. */
void fault_mail_queue(const Settings *settings, StoreHandle *store, gint64 now);

/* For doctor (idle.c, recipients.c, pods.c) */

/* The least window_s or start_window_s that gets enough samples, were the sweeps never late. */
gint64 idle_shortest_window_s(gint64 interval_s, gboolean for_start);

/* The templates and the address maps of the mail to owners. */
typedef struct Reminder Reminder;

/* Reads the files, and keeps `settings`. NULL sets the error. */
Reminder *reminder_new(const Settings *settings, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void reminder_free(Reminder *reminder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reminder, reminder_free)

/* Whether the configuration file sets anything in [kubernetes]. */
gboolean pods_are_configured(const Settings *settings);

/*
 * Makes the requests that ps and jobs make, and appends one line's summary of what it found. The
 * error has one of the codes that kube.h names.
 */
gboolean pods_check_access(const Settings *settings, GString *summary, GError **warning,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
