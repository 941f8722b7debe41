/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rules about nvidia-smi, the driver, and which GPUs are there. */
#pragma once

#include "health/judge.h"

void rule_driver_not_loaded(Judge *judge);
void rule_driver_mismatch(Judge *judge);
void rule_driver_library_missing(Judge *judge);
void rule_driver_version(Judge *judge);
void rule_gpu_lost(Judge *judge);
void rule_gpu_missing(Judge *judge);
void rule_gpu_extra(Judge *judge);
void rule_attached_count(Judge *judge);
void rule_smi_hang(Judge *judge);
void rule_smi_failed(Judge *judge);
void rule_smi_slow(Judge *judge);
void rule_inforom_corrupt(Judge *judge);
GpuAnswer rule_vbios_version(Judge *judge, const Gpu *gpu);
