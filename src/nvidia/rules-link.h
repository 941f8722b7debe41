/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rules about what connects a GPU: the NVSwitch fabric, NVLinks and PCIe. */
#pragma once

#include "health/judge.h"

GpuAnswer rule_fabric_failed(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_not_ready(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_degraded(Judge *judge, const Gpu *gpu);
GpuAnswer rule_nvlink_missing(Judge *judge, const Gpu *gpu);
GpuAnswer rule_nvlink_down(Judge *judge, const Gpu *gpu);
GpuAnswer rule_pcie_narrow(Judge *judge, const Gpu *gpu);
