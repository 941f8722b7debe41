/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step that records which jobs each new fault hit. */
#pragma once

#include "check/check.h"

/*
 * For after the acts, so that it delays no drain, and before the notices and the overview. It asks
 * nobody unless a case has a new fault, and takes at most half of the time up to the cluster's
 * deadline. A run that dies before it ends leaves the work to the next. Failures are logged.
 */
void impacts_record(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                    const GPtrArray *cases);
