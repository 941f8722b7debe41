/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the store keeps of the latest sweep, for "status". Times are seconds since 1970. */
#pragma once

#include "model/verdict.h"

/* The state of one GPU. The store keeps these letters, and the page uses them as CSS classes. */
typedef enum {
    GPU_MARK_OK = 'o',
    GPU_MARK_WARNING = 'w',
    GPU_MARK_FAULTY = 'f',
    GPU_MARK_MISSING = 'm',
    GPU_MARK_UNKNOWN = 'u',
    GPU_MARK_SKIPPED = 's',
} GpuMark;

/* One node's result in the latest sweep. */
typedef struct {
    char *name;
    gint64 checked;
    Result result;
    char *gpu_marks; /* a GpuMark for each GPU, in the order of their addresses */
    char *detail;
    char *action;
    char *code; /* this and the next are those of its first warning, if that is its result */
    char *cause;
    /* Only saved. */
    gint64 probed;     /* when its probe began, if a later fault was not there then; else 0 */
    gboolean is_clean; /* nor was any other, since the sweep before */
    char *boot_id;     /* may be NULL */
} NodeOverview;

typedef struct {
    char *id;
    char *user;
    char *nodes; /* a host list */
    gint64 started;
    int gpus_held;
    int gpus_idle;
} IdleJob;

/* The cluster as the latest complete sweep left it. */
typedef struct {
    GPtrArray *nodes;     /* NodeOverview */
    GPtrArray *idle_jobs; /* IdleJob */
    int jobs;             /* that hold GPUs; -1 if the jobs were not read */
    int jobs_unknown;     /* of those, neither busy nor idle */
    gint64 ended;         /* when the latest sweep ended, complete or not; 0 if there was none */
    char *failure;        /* why that sweep was not complete, or NULL */
} Overview;

/* An overview with no nodes, whose jobs are not known. */
Overview *overview_new(void) G_GNUC_WARN_UNUSED_RESULT;
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)
