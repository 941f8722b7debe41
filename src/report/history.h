/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The record of a node or a GPU, and the ranking of the worst. */
#pragma once

#include <jansson.h>

#include "model/history.h"

/* `events` holds Event, and `placements` Placement. */
void past_render(const GPtrArray *events, const GPtrArray *placements, GString *out);
json_t *past_json(const GPtrArray *events, const GPtrArray *placements);

/* Both hold Offender. */
void past_render_worst(const GPtrArray *nodes, const GPtrArray *gpus, GString *out);
json_t *past_worst_json(const GPtrArray *nodes, const GPtrArray *gpus);
