/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about one GPU. Lifetime counters and successful repairs never count. */
#include "nvidia/private.h"

#include "util/text.h"

/* The table of retired pages has room for 64. */
#define MAX_RETIRED_PAGES 62

/* Healthy memory has a few. Other checkers fail a GPU at 20 or 50 million. */
#define MANY_CORRECTED_ERRORS 10000000

/* A whole rule for a reading that is bad when set. */
static GpuAnswer judge_flag(Judge *judge, const Gpu *gpu, Flag flag, const char *cause,
                            const char *evidence, const char *what)
{
    if (flag == FLAG_YES)
        judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id, .evidence = evidence }, "%s",
                     what);
    return flag == FLAG_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}

gboolean rules_gpu_reads_clean(const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);

    return gpu->state == GPU_READ && own->answers && own->recovery < RECOVERY_RESET &&
           own->uncorrectable_errors <= 0 && own->retired_pages <= MAX_RETIRED_PAGES &&
           own->alarms[ALARM_SRAM_THRESHOLD] != FLAG_YES &&
           own->alarms[ALARM_UNREPAIRABLE] != FLAG_YES &&
           own->alarms[ALARM_REMAP_FAILED] != FLAG_YES && own->fabric < FABRIC_NOT_READY;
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
    const NvidiaGpu *own = nvidia_gpu(gpu);
    Sign sign = { .cause = "GPU needs reset", .gpu = &gpu->id, .evidence = own->recovery_words };

    if (own->recovery == RECOVERY_REBOOT) {
        sign.cause = "GPU needs reboot";
        sign.remedy = REMEDY_REBOOT;
    }
    if (own->recovery >= RECOVERY_RESET)
        judge_report(judge, &sign, "needs recovery, the driver says (%s)", own->recovery_words);
    return own->recovery == RECOVERY_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_recovery_advised(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    Sign sign = { .cause = "recovery advised", .gpu = &gpu->id, .evidence = own->recovery_words };

    if (own->recovery == RECOVERY_OTHER)
        judge_report(judge, &sign, "needs attention, the driver says (%s)", own->recovery_words);
    return own->recovery == RECOVERY_UNKNOWN ? GPU_NO_READING : GPU_JUDGED;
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

GpuAnswer rule_ecc_corrected(Judge *judge, const Gpu *gpu)
{
    int errors = nvidia_gpu(gpu)->corrected_errors;

    if (errors >= MANY_CORRECTED_ERRORS)
        judge_report(judge, &(Sign){ .cause = "many corrected ECC errors", .gpu = &gpu->id },
                     "has had %s%d corrected ECC errors since the driver loaded",
                     errors == G_MAXINT ? "over " : "", errors);
    return errors < 0 ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_ecc_disabled(Judge *judge, const Gpu *gpu)
{
    Flag ecc = nvidia_gpu(gpu)->ecc;
    Flag odd = ecc == FLAG_UNKNOWN ? FLAG_UNKNOWN : FLAG_NO;

    FOR_EACH (const Gpu, other, judge->snapshot->gpus) {
        if (ecc == FLAG_NO && judge_are_twins(gpu, other) && nvidia_gpu(other)->ecc == FLAG_YES)
            odd = FLAG_YES;
    }
    return judge_flag(judge, gpu, odd, "ECC off", "current_ecc: Disabled",
                      "has ECC off, unlike others of its model in the node");
}

GpuAnswer rule_alarm(Judge *judge, const Gpu *gpu)
{
    static const struct {
        const char *cause;
        const char *evidence;
        const char *what;
    } texts[ALARM_COUNT] = {
        [ALARM_SRAM_THRESHOLD] = { "SRAM error threshold", "sram_threshold_exceeded: Yes",
                                   "has exceeded NVIDIA's threshold for uncorrectable SRAM "
                                   "errors" },
        [ALARM_UNREPAIRABLE] = { "unrepairable memory", "unrepairable_memory: Yes",
                                 "has unrepairable memory" },
        [ALARM_REMAP_FAILED] = { "row remap failed", "remapped_row_failure: Yes",
                                 "failed to remap a bad memory row" },
        [ALARM_REMAP_PENDING] = { "row remap pending", "remapped_row_pending: Yes",
                                  "has a row remap pending" },
        [ALARM_RETIREMENT_PENDING] = { "retirement pending", "pending_retirement: Yes",
                                       "has a page retirement pending" },
        [ALARM_REPAIR_PENDING] = { "repair pending",
                                   "channel_repair_pending or tpc_repair_pending: Yes",
                                   "has a repair of a memory channel or a TPC pending" },
        [ALARM_POWER_BRAKE] = { "power brake", "hw_power_brake_slowdown: Active",
                                "is slowed by the power brake" },
        [ALARM_THERMAL_SLOWDOWN] = { "thermal slowdown", "sw_thermal_slowdown: Active",
                                     "is in thermal slowdown" },
    };
    Alarm alarm = (Alarm)judge->rule->variant;

    return judge_flag(judge, gpu, nvidia_gpu(gpu)->alarms[alarm], texts[alarm].cause,
                      texts[alarm].evidence, texts[alarm].what);
}

GpuAnswer rule_retired_pages(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);

    if (own->retired_pages > MAX_RETIRED_PAGES) {
        g_autofree char *cause = g_strdup_printf("%d retired pages", own->retired_pages);

        judge_report(judge, &(Sign){ .cause = cause, .gpu = &gpu->id, .evidence = cause },
                     "has %s of memory, and 64 is the maximum", cause);
    }
    return own->retired_pages < 0 ? GPU_NO_READING : GPU_JUDGED;
}

GpuAnswer rule_hw_slowdown(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);

    if (own->hw_thermal_slowdown == FLAG_YES) {
        return judge_flag(judge, gpu, FLAG_YES, "hardware slowdown", "hw_thermal_slowdown: Active",
                          "is in hardware thermal slowdown");
    }
    /* The power brake sets this reason too, and has a rule of its own. */
    return judge_flag(judge, gpu,
                      own->alarms[ALARM_POWER_BRAKE] == FLAG_YES ? FLAG_NO : own->hw_slowdown,
                      "hardware slowdown", "hw_slowdown: Active", "is in hardware slowdown");
}

GpuAnswer rule_too_hot(Judge *judge, const Gpu *gpu)
{
    int limit_c = judge->criteria->expect.max_temperature_c;

    if (limit_c < 0) {
        judge_unknown(judge, "max_temperature_c is not set");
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
