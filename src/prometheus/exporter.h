/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of GPUs in Prometheus, whatever the exporter calls them. */
#pragma once

#include "prometheus/prometheus.h"

/* The preset, with what the settings override. The strings are static or the settings'. */
MetricNames exporter_names(const PrometheusSettings *settings);

/*
 * Replaces the points of each GpuUse, which has a UUID, with means over short steps that fill the
 * window, each at its step's end. Sets the latest figure, and the memory where there is a figure.
 */
gboolean exporter_read(Prometheus *prometheus, const MetricNames *names, const GPtrArray *gpus,
                       int window_s, gint64 now, GError **error);

/*
 * A GpuUse with no figures for each GPU or MIG device that has a series now, once for each pod that
 * its labels name. The caller owns the array.
 */
GPtrArray *exporter_list(Prometheus *prometheus, const MetricNames *names, gint64 now,
                         GError **error);

/* How long those steps are. */
int exporter_step_s(int window_s);
