/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the files of usage/ share. The caller owns what a function returns, and NULL or FALSE sets
 * the error.
 */
#pragma once

#include "kube/kube.h"
#include "model/message.h"
#include "prometheus/prometheus.h"
#include "usage/usage.h"

/* The files of this first part do no I/O and read no clock. */

/* idle.c */

/* Judges one GPU of a workload that started at that time. */
void idle_judge_gpu(GpuUse *gpu, const IdleSettings *idle, gint64 started, gint64 now);

gboolean idle_is_exempt(const Workload *workload, const IdleSettings *idle);

#define IDLE_MAX_POINTS 360

/*
 * Slurm's numbers for GPUs are not nvidia-smi's, so a workload's GPUs are those with its processes
 * on them, and the rest of its count is unused. It adds no point, and returns FALSE, if one of the
 * GPUs may be faulty or a process that was not traced may be the workload's.
 */
gboolean idle_take_sample(Holding *holding, const char *workload, const Snapshot *snapshot,
                          const Verdict *verdict, gint64 now);

/* Drops the points before that time, and thins the rest to IDLE_MAX_POINTS. */
void idle_trim_samples(Holding *holding, gint64 oldest);

/* Adds the points just taken to the workload's sums, for the time since its last count. */
void idle_count_sample(Workload *workload, const Holding *holding, const IdleSettings *idle,
                       gint64 now);

/* Whether any process that computes is on the GPU, daemons aside. */
gboolean idle_is_occupied(const Snapshot *snapshot, const Gpu *gpu);

/* pod-owners.c */

/* The running pods that a filter selects, at one moment. */
typedef struct {
    const Settings *settings;
    Kube *kube;
    GPtrArray *list;     /* Pod */
    GHashTable *by_id;   /* from NAMESPACE/NAME */
    GPtrArray *services; /* those that may be Prometheus, or NULL */
} Pods;

/* NAMESPACE/NAME. */
char *pod_owners_id(const Pod *pod);

/* Gives the cases' processes their pods. `pods` may be NULL, here and in the next. */
void pod_owners_name(const Pods *pods, const GPtrArray *cases);

gboolean pod_owners_is_wanted(const Pods *pods, const UsageFilter *filter, const Process *process);

/* A Workload for each pod that the filter names, sorted by namespace and owner. */
GPtrArray *pod_owners_workloads(const Pods *pods, const UsageFilter *filter, gint64 now);

/*
 * Moves each GpuUse whose holder is one of the workloads into it, unless that gives a pod more
 * than it asked for: then the label is the exporter's own, or stale. Returns how many pods got any.
 */
guint pod_owners_by_label(const GPtrArray *workloads, GPtrArray *gpus);

/*
 * Gives the workload the whole GPUs that the node's checkpoint grants the pod, if it has none yet,
 * and the processes on its GPUs. With no GPUs even then, it gets all the pod's processes.
 */
void pod_owners_by_node(Workload *workload, const Pod *pod, const Snapshot *snapshot);

/* report.c */

/* What people call the workload: "job" or "pod". */
const char *jobs_report_noun(const Workload *workload);

/* The table of at least one workload, narrow enough for mail. */
void jobs_report_for_owner(const GPtrArray *workloads, gint64 now, GString *out);

/* idle-mail.c */

/* Fails for a template that is empty, or has a {field} that we do not know. */
gboolean idle_mail_check(const char *template, GError **error);

/* The mail about one user's workloads, with no recipients yet. A NULL template gives ours. */
Message *idle_mail_compose(const char *template, const GPtrArray *workloads,
                           const IdleSettings *idle, gint64 now);

/* The files of this second part reach the store, the nodes or a server. */

/* workloads.c */

/* From a node's name to its Case, for those that were reached and judged. */
GHashTable *workloads_index_cases(const GPtrArray *cases);

/* Loads the stored samples, and adds one from each node that was judged. It saves nothing. */
void workloads_sample(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now);

/*
 * Replaces the samples of the GPUs that are known by UUID with Prometheus's readings. With no
 * server, or after its error or warning, every GPU is unknown. An error is logged as a failure.
 */
void workloads_read_prometheus(const Settings *settings, Prometheus *prometheus,
                               const GPtrArray *cases, const GPtrArray *workloads, gint64 now);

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

/* reminder.c */

/* Keeps other runs from mailing the same owners until this process ends. */
gboolean reminder_lock(const Settings *settings, GError **error);

/*
 * Returns one Message for each owner, about all their idle workloads that need one, and sets each
 * Workload's `mail`. It queues the messages if the store was opened to write.
 */
GPtrArray *reminder_queue(const Settings *settings, StoreHandle *store, const Reminder *reminder,
                          const GPtrArray *workloads, gint64 now);
