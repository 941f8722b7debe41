/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the steps of one sweep, check or hook share. */
#pragma once

#include "check/site.h"
#include "policy/policy.h"
#include "probe/prober.h"
#include "store/store.h"

typedef struct {
    const Settings *settings;
    Site *site;
    Policy policy;
    Transport transport;
    NewKeys new_keys;
    ProbeParts parts;       /* what is asked of a node that is judged */
    gboolean skips_checks;  /* the site's own */
    gboolean read_only;     /* it changes neither a node nor the store */
    gboolean show_progress; /* on standard error */
    const char *program;    /* what a notice tells people to type */
    gint64 deadline_ms;     /* of the whole run; G_MAXINT64 for none */

    Store *store;       /* NULL if it has none, or has lost it */
    char *store_fault;  /* why it was lost */
    GPtrArray *cluster; /* every Node, once read */
    char **partitions;
    GPtrArray *cases;
    GPtrArray *jobs;
    gboolean jobs_asked;
    gboolean slurm_silent; /* it has missed a deadline, so nothing more is asked of it */
    gboolean failed;       /* the run has not done all its job */
} Run;

/* Keeps `settings`. NULL sets the error, for a bad host list in them. */
Run *run_new(const Settings *settings, GError **error);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* Logs the error as a problem, marks the run as failed, and returns FALSE. */
gboolean run_fail(Run *run, const GError *error);

/* That many seconds from now, or the end of the run if it comes first. */
gint64 run_deadline(const Run *run, int seconds);
gint64 run_slurm_deadline(const Run *run);

/* Reads the nodes and partitions, afresh if it has them. A failure keeps the old ones. */
gboolean run_load_cluster(Run *run, GError **error);

/* From each node's name in lower case to the cluster's Node. The caller owns the table. */
GHashTable *run_index_cluster(const Run *run);

/* That node of an index, by its name in any letter case; or NULL. */
Node *run_index_find(GHashTable *index, const char *name);

/* Every running Job, read once. NULL if Slurm does not say. */
const GPtrArray *run_jobs(Run *run);

/* The same, read afresh. A failure keeps the old ones for run_jobs(). */
const GPtrArray *run_reload_jobs(Run *run);
