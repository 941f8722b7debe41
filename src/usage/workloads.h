/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The workloads that hold GPUs, with their samples from the store and from this run's probes. */
#pragma once

#include "check/check.h"

/* A Workload for each running Job that holds GPUs. The caller owns the array. */
GPtrArray *workloads_from_jobs(const GPtrArray *jobs);

/* From a node's name to its Case, for those that were judged. The caller owns the table. */
GHashTable *workloads_index_cases(const GPtrArray *cases);

/* Loads the stored samples, and adds one from each node that was judged. */
void workloads_sample(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now);

/* The same, and it saves them and adds to the daily sums. */
void workloads_record(const IdleSettings *idle, StoreHandle *store, const GPtrArray *cases,
                      const GPtrArray *workloads, gint64 now);
