/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node at one moment, as parsed from its evidence: its GPUs, their processes, its ports. Each
 * source keeps what only its own rules read to itself. Every string is cleaned, and NULL if not
 * known. A missing reading is -1 or FLAG_UNKNOWN, never zero.
 */
#pragma once

#include "model/evidence.h"
#include "model/verdict.h"

typedef enum { FLAG_UNKNOWN, FLAG_NO, FLAG_YES } Flag;

typedef enum {
    GPU_UNREAD,      /* listed, but no readings arrived */
    GPU_READ,        /* it has readings, though any of them may be missing */
    GPU_NEEDS_RESET, /* its readings say that it requires a reset */
    GPU_SILENT,      /* its core readings are errors */
    GPU_UNREACHABLE, /* the driver gave an error in its place */
} GpuState;

/* The source that lists the GPUs may make this the first member of a larger struct. */
typedef struct {
    GpuId id;
    char *model;
    char *vbios_version;
    GpuState state;
    Flag mig; /* whether it is split into instances */
    int mig_devices;
    int temperature_c;
    int utilization_percent;
    gboolean is_load_wild;  /* that reading was out of range, and was dropped */
    int video_percent;      /* of the busiest of its encoder, decoder and image engines */
    int controller_percent; /* of its memory controller */
    int memory_used_mib;
    int memory_total_mib;
    int links_up; /* to other GPUs */
} Gpu;

typedef enum {
    PORT_UNREAD,
    PORT_BLOCKED, /* the read did not return */
    PORT_GONE,    /* it was up in earlier sweeps, and its adapter is no longer there */
    PORT_DOWN,
    PORT_WAITING, /* it has a link, and is not active */
    PORT_UP,
} PortState;

typedef enum { LINK_UNKNOWN, LINK_INFINIBAND, LINK_ETHERNET } LinkLayer;

extern const char *const port_state_names[];
extern const char *const link_layer_names[];

/* A port of a network adapter. Its source may make this the first member of a larger struct. */
typedef struct {
    Part id;
    LinkLayer layer;
    PortState state;
    int rate_mbps;         /* only while it is up */
    gboolean is_fabric;    /* jobs use it, as far as can be told */
    gboolean is_in_outage; /* it went down together with other nodes' ports, and is not back */
    gboolean has_failed;   /* a fabric port that is gone, gives no answer, or is down by itself */
    double down_by_s;      /* no later kernel line says why it has failed; G_MAXDOUBLE if any may */
} Port;

/* Whether it has failed, perhaps of what was logged then. A negative stamp stands for now. */
gboolean port_has_failed_of(const Port *port, double stamp_s);

/* How one of the probe's commands ended. */
typedef struct {
    char *name; /* of its section; NULL if the probe did not get to it */
    SectionEnd end;
    int status;
    int elapsed_ms;
    char *words; /* the start of what it printed besides its results */
} Call;

typedef struct {
    char *failure; /* why the probe did not run to its end; else NULL */
    CheckerError failure_code;
    gboolean in_job;     /* the probe ran in a Slurm job's cgroup, which may hide GPUs */
    gboolean under_test; /* a load test is running, or has only just ended */
    gint64 taken;
    gint64 began; /* the time that goes with `uptime_s` */
    char *boot_id;
    double uptime_s;

    char *driver_version;
    GPtrArray *gpus;    /* Gpu, the lost ones too, in the driver's order */
    GPtrArray *ignored; /* Gpu: those of ignore_gpus, even absent ones, which are not in `gpus` */
    GPtrArray *mig_devices; /* Device, for each of the GPUs' MIG devices */
    int gpus_found; /* as Slurm counts, with MIG devices in place of their GPUs; -1 if not known */

    GPtrArray *ports; /* Port */

    Call kernel_log;
    guint log_events; /* the distinct errors in it */
    double log_end_s; /* the latest time stamp among those: 0 if it has none, -1 if not read */

    gboolean processes_listed; /* the driver's list of processes arrived whole */
    GPtrArray *processes;      /* Process, GPU by GPU */
    GPtrArray *containers;     /* Container, of those processes */
    int processes_left_out;    /* by the limit on each GPU's list */
    GPtrArray *trace_problems; /* why something is not known of the processes, as text */
    GPtrArray *steps;          /* StepCpu, for each step of a job */

    GData *readings; /* each source's own, under its name */
} Snapshot;

/* With nothing known. A source that adds GPUs or ports sets the functions that free them. */
Snapshot *snapshot_new(void) G_GNUC_WARN_UNUSED_RESULT;
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* The GPU at that address, which may be NULL; or NULL. */
Gpu *snapshot_gpu_at(const Snapshot *snapshot, const char *pci);

/* Whether the node booted less than boot_grace_s ago. */
gboolean snapshot_is_booting(const Snapshot *snapshot, const Criteria *criteria);

/* Moves `position` to the end of the kernel log, if there is a snapshot and it has read one. */
void snapshot_mark_log_end(const Snapshot *snapshot, LogPosition *position);

/* Notes how the section's command ended, and gives its text if it ran to its end; else NULL. */
const GString *call_record(Call *call, const Section *section);

/* Whether the command ran to its end, with whatever status. */
gboolean call_is_done(const Call *call);

/* What became of a command, as a phrase that starts with `command`. The caller frees it. */
char *call_describe(const char *command, const Call *call) G_GNUC_WARN_UNUSED_RESULT;

/* The first lines of a command's output, cleaned and joined; or NULL. The caller frees it. */
char *call_quote(const GString *text) G_GNUC_WARN_UNUSED_RESULT;

void call_clear(Call *call);

/* The CPU time of one step of a Slurm job, with all its processes. Times are the node's uptime. */
typedef struct {
    guint32 job;
    double began_s;
    double read_s;
    double cpu_s;
} StepCpu;

typedef struct {
    char *source;
    char *destination;
    char *owner; /* whose home directory the source is in */
} Mount;

typedef struct {
    char *id;           /* 64 hex digits; NULL for one that only the kubelet's checkpoint shows */
    const char *engine; /* static: docker, podman, containerd or kubernetes */
    char *name;
    char *image;
    char *image_id;
    char *author;
    GPtrArray *mounts; /* Mount */

    /* From the checkpoint. */
    char *pod_uid;
    GPtrArray *devices; /* the ids of those that it was given */
    gboolean shares;    /* other pods may hold the same */
} Container;

/* The pod and container of a process. Each field is NULL, or safe to show. */
typedef struct {
    char *uid; /* compare it with a Pod's node_uid */
    char *container_id;
    char *ns;
    char *pod;
    char *container;
} PodPlace;

/* A GPU, or one MIG device of it: what a job can hold. */
typedef struct {
    const Gpu *gpu;
    int mig_index; /* -1 for a whole GPU, like the next */
    int gpu_instance;
    int memory_used_mib;
    int memory_total_mib;
} Device;

typedef enum {
    TRACE_NONE, /* it could not be traced */
    TRACE_VANISHED,
    TRACE_DONE
} Trace;

/* A process on one device. One that uses two devices is here twice. */
typedef struct {
    Device device;
    int pid;
    int memory_mib;
    gboolean computes; /* as opposed to only doing graphics */
    gboolean is_daemon;

    Trace trace;
    gint64 uid;
    int inner_pid; /* in its container */
    char *command;
    Container *container;     /* the snapshot's */
    PodPlace *place;          /* NULL outside any pod */
    char *cgroup_job;         /* a job's id or SLUID, from the kernel */
    char *claimed_job;        /* a job's id, from what its owner can forge */
    char *step_job;           /* the same, from the title of a slurmstepd above it */
    gboolean has_environment; /* that we may read */

    char *user;     /* the name that its uid has outside any container */
    char *workload; /* the id of the Workload that it is part of */
    char *handle;   /* that of its Job; NULL if the jobs are not known */
    gboolean leftover;
} Process;

/* A process of which nothing else is known yet. */
Process *process_new(const Device *device, int pid) G_GNUC_WARN_UNUSED_RESULT;
void process_free(Process *process);

/* Who probably runs it, or NULL. Outside a job, a container's uid says less than its mounts do. */
const char *process_person(const Process *process);

Container *container_new(const char *id, const char *engine) G_GNUC_WARN_UNUSED_RESULT;
void container_free(Container *container);

/* Whose home it mounts most often; NULL if nobody's, or if there is a tie. */
const char *container_likely_person(const Container *container);

void pod_place_free(PodPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodPlace, pod_place_free)
