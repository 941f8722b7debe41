/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Something that holds GPUs, such as a Slurm job, and how well it uses them. */
#pragma once

#include "model/verdict.h"

#define WORKLOAD_SLURM_JOB "slurm-job"
#define WORKLOAD_POD "pod"

typedef enum { USE_UNKNOWN, USE_BUSY, USE_IDLE } Use;

/* Why a GPU or a workload has its Use, where the readings alone do not show it. */
typedef enum {
    WHY_NONE,
    WHY_NO_PROCESS,
    WHY_RECENT_WORK,
    WHY_TOO_YOUNG,
    WHY_NOT_HELD, /* the workload keeps as many other GPUs busy as it holds */
    WHY_FAULTY,
    WHY_NO_SAMPLES,
    WHY_FEW_SAMPLES,
    WHY_BLANK_SAMPLE,
    WHY_MIG,       /* a MIG device has no reading of its own */
    WHY_NO_ANSWER, /* this and the rest are about Prometheus */
    WHY_WARNING,
    WHY_NO_SERIES,
    WHY_NO_METRICS,
    WHY_POD_NOT_NAMED,
} UseReason;

/* What was done about mail to the owner of an idle workload. */
typedef enum {
    OWNER_MAIL_NONE,
    OWNER_MAIL_QUEUED,
    OWNER_MAIL_DRY_RUN,
    OWNER_MAIL_SENT_BEFORE,
    OWNER_MAIL_EXEMPT,
    OWNER_MAIL_NO_ADDRESS,
    OWNER_MAIL_FAILED,
} OwnerMail;

typedef struct {
    gint64 time;
    double percent; /* NaN for a reading that had no number */
} Point;

/* One GPU or MIG device, over time. A missing percentage is NaN, and any other number -1. */
typedef struct {
    GpuId id;
    char *model;
    char *holder;  /* the pod, as NAMESPACE/NAME, whose series alone count; else NULL */
    int mig_index; /* -1 for a whole GPU, like the next */
    int gpu_instance;
    int memory_used_mib;
    int memory_total_mib;
    GArray *points; /* Point, oldest first */
    Point latest;
    UseReason doubt; /* why the points cannot be trusted */

    /* Its judgement. */
    double mean_percent;
    Use use;
    UseReason why;
} GpuUse;

/* What a workload holds on one node. */
typedef struct {
    char *node;
    int count;
    GPtrArray *gpus; /* GpuUse, for each that it has been seen to use */
    GpuUse *unused;  /* stands for each of the rest, which cannot be distinguished */
    gboolean faulty; /* at the last probe, one of them was or may have been */
} Holding;

typedef struct {
    const char *kind; /* static */
    char *id;
    char *key;        /* unique among all kinds, and new if the workload starts again */
    char *user;       /* of a pod, its namespace */
    char *owner;      /* a pod's controller, as in Job/train; else NULL */
    char **people;    /* the users who are responsible for a pod's namespace */
    char **addresses; /* or the addresses in the namespace's annotation */
    char *account;    /* this and the next two may be NULL */
    char *qos;
    char *partition;
    char *handle; /* what squeue calls a job, such as 88_3; of a pod, its id */
    char *cancel; /* the command that ends it */
    gint64 started;
    gboolean shares; /* it holds only shares of GPUs */
    GPtrArray *holdings;

    gint64 counted;   /* up to when its time is in the daily sums, or 0 */
    gint64 sampled_s; /* the GPU-seconds since then that this run has sampled */
    gint64 idle_s;    /* those of them that were idle */
    gint64 notified;  /* when its owner was last mailed, or 0 */

    Use use;
    UseReason why; /* only if its use is unknown */
    OwnerMail mail;
} Workload;

/* GPU-seconds of one user. */
typedef struct {
    char *user;
    gint64 held_s;
    gint64 sampled_s;
    gint64 idle_s;
} Waste;

/* A GPU of which nothing is known yet. */
GpuUse *gpu_use_new(void) G_GNUC_WARN_UNUSED_RESULT;
void gpu_use_free(GpuUse *gpu);

/* Appends a point, which becomes the latest. */
void gpu_use_add(GpuUse *gpu, gint64 time, double percent);

/* Replaces the points of `to` with a copy of those of `from`. */
void gpu_use_copy_points(GpuUse *to, const GpuUse *from);

/* How many rows it has, and each of them: the GPUs that it has used, then the rest. */
guint holding_size(const Holding *holding);
GpuUse *holding_gpu(const Holding *holding, guint place);

/* `instance` distinguishes this run of it from any other with the same id. */
Workload *workload_new(const char *kind, const char *id,
                       const char *instance) G_GNUC_WARN_UNUSED_RESULT;
Holding *workload_add_holding(Workload *workload, const char *node, int count);

gboolean workload_is_pod(const Workload *workload);
int workload_count_gpus(const Workload *workload);

/* Whether a Kubernetes resource is an NVIDIA GPU, a share of one, or a MIG instance. */
gboolean pod_resource_is_gpu(const char *resource);
gboolean pod_resource_is_mig(const char *resource);

/* An empty array that owns its items. */
GPtrArray *workload_array_new(void) G_GNUC_WARN_UNUSED_RESULT;
