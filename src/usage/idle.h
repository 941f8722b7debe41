/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a workload wastes its GPUs. Any doubt gives "unknown", never "idle". */
#pragma once

#include "model/settings.h"
#include "model/workload.h"

/* Whether so long a time without a sample makes the samples thin. */
gboolean idle_is_gap(const IdleSettings *idle, gint64 span_s);

/* Judges one GPU of a workload that started at that time. */
void idle_judge_gpu(GpuUse *gpu, const IdleSettings *idle, gint64 started, gint64 now);

/* Judges each of its GPUs, and by them the workload. */
void idle_judge(Workload *workload, const IdleSettings *idle, gint64 now);

gboolean idle_is_exempt(const Workload *workload, const IdleSettings *idle);
