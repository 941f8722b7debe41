/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Healthy GPUs have inactive NVLinks where no bridge is fitted, and narrow PCIe links when idle or
 * by design. So a link is judged against what the site states, or against the GPU's twins.
 */
#include "nvidia/rules.h"

#define BUSY_PERCENT 10

static GpuAnswer judge_fabric(Judge *judge, const Gpu *gpu, Fabric bad, const char *cause,
                              const char *what)
{
    Sign sign = { .cause = cause, .gpu = &gpu->id, .evidence = nvidia_gpu(gpu)->fabric_words };

    if (nvidia_gpu(gpu)->fabric == bad)
        judge_report(judge, &sign, "%s (%s)", what, nvidia_gpu(gpu)->fabric_words);
    else if (nvidia_gpu(gpu)->fabric == FABRIC_NOT_READY)
        judge_unknown(judge, "the fabric is not ready");
    return nvidia_gpu(gpu)->fabric == FABRIC_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_fabric_failed(Judge *judge, const Gpu *gpu)
{
    return judge_fabric(judge, gpu, FABRIC_FAILED, "fabric failed", "has no working NVLink fabric");
}

GpuAnswer rule_fabric_not_ready(Judge *judge, const Gpu *gpu)
{
    return judge_fabric(judge, gpu, FABRIC_NOT_READY, "fabric not ready",
                        "has not joined the NVLink fabric");
}

GpuAnswer rule_fabric_degraded(Judge *judge, const Gpu *gpu)
{
    return judge_fabric(judge, gpu, FABRIC_DEGRADED, "fabric degraded",
                        "has a degraded NVLink fabric");
}

/* MIG mode takes the links down. */
static gboolean is_split(const Gpu *gpu)
{
    return gpu->mig == FLAG_YES || gpu->mig_devices > 0;
}

GpuAnswer rule_nvlink_missing(Judge *judge, const Gpu *gpu)
{
    int expected = judge->criteria->expect.nvlinks;
    g_autofree char *cause = NULL;

    if (expected < 0)
        judge_unknown(judge, "the site states no count");
    if (is_split(gpu))
        return GPU_EXEMPT;
    if (gpu->links_up < 0)
        return GPU_NO_READING;
    if (gpu->links_up < expected) {
        cause = g_strdup_printf("%d of %d NVLinks up", gpu->links_up, expected);
        judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id }, "has %s", cause);
    }
    return GPU_JUDGED;
}

/* Bridges join pairs, so one GPU without links beside one pair is usual. Beside more it is not. */
static gboolean is_odd_one_out(const Snapshot *snapshot, const Gpu *gpu)
{
    int linked = 0;

    FOR_EACH (const Gpu, other, snapshot->gpus) {
        if (!judge_are_twins(gpu, other))
            continue;
        if (other->links_up <= 0)
            return FALSE;
        linked++;
    }
    /* An even number of linked twins may all be pairs. */
    return linked >= 3 && linked % 2 == 1;
}

GpuAnswer rule_nvlink_down(Judge *judge, const Gpu *gpu)
{
    int expected = judge->criteria->expect.nvlinks;
    Sign sign = { .cause = "NVLink down", .gpu = &gpu->id };

    if (is_split(gpu))
        return GPU_EXEMPT;
    if (gpu->links_up < 0)
        return GPU_NO_READING;
    if (expected >= 0 && gpu->links_up >= expected)
        return GPU_JUDGED;
    if (gpu->links_up > 0 && nvidia_gpu(gpu)->nvlinks_down > 0) {
        judge_report(judge, &sign, "has %d of its %d NVLinks down", nvidia_gpu(gpu)->nvlinks_down,
                     gpu->links_up + nvidia_gpu(gpu)->nvlinks_down);
    } else if (nvidia_gpu(gpu)->nvlinks_all_inactive && is_odd_one_out(judge->snapshot, gpu)) {
        judge_report(judge, &sign, "has all its NVLinks down, unlike the others of its model");
    }
    return GPU_JUDGED;
}

/* The widest link among its twins, as far as its own slot allows. */
static int width_of_twins(const Snapshot *snapshot, const Gpu *gpu)
{
    int width = -1;

    FOR_EACH (const Gpu, other, snapshot->gpus) {
        if (judge_are_twins(gpu, other))
            width = MAX(width, nvidia_gpu(other)->pcie_width);
    }
    return nvidia_gpu(gpu)->pcie_max_width > 0 ? MIN(width, nvidia_gpu(gpu)->pcie_max_width)
                                               : width;
}

GpuAnswer rule_pcie_narrow(Judge *judge, const Gpu *gpu)
{
    int stated = judge->criteria->expect.pcie_width;
    int wanted = stated >= 0 ? stated : width_of_twins(judge->snapshot, gpu);
    g_autofree char *cause = NULL;

    if (nvidia_gpu(gpu)->pcie_width <= 0)
        return GPU_NO_READING;
    if (nvidia_gpu(gpu)->pcie_width >= wanted)
        return GPU_JUDGED;
    if (stated < 0 && gpu->utilization_percent < BUSY_PERCENT) {
        judge_unknown(judge, "a narrow link means nothing on an idle GPU");
        return GPU_JUDGED;
    }
    cause = g_strdup_printf("PCIe x%d of x%d", nvidia_gpu(gpu)->pcie_width, wanted);
    judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id },
                 "has a PCIe link of width x%d, not x%d%s", nvidia_gpu(gpu)->pcie_width, wanted,
                 stated >= 0 ? "" : " like others of its model");
    return GPU_JUDGED;
}
