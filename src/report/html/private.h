/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of the HTML page share. For this folder only. */
#pragma once

#include "report/report.h"

/* Escaping (html.c). All text from a node, a user or the store gets into the page this way. */

/* Appends the text so that it stays text, in an element or a quoted attribute. NULL is "". */
void html_text(GString *out, const char *text);

/* <TAG>text</TAG>, where `tag` is ours and may include attributes. */
void html_element(GString *out, const char *tag, const char *text);
void html_elementf(GString *out, const char *tag, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Opens a table. Tabs separate the headings, and a ">" before one marks a column of numbers. */
void html_table(GString *out, const char *headings);

/* The nodes (grid.c) */

typedef struct Grid Grid;

/* Keeps each NodeOverview, which must outlive it. */
Grid *grid_new(const GPtrArray *nodes, const GPtrArray *incidents);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* Counts the nodes in each state. This is also the legend of the signs. */
void grid_render_counts(const Grid *grid, GString *out);

void grid_render(const Grid *grid, GString *out);

/* A row for each set of nodes with the same problem or action, worst first. */
void grid_render_problems(const Grid *grid, FoldFunc fold, GString *out);
