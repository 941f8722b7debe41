/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests the whole set-up, and changes nothing. */
#pragma once

#include "doctor/results.h"

/*
 * `config` is the file's path, or NULL to look for it. `nodes` is a host list to probe, or NULL
 * for a few of the configured ones. The caller owns the chart.
 */
Chart *doctor_examine(const char *config, const char *nodes, gboolean send_test);
