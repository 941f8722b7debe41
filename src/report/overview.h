/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a sweep keeps of its cases and jobs, for a page that is drawn later. */
#pragma once

#include "model/case.h"
#include "model/overview.h"
#include "model/workload.h"

void overview_add_cases(Overview *overview, const GPtrArray *cases, gint64 now);

/* Each Workload must have been judged. */
void overview_add_workloads(Overview *overview, const GPtrArray *workloads);
