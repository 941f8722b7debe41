/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The jobs of load tests, and the users' jobs that they must give way to. Each call is made as
 * those of controller.h are, with the same errors.
 */
#pragma once

#include "model/job-queue.h"

typedef struct {
    const Node *node;
    const char *script;
    const char *comment;
    int limit_s;
    int wait_s; /* for it to start */
    guint32 uid;
    /* These may be NULL. Without a partition, each of the node's is tried. */
    const char *partition;
    const char *account;
    const char *qos;
} TestJobRequest;

/* The uid of the user with that name; -1 sets the error. */
gint64 test_jobs_find_user(const char *user, gint64 deadline_ms, GError **error);

/* Submits an exclusive job of the lowest priority for all of the node's GPUs. 0 sets the error. */
guint32 test_jobs_submit(const TestJobRequest *request, gint64 deadline_ms,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A job that has ended already is no error. */
gboolean test_jobs_cancel(guint32 id, gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The caller owns the result. */
JobQueue *test_jobs_load(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
