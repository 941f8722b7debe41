/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From one look at a node to one more point for each GPU that a workload holds there. */
#pragma once

#include "model/settings.h"
#include "model/snapshot.h"
#include "model/verdict.h"
#include "model/workload.h"

#define SAMPLE_MAX_POINTS 360

/*
 * Slurm's numbers for GPUs are not nvidia-smi's, so a workload's GPUs are those with its processes
 * on them, and the rest of its count is unused. It adds no point, and gives FALSE, if one of the
 * GPUs may be faulty or a process that was not traced may be the workload's.
 */
gboolean sample_take(Holding *holding, const char *workload, const Snapshot *snapshot,
                     const Verdict *verdict, gint64 now);

/* Drops the points before that time, and thins the rest to SAMPLE_MAX_POINTS. */
void sample_trim(Holding *holding, gint64 oldest);

/* Adds the points just taken to `sums`, each standing for the time since the last count. */
void sample_count(const Workload *workload, const Holding *holding, const IdleSettings *idle,
                  gint64 now, Waste *sums);

/* Whether any process that computes is on the GPU, daemons aside. */
gboolean sample_is_occupied(const Snapshot *snapshot, const Gpu *gpu);
