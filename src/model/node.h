/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node as Slurm knows it, and the jobs that run there. */
#pragma once

#include "util/array.h"

/*
 * Slurm's base states and flags, as bits of our own that mean the same on every release. The store
 * and the hook's notes keep these numbers.
 */
typedef enum {
    NODE_UNKNOWN = 1 << 0,
    NODE_DOWN = 1 << 1,
    NODE_IDLE = 1 << 2,
    NODE_ALLOCATED = 1 << 3,
    NODE_ERROR = 1 << 4,
    NODE_MIXED = 1 << 5,
    NODE_FUTURE = 1 << 6,
    NODE_CLOUD = 1 << 7,
    NODE_COMPLETING = 1 << 8,
    NODE_DRAIN = 1 << 9,
    NODE_DYNAMIC = 1 << 10,
    NODE_DYNAMIC_FUTURE = 1 << 11,
    NODE_DYNAMIC_NORM = 1 << 12,
    NODE_INVALID_REG = 1 << 13,
    NODE_FAIL = 1 << 14,
    NODE_MAINTENANCE = 1 << 15,
    NODE_POWER_DOWN = 1 << 16,
    NODE_POWER_UP = 1 << 17,
    NODE_PERFCTRS = 1 << 18,
    NODE_POWERED_DOWN = 1 << 19,
    NODE_REBOOT_REQUESTED = 1 << 20,
    NODE_REBOOT_ISSUED = 1 << 21,
    NODE_RESERVED = 1 << 22,
    NODE_PLANNED = 1 << 23,
    NODE_NOT_RESPONDING = 1 << 24,
    NODE_POWERING_UP = 1 << 25,
    NODE_POWERING_DOWN = 1 << 26,
    NODE_BLOCKED = 1 << 27,
    NODE_EXTERNAL = 1 << 28,
} NodeState;

#define NODE_BUSY (NODE_ALLOCATED | NODE_MIXED | NODE_COMPLETING)
#define NODE_OUT (NODE_DRAIN | NODE_DOWN | NODE_FAIL) /* out of service, for a reason */
#define NODE_REBOOTING (NODE_REBOOT_REQUESTED | NODE_REBOOT_ISSUED)
#define NODE_OFF (NODE_POWERING_DOWN | NODE_POWERED_DOWN)

typedef struct {
    char *name;
    char *address;
    guint state;      /* NodeState bits */
    int gpus;         /* by its GRES; -1 where there is no Slurm to ask */
    char *gres_types; /* those of them that have a type, as in "a100:2,v100:2"; or NULL */
    char **features;
    char **partitions;
    char *reason;       /* NULL if none; a resume may leave a stale one */
    gint64 reason_time; /* seconds since the epoch, or 0 */
    gint64 boot_time;   /* likewise */
    /* Of slurmctld; both are 0 if it was not asked. */
    gint64 controller_start;  /* when it last started */
    gboolean returns_if_down; /* it resumes any DOWN node that answers: ReturnToService=2 */
} Node;

/* A node as a run last saw it, if it was out of service or silenced then; else all zero. */
typedef struct {
    guint state; /* with NODE_MAINTENANCE for a silence too */
    gint64 boot_time;
    gint64 controller_start;
} Sighting;

typedef enum { JOB_IS_RUNNING, JOB_IS_SUSPENDED, JOB_IS_COMPLETING, JOB_HAS_ENDED } JobState;

/* A job, a task of an array, or a component of a heterogeneous job. */
typedef struct {
    guint32 id;
    guint32 parent; /* the id of its array or of its first component; else 0 */
    char *handle;   /* as squeue spells it: 88, 88_3 or 88+1 */
    char *sluid;    /* NULL before Slurm 26.05 */
    JobState state;
    char *user;
    guint32 uid;
    char *name; /* this and the next three may be NULL */
    char *account;
    char *qos;
    char *partition;
    gboolean interactive; /* salloc or srun made it, and not sbatch */
    char **nodes;
    int *gpus;       /* how many it holds on each of those */
    double *weights; /* the same in whole GPUs */
    gboolean shares; /* they are shards or MPS shares, and not devices */
    guint32 cpus;    /* on all nodes */
    gint64 launched;
    gint64 started; /* the same, or when it was last suspended or resumed */
    gint64 ended;   /* only if it is over */
} Job;

/* scontrol's words in lower case, in the order of the bits, ended by NULL. */
extern const char *const node_state_names[];

/* The bit for one of those words in any letter case, or 0. */
guint node_state_parse(const char *name);

/* As in "idle+drain". The caller frees it. */
char *node_state_text(guint state);

/* A node that is reached by its name, and of which nothing else is known. */
Node *node_new(const char *name);
Node *node_copy(const Node *node);
void node_free(Node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_free)

/* Gives a new reading of a node what an earlier one knows of slurmctld. */
void node_copy_controller(Node *node, const Node *earlier);

/* Whether it is completing or has ended. */
gboolean job_is_over(const Job *job);

gboolean job_has_gpus(const Job *job);

/* Whether it is a component of a heterogeneous job. */
gboolean job_is_component(const Job *job);

void job_free(Job *job);
