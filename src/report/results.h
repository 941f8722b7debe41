/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The outcome of a sweep or a check in words, for a terminal or a log. */
#pragma once

#include "model/case.h"
#include "report/table.h"

/* The caller frees each of these strings. */

/* What is wrong with the node, or why it was not judged, in short. */
char *results_detail(const Case *c);

/* What was done about it; "" if nothing. */
char *results_action(const Case *c);

/* "200 nodes: 191 ok, 1 warning, ..." */
char *results_summary(const GPtrArray *cases);

Tint results_tint(Result result);

/* A row for each set of nodes that fared alike, worst first. Sound nodes only with `all`. */
void results_table(const GPtrArray *cases, gboolean all, gboolean colour, GString *out);

/* A line for each event of the run. */
void results_changes(const GPtrArray *cases, GString *out);
