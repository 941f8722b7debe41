/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who holds each GPU, for people and as JSON. */
#pragma once

#include <jansson.h>

#include "model/case.h"
#include "model/process.h"

typedef struct {
    const char *node;
    const Process *process;
} ProcessRow;

/* `rows` holds ProcessRow. With `verbose`, command lines are whole and containers are described. */
void processes_render(const GArray *rows, gboolean verbose, gboolean colour, GString *out);

/* The same with each one's namespace and pod, in place of its user and job. */
void processes_render_pods(const GArray *rows, gboolean verbose, gboolean colour, GString *out);

json_t *processes_json(const GArray *rows);

/* The load and memory of each GPU of the cases. */
void processes_render_gpus(const GPtrArray *cases, gboolean colour, GString *out);
