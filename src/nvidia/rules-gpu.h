/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rules about one GPU's own readings: its state, its memory and its clocks. */
#pragma once

#include "health/judge.h"

GpuAnswer rule_gpu_needs_reset(Judge *judge, const Gpu *gpu);
GpuAnswer rule_recovery_action(Judge *judge, const Gpu *gpu);
GpuAnswer rule_recovery_advised(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_uncorrectable(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_disabled(Judge *judge, const Gpu *gpu);
GpuAnswer rule_sram_threshold(Judge *judge, const Gpu *gpu);
GpuAnswer rule_memory_unrepairable(Judge *judge, const Gpu *gpu);
GpuAnswer rule_remap_failed(Judge *judge, const Gpu *gpu);
GpuAnswer rule_remap_pending(Judge *judge, const Gpu *gpu);
GpuAnswer rule_retired_pages(Judge *judge, const Gpu *gpu);
GpuAnswer rule_retirement_pending(Judge *judge, const Gpu *gpu);
GpuAnswer rule_repair_pending(Judge *judge, const Gpu *gpu);
GpuAnswer rule_power_brake(Judge *judge, const Gpu *gpu);
GpuAnswer rule_hw_slowdown(Judge *judge, const Gpu *gpu);
GpuAnswer rule_thermal_slowdown(Judge *judge, const Gpu *gpu);
GpuAnswer rule_too_hot(Judge *judge, const Gpu *gpu);
GpuAnswer rule_persistence_off(Judge *judge, const Gpu *gpu);

/* Whether the GPU answers, and none of its readings is of a kind that means a fault. */
gboolean rules_gpu_reads_clean(const Gpu *gpu);
