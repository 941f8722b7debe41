/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Traces the processes on the GPUs to their jobs, containers and pods, from what their node shows.
 * Nothing here does I/O. The caller frees each string that is returned.
 */
#pragma once

#include "model/node.h"
#include "model/snapshot.h"
#include "rule/source.h"

#define CODE_LEFTOVER "leftover-process"

#define SECTION_PROCESSES "processes"   /* lines of PID KEY VALUE; see processes.awk */
#define SECTION_CPU "cpu"               /* see cpu.awk */
#define SECTION_DOCKER "docker"         /* a line of JSON for each container and each image */
#define SECTION_PODMAN "podman"         /* likewise */
#define SECTION_POD_LOGS "pod-logs"     /* the names in the kubelet's log folders */
#define SECTION_CHECKPOINT "checkpoint" /* the kubelet's record of which pod has which device */

/* The source, and which Slurm job a process is part of (source.c) */

extern const Source process_source;

/*
 * Gives a job to each process that has none yet, or marks it as a leftover. `jobs` holds each Job
 * on the node. If it is NULL they are not known: only cgroups count, and nothing is a leftover.
 */
void owners_assign(const Snapshot *snapshot, const GPtrArray *jobs);

gboolean owners_has_leftovers(const Snapshot *snapshot);

/* The probe's sections (trace.c) */

/* Adds to a snapshot's processes what the kernel, the container engines and the kubelet say. */
void trace_parse(Snapshot *snapshot, const Evidence *evidence);

/* Lines of /proc/PID/cgroup, and the names of the logs of pods (cgroup.c) */

/* The id of the Slurm job that the line puts its process in, or from 26.05 its SLUID; or NULL. */
char *cgroup_slurm_job(const char *line) G_GNUC_WARN_UNUSED_RESULT;

/* The SLUID as a cgroup's name spells it. */
char *cgroup_format_sluid(guint64 sluid) G_GNUC_WARN_UNUSED_RESULT;

/* The id of the innermost container on the line, and the static name of its engine; or NULL. */
char *cgroup_container(const char *line, const char **engine) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Reads the UID and container id in one of a process's cgroup paths, and replaces `best`, which
 * starts as NULL, if this path gives more of them. A path seen from another cgroup namespace may
 * have lost its pod, and then gives only an id.
 */
void pod_place_read_cgroup(PodPlace **best, const char *path);

/*
 * Fills in what is missing if `entry`, a name in /var/log/containers or /var/log/pods, is of this
 * container or pod. Pass every entry of both, the containers first.
 */
void pod_place_read_log_name(PodPlace *place, const char *entry);
