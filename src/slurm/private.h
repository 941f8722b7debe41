/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files that call slurmctld share. */
#pragma once

#define SLURM_BACKWARD_COMPAT
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include "slurm/cluster.h"
#include "util/child.h"

/* What slurm_init() has read. libslurm exports it without declaring it, so it may go away. */
extern slurm_conf_t slurm_conf __attribute__((weak));

/* As child_call(), in a child that first reads slurm.conf. */
GVariant *controller_call(ChildFunc func, gconstpointer data, gint64 deadline_ms,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Sets the error from the errno of a failed call, and returns NULL. */
GVariant *controller_fail(GError **error);

/* The controller's configuration. Only for a child process too, since nothing frees it. */
const slurm_conf_t *controller_load_conf(GError **error);

typedef struct {
    char *program; /* with its arguments */
    gboolean on_controller;
} PowerAction;

/* Searches that slurm.conf. The caller frees the program. Only for a child: a file can stall. */
gboolean power_action_look_up(const char *path, const char *cluster, const char *name,
                              PowerAction *action);

/* For the jobs from slurmctld and from slurmdbd. */
enum { MAX_GPUS_ON_A_NODE = 1024, MAX_NAME = 64 };

/* For the caller to free; NULL for an empty name. */
char *jobs_clean_name(const char *name);

/* The names in a hostlist, for the caller to free. One that cannot be read has none. */
char **jobs_expand_nodes(const char *list);

/* `names` keeps the results. Only for a child process, since a directory server can stall. */
const char *jobs_user_name(GHashTable *names, guint32 uid);

/* A Job for each item of a child's answer. The caller owns the array. */
GPtrArray *jobs_unpack(GVariant *answer, Job *(*unpack)(GVariant *packed));

/* That job alone, even if an array has its id. Only for a child. NULL may come with no error. */
const slurm_job_info_t *jobs_load_one(guint32 id, GError **error);
