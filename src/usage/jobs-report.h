/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How well workloads use their GPUs, for people and as JSON. */
#pragma once

#include <jansson.h>

#include "model/workload.h"

/* What people call one: "job", or else its kind. */
const char *workloads_noun(const Workload *workload);

/* A row for each GPU of each judged Workload. Nothing if there are none. */
void workloads_render(const GPtrArray *workloads, gint64 now, gboolean colour, GString *out);

/* The same, narrow enough for mail. */
void workloads_render_for_owner(const GPtrArray *workloads, gint64 now, GString *out);

/* As in "3 jobs: 1 busy, 1 idle, 1 unknown". The caller frees it. */
char *workloads_summary(const GPtrArray *workloads);

json_t *workloads_json(const GPtrArray *workloads);

/* These take an array of Waste. */
void workloads_render_waste(const GPtrArray *sums, GString *out);
json_t *workloads_waste_json(const GPtrArray *sums);
