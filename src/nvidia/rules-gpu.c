/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lifetime counters and successful repairs are never held against a GPU. */
#include "nvidia/rules.h"

#include "util/text.h"

/* The table of retired pages holds 64. */
#define MAX_RETIRED_PAGES 62

gboolean rules_gpu_reads_clean(const Gpu *gpu)
{
    return gpu->state == GPU_READ && nvidia_gpu(gpu)->answers &&
           nvidia_gpu(gpu)->recovery < RECOVERY_RESET &&
           nvidia_gpu(gpu)->uncorrectable_errors <= 0 &&
           nvidia_gpu(gpu)->retired_pages <= MAX_RETIRED_PAGES &&
           nvidia_gpu(gpu)->sram_threshold_exceeded != FLAG_YES &&
           nvidia_gpu(gpu)->memory_unrepairable != FLAG_YES &&
           nvidia_gpu(gpu)->remap_failed != FLAG_YES && nvidia_gpu(gpu)->fabric < FABRIC_NOT_READY;
}

GpuAnswer rule_gpu_needs_reset(Judge *judge, const Gpu *gpu)
{
    Flag flag = gpu->state == GPU_READ && nvidia_gpu(gpu)->answers ? FLAG_NO : FLAG_UNKNOWN;

    return judge_flag(judge, gpu, gpu->state == GPU_NEEDS_RESET ? FLAG_YES : flag,
                      "GPU needs reset", nvidia_gpu(gpu)->complaint,
                      "gives no readings until it is reset");
}

GpuAnswer rule_recovery_action(Judge *judge, const Gpu *gpu)
{
    Sign sign = { .cause = "GPU needs reset",
                  .gpu = &gpu->id,
                  .evidence = nvidia_gpu(gpu)->recovery_words };

    if (nvidia_gpu(gpu)->recovery == RECOVERY_REBOOT) {
        sign.cause = "GPU needs reboot";
        sign.remedy = REMEDY_REBOOT;
    }
    if (nvidia_gpu(gpu)->recovery >= RECOVERY_RESET)
        judge_report(judge, &sign, "needs recovery, the driver says (%s)",
                     nvidia_gpu(gpu)->recovery_words);
    return nvidia_gpu(gpu)->recovery == RECOVERY_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_recovery_advised(Judge *judge, const Gpu *gpu)
{
    Sign sign = { .cause = "recovery advised",
                  .gpu = &gpu->id,
                  .evidence = nvidia_gpu(gpu)->recovery_words };

    if (nvidia_gpu(gpu)->recovery == RECOVERY_OTHER)
        judge_report(judge, &sign, "needs attention, the driver says (%s)",
                     nvidia_gpu(gpu)->recovery_words);
    return nvidia_gpu(gpu)->recovery == RECOVERY_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_ecc_uncorrectable(Judge *judge, const Gpu *gpu)
{
    int errors = nvidia_gpu(gpu)->uncorrectable_errors;

    if (errors > 0) {
        g_autofree char *evidence =
            g_strdup_printf("volatile uncorrectable ECC errors: %d", errors);

        judge_report(judge,
                     &(Sign){ .cause = "uncorrectable ECC", .gpu = &gpu->id, .evidence = evidence },
                     "has had %d uncorrectable ECC error%s since the driver loaded", errors,
                     text_plural(errors));
    }
    return errors < 0 ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_ecc_disabled(Judge *judge, const Gpu *gpu)
{
    const GPtrArray *gpus = judge->snapshot->gpus;
    Flag odd = nvidia_gpu(gpu)->ecc == FLAG_UNKNOWN ? FLAG_UNKNOWN : FLAG_NO;

    for (guint i = 0; nvidia_gpu(gpu)->ecc == FLAG_NO && i < gpus->len; i++) {
        const Gpu *other = gpus->pdata[i];

        if (judge_are_twins(gpu, other) && nvidia_gpu(other)->ecc == FLAG_YES)
            odd = FLAG_YES;
    }
    return judge_flag(judge, gpu, odd, "ECC off", "current_ecc: Disabled",
                      "has ECC off, unlike others of its model in the node");
}

GpuAnswer rule_sram_threshold(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->sram_threshold_exceeded, "SRAM error threshold",
                      "sram_threshold_exceeded: Yes",
                      "has passed NVIDIA's threshold for uncorrectable SRAM errors");
}

GpuAnswer rule_memory_unrepairable(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->memory_unrepairable, "unrepairable memory",
                      "unrepairable_memory: Yes", "has unrepairable memory");
}

GpuAnswer rule_remap_failed(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->remap_failed, "row remap failed",
                      "remapped_row_failure: Yes", "failed to remap a bad memory row");
}

GpuAnswer rule_remap_pending(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->remap_pending, "row remap pending",
                      "remapped_row_pending: Yes", "has a row remap pending");
}

GpuAnswer rule_retired_pages(Judge *judge, const Gpu *gpu)
{
    if (nvidia_gpu(gpu)->retired_pages > MAX_RETIRED_PAGES) {
        g_autofree char *cause =
            g_strdup_printf("%d retired pages", nvidia_gpu(gpu)->retired_pages);

        judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id, .evidence = cause },
                     "has %s of memory, and room for 64", cause);
    }
    return nvidia_gpu(gpu)->retired_pages < 0 ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_retirement_pending(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->retirement_pending, "retirement pending",
                      "pending_retirement: Yes", "has a page retirement pending");
}

GpuAnswer rule_repair_pending(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->repair_pending, "repair pending",
                      "channel_repair_pending or tpc_repair_pending: Yes",
                      "has a repair of a memory channel or a TPC pending");
}

GpuAnswer rule_power_brake(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->power_brake, "power brake",
                      "hw_power_brake_slowdown: Active", "is slowed by the power brake");
}

GpuAnswer rule_hw_slowdown(Judge *judge, const Gpu *gpu)
{
    if (nvidia_gpu(gpu)->hw_thermal_slowdown == FLAG_YES) {
        return judge_flag(judge, gpu, FLAG_YES, "hardware slowdown", "hw_thermal_slowdown: Active",
                          "is in hardware thermal slowdown");
    }
    /* The power brake sets this reason too, and has a rule of its own. */
    return judge_flag(judge, gpu,
                      nvidia_gpu(gpu)->power_brake == FLAG_YES ? FLAG_NO
                                                               : nvidia_gpu(gpu)->hw_slowdown,
                      "hardware slowdown", "hw_slowdown: Active", "is in hardware slowdown");
}

GpuAnswer rule_thermal_slowdown(Judge *judge, const Gpu *gpu)
{
    return judge_flag(judge, gpu, nvidia_gpu(gpu)->sw_thermal_slowdown, "thermal slowdown",
                      "sw_thermal_slowdown: Active", "is in thermal slowdown");
}

GpuAnswer rule_too_hot(Judge *judge, const Gpu *gpu)
{
    int limit_c = judge->criteria->expect.max_temperature_c;

    if (limit_c < 0) {
        judge_unknown(judge, "the site states no limit");
    } else if (gpu->temperature_c > limit_c) {
        judge_report(judge, &(Sign){ .cause = "GPU too hot", .gpu = &gpu->id },
                     "is at %d C, above the temperature limit of %d C", gpu->temperature_c,
                     limit_c);
    }
    return gpu->temperature_c < 0 ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_persistence_off(Judge *judge, const Gpu *gpu)
{
    if (nvidia_gpu(gpu)->persistence == FLAG_NO)
        judge_report(judge, &(Sign){ .cause = "persistence off", .gpu = &gpu->id },
                     "has persistence mode off");
    return nvidia_gpu(gpu)->persistence == FLAG_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}
