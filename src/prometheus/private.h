/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the two files about exporters share. */
#pragma once

#include "prometheus/prometheus.h"

/*
 * The first of each list that a series has counts. Prometheus gives the exporter's own pod and
 * namespace the plain names, and puts "exported_" before those that clash.
 */
#define POD_LABELS "exported_pod,exported_pod_name,pod_name,pod"
#define NAMESPACE_LABELS "exported_namespace,pod_namespace,namespace_name,namespace"
#define HOLDER_LABELS POD_LABELS "," NAMESPACE_LABELS

/* Without "GPU-", which some exporters leave out. */
const char *exporter_bare_uuid(const char *uuid);

/* The value of the first of the labels, joined by commas, that the series has; or NULL. */
const char *series_label(const Series *series, const char *labels);

/* The same as a number, or -1. */
int series_number(const Series *series, const char *labels);

/* The pod that it names, as NAMESPACE/NAME, for the caller to free; or NULL. */
char *series_holder(const Series *series) G_GNUC_WARN_UNUSED_RESULT;

/* Appends METRIC{FILTER}, with [prometheus] match among the filters. */
void exporter_append_selector(GString *query, const Prometheus *prometheus, const char *metric,
                              const char *filter);
