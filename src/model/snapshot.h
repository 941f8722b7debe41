/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node's GPUs at one moment, as parsed from its evidence. Every string is cleaned, and NULL if
 * not known. A missing reading is -1 or FLAG_UNKNOWN, never zero.
 */
#pragma once

#include "model/evidence.h"
#include "model/finding.h"

typedef enum {
    FLAG_UNKNOWN,
    FLAG_NO,
    FLAG_YES
} Flag;

typedef enum {
    GPU_UNREAD,      /* listed, but no readings arrived */
    GPU_READ,        /* it has readings, though any of them may be missing */
    GPU_NEEDS_RESET, /* its readings say that it requires a reset */
    GPU_SILENT,      /* its core readings are errors */
    GPU_UNREACHABLE, /* nvidia-smi printed an error in its place */
} GpuState;

/* What the driver itself says must be done. */
typedef enum {
    RECOVERY_UNKNOWN,
    RECOVERY_NONE,
    RECOVERY_OTHER, /* something short of a reset, or newer than we are */
    RECOVERY_RESET,
    RECOVERY_REBOOT,
} Recovery;

typedef enum {
    FABRIC_UNKNOWN,
    FABRIC_READY,
    FABRIC_DEGRADED,
    FABRIC_NOT_READY,
    FABRIC_FAILED,
} Fabric;

typedef struct {
    GpuId id;
    char *model;
    char *vbios_version;
    int mig_devices;

    GpuState state;
    char *complaint;  /* nvidia-smi's words for any state past GPU_READ */
    gboolean answers; /* at least one core reading has a value */
    Recovery recovery;
    char *recovery_words;
    Fabric fabric;
    char *fabric_words;

    int temperature_c;
    int utilization_percent;
    int memory_used_mib;
    int memory_total_mib;
    int uncorrectable_errors; /* since the driver loaded */
    int retired_pages;
    int pcie_width;
    int pcie_max_width;
    int nvlinks_up;
    int nvlinks_down; /* 0 when nvidia-smi says only that all are inactive */
    gboolean nvlinks_all_inactive;

    Flag mig;
    Flag persistence;
    Flag ecc;
    Flag sram_threshold_exceeded;
    Flag memory_unrepairable;
    Flag remap_failed;
    Flag remap_pending;
    Flag retirement_pending;
    Flag repair_pending; /* of a memory channel or a TPC */
    Flag power_brake;
    Flag hw_slowdown;
    Flag hw_thermal_slowdown;
    Flag sw_thermal_slowdown;
} Gpu;

/* What a call of nvidia-smi said about itself, by its words first and its exit status second. */
typedef enum {
    SMI_NO_ANSWER, /* it did not run to its end */
    SMI_OK,
    SMI_REFUSED, /* bad usage or no permission: nothing about the GPUs */
    SMI_NO_DRIVER,
    SMI_MISMATCH,
    SMI_NO_LIBRARY,
    SMI_NO_DEVICES,
    SMI_GPU_LOST,
    SMI_FAILED,      /* it names a failure of the driver or the hardware */
    SMI_UNEXPLAINED, /* any other exit status but 0 */
} SmiAnswer;

/* How one of the probe's commands ended. */
typedef struct {
    char *name; /* of its section; NULL if the probe did not get to it */
    SectionEnd end;
    int status;
    int elapsed_ms;
    char *words;      /* the start of what it printed besides its results */
    SmiAnswer answer; /* for nvidia-smi only */
} Call;

typedef enum {
    CALL_LIST,
    CALL_XML,
    CALL_NVLINK,
    CALL_SURVIVORS,
    CALL_COUNT
} SmiCall;

#define XID_OFF_BUS 79
#define XID_RECOVERY_ACTION 154

/* All the kernel log lines with one device, number and detail. */
typedef struct {
    gboolean is_switch; /* an SXid */
    char *pci;
    int number; /* XID_OFF_BUS also for the reports that have no number */
    /* For Xid 154 the new action, or -1. For NVLink 5 Xids and for SXids, 1 if fatal. Else 0. */
    int detail;
    gboolean numbered;
    gint64 count;
    double stamp_s; /* the latest; -1 if a line has none */
    guint position; /* of the latest line: greater is later */
    char *first_line;
    char *latest_line;
    char *process; /* "python3, pid 4242" from the latest line that names one */
} KernelEvent;

typedef struct {
    char *failure;   /* the evidence's */
    gboolean in_job; /* the probe ran in a Slurm job's cgroup, which may hide GPUs */
    char *boot_id;
    double uptime_s;

    Call smi[CALL_COUNT];
    char *driver_version;
    GPtrArray *gpus;     /* Gpu, the lost ones too, in nvidia-smi's order */
    int listed_gpus;     /* physical GPUs that -L showed; -1 without a list to go by */
    int listed_units;    /* the same with MIG devices in place of their GPUs, as Slurm counts */
    int attached_gpus;   /* what -q -x claims */
    gboolean xml_whole;  /* -q -x printed a document that is well-formed to its end */
    char *inforom_words; /* the warning about a corrupt infoROM */
    char *inforom_pci;   /* and the address in it */

    Call kernel;
    gboolean log_whole; /* dmesg worked, and no event was left out */
    /* The latest time stamp among the kernel log's GPU lines: 0 if it has none, -1 if unread. */
    double log_end_s;
    GPtrArray *events; /* KernelEvent */

    GArray *checks; /* Call, for each of the site's checks */

    GPtrArray *processes;      /* Process, GPU by GPU */
    GPtrArray *containers;     /* Container, of those processes */
    int processes_left_out;    /* by the cap on each GPU's list */
    GPtrArray *trace_problems; /* why something is not known of the processes, as text */
} Snapshot;

/* With nothing known. */
Gpu *gpu_new(void);
void gpu_free(Gpu *gpu);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gpu, gpu_free)

/* With nothing known. */
Snapshot *snapshot_new(void);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* The GPU at that address, which may be NULL; or NULL. */
Gpu *snapshot_gpu_at(const Snapshot *snapshot, const char *pci);

/* Moves `position` to the end of the kernel log, if there is a snapshot and it has read one. */
void snapshot_mark_log_end(const Snapshot *snapshot, LogPosition *position);

/* Whether the command ran to its end, with whatever status. */
gboolean call_is_done(const Call *call);
