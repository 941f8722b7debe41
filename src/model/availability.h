/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What faults cost in a period: the facts from the store, and their sums. gpu-checker-report(7)
 * has the method. Times are seconds since the epoch, and 0 if there is none. Texts are cleaned.
 */
#pragma once

#include "model/verdict.h"

/* The facts */

typedef struct {
    char *name;
    int gpus;           /* whole ones, those that are missing too; 0 if not known */
    gboolean has_mig;   /* so Slurm's count for it is one of MIG devices */
    gboolean is_listed; /* the latest sweep had it */
    gboolean is_judged; /* and did not skip it or find it unknown */
    gint64 first_read;  /* when a sweep first read one of its GPUs */
    gint64 last_seen;   /* the latest time at which the store has it */
} PastNode;

typedef enum {
    ENDING_SWEEP,     /* the sweep resumed the node */
    ENDING_RECOVERED, /* the fault went while the node was in service */
    ENDING_PERSON,    /* with "resume" or scontrol */
    ENDING_ELSEWHERE, /* the fault went after a person or Slurm had taken the node out */
    ENDING_OTHER,     /* the node was removed, or its CLOUD machine is gone */
    ENDING_KINDS,
} Ending;

typedef struct {
    PastNode *node;
    char *code;
    char *cause; /* without the address of the GPU or the part */
    GpuId gpu;
    int gpus;            /* as Slurm counted them */
    gboolean lacks_gpus; /* the fault is that some are missing, so Slurm may have counted too few */
    gint64 opened;
    gint64 drained;
    gint64 handed_over;
    gint64 closed;
    Ending ending; /* if it is closed */
} PastIncident;

/* A job, with the first fault that hit it in the period; a certain hit goes before the others. */
typedef struct {
    char *handle;
    char *user;
    char *node;
    char *cause;
    gint64 incident;
    gint64 time;
    gboolean is_certain;
} JobHit;

/* What the store has of a period. It owns all of it. */
typedef struct {
    gint64 began;      /* the first sweep on record */
    gint64 first_read; /* the earliest of any node */
    gint64 last_sweep;
    GHashTable *nodes;    /* from a name to its PastNode */
    GPtrArray *incidents; /* PastIncident, oldest first: those that were open in the period */
    GPtrArray *jobs;      /* JobHit, latest first */
} Past;

Past *past_new(void) G_GNUC_WARN_UNUSED_RESULT;
void past_free(Past *past);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Past, past_free)

/* The node of that name, which is added if it is new. */
PastNode *past_node(Past *past, const char *name);

/* Adds one with nothing known but its node, and gives it. */
PastIncident *past_add_incident(Past *past, const char *node);

/* The sums */

typedef struct {
    gint64 since;
    gint64 until; /* the first second after it; 0 for "up to and including now" */
    gint64 now;
    gint64 oldest_kept; /* the history lacks what ended before this */
} Period;

/* GPU-seconds. */
typedef struct {
    double total;
    double lost;
} GpuTime;

/* The incidents of one cause, node or board. */
typedef struct {
    const PastIncident *latest;
    int incidents;
    GpuTime time; /* only a node has a total */
} Loss;

/* An hour, a day or a week of the period. The first and the last may be shorter. */
typedef struct {
    gint64 since;
    gint64 until;
    GpuTime time;
} Step;

/* Repairs are also counted by their length: under each of these, and longer than all. */
enum { REPAIR_CLASSES = 6 };
extern const gint64 repair_limits_s[REPAIR_CLASSES - 1];

/* From the drain to the node's return, for those that returned in the period. */
typedef struct {
    int count;
    gint64 median_s;
    gint64 mean_s;
    gint64 longest_s;
    int of_length[REPAIR_CLASSES];
} Repairs;

/* Its rows point into the Past, which must outlive it. */
typedef struct {
    const Past *past;
    Period asked;
    gint64 since; /* the part of that which is on record; the two are equal if none is */
    gint64 until;

    int nodes; /* that count in the total, with their GPUs */
    int gpus;
    int nodes_gone;   /* of those, the ones that are gone, and count only for a part */
    int nodes_unread; /* left out, since no sweep has read their GPUs */

    GpuTime time;
    double handed_over_s; /* the part of time.lost after someone changed the reason */
    double not_drained_s; /* GPU-seconds of incidents before or without a drain; not lost */

    int incidents;
    int drained;    /* of those, by the end of the period */
    int still_open; /* at the end of the period */
    int endings[ENDING_KINDS];
    Repairs repairs;

    GPtrArray *by_cause; /* Loss, dearest first, like the next */
    GPtrArray *by_node;
    GPtrArray
        *repeat_nodes; /* Loss, with two incidents or more and the most first, like the next */
    GPtrArray *repeat_boards;

    int jobs_certain; /* of past->jobs */
    int users;        /* who own any of past->jobs */

    gint64 step_s;
    GArray *steps; /* Step */
} Availability;

Availability *availability_new(const Past *past, const Period *period) G_GNUC_WARN_UNUSED_RESULT;
void availability_free(Availability *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Availability, availability_free)

/* The share that was not lost, in percent; NAN if there is no total. */
double gpu_time_percent(GpuTime time);
