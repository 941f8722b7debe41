/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When a fault happened, and which jobs it hit. Times are seconds since the epoch, and 0 if they
 * are not known.
 */
#pragma once

#include "model/snapshot.h"

/* One run of a job on one node. A requeued job has several. */
typedef struct {
    guint32 id;
    gint64 parent; /* its array or first component; 0 if it has none, -1 if that is not known */
    char *handle;  /* as squeue spells it */
    char *user;
    guint32 uid;
    char *partition; /* this and the next may be NULL */
    char *qos;
    gboolean interactive;
    gint64 started;
    gint64 ended;
    gint64 seen; /* the latest time at which it is known to have been there */

    /* For the search, and not stored. */
    gboolean may_have_lasted; /* it is gone, and nothing says how long after `seen` it ended */
    gint64 gone_by;           /* then, a time at which it had ended; or 0 */
    gboolean has_epilog;      /* the node's job log has its end */
    int gpus;                 /* whole ones that it holds on the node; -1 if not known */
    GPtrArray *used;          /* GpuId, for each that it was seen on */

    /* As a hit. */
    gboolean is_certain; /* else it may have been gone, or not yet there */
    Flag held_gpu;       /* the faulty one */
    gboolean is_mail_due;
} NodeRun;

/* One fault of an incident, with the findings that are signs of it. */
typedef struct {
    gint64 id; /* 0 until it is stored */
    gint64 incident;
    char *node;
    char *code; /* this and the next two are those of its main finding */
    char *cause;
    GpuId gpu;
    char *keys; /* each finding as CODE@PLACE, or CODE if its place is not known, between spaces */

    gint64 since; /* it happened between these two times, which may be the same */
    gint64 until;
    gboolean by_line; /* `until` is the time of a kernel line, and not of a probe */
    LogPosition last_line;
    gboolean only_ends;     /* it happened at those two times, and not in between */
    gboolean hook_sees;     /* a Prolog or an Epilog that found the node clean rules it out */
    gboolean is_log_unread; /* the hits are without those that only the node's job log has */

    /* For the search, and not stored. */
    char *boot_id;       /* in which the node was probed; may be NULL */
    gboolean is_further; /* the node was faulty before it */

    GPtrArray *hits; /* NodeRun */
} Impact;

/* Why the history may lack a fault that hit a job. The later ones say more. */
typedef enum {
    LIMIT_NONE,
    LIMIT_RUNNING,      /* at the last sweep */
    LIMIT_NOT_YET,      /* no sweep has checked a node since the job ended */
    LIMIT_UNNAMED_TASK, /* a job that was hit may be a task of this array */
    LIMIT_TOO_OLD,      /* the history is not kept for so long */
    LIMIT_NO_CHECKS,    /* a node's record begins after the job started */
    LIMIT_NOT_CLEAN,    /* a node was faulty or not checked for some of the time */
    LIMIT_UNKNOWN_JOB,
} Limit;

/* The answer to "did the hardware fail my job?" */
typedef struct {
    char *name;
    GPtrArray *impacts; /* each with only this job's hits */
    guint runs;         /* how many runs, tasks or components are on record */
    gint64 ended;       /* the latest end among those */
    Limit limit;
    char *subject; /* the node or job that the limit is about; may be NULL */
    gint64 time;   /* at which the record begins or ends, for the limits that have one */
} JobHistory;

/* With nothing else known. */
NodeRun *node_run_new(guint32 id, const char *handle, const char *user,
                      guint32 uid) G_GNUC_WARN_UNUSED_RESULT;

/* The copy has no `used`. */
NodeRun *node_run_copy(const NodeRun *run) G_GNUC_WARN_UNUSED_RESULT;
void node_run_free(NodeRun *run);

/* Whether the two are records of one run. */
gboolean node_run_is_same(const NodeRun *a, const NodeRun *b);

/* Empty arrays that own their items. */
GPtrArray *node_run_array_new(void) G_GNUC_WARN_UNUSED_RESULT;
GPtrArray *impact_array_new(void) G_GNUC_WARN_UNUSED_RESULT;

/* Adds one with nothing known, and gives it. */
Impact *impact_array_add(GPtrArray *impacts);

/* Sets the limit, unless the history has one that says more. */
void job_history_limit(JobHistory *history, Limit limit, const char *subject, gint64 time);

void job_history_free(JobHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobHistory, job_history_free)
