/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How well pods use their GPUs, and whom to tell. Problems are logged, and may fail the run. */
#pragma once

#include "usage/pods.h"

/*
 * Gives the workloads their GPUs and figures. With `may_probe` it asks the nodes about the pods
 * that no series names. It returns a few words on where the figures are from, for the caller to
 * free.
 */
char *pod_use_read(const Site *site, StoreHandle *store, Pods *pods, const GPtrArray *workloads,
                   gboolean may_probe, gboolean show_progress, gint64 now);

/* Sets the addresses or else the people of each idle workload, from its namespace. */
void pod_use_find_people(const Pods *pods, const GPtrArray *workloads);
