/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is open now: incidents, silences and undelivered notices. */
#pragma once

#include <jansson.h>

#include "model/history.h"

typedef struct {
    gint64 now;
    const GPtrArray *incidents; /* Incident */
    GHashTable *silences;       /* from a node's name to its Silence */
    int undelivered;
} Status;

void status_render(const Status *status, gboolean colour, GString *out);
json_t *status_json(const Status *status);
