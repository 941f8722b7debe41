/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's queue as a load test sees it: the jobs of tests, and the jobs that wait for nodes. */
#pragma once

#include "model/node.h"
#include "model/settings.h"

#define TEST_JOB_NAME PACKAGE_NAME "-test"

/* Whether it has that name, and is of the user who runs the tests. */
gboolean job_is_load_test(const Job *job, const Settings *settings);

typedef enum {
    TEST_JOB_PENDING,
    TEST_JOB_RUNNING,
    TEST_JOB_SUSPENDED,
    TEST_JOB_COMPLETING,
    /* The rest are over. */
    TEST_JOB_EXPIRED,   /* by its deadline */
    TEST_JOB_CANCELLED, /* or preempted, even if it is still completing */
    TEST_JOB_ENDED,
} TestJobState;

/* A job with that name, which any user can give. */
typedef struct {
    guint32 id;
    guint32 uid;
    char *user;
    char *node;
    char *comment;
    TestJobState state;
    gint64 submitted;
} TestJob;

/* Any other job that only lacks nodes. */
typedef struct {
    guint32 id;
    gint64 eligible;
    gboolean is_next; /* no other job is ahead of it */
    char **partitions;
    char **named;          /* the nodes that it requires, and those that Slurm has planned for it */
    gboolean needs_others; /* it can use a node that is not among those */
    char **excluded;
    char *features; /* as in --constraint */
    char *gres;     /* its requests, in Slurm's spelling and joined by commas */
} WaitingJob;

typedef struct {
    GPtrArray *tests;   /* TestJob */
    GPtrArray *waiting; /* WaitingJob */
} JobQueue;

JobQueue *job_queue_new(void) G_GNUC_WARN_UNUSED_RESULT;
void job_queue_free(JobQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobQueue, job_queue_free)

/*
 * A job that waits for the node, or NULL. One that was eligible before `since`, when the node was
 * free, has had its chance, and counts only if it names the node or is next.
 */
const WaitingJob *job_queue_find_waiting(const JobQueue *queue, const Node *node, gint64 since);
