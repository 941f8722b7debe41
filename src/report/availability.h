/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "report" prints: tables, JSON, or a page with charts. */
#pragma once

#include <jansson.h>

#include "model/availability.h"

void availability_render(const Availability *sums, GString *out);
json_t *availability_json(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;

/* It runs no script and loads nothing (html/availability-page.c). */
void availability_render_page(const Availability *sums, GString *out);

/* The words that the tables and the page share. The caller frees each result. */

/* A longer list is cut, except in the JSON. */
enum { AVAILABILITY_ROWS = 10 };

/* "99.95%", rounded down so that only no loss at all reads as 100; "-" if there is no total. */
char *availability_percent(GpuTime time) G_GNUC_WARN_UNUSED_RESULT;

/* "From ... to ..., on 12 nodes with 48 GPUs." */
char *availability_scope(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;

/* A sentence (char *) for each way in which the figures cover less than was asked for. */
GPtrArray *availability_limits(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;

/* These give one sentence or a few. */
char *availability_describe_incidents(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;
char *availability_describe_repairs(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;
char *availability_describe_endings(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;
char *availability_describe_jobs(const Availability *sums) G_GNUC_WARN_UNUSED_RESULT;

const char *availability_ending_label(Ending ending);

/* The sum of the rows (Loss) that a cut list leaves out. */
Loss availability_rest(const GPtrArray *losses);
