/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sweep in Prometheus's text format. Metrics may be added; none changes its name or meaning. */
#pragma once

#include "model/case.h"

/* What is not known is NULL or -1, and its metrics are left out. */
typedef struct {
    gint64 ended;
    double duration_s;
    gboolean succeeded;
    gint64 last_complete; /* 0 if there has been none */
    int undelivered;
    const GPtrArray *cases;
    const GPtrArray *incidents; /* the open ones */
} Metrics;

void metrics_render(const Metrics *metrics, GString *out);

/* The time of the last complete sweep in what that wrote earlier, or 0. */
gint64 metrics_parse_last_complete(const char *text);
