/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Charts as inline SVG. Lengths are in percent, so a chart fits its box and its text keeps its
 * size. */
#pragma once

#include "model/availability.h"

/* A table's cell with a bar of that share of the cell's width. `class` gives its colour. */
void chart_bar(double value, double most, const char *class, GString *out);

/* A column for each Step, on an axis that ends at 100%. Without steps, it appends nothing. */
void chart_timeline(const GArray *steps, gint64 step_s, GString *out);
