/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is remembered of a node from one sweep to the next. Times are seconds since the epoch. */
#pragma once

#include "model/criteria.h"
#include "model/event.h"
#include "model/verdict.h"

/* Something to do to a node. The store keeps these numbers. */
typedef enum {
    ACT_NONE = 0,
    ACT_DRAIN = 1,
    ACT_UNDRAIN = 2,
    ACT_RESUME = 3, /* the wider change that a DOWN node needs */
    ACT_REBOOT = 4,
    ACT_TEST = 5,
} Act;

/* How an incident's standing begins while the sweep passes its node by. */
#define STANDING_UNSELECTED "not followed: the settings no longer select the node"

/* One spell of trouble on a node, from its first confirmed fault to its return. */
typedef struct {
    gint64 id; /* 0 until it is stored */
    char *node;
    int gpus;         /* on the node: what a drain takes out of service */
    Finding *finding; /* the fault that names it */
    char *codes;      /* all its faults so far, as CODE@PCI, separated by spaces */
    gint64 opened;
    gint64 drained; /* 0 if it never bore our drain */
    gint64 closed;
    char *reason;       /* our drain's, while the node bears it */
    gint64 reason_time; /* Slurm's for that reason, by its own clock; 0 if not yet known */
    char *standing;     /* what the last sweep did or waited for, in words */

    guint told; /* 1 << EventKind, for each kind that people have heard */
    gint64 held_told;
    Act intent; /* recorded before acting, and cleared with the result */
    gint64 intended;

    /* The boot in which a fault was last seen; "" for an earlier one, NULL if not yet known. */
    char *boot_id;
    LogPosition seen; /* how far the kernel log went while the node was out of service */
    int passes;
    gint64 passing_since;
    gint64 rebooted;     /* when we asked for its one reboot, or 0 */
    char *reboot_from;   /* the boot that was to end then */
    int tests;           /* started so far */
    gboolean test_open;  /* the latest of them counts */
    gboolean over_limit; /* held for a person, by max_per_week */
} Incident;

/* A warning that has shown in the latest sweeps. */
typedef struct {
    int sweeps;
    gboolean told;
} Streak;

typedef struct {
    char *node;
    Incident *incident; /* the open one, or NULL */
    int unknown_sweeps;
    gboolean unknown_told;
    GHashTable *warnings; /* from "CODE PCI" to a Streak */
    LogPosition acknowledged;
    int resumes;         /* by us, in the last week */
    GPtrArray *gpus;     /* GpuId: the board last seen in each slot */
    gboolean gpus_moved; /* since they were read from the store */
} History;

/* Planned work on a node. */
typedef struct {
    char *node;
    gint64 until;
    char *reason; /* may be NULL */
    char *by;
} Silence;

/* A time during which a board sat in a slot. */
typedef struct {
    char *node;
    GpuId gpu;
    gint64 since;
    gint64 until; /* 0 while it is there */
} Placement;

/* A node, or a GPU and its latest node, with what it has cost. */
typedef struct {
    char *node;
    GpuId gpu;
    int faults;
    double gpu_hours_lost;
} Offender;

/* Takes the finding. */
Incident *incident_new(const char *node, Finding *finding, gint64 now);
void incident_free(Incident *incident);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Incident, incident_free)

gboolean incident_is_followed(const Incident *incident);

History *history_new(const char *node);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* The streak under that key, which starts at nothing if there was none. */
Streak *history_streak(History *history, const char *key);

void silence_free(Silence *silence);
void placement_free(Placement *placement);
void offender_free(Offender *offender);
