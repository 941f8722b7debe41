/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to ask of one node. */
#pragma once

#include "model/node.h"
#include "model/settings.h"

typedef enum {
    PROBE_GPUS = 1 << 0,
    PROBE_KERNEL_LOG = 1 << 1,
    PROBE_PROCESSES = 1 << 2,  /* whose the GPUs' processes and containers are; needs PROBE_GPUS */
    PROBE_DETAILS = 1 << 3,    /* and their command lines, which are never saved */
    PROBE_DAILY = 1 << 4,      /* the calls that are too costly for every sweep; needs PROBE_GPUS */
    PROBE_CPU = 1 << 5,        /* the CPU time of the steps of jobs */
    PROBE_HARDWARE = 1 << 6,   /* what the GPUs depend on: ports, the PCI bus, memory and disks */
    PROBE_POD_LOGS = 1 << 8,   /* the names of the logs of pods, if the GPUs have processes */
    PROBE_CHECKPOINT = 1 << 9, /* which devices the kubelet gave to which pod */
} ProbeParts;

#define PROBE_HEALTH (PROBE_GPUS | PROBE_KERNEL_LOG | PROBE_HARDWARE)

/* The node must outlive the probe. */
typedef struct {
    const Node *node;
    ProbeParts parts;
    GPtrArray *checks;   /* SiteCheck; may be NULL */
    GPtrArray *commands; /* ProbeCommand, of probe/script.h; may be NULL */
    int budget_s;        /* for the whole probe; 0 leaves it to the settings */
    int delay_s;         /* before it starts */
    /* For this machine: a call that the budget cuts short runs on, for a later probe to find. */
    gboolean leave_calls;
    gpointer context; /* the caller's own */
} ProbeRequest;
