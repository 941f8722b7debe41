/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The check that slurmd runs on its own node. */
#pragma once

#include "check/run.h"

/* slurmd kills a HealthCheckProgram after 60 s. */
#define HOOK_BUDGET_S 48

/* FALSE, having said why, if it did not get as far as a case for the node. */
gboolean hook_run(Run *run, const char *name);
