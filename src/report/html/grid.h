/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes on the page. Each state has a sign and a shade of its own, so colour is only a help. */
#pragma once

#include "model/history.h"
#include "model/overview.h"

typedef struct Grid Grid;

/* Keeps each NodeOverview, which must outlive it. */
Grid *grid_new(const GPtrArray *nodes, const GPtrArray *incidents);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* How many nodes are in each state, which also explains the signs. */
void grid_render_counts(const Grid *grid, GString *out);

void grid_render(const Grid *grid, GString *out);

/* A row for each set of nodes that fared alike and are not simply well, worst first. */
void grid_render_trouble(const Grid *grid, GString *out);
