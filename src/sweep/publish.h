/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Leaves the outcome of a run where people and monitors look: in the store and the metrics file. */
#pragma once

#include "check/run.h"

typedef struct {
    gint64 started_ms;
    gint64 taken;               /* when the nodes were judged; 0 if they were not */
    const GError *failure;      /* why the run is not complete; else NULL */
    const GPtrArray *workloads; /* with their samples; NULL if they were not looked at */
    const char *node;           /* the only one, for the hook; else NULL */
} Ending;

/* The last step of a sweep or a standalone hook. A read-only run writes nothing. */
void publish_run(Run *run, const Ending *ending);

/*
 * Replaces a regular file in one step, or makes it. If it is `for_all`, everyone may read it,
 * whatever the umask.
 */
gboolean publish_file(const char *path, const GString *text, gboolean for_all, GError **error);
