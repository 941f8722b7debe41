/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What one run has read from Slurm. Once the controller has missed a deadline, nothing more is
 * asked of it, so that a run with many nodes still ends in time.
 */
#pragma once

#include "model/job-line.h"
#include "slurm/controller.h"

typedef struct {
    int timeout_s;      /* for each call */
    gint64 deadline_ms; /* for all calls */
    gboolean silent;    /* the controller has missed a deadline */

    GPtrArray *nodes; /* every Node; NULL until they are loaded */
    GHashTable *by_name;
    char **partitions;
    GPtrArray *jobs;  /* every Job that is running, suspended or completing; NULL if not known */
    GPtrArray *ended; /* those that Slurm still remembers; NULL likewise */
    gint64 jobs_read; /* when they were asked for */
    gboolean jobs_asked;
} Cluster;

/* Reads nothing yet. */
Cluster *cluster_new(int timeout_s, gint64 deadline_ms) G_GNUC_WARN_UNUSED_RESULT;
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

/* As controller_cluster_name(). NULL for NULL: a run about pods calls nothing in libslurm. */
const char *cluster_name(const Cluster *cluster);

/* The deadline for a call that starts now. */
gint64 cluster_deadline(const Cluster *cluster);

/* Reads the nodes and partitions. Success frees those read before; a failure keeps them. */
gboolean cluster_load(Cluster *cluster, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The loaded node with that name in any letter case, or NULL. */
Node *cluster_find(const Cluster *cluster, const char *name);

/* The loaded partitions that have GPUs, separated by commas, or NULL. The caller frees it. */
char *cluster_gpu_partitions(const Cluster *cluster) G_GNUC_WARN_UNUSED_RESULT;

/* Asks for one node as it is now. The caller owns it; NULL sets the error. */
Node *cluster_read_node(Cluster *cluster, const char *name,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Every running Job, read at the first call. NULL, with the cause logged, if they are not known. */
const GPtrArray *cluster_jobs(Cluster *cluster);

/* The same, read again. A failure keeps the old jobs for cluster_jobs(). */
const GPtrArray *cluster_reload_jobs(Cluster *cluster);

/* As controller_change(). */
Node *cluster_change(Cluster *cluster, const Change *change, gboolean *made,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* As controller_drain_together(). */
GPtrArray *cluster_drain_together(Cluster *cluster, const GArray *drains, gboolean *made,
                                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The job of a Prolog or an Epilog, from the environment (script.c) */

/* Whether it holds GPUs on this node. */
gboolean script_job_has_gpus(void);

/* Fills in what the line says of the job. After a failure, it may still have the id. */
gboolean script_read_job(JobLine *line, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Host lists, such as gpu[01-04,07] (hostlist.c). They need no slurm.conf and no controller. */

#define HOSTLIST_MAX_NAMES 200000

/*
 * The names, for the caller to free. Commas and white space separate them, and NULL text gives
 * none. NULL sets the error.
 */
char **hostlist_expand(const char *text, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The entries as they were written, such as gpu[01,03] and cpu1. The caller frees them. */
char **hostlist_split(const char *text) G_GNUC_WARN_UNUSED_RESULT;

/* The names (char *) as one sorted list, for the caller to free. */
char *hostlist_fold(const GPtrArray *names) G_GNUC_WARN_UNUSED_RESULT;

/* Slurm's GRES strings (gres.c) */

/* How many GPUs and MIG devices a node's GRES string names; NULL names none. */
int gres_count_gpus(const char *gres);

/* The same in whole GPUs: a MIG device counts as its share, if its type gives the profile. */
double gres_weigh_gpus(const char *gres);

/* Whether it names shards or MPS shares. */
gboolean gres_has_shares(const char *gres);

/* Those that have a type, as in "a100:2,v100:2", for the caller to free; NULL if none has. */
char *gres_list_types(const char *gres) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the reason that Slurm gives a node which registered with too few GPUs. */
gboolean gres_parse_shortage(const char *reason, int *reported, int *configured);
