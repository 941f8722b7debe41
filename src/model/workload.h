/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one record of something that holds GPUs, such as a Slurm job: who it is, its readings, and
 * its account. The verdict, the mail, the waste, the page and the metrics all come from it.
 */
#pragma once

#include <math.h>

#include "model/settings.h"
#include "model/verdict.h"
#include "util/span.h"

#define WORKLOAD_SLURM_JOB "slurm-job"
#define WORKLOAD_POD "pod"

/* The store keeps these numbers. */
typedef enum { USE_UNKNOWN, USE_BUSY, USE_IDLE } Use;

/* Why a GPU or a workload has its Use, where the readings alone do not show it. */
typedef enum {
    WHY_NONE,
    WHY_NO_PROCESS,
    WHY_RECENT_WORK,
    WHY_VIDEO,
    WHY_NEVER_USED, /* within start_window_s */
    WHY_NO_CONTAINER,
    WHY_TOO_YOUNG,
    WHY_OUT_OF_SIGHT, /* the node has work that may be the workload's */
    WHY_NOT_HELD,     /* the workload keeps as many other GPUs busy as it holds */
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
    OWNER_MAIL_CANCELLED,
    OWNER_MAIL_WOULD_CANCEL,
} OwnerMail;

typedef struct {
    gint64 time;
    double percent; /* NaN for a reading that had no number */
} Point;

/* The utilisation of a GPU at one moment. */
typedef struct {
    gint64 time;
    double compute_percent;
    double video_percent;
    double controller_percent; /* of the memory controller, which does not count as use */
} Load;

#define LOAD_NONE ((Load){ 0, NAN, NAN, NAN })

/* What one source, the probe or Prometheus, has read of a GPU. */
typedef struct {
    GArray *points; /* Point, of its busiest engine, oldest first */
    Load latest;
} Track;

/* Readings, each weighted by the time that it stands for. */
typedef struct {
    double seconds;
    double sum; /* of percent times seconds */
} Mean;

/* One GPU or MIG device, over time. A missing percentage is NaN, and any other number -1. */
typedef struct {
    GpuId id;
    char *model;
    char *holder;  /* the pod, as NAMESPACE/NAME, whose series alone count; else NULL */
    int mig_index; /* -1 for a whole GPU, like the next */
    int gpu_instance;
    gboolean guessed; /* only Prometheus suggests that the workload holds it */
    int memory_used_mib;
    int memory_total_mib;
    Track samples;
    Track series;
    UseReason doubt; /* why the series cannot be trusted */

    /* Over the workload's life. */
    Mean life;
    int peak_memory_mib;
    gboolean used;      /* it has had any load, or may have */
    gint64 quiet_since; /* its last work, or the end of the last gap in its readings */

    /* Its judgement. */
    Load now;
    double mean_percent;
    Use use;
    UseReason why;
} GpuUse;

/* The CPU time of a job's steps on one node, by that node's uptime. */
typedef struct {
    double read_s;
    double cpu_s;
    double steps; /* the sum of the times when they began, which changes when they do */
} CpuCount;

typedef struct Workload Workload;

/* What a workload holds on one node. */
typedef struct {
    Workload *workload;
    char *node;
    int count;
    double weight;   /* the same in whole GPUs */
    GPtrArray *gpus; /* GpuUse, for each that it has been seen to use */
    GpuUse *unused;  /* stands for each of the rest, which cannot be distinguished */
    gboolean faulty; /* at the last probe, one of them was or may have been */
    guint64 foreign; /* a bit for the index of each GPU that another job has held meanwhile */
    gint64 hidden;   /* when the node last had work that may be the workload's, or 0 */
    CpuCount cpu;

    /* From this run's probe. */
    gint64 sampled;      /* when, if it saw all the GPUs; else 0 */
    double cores;        /* that the job keeps busy there, or NaN */
    GPtrArray *suspects; /* GpuUse, for each other GPU on which it may work; `guessed` if free */
    int unplaced;        /* how many of its GPUs have none of its processes */
    int rivals;          /* how many GPUs other workloads hold there, and have not been seen on */
} Holding;

/* The GPU-seconds of a period. */
typedef struct {
    double held_s;
    double idle_s;
    Mean use; /* its seconds are those that have readings */
} Account;

typedef struct {
    gint64 hour; /* since the epoch */
    Account account;
} HourlyAccount;

enum { TIMELINE_CELLS = 32 };

/* The use of all GPUs, from the launch on. The cells get longer as the workload gets older. */
typedef struct {
    gint64 cell_s; /* 0 while it is empty */
    Mean cells[TIMELINE_CELLS];
} Timeline;

/* The mail to the owner about a workload, since it last worked. Times are 0 for "not yet". */
typedef struct {
    gint64 notified;  /* when the last mail was queued */
    int mails;        /* that were delivered while all its GPUs were idle */
    gint64 announced; /* the time that a mail gave for its cancellation */
    gint64 warned;    /* when that mail was delivered */
} Warnings;

typedef enum { WORKLOAD_RUNNING, WORKLOAD_SUSPENDED, WORKLOAD_FINISHED } WorkloadState;

struct Workload {
    const char *kind; /* static */
    char *id;
    char *key;    /* unique among all kinds, and new if the workload starts again */
    char *handle; /* what squeue calls a job, such as 88_3; of a pod, its id */
    char *parent; /* the id of its array or heterogeneous job, or its Deployment's name; or NULL */
    gboolean is_component; /* of a heterogeneous job */
    int cpu_siblings;      /* the components of that job that hold no GPU */
    char *name;            /* of a job, or NULL */
    char *user;            /* of a pod, its namespace */
    gint64 uid;            /* -1 for a pod */
    char *owner;           /* a pod's controller, as in Job/train; else NULL */
    char **people;         /* the users who are responsible for a pod's namespace */
    char **addresses;      /* or the addresses in the namespace's annotation */
    char *account;         /* this and the next two may be NULL */
    char *qos;
    char *partition;
    gboolean interactive;
    gboolean shares; /* it holds only shares of GPUs */
    int cpus;        /* on the nodes where it holds GPUs, or 0 */
    WorkloadState state;
    gint64 launched;
    gint64 started; /* the same, or when it was last resumed */
    gint64 ended;   /* if it is finished */
    gint64 stalled; /* since when none of a pod's containers has run; else 0 */
    GPtrArray *holdings;

    IdleSettings rules; /* that apply to it; the strings are those of the Settings */
    gboolean has_prometheus;

    /* What the store has of it. */
    gint64 record;      /* its number there, or 0 */
    gint64 counted;     /* up to when its time is in the account, or 0 */
    gint64 series_read; /* up to when it has Prometheus's readings, or 0 */
    Account life;
    Mean cpu; /* in percent of its CPUs */
    Timeline timeline;
    Warnings warnings;
    GArray *hours; /* HourlyAccount: what this run has added to `life` */

    Use use;
    UseReason why; /* only if its use is unknown */
    gint64 idle_for_s;
    int siblings;           /* its other components */
    gboolean siblings_idle; /* each of those holds GPUs, and all are idle */
    char *advice;           /* or NULL */
    OwnerMail mail;
};

/* Whose GPU time an Account is. Any string but the user may be NULL. */
typedef struct {
    char *user; /* or namespace */
    char *account;
    char *partition;
    char *qos;
    gboolean is_namespace;
    gboolean interactive;
    gboolean spared; /* by exempt_memory_percent */
    gint64 since;    /* when the user's sums begin */
    Account sum;
    double
        measured_s; /* of its sampled time, that whose use is in the sum; older stores had none */
} Waste;

void waste_free(Waste *waste);

/* The mail to one user or namespace. Times are 0 for "never". */
typedef struct {
    const char *user;
    gboolean is_namespace;
    gint64 mailed;     /* about idle GPUs */
    int repeats;       /* the consecutive mails that had nothing new */
    gint64 low_mailed; /* about low use */
} Owner;

/* NaN if it has no readings. */
double mean_percent(Mean mean);
void mean_add(Mean *to, Mean more, double weight);
void account_add(Account *to, const Account *more);

/* Of its busiest engine; NaN if the GPU gave no utilisation, unless it works on video. */
double load_percent(const Load *load);

/* Appends a point. */
void track_add(Track *track, gint64 time, double percent);

/* Drops the points before `first` and after `last`. */
void track_clip(Track *track, gint64 first, gint64 last);

/* Appends the points of `from`. */
void track_add_all(Track *to, const Track *from);

/* A GPU of which nothing is known yet. */
GpuUse *gpu_use_new(void) G_GNUC_WARN_UNUSED_RESULT;
void gpu_use_free(GpuUse *gpu);

/* How many rows it has, and each of them: the GPUs that it has used, then the rest. */
guint holding_size(const Holding *holding);
GpuUse *holding_gpu(const Holding *holding, guint place);

/* The GPU or MIG device among those that it has used, or NULL. */
GpuUse *holding_find(const Holding *holding, const char *uuid, int gpu_instance, int mig_index);

/* Adds a GPU, with the past of the unused ones, which it was one of until now. */
GpuUse *holding_add(Holding *holding);

/* What one of its rows counts as, in whole GPUs. */
double holding_weigh(const Holding *holding, const GpuUse *gpu);

/* `instance` distinguishes this run of it from any other with the same id. */
Workload *workload_new(const char *kind, const char *id,
                       const char *instance) G_GNUC_WARN_UNUSED_RESULT;
void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)

/* Its weight starts as its count. */
Holding *workload_add_holding(Workload *workload, const char *node, int count);

/* For a record that is read back row by row: adds a GPU on that node, and counts it as held. */
GpuUse *workload_add_row(Workload *workload, const char *node);

gboolean workload_is_pod(const Workload *workload);
int workload_count_gpus(const Workload *workload);

/* The time between two points of its GPUs' series. */
int workload_step_s(const Workload *workload);

/* How many of its rows have that verdict. */
int workload_count_use(const Workload *workload, Use use);

gboolean workload_is_all_idle(const Workload *workload);

/* The whole GPUs that it holds, or that are idle. */
double workload_weigh(const Workload *workload, gboolean idle_only);

/* Whether it holds so much GPU memory that exempt_memory_percent applies. */
gboolean workload_is_spared(const Workload *workload);

/* Of a GPU, what the MIG profile in a name such as a100_3g.20gb has; 1 if there is none. */
double mig_profile_share(const char *name);

/* Whether a Kubernetes resource is an NVIDIA GPU, a share of one, or a MIG instance. */
gboolean pod_resource_is_gpu(const char *resource);
gboolean pod_resource_is_mig(const char *resource);

/* An empty array that owns its items. */
GPtrArray *workload_array_new(void) G_GNUC_WARN_UNUSED_RESULT;
