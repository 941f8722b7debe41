/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts Prometheus's figures in place of the samples. */
#pragma once

#include "check/run.h"
#include "prometheus/prometheus.h"

/*
 * For workloads whose GPUs are known by UUID. With no server, or on its error or warning, every
 * GPU is left in doubt. Both are logged, and an error fails the run.
 */
void metered_read(Run *run, Prometheus *prometheus, const GPtrArray *workloads, gint64 now);
