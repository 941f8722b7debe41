/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts Prometheus's figures in place of the samples. */
#pragma once

#include "check/check.h"
#include "prometheus/prometheus.h"

/*
 * For workloads whose GPUs are known by UUID. With no server, or on its error or warning, every
 * GPU is left in doubt. Both are logged, and an error fails the run.
 */
void metered_read(const Settings *settings, Prometheus *prometheus, const GPtrArray *judged,
                  const GPtrArray *workloads, gint64 now);
