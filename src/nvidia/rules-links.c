/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rules about the fabric, NVLinks and PCIe links. Healthy GPUs have inactive NVLinks where no
 * bridge is fitted, and narrow or slow PCIe links when idle or by design. So a link is judged by
 * what the site states, by the GPU's twins, or by the kind of board that it sits on.
 */
#include "nvidia/private.h"

#include <string.h>

#include "util/text.h"

#define BUSY_PERCENT 10

/* An H100 PCIe card reports this many links, and its three bridges carry this many of them. */
enum { CARD_LINKS = 18, BRIDGED_LINKS = 12 };

static gboolean has_word(const Gpu *gpu, const char *const *words)
{
    g_auto(GStrv) own = g_strsplit_set(text_or_empty(gpu->model), " -", -1);

    for (; *words; words++) {
        if (g_strv_contains((const char *const *)own, *words))
            return TRUE;
    }
    return FALSE;
}

/* Its NVSwitches are in other trays of the rack, where its fabric manager runs too. */
static gboolean is_in_rack(const Gpu *gpu)
{
    return has_word(gpu, (const char *const[]){ "GB200", "GB300", NULL });
}

static gboolean is_card(const Gpu *gpu)
{
    return has_word(gpu, (const char *const[]){ "PCIe", "PCIE", "NVL", "CNX", NULL });
}

/* Whether it sits on a board that links all its GPUs. Newer models say only if they are cards. */
static gboolean is_sxm(const Gpu *gpu)
{
    static const char *const modules[] = { "H100", "H200", "H800", "H20",
                                           "B100", "B200", "B300", NULL };

    if (!gpu->model || nvidia_gpu(gpu)->is_vgpu || is_card(gpu))
        return FALSE;
    return strstr(gpu->model, "SXM") || has_word(gpu, modules) || is_in_rack(gpu);
}

/* MIG mode takes the links down. */
static gboolean is_split(const Gpu *gpu)
{
    return gpu->mig == FLAG_YES || gpu->mig_devices > 0;
}

/* The fabric */

/* Without a fabric state, nothing else shows that CUDA cannot start. MIG devices use no fabric. */
static gboolean depends_on_manager(const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (nvidia_gpu(gpu)->answers && !nvidia_gpu(gpu)->has_fabric_state && !is_split(gpu) &&
            !rules_links_has_none(nvidia, gpu))
            return TRUE;
    }
    return FALSE;
}

void rule_fabric_manager(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    Sign sign = { .cause = "fabric manager down" };

    if (nvidia->bus_devices <= 0 && !nvidia->has_switches) {
        judge_unknown(judge, "the PCI bus was not read");
        return;
    }
    if (!nvidia->has_switches || nvidia->has_fabric_manager)
        return;
    if (!nvidia->sees_host) {
        judge_unknown(judge, "the host's processes cannot be seen");
    } else if (rules_require_list(judge)) {
        if (!depends_on_manager(nvidia))
            sign.severity = SEVERITY_WARNING;
        judge_report(judge, &sign, "the node has NVSwitches, and no fabric manager is running");
    }
}

GpuAnswer rule_fabric_absent(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    Sign sign = { .cause = "no fabric", .gpu = &gpu->id, .evidence = own->fabric_words };

    if (own->fabric == FABRIC_UNSUPPORTED)
        judge_report(judge, &sign, "is in no NVLink fabric (%s)", own->fabric_words);
    else if (own->answers && !own->has_fabric_state && is_in_rack(gpu) && !is_split(gpu))
        judge_report(judge, &sign, "reports no fabric state, though its model needs a fabric");
    return own->answers ? GPU_JUDGED : GPU_NO_READING;
}

static GpuAnswer judge_fabric(Judge *judge, const Gpu *gpu, Fabric bad, const char *cause,
                              const char *what)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    Sign sign = { .cause = cause, .gpu = &gpu->id, .evidence = own->fabric_words };

    if (own->fabric == bad)
        judge_report(judge, &sign, "%s (%s)", what, own->fabric_words);
    else if (own->fabric == FABRIC_NOT_READY)
        judge_unknown(judge, "the fabric is not ready");
    return own->fabric == FABRIC_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_fabric_failed(Judge *judge, const Gpu *gpu)
{
    return judge_fabric(judge, gpu, FABRIC_FAILED, "fabric failed", "has no working NVLink fabric");
}

GpuAnswer rule_fabric_not_ready(Judge *judge, const Gpu *gpu)
{
    const Nvidia *nvidia = judge->readings;
    gboolean lacks_nvlsm = nvidia->sees_host && !nvidia->has_subnet_manager &&
                           has_word(gpu, (const char *const[]){ "B200", "B300", NULL });

    return judge_fabric(judge, gpu, FABRIC_NOT_READY, "fabric not ready",
                        lacks_nvlsm ? "has not joined the NVLink fabric, and nvlsm is not running"
                                    : "has not joined the NVLink fabric");
}

GpuAnswer rule_fabric_degraded(Judge *judge, const Gpu *gpu)
{
    return judge_fabric(judge, gpu, FABRIC_DEGRADED, "fabric degraded",
                        "has a degraded NVLink fabric");
}

/* NVLinks */

/*
 * A driver may say of a GPU without links that it has none, that all are inactive, or nothing. So
 * the last two are believed only beside another model that the site's nvlinks can be meant for.
 */
gboolean rules_links_has_none(const Nvidia *nvidia, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    gboolean beside_sxm = FALSE;
    gboolean beside_linked = FALSE;

    if (gpu->links_up > 0 || is_sxm(gpu))
        return FALSE;
    FOR_EACH (const Gpu, other, nvidia->gpus) {
        gboolean is_twin = other == gpu || judge_are_twins(gpu, other);

        if (is_twin && other->links_up > 0)
            return FALSE;
        beside_sxm |= is_sxm(other);
        beside_linked |= !is_twin && (other->links_up > 0 || is_split(other));
    }
    if (own->nvlinks_down > 0)
        return beside_sxm;
    return beside_sxm || beside_linked || (gpu->links_up == 0 && !own->nvlinks_all_inactive);
}

static int count_lacking(const Gpu *gpu, int full)
{
    return MAX(full - MAX(gpu->links_up, 0), 0);
}

/*
 * Without a switch, a link joins two GPUs. So each link that is down on a twin which is ignored or
 * in MIG mode excuses one among the others. `full` is how many each should have.
 */
static gboolean are_far_ends_down(const Nvidia *nvidia, const Gpu *gpu, int full)
{
    int unexplained = 0;

    if (nvidia->has_switches || nvidia_gpu(gpu)->has_fabric_state)
        return FALSE;
    FOR_EACH (const Gpu, other, nvidia->snapshot->ignored) {
        if (!other->model || judge_are_twins(gpu, other))
            unexplained -= count_lacking(other, full);
    }
    FOR_EACH (const Gpu, other, nvidia->gpus) {
        if (other != gpu && !judge_are_twins(gpu, other))
            continue;
        if (is_split(other))
            unexplained -= count_lacking(other, full);
        else if (other->links_up >= 0)
            unexplained += count_lacking(other, full);
    }
    return unexplained <= 0;
}

GpuAnswer rule_nvlink_missing(Judge *judge, const Gpu *gpu)
{
    int expected = judge->criteria->expect.nvlinks;
    g_autofree char *cause = NULL;

    if (expected < 0)
        judge_unknown(judge, "nvlinks is not set");
    if (is_split(gpu) || rules_links_has_none(judge->readings, gpu))
        return GPU_EXEMPT;
    if (gpu->links_up < 0)
        return GPU_NO_READING;
    if (gpu->links_up < expected && !are_far_ends_down(judge->readings, gpu, expected)) {
        cause = g_strdup_printf("%d of %d NVLinks up", gpu->links_up, expected);
        judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id }, "has %s", cause);
    }
    return GPU_JUDGED;
}

/* Bridges join pairs, so a GPU without links is usual if all the others can be pairs. */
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

/* A guest that has a single GPU of a board sees none of its links. */
static gboolean has_sxm_peer(const Snapshot *snapshot, const Gpu *gpu)
{
    FOR_EACH (const Gpu, other, snapshot->gpus) {
        if (other != gpu && is_sxm(gpu) && is_sxm(other) && !is_split(other))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_twin_with_same_down(const GPtrArray *gpus, const Gpu *gpu)
{
    guint64 down = nvidia_gpu(gpu)->nvlinks_down_mask;

    FOR_EACH (const Gpu, other, gpus) {
        if (judge_are_twins(gpu, other) && other->links_up > 0 &&
            (nvidia_gpu(other)->nvlinks_down_mask & down) == down)
            return TRUE;
    }
    return FALSE;
}

/* Whether its inactive links are those that no bridge carries, as another such card shows. */
static gboolean is_fully_bridged(const Snapshot *snapshot, const Gpu *gpu)
{
    return is_card(gpu) && has_word(gpu, (const char *const[]){ "H100", NULL }) &&
           gpu->links_up == BRIDGED_LINKS &&
           gpu->links_up + nvidia_gpu(gpu)->nvlinks_down == CARD_LINKS &&
           (has_twin_with_same_down(snapshot->gpus, gpu) ||
            has_twin_with_same_down(snapshot->ignored, gpu));
}

GpuAnswer rule_nvlink_down(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    int expected = judge->criteria->expect.nvlinks;
    Sign sign = { .cause = "NVLink down", .gpu = &gpu->id };

    if (is_split(gpu))
        return GPU_EXEMPT;
    if (gpu->links_up < 0)
        return GPU_NO_READING;
    if ((expected >= 0 && gpu->links_up >= expected) || is_fully_bridged(judge->snapshot, gpu))
        return GPU_JUDGED;
    if (gpu->links_up > 0 && own->nvlinks_down > 0) {
        int all = gpu->links_up + own->nvlinks_down;

        if (!are_far_ends_down(judge->readings, gpu, all))
            judge_report(judge, &sign, "has %d of its %d NVLinks down", own->nvlinks_down, all);
    } else if (own->nvlinks_all_inactive && is_odd_one_out(judge->snapshot, gpu)) {
        judge_report(judge, &sign, "has all its NVLinks down, unlike the others of its model");
    } else if (own->nvlinks_all_inactive && has_sxm_peer(judge->snapshot, gpu)) {
        judge_report(judge, &sign, "has all its NVLinks down, on a board that links its GPUs");
    }
    return GPU_JUDGED;
}

/* PCIe links */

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
    const NvidiaGpu *own = nvidia_gpu(gpu);
    int stated = judge->criteria->expect.pcie_width;
    int wanted = stated >= 0 ? stated : width_of_twins(judge->snapshot, gpu);

    if (own->pcie_width <= 0)
        return GPU_NO_READING;
    if (own->pcie_width >= wanted)
        return GPU_JUDGED;
    if (stated < 0 && gpu->utilization_percent < BUSY_PERCENT) {
        judge_unknown(judge, "a narrow link means nothing on an idle GPU");
        return GPU_JUDGED;
    }
    g_autofree char *cause = g_strdup_printf("PCIe x%d of x%d", own->pcie_width, wanted);
    judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id },
                 "has a PCIe link of width x%d, not x%d%s", own->pcie_width, wanted,
                 stated >= 0 ? "" : " like others of its model");
    return GPU_JUDGED;
}

GpuAnswer rule_pcie_slow(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    int wanted = -1;

    if (own->pcie_generation <= 0)
        return GPU_NO_READING;
    FOR_EACH (const Gpu, other, judge->snapshot->gpus) {
        if (judge_are_twins(gpu, other) && other->utilization_percent >= BUSY_PERCENT)
            wanted = MAX(wanted, nvidia_gpu(other)->pcie_generation);
    }
    /* That maximum allows for the slot, which may be an older one. */
    if (own->pcie_max_generation > 0)
        wanted = MIN(wanted, own->pcie_max_generation);
    if (gpu->utilization_percent >= BUSY_PERCENT && own->pcie_generation < wanted) {
        g_autofree char *cause = g_strdup_printf("PCIe gen %d of %d", own->pcie_generation, wanted);

        judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id },
                     "is busy on PCIe generation %d, not %d like others of its model",
                     own->pcie_generation, wanted);
    } else if (own->pcie_generation < own->pcie_max_generation &&
               (gpu->utilization_percent < BUSY_PERCENT || wanted < 0)) {
        judge_unknown(judge, "a slow link means something only among busy GPUs");
    }
    return GPU_JUDGED;
}
