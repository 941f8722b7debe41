/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which processes and GPUs are a pod's. What these take from a Pod, they make fit to show. */
#pragma once

#include "model/process.h"
#include "model/workload.h"

/* NAMESPACE/NAME. The caller frees it. */
char *pod_owners_id(const Pod *pod);

/* With one Holding, of GPUs that are not yet known. */
Workload *pod_owners_workload(const Pod *pod, gint64 now);

/* From each Pod's UID on its node, and its containers' ids, to it. The caller owns the table. */
GHashTable *pod_owners_index(const GPtrArray *pods);

/* Adds the names that the node's logs lacked, if there is an index, and sets each workload. */
void pod_owners_name(const Snapshot *snapshot, GHashTable *index);

/*
 * Moves each GpuUse whose holder is one of the workloads into it, unless that gives a pod more
 * than it asked for: then the label is the exporter's own, or stale. Gives how many pods got any.
 */
guint pod_owners_by_label(const GPtrArray *workloads, GPtrArray *gpus);

/*
 * Gives the workload the whole GPUs that the node's checkpoint grants the pod, if it has none yet,
 * and the processes on its GPUs. With no GPUs even then, it gets all the pod's processes.
 */
void pod_owners_by_node(Workload *workload, const Pod *pod, const Snapshot *snapshot);
