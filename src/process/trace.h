/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Traces the processes on the GPUs to their jobs, containers and pods, from what their node shows.
 * Nothing here does I/O. The caller frees each string and array that is returned.
 */
#pragma once

#include "model/node.h"
#include "model/snapshot.h"

/* trace.c */

/* Adds to a snapshot's processes what the kernel, the container engines and the kubelet say. */
void trace_parse(Snapshot *snapshot, const Evidence *evidence);

/* Which Slurm job a process is part of (owners.c) */

/*
 * Gives a job to each process that has none yet, or marks it as a leftover. `jobs` holds each Job
 * on the node. If it is NULL they are not known: only cgroups count, and nothing is a leftover.
 */
void owners_assign(const Snapshot *snapshot, const GPtrArray *jobs);

gboolean owners_has_leftovers(const Snapshot *snapshot);

/* Lines of /proc/PID/cgroup (cgroup.c) */

/* The id of the Slurm job that the line puts its process in, or from 26.05 its SLUID; or NULL. */
char *cgroup_slurm_job(const char *line) G_GNUC_WARN_UNUSED_RESULT;

/* The SLUID as a cgroup's name spells it. */
char *cgroup_format_sluid(guint64 sluid) G_GNUC_WARN_UNUSED_RESULT;

/* The id of the innermost container on the line, and the static name of its engine; or NULL. */
char *cgroup_container(const char *line, const char **engine) G_GNUC_WARN_UNUSED_RESULT;

/* What a node shows of its pods, without the API server (pod-node.c) */

/*
 * Reads the UID and container id in one of a process's cgroup paths, and replaces `best`, which
 * starts as NULL, if this path gives more of them. A path seen from another cgroup namespace may
 * have lost its pod, and then gives only an id.
 */
void pod_place_read_cgroup(PodPlace **best, const char *path);

/*
 * Fills in what is missing if `entry`, a name in /var/log/containers or /var/log/pods, is of this
 * container or pod, and says whether it was. Pass every entry of both, the containers first.
 */
gboolean pod_place_read_log_name(PodPlace *place, const char *entry);

typedef struct {
    char *pod_uid; /* compare it with a Pod's node_uid: an entry can outlive its pod */
    char *container;
    char *device;    /* the plugin's id, usually GPU-UUID or MIG-UUID */
    gboolean shared; /* other pods may hold the same device */
} DeviceGrant;

/*
 * Reads the kubelet's device checkpoint, kubelet_internal_checkpoint. Returns a DeviceGrant for
 * each GPU or MIG instance of each container. NULL sets the error.
 */
GPtrArray *checkpoint_parse(const char *text, gsize length,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
