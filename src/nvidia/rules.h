/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions behind the rows of the table in rules.c. */
#pragma once

#include "nvidia/parse.h"

#define CODE_GPU_LOST "gpu-lost"
#define NVIDIA_SERVICE "nvidia-fabricmanager"

extern const Rule nvidia_rules[];
extern const char *const nvidia_causes[];

/* The driver and nvidia-smi itself (rules-driver.c) */

void rule_driver(Judge *judge); /* the variant is an SmiAnswer */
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

/* What was not read (gaps.c) */

/* The command behind one of the calls, for messages. */
const char *gaps_command(SmiCall which);

/* Whether -L succeeded with words that are neither GPUs nor an error. */
gboolean gaps_list_is_unreadable(const Nvidia *nvidia);

/* The source's find_gap(). */
char *gaps_find(gconstpointer readings, Gap *gap);

/* Notes the optional readings that a node which was checked did not give. */
void rule_reading_missing(Judge *judge);

/* Each GPU's memory, power, temperature and links (rules-gpu.c) */

/* Whether the GPU answers, and none of its own readings is a fault. */
gboolean rules_gpu_reads_clean(const Gpu *gpu);

GpuAnswer rule_alarm(Judge *judge, const Gpu *gpu); /* the variant is an Alarm */
GpuAnswer rule_gpu_needs_reset(Judge *judge, const Gpu *gpu);
GpuAnswer rule_recovery_action(Judge *judge, const Gpu *gpu);
GpuAnswer rule_recovery_advised(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_uncorrectable(Judge *judge, const Gpu *gpu);
GpuAnswer rule_ecc_disabled(Judge *judge, const Gpu *gpu);
GpuAnswer rule_retired_pages(Judge *judge, const Gpu *gpu);
GpuAnswer rule_hw_slowdown(Judge *judge, const Gpu *gpu);
GpuAnswer rule_too_hot(Judge *judge, const Gpu *gpu);
GpuAnswer rule_persistence_off(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_failed(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_not_ready(Judge *judge, const Gpu *gpu);
GpuAnswer rule_fabric_degraded(Judge *judge, const Gpu *gpu);
GpuAnswer rule_nvlink_missing(Judge *judge, const Gpu *gpu);
GpuAnswer rule_nvlink_down(Judge *judge, const Gpu *gpu);
GpuAnswer rule_pcie_narrow(Judge *judge, const Gpu *gpu);

/* What the numbers of Xids and SXids mean (xid.c) */

typedef enum {
    XID_CLASS_HARMLESS, /* nothing to report */
    XID_CLASS_APPLICATION,
    XID_CLASS_WARNING, /* unknown numbers too */
    XID_CLASS_RESET,
    XID_CLASS_REBOOT,
    XID_CLASS_REPLACE,
    XID_CLASS_OFF_BUS,
    SXID_CLASS_CORRECTED,
    SXID_CLASS_NONFATAL,
    SXID_CLASS_FATAL,
} XidClass;

typedef struct {
    XidClass class;
    Remedy remedy; /* none: that of the class */
    const char *meaning;
} XidInfo;

XidInfo xid_describe(const KernelEvent *event);

/* Reports the kernel log's events of the XidClass that is the rule's variant. */
void rule_xid(Judge *judge);
