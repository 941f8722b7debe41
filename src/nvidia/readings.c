/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Only the values that a field is known to take are believed: any other text is no reading. */
#include "nvidia/readings.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

static const char *const core_names[FIELD_LAST_CORE + 1] = {
    [FIELD_TEMPERATURE] = "temperature",   [FIELD_PERFORMANCE_STATE] = "performance state",
    [FIELD_ECC_MODE] = "ECC mode",         [FIELD_MEMORY_TOTAL] = "memory size",
    [FIELD_MEMORY_USED] = "memory in use",
};

static int number_in(const char *text)
{
    return scan_number(&text);
}

static gboolean is(const char *text, const char *value)
{
    return g_ascii_strcasecmp(text, value) == 0;
}

/* Nothing to read, and no sign of trouble. */
static gboolean is_absent(const char *text)
{
    static const char *const placeholders[] = {
        "",
        "N/A",
        "[N/A]",
        "Not Supported",
        "[Not Supported]",
        "Insufficient Permissions",
        "Function Not Found",
        "Requested functionality has been deprecated",
        NULL,
    };

    return text_index(placeholders, text) >= 0;
}

static gboolean says_lost(const char *text)
{
    return strstr(text, "GPU is lost") != NULL;
}

static gboolean says_reset(const char *text)
{
    return strstr(text, "GPU requires reset") != NULL;
}

static gboolean says_error(const char *text)
{
    return strstr(text, "Unknown Error") != NULL;
}

static gboolean has_value(const char *text)
{
    return !is_absent(text) && !says_lost(text) && !says_reset(text) && !says_error(text);
}

static char *value_in(const char *text)
{
    return has_value(text) ? g_strdup(text) : NULL;
}

static Flag flag_in(const char *text)
{
    static const char *const yes[] = { "Yes", "Enabled", "Active", "True", "1", NULL };
    static const char *const no[] = { "No", "Disabled", "Not Active", "False", "0", NULL };

    if (text_index(no, text) >= 0)
        return FLAG_NO;
    return text_index(yes, text) >= 0 ? FLAG_YES : FLAG_UNKNOWN;
}

static Flag either_flag(const char *one, const char *other)
{
    return MAX(flag_in(one), flag_in(other));
}

void readings_set(Readings *readings, Field field, const char *text)
{
    char *slot = readings->texts[field];
    gint64 so_far = field >= FIELD_UNCORRECTABLE ? number_in(slot) : -1;

    if (field == FIELD_COLLAPSED && !says_lost(text) && !says_reset(text))
        return;
    if (so_far < 0)
        g_strlcpy(slot, text, READING_SIZE);
    else if (number_in(text) > 0)
        g_snprintf(slot, READING_SIZE, "%" G_GINT64_FORMAT, so_far + number_in(text));
}

static void read_state(Gpu *gpu, const Readings *readings)
{
    gpu->state = GPU_READ;
    for (int field = FIELD_NONE + 1; field < FIELD_COUNT; field++) {
        const char *text = readings->texts[field];
        gboolean core = field <= FIELD_LAST_CORE;
        GpuState state = GPU_READ;

        if (says_lost(text) || (core && says_error(text)))
            state = GPU_SILENT;
        else if (says_reset(text))
            state = GPU_NEEDS_RESET;
        else if (core && has_value(text))
            gpu->answers = TRUE;

        if (state > gpu->state) {
            gpu->state = state;
            g_free(gpu->complaint);
            gpu->complaint = g_strdup_printf("%s: %s", core ? core_names[field] : "reading", text);
        }
    }
}

/* Drivers from 570 name an action; 535 and 550 have two flags. */
static void read_recovery(Gpu *gpu, const Readings *readings)
{
    const char *action = readings->texts[FIELD_RECOVERY_ACTION];
    const char *required = readings->texts[FIELD_RESET_REQUIRED];
    Flag reset = either_flag(required, readings->texts[FIELD_DRAIN_AND_RESET]);

    if (has_value(action) && !is(action, "None")) {
        if (strcasestr(action, "reboot"))
            gpu->recovery = RECOVERY_REBOOT;
        else
            gpu->recovery = strcasestr(action, "reset") ? RECOVERY_RESET : RECOVERY_OTHER;
        gpu->recovery_words = g_strdup_printf("gpu_recovery_action: %s", action);
    } else if (reset == FLAG_YES) {
        gpu->recovery = RECOVERY_RESET;
        gpu->recovery_words =
            g_strdup(flag_in(required) == FLAG_YES ? "reset_required: Yes"
                                                   : "drain_and_reset_recommended: Yes");
    } else if (is(action, "None") || reset == FLAG_NO) {
        gpu->recovery = RECOVERY_NONE;
    }
}

static void read_fabric(Gpu *gpu, const Readings *readings)
{
    const char *state = readings->texts[FIELD_FABRIC_STATE];
    const char *status = readings->texts[FIELD_FABRIC_STATUS];
    const char *summary = readings->texts[FIELD_FABRIC_SUMMARY];

    if (is(state, "Not Started") || is(state, "In Progress")) {
        gpu->fabric = FABRIC_NOT_READY;
        gpu->fabric_words = g_strdup_printf("state: %s", state);
    } else if (!is(state, "Completed")) {
        /* The status and the health mean something only once registration has completed. */
        gpu->fabric = FABRIC_UNKNOWN;
    } else if (!is(status, "Success") && !is_absent(status)) {
        gpu->fabric = FABRIC_FAILED;
        gpu->fabric_words = g_strdup_printf("status: %s", status);
    } else if (has_value(summary) && !is(summary, "Healthy")) {
        gpu->fabric = is(summary, "Unhealthy") ? FABRIC_FAILED : FABRIC_DEGRADED;
        gpu->fabric_words = g_strdup_printf("health: %s", summary);
    } else if (is(readings->texts[FIELD_FABRIC_BANDWIDTH], "Degraded")) {
        gpu->fabric = FABRIC_DEGRADED;
        gpu->fabric_words = g_strdup("bandwidth: Degraded");
    } else if (is(status, "Success")) {
        gpu->fabric = FABRIC_READY;
    }
}

static void read_memory(Gpu *gpu, const Readings *readings)
{
    const char(*texts)[READING_SIZE] = readings->texts;

    gpu->memory_used_mib = number_in(texts[FIELD_MEMORY_USED]);
    gpu->memory_total_mib = number_in(texts[FIELD_MEMORY_TOTAL]);
    gpu->ecc = flag_in(texts[FIELD_ECC_MODE]);
    /* An A100 in MIG mode counts only for each of its instances. */
    gpu->uncorrectable_errors =
        MAX(number_in(texts[FIELD_UNCORRECTABLE]), number_in(texts[FIELD_MIG_UNCORRECTABLE]));
    gpu->retired_pages = number_in(texts[FIELD_RETIRED_PAGES]);
    gpu->sram_threshold_exceeded = flag_in(texts[FIELD_SRAM_THRESHOLD]);
    gpu->memory_unrepairable = flag_in(texts[FIELD_UNREPAIRABLE]);
    gpu->remap_failed = flag_in(texts[FIELD_REMAP_FAILURE]);
    gpu->remap_pending = flag_in(texts[FIELD_REMAP_PENDING]);
    gpu->retirement_pending =
        either_flag(texts[FIELD_RETIREMENT_PENDING], texts[FIELD_BLACKLIST_PENDING]);
    gpu->repair_pending = either_flag(texts[FIELD_CHANNEL_REPAIR], texts[FIELD_TPC_REPAIR]);
}

Gpu *readings_to_gpu(const Readings *readings)
{
    const char(*texts)[READING_SIZE] = readings->texts;
    const char *address = texts[FIELD_ADDRESS];
    Gpu *gpu = gpu_new();

    gpu->id.pci = scan_pci(&address);
    gpu->id.uuid = scan_uuid(texts[FIELD_UUID]);
    gpu->id.serial = scan_serial(texts[FIELD_SERIAL]);
    gpu->model = value_in(texts[FIELD_MODEL]);
    gpu->vbios_version = value_in(texts[FIELD_VBIOS]);
    gpu->mig_devices = readings->mig_devices;
    gpu->mig = flag_in(texts[FIELD_MIG_MODE]);
    gpu->persistence = flag_in(texts[FIELD_PERSISTENCE]);
    gpu->temperature_c = number_in(texts[FIELD_TEMPERATURE]);
    gpu->utilization_percent = number_in(texts[FIELD_UTILIZATION]);
    gpu->pcie_width = number_in(texts[FIELD_PCIE_WIDTH]);
    gpu->pcie_max_width = number_in(texts[FIELD_PCIE_MAX_WIDTH]);
    gpu->power_brake = flag_in(texts[FIELD_POWER_BRAKE]);
    gpu->hw_slowdown = flag_in(texts[FIELD_HW_SLOWDOWN]);
    gpu->hw_thermal_slowdown = flag_in(texts[FIELD_HW_THERMAL]);
    gpu->sw_thermal_slowdown = flag_in(texts[FIELD_SW_THERMAL]);
    read_state(gpu, readings);
    read_recovery(gpu, readings);
    read_fabric(gpu, readings);
    read_memory(gpu, readings);
    return gpu;
}
