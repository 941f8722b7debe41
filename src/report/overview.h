/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a sweep keeps of its cases and jobs, for a page that is drawn later. */
#pragma once

#include "model/case.h"
#include "model/workload.h"

void picture_add_cases(Picture *picture, const GPtrArray *cases, gint64 now);

/* Each Workload must have been judged. */
void picture_add_workloads(Picture *picture, const GPtrArray *workloads);
