/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the files of usage/ share. The caller owns what a function returns, and NULL or FALSE sets
 * the error.
 */
#pragma once

#include "kube/kube.h"
#include "model/message.h"
#include "prometheus/prometheus.h"
#include "report/report.h"
#include "report/table.h"
#include "usage/usage.h"

/* The files of this first part do no I/O and read no clock. */

/* claims.c. `holdings` has each Holding on the node. */

typedef enum {
    CLAIM_SOLE,     /* no other job is on the device */
    CLAIM_WON,      /* the others have their GPUs elsewhere, or far less memory on this one */
    CLAIM_CONTEXT,  /* it is small, and the job has all its GPUs elsewhere */
    CLAIM_DISPUTED, /* the device's load may come from this job or from another */
} ClaimKind;

/* The processes of one workload on one device. */
typedef struct {
    Holding *holding;
    const Device *device;
    gint64 memory_mib;
    ClaimKind kind;
} Claim;

GPtrArray *claims_find(const GPtrArray *holdings, const Snapshot *snapshot);

/* The Holding of the process's workload, or NULL. */
Holding *claims_holder(const GPtrArray *holdings, const Process *process);

/* Whether the device's load is the workload's. */
gboolean claim_is_own(const Claim *claim);
int claims_count_own(const GPtrArray *claims, const Holding *holding);

/* The holding's claim on the GPU, or NULL. */
const Claim *claims_on(const GPtrArray *claims, const Holding *holding, const Gpu *gpu);

/* Whether the whole GPU is known to be another job's. */
gboolean claims_give_to_another(const GPtrArray *claims, const Holding *holding, const Gpu *gpu);

/* sample.c */

/*
 * Adds a sample to each GPU of each Holding on the node, and fills in the rest of what a probe says
 * of it. A GPU with no process gets none if one of the GPUs may be faulty, or if work elsewhere on
 * the node may be the workload's.
 */
void sample_node(const GPtrArray *holdings, const Snapshot *snapshot, const Verdict *verdict,
                 gint64 now);

/* idle.c */

/* Judges each of its GPUs, and by them the workload. account_count() must have seen its readings.
 */
void idle_judge(Workload *workload, gint64 now);

/* When the track last showed work, if its points would make a GPU busy; else 0. */
gint64 idle_find_work(const Track *track, const Workload *workload, gint64 now);

/* The longest time without a reading that an idle GPU may have. */
gint64 idle_longest_gap_s(const IdleSettings *rules);

/* When one of its nodes last had work that may be its own, or 0. */
gint64 idle_find_hidden(const Workload *workload);

/* Whether it is busy, has worked since then, or has a GPU that has been out of sight for long. */
gboolean idle_may_have_worked(const Workload *workload, gint64 since, gint64 now);

gboolean idle_is_faulty(const Workload *workload);

gboolean idle_is_exempt(const Workload *workload);
gboolean idle_exempts(const IdleSettings *rules, const char *user, const char *account,
                      const char *qos, const char *partition);

#define IDLE_MAX_POINTS 360

/* Drops the points before the window, and thins each track to IDLE_MAX_POINTS. */
void idle_trim(const Workload *workload, gint64 now);

/* account.c */

/* After a longer pause than this and than the window allows, the time between has no readings. */
#define ACCOUNT_PAUSE_S 5400

/* Adds the time from its last count to now, or to its end. */
void account_count(Workload *workload, gint64 now);

/* A sentence or two for the owner; NULL if the figures support none. */
char *account_advise(const Workload *workload);

/* warnings.c */

/* Whether they are the same, or components of one heterogeneous job. */
gboolean warnings_are_one_job(const Workload *one, const Workload *other);

/* The id by which Slurm cancels it: its handle, or that of its whole heterogeneous job. */
const char *warnings_job_id(const Workload *workload);

/* Sets what each Workload must know of its other components. One that was not judged is not idle.
 */
void warnings_link(const GPtrArray *all);

/* For the workloads of one mail: sets or clears the time at which each is to be cancelled. */
void warnings_announce(const GPtrArray *listed, gint64 now);

/* Whether the job may be cancelled, by samples of that time. Its components must be in the array.
 */
gboolean warnings_have_run_out(const GPtrArray *workloads, const Workload *workload, gint64 now);

/* pod-owners.c */

/* The running pods that a filter selects, at one moment. */
typedef struct {
    const Settings *settings;
    Kube *kube;
    GPtrArray *list;     /* Pod */
    GHashTable *by_id;   /* from NAMESPACE/NAME */
    GPtrArray *services; /* those that may be Prometheus, or NULL */
    GError *warning;     /* as from kube_pods() */
} Pods;

/* NAMESPACE/NAME. */
char *pod_owners_id(const Pod *pod);

/* Gives the cases' processes their pods. `pods` may be NULL. */
void pod_owners_name(const Pods *pods, const GPtrArray *cases);

/* Adds a Workload for each pod, and sorts them by namespace and owner. */
void pod_owners_workloads(const Pods *pods, gint64 now, GPtrArray *workloads);

/*
 * Gives each workload the whole GPUs of its pod's ResourceClaims, and the MIG devices that a Listed
 * knows by their own UUIDs. They have no holder: any series of theirs counts.
 */
void pod_owners_by_claim(const Pods *pods, const GPtrArray *workloads, const GPtrArray *listed);

/* How many of its GPUs were found by the labels of series. */
guint pod_owners_count_labelled(const Holding *holding);

/*
 * Moves the GPU of each Listed into the workload that it names, unless it also names another node,
 * or the pod's claims have settled it.
 * Adds to `to_check` the nodes for which the labels cannot rule out another cluster's pod.
 */
void pod_owners_by_label(const GPtrArray *workloads, const GPtrArray *listed, GHashTable *to_check);

/*
 * Of the GPUs found by labels, drops those that are not on the pod's node, and all of them if it
 * has more than it asked for: then the label is the exporter's own, or stale. A pod with none gets
 * the whole GPUs that the checkpoint grants it, or else those of its processes. `snapshot` may be
 * NULL, and `exported` has the UUIDs of all series.
 */
void pod_owners_by_node(Workload *workload, const Pod *pod, const Snapshot *snapshot,
                        GHashTable *exported);

/* cells.c. Less than 0, or NaN, is not known. */

void cell_number(Table *table, int number);
void cell_percent(Table *table, double percent);
json_t *json_percent(double percent);

/* As in "0", or "0/2" for a MIG device. */
void cell_gpu_index(Table *table, int index, int mig_index);

/* Two cells: MiB used of the total, and a bar. */
void cell_memory(Table *table, int used_mib, int total_mib);

/* jobs-json.c */

/* The words for a Use, a WorkloadState and an OwnerMail. */
extern const char *const use_names[];
extern const char *const state_names[];
extern const char *const mail_names[];

/* Why the GPU has its verdict, as a table shows it; or NULL. */
const char *jobs_label_reason(const GpuUse *gpu);

/* How many cells of its timeline its life has reached. */
int jobs_count_cells(const Workload *workload);

json_t *jobs_json_workload(const Workload *workload);

/* The Slurm job in that object, as it was at that time; NULL, with no error, if it is none. */
Workload *jobs_json_parse(const json_t *object, gint64 taken);

/* jobs-report.c */

/* What people call the workload: "job" or "pod". */
const char *jobs_report_noun(const Workload *workload);

/* The handle of one workload, or of several tasks of one array, as in 88_[1-200]. */
char *jobs_report_handles(const GPtrArray *tasks, FoldFunc fold);

/* The table for a mail. Each of the groups, of which there is at least one, is such an array. */
void jobs_report_for_owner(const GPtrArray *groups, FoldFunc fold, GString *out);

/* idle-mail.c. No mail has recipients yet. */

/* Fails for a template that is empty, or has a {field} that we do not know. */
gboolean idle_mail_check(const char *template, GError **error);

/* About one user's idle workloads. A NULL template gives ours. */
Message *idle_mail_compose(const char *template, const GPtrArray *workloads, FoldFunc fold,
                           gint64 now);

Message *idle_mail_cancelled(const GPtrArray *workloads, FoldFunc fold, gint64 now);
Message *idle_mail_low_use(const char *user, Mean use, double limit_percent, gint64 now);

/* The files of this second part reach the store, the nodes or a server. */

/* workloads.c. Each step logs its own failures, and leaves a store that takes no writes alone. */

/* [idle], with each [idle NAME] that applies over it, in the order of the file. */
IdleSettings workloads_find_rules(const Settings *settings, const char *partition, const char *qos,
                                  gboolean interactive);

/* Who it is, with no holdings and no rules. */
Workload *workloads_describe_job(const Job *job);

/* Adds a Workload for each Job that holds GPUs. */
void workloads_add_jobs(const Settings *settings, const GPtrArray *jobs, GPtrArray *workloads);

/* From a node's name to its Case, for those that were reached and judged. */
GHashTable *workloads_index_cases(const GPtrArray *cases);

void workloads_load(StoreHandle *store, const GPtrArray *workloads);

/* Takes a sample from each node that was judged. Slurm's jobs on one node must all be there. */
void workloads_sample(const GPtrArray *cases, const GPtrArray *workloads, gint64 now);

/* Counts their time, judges them, and gives them their advice. */
void workloads_conclude(const GPtrArray *workloads, gint64 now);

void workloads_save(StoreHandle *store, const GPtrArray *workloads, gint64 now);

/* The mails to its owner no longer count for a workload that has worked since, or may have. */
void workloads_reset_warnings(StoreHandle *store, const GPtrArray *workloads, gint64 now);

/* These finish the records of what has gone. The cluster's jobs must have been read. */
void workloads_finish_jobs(StoreHandle *store, const Cluster *cluster);
void workloads_finish_pods(StoreHandle *store, const GPtrArray *pods, gint64 now);

/* series.c */

/*
 * Adds Prometheus's readings since each workload's last, or replaces those of the whole window.
 * With a NULL server, or after its error or warning, the series are in doubt. A warning is logged.
 * A NULL server leaves the error as it is.
 */
void series_read(Prometheus *prometheus, const GPtrArray *workloads, gboolean whole_window,
                 gint64 now, GError **error);

/* The same from [prometheus] url. */
gboolean series_read_configured(const Settings *settings, const GPtrArray *workloads,
                                gboolean whole_window, gint64 now, gint64 deadline_ms,
                                GError **error);

/* names.c. `names` is NULL without --job. */

char **names_parse(const UsageFilter *filter, GError **error);

/* Whether one of the names is the workload's or its parent's. NULL names all. */
gboolean names_have(char *const *names, const Workload *workload);

void names_log_unknown(char *const *names, const GPtrArray *known, const char *noun,
                       const char *why);

/* Whether two Workloads are the same run of one job or pod. */
gboolean names_is_same_run(gconstpointer one, gconstpointer other);

/* Sorts by id, each id's latest run first, and drops what is there twice. */
void names_sort_runs(GPtrArray *runs);

/* Adds a record for each Job with those names that has ended, and that no sweep has seen. */
void names_add_unrecorded(const Settings *settings, const GPtrArray *jobs, char *const *names,
                          GPtrArray *records);

/* Adds the records with those names, but not of the `present` workloads that are running. */
void names_load_records(StoreHandle *store, char *const *names, gboolean of_pods,
                        const GPtrArray *present, GPtrArray *records);

/* pods.c */

/* Loads the pods that hold GPUs, or with `all` every pod. */
Pods *pods_load(const Settings *settings, const UsageFilter *filter, gboolean all, GError **error);
void pods_free(Pods *pods);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pods, pods_free)

/* A Case for each GPU node of a host list, or with NULL for each that is not excluded. */
GPtrArray *pods_select_nodes(const Pods *pods, const Site *site, const char *list, GError **error);

/*
 * The Prometheus of [prometheus] url, or else the first Service that has GPU metrics, and in `gpus`
 * what exporter_list() gives of it. It must not outlive `pods`. To have none is an error.
 */
Prometheus *pods_find_prometheus(Pods *pods, gint64 now, GPtrArray **gpus, GError **error);

/* Sets each idle workload's addresses, or else its people. An error is logged as a failure. */
void pods_find_recipients(const Pods *pods, const GPtrArray *workloads);

/* recipients.c */

/* NULL for our own. */
const char *recipients_template(const Reminder *reminder, const IdleSettings *rules);

/* The addresses of a user, or of a workload's owner. To have none is logged as a failure. */
char **recipients_of_user(const Reminder *reminder, const IdleSettings *rules, const char *user);
char **recipients_find(const Settings *settings, const Reminder *reminder,
                       const Workload *workload);

/* Takes `to`, and adds the rules' cc and reply_to. The second adds only those. */
void recipients_address(Message *message, char **to, const IdleSettings *rules);
void recipients_add_copies(Message *message, const IdleSettings *rules);

/* reminder.c */

/* One run's mail to owners. */
typedef struct {
    const Settings *settings;
    StoreHandle *store;
    const Reminder *reminder;
    gboolean dry_run;
    gint64 now;
    GPtrArray *messages; /* gets each Message */
} Mailing;

/* Keeps other runs from mailing the same owners until this process ends. */
gboolean reminder_lock(const Settings *settings, GError **error);

/* These two log the store's failure. The second takes the message, as store_queue_reminder() would.
 */
gboolean reminder_load_owner(StoreHandle *store, Owner *owner);
gboolean reminder_post(Mailing *mailing, Message *taken, const Owner *owner,
                       const GPtrArray *workloads);

/* An array of the workloads of each user or namespace, in their order. */
GPtrArray *reminder_group_by_owner(const GPtrArray *workloads);
void reminder_set_mail(const GPtrArray *workloads, OwnerMail mail);

/* Posts a mail to each owner who is due one, about all their idle workloads, and sets their `mail`.
 */
void reminder_queue(Mailing *mailing, const GPtrArray *workloads);

/* low-use.c */

/* Posts a mail to each of the users, or of all for NULL, who is due one. */
void low_use_queue(Mailing *mailing, const char *users);

/* cancel.c */

/* The few workloads that this run is to cancel. The caller owns the array alone. */
GPtrArray *cancel_pick(const GPtrArray *workloads, gint64 now);

/* Cancels those of them that the probes of that time still allow, and sets their `mail`. */
void cancel_jobs(Mailing *mailing, const Cluster *cluster, const GPtrArray *picked, gint64 probed);

/* publish.c, own-jobs.c */

/* Whether a name in publish_dir is that of a folder of finished jobs. */
gboolean publish_is_month(const char *name);

/* Whether this user is to read publish_dir, for lack of the store. */
gboolean own_jobs_apply(const Settings *settings);

/* Fills in the list's `all`, `records`, time, window and source. */
gboolean own_jobs_read(const Settings *settings, char *const *names, JobList *list, GError **error);

/* jobs-steps.c, pod-jobs.c */

/* What the steps of "jobs" work on. */
typedef struct {
    const Site *site;
    const UsageFilter *filter;
    const JobsOptions *options;
    char **names;      /* of --job, or NULL */
    GHashTable *nodes; /* of NODELIST, or NULL */
    StoreHandle *store;
    Reminder *reminder; /* NULL without --notify */
    JobList *list;
} JobsRun;

gboolean jobs_is_on_nodes(const Workload *workload, GHashTable *nodes);

/* Fills in the list's `running`, drops the records that are not selected, and logs unknown names.
 */
void jobs_select(const JobsRun *run, const char *why_unknown);

Mailing jobs_mailing(const JobsRun *run);

/* Delivers all that the outbox holds. `cluster` may be NULL. */
void jobs_send_mail(const JobsRun *run, Cluster *cluster);

gboolean pod_jobs_run(JobsRun *run, GError **error);
