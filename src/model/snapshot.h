/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's GPUs at one moment, as parsed from its evidence. */
#pragma once

#include "model/finding.h"

typedef struct {
    GpuId id;
    char *model; /* cleaned; NULL if not known */
    int mig_devices;
    /* Each -1 if not known. */
    int temperature_c;
    int utilization_percent;
    int memory_used_mib;
    int memory_total_mib;
} Gpu;

typedef struct {
    char *boot_id;   /* NULL if not known */
    double uptime_s; /* -1 if not known */
    /* The latest time stamp among the kernel log's GPU lines: 0 if it has none, -1 if unread. */
    double log_end_s;
    char *driver_version; /* cleaned; NULL if not known */
    GPtrArray *gpus;      /* Gpu, the lost ones too, in nvidia-smi's order */
} Snapshot;

void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
