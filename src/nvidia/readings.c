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

static gboolean is_core_reading(Field field, const char *text)
{
    if (field == FIELD_ECC_MODE)
        return flag_in(text) != FLAG_UNKNOWN;
    if (field == FIELD_PERFORMANCE_STATE)
        return scan_literal(&text, "P") && number_in(text) >= 0;
    return number_in(text) >= 0;
}

static void read_state(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);

    gpu->state = GPU_READ;
    for (int field = FIELD_NONE + 1; field < FIELD_COUNT; field++) {
        const char *text = readings->texts[field];
        gboolean core = field <= FIELD_LAST_CORE;
        GpuState state = GPU_READ;

        if (says_lost(text) || (core && says_error(text)))
            state = GPU_SILENT;
        else if (says_reset(text))
            state = GPU_NEEDS_RESET;
        else if (core && is_core_reading(field, text))
            own->answers = TRUE;

        if (state > gpu->state) {
            gpu->state = state;
            g_free(own->complaint);
            own->complaint = g_strdup_printf("%s: %s", core ? core_names[field] : "reading", text);
        }
    }
}

/* Drivers from 570 name an action; 535 and 550 have two flags. */
static void read_recovery(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char *action = readings->texts[FIELD_RECOVERY_ACTION];
    const char *required = readings->texts[FIELD_RESET_REQUIRED];
    Flag reset = either_flag(required, readings->texts[FIELD_DRAIN_AND_RESET]);

    if (has_value(action) && !is(action, "None")) {
        if (strcasestr(action, "reboot"))
            own->recovery = RECOVERY_REBOOT;
        else
            own->recovery = strcasestr(action, "reset") ? RECOVERY_RESET : RECOVERY_OTHER;
        own->recovery_words = g_strdup_printf("gpu_recovery_action: %s", action);
    } else if (reset == FLAG_YES) {
        own->recovery = RECOVERY_RESET;
        own->recovery_words =
            g_strdup(flag_in(required) == FLAG_YES ? "reset_required: Yes"
                                                   : "drain_and_reset_recommended: Yes");
    } else if (is(action, "None") || reset == FLAG_NO) {
        own->recovery = RECOVERY_NONE;
    }
}

static void read_fabric(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char *state = readings->texts[FIELD_FABRIC_STATE];
    const char *status = readings->texts[FIELD_FABRIC_STATUS];
    const char *summary = readings->texts[FIELD_FABRIC_SUMMARY];
    gboolean is_waiting = is(state, "Not Started") || is(state, "In Progress");

    own->has_fabric_state = is_waiting || is(state, "Completed");
    if (is_waiting) {
        /* A GPU in MIG mode never joins the fabric. */
        own->fabric = gpu->mig == FLAG_YES ? FABRIC_READY : FABRIC_NOT_READY;
        own->fabric_words = g_strdup_printf("state: %s", state);
    } else if (!is(state, "Completed")) {
        /* The status and the health mean something only once registration has completed. */
        own->fabric = FABRIC_UNKNOWN;
    } else if (strcasestr(status, "Not Supported")) {
        own->fabric = FABRIC_UNSUPPORTED;
        own->fabric_words = g_strdup_printf("status: %s", status);
    } else if (!is(status, "Success") && (!is_absent(status) || strstr(status, "Insufficient"))) {
        own->fabric = FABRIC_FAILED;
        own->fabric_words = g_strdup_printf("status: %s", status);
    } else if (has_value(summary) && !is(summary, "Healthy")) {
        own->fabric = is(summary, "Unhealthy") ? FABRIC_FAILED : FABRIC_DEGRADED;
        own->fabric_words = g_strdup_printf("health: %s", summary);
    } else if (is(readings->texts[FIELD_FABRIC_BANDWIDTH], "Degraded")) {
        own->fabric = FABRIC_DEGRADED;
        own->fabric_words = g_strdup("bandwidth: Degraded");
    } else if (is(status, "Success")) {
        own->fabric = FABRIC_READY;
    }
}

static void read_memory(Gpu *gpu, const Readings *readings)
{
    NvidiaGpu *own = nvidia_gpu(gpu);
    const char(*texts)[READING_SIZE] = readings->texts;

    gpu->memory_used_mib = number_in(texts[FIELD_MEMORY_USED]);
    gpu->memory_total_mib = number_in(texts[FIELD_MEMORY_TOTAL]);
    own->ecc = flag_in(texts[FIELD_ECC_MODE]);
    /* An A100 in MIG mode counts only for each of its instances. */
    own->uncorrectable_errors =
        MAX(number_in(texts[FIELD_UNCORRECTABLE]), number_in(texts[FIELD_MIG_UNCORRECTABLE]));
    own->corrected_errors = number_in(texts[FIELD_CORRECTED]);
    own->retired_pages = number_in(texts[FIELD_RETIRED_PAGES]);
    own->alarms[ALARM_SRAM_THRESHOLD] = flag_in(texts[FIELD_SRAM_THRESHOLD]);
    own->alarms[ALARM_UNREPAIRABLE] = flag_in(texts[FIELD_UNREPAIRABLE]);
    own->alarms[ALARM_REMAP_FAILED] = flag_in(texts[FIELD_REMAP_FAILURE]);
    own->alarms[ALARM_REMAP_PENDING] = flag_in(texts[FIELD_REMAP_PENDING]);
    own->alarms[ALARM_RETIREMENT_PENDING] =
        either_flag(texts[FIELD_RETIREMENT_PENDING], texts[FIELD_BLACKLIST_PENDING]);
    own->alarms[ALARM_REPAIR_PENDING] =
        either_flag(texts[FIELD_CHANNEL_REPAIR], texts[FIELD_TPC_REPAIR]);
}

static int percent_in(const char *text)
{
    int percent = number_in(text);

    return percent <= 100 ? percent : -1;
}

static void read_load(Gpu *gpu, const Readings *readings)
{
    const char(*texts)[READING_SIZE] = readings->texts;

    gpu->utilization_percent = percent_in(texts[FIELD_UTILIZATION]);
    gpu->is_load_wild = number_in(texts[FIELD_UTILIZATION]) > 100;
    gpu->controller_percent = percent_in(texts[FIELD_CONTROLLER]);
    for (Field field = FIELD_ENCODER; field <= FIELD_OPTICAL_FLOW; field++)
        gpu->video_percent = MAX(gpu->video_percent, percent_in(texts[field]));
}

/* A GPU that is passed through computes at full speed without a licence. */
static void read_licence(Gpu *gpu, const Readings *readings)
{
    const char *mode = readings->texts[FIELD_VIRTUALIZATION];
    const char *status = readings->texts[FIELD_LICENCE];

    nvidia_gpu(gpu)->is_vgpu = is(mode, "VGPU");
    if (g_str_has_prefix(status, "Unlicensed") && !is(mode, "Pass-Through"))
        nvidia_gpu(gpu)->licence_words = g_strdup_printf("license_status: %s", status);
}

Gpu *readings_to_gpu(const Readings *readings)
{
    const char(*texts)[READING_SIZE] = readings->texts;
    const char *address = texts[FIELD_ADDRESS];
    Gpu *gpu = nvidia_gpu_new();

    gpu->id.pci = scan_pci(&address);
    gpu->id.uuid = scan_uuid(texts[FIELD_UUID]);
    gpu->id.serial = scan_serial(texts[FIELD_SERIAL]);
    gpu->model = value_in(texts[FIELD_MODEL]);
    gpu->vbios_version = value_in(texts[FIELD_VBIOS]);
    gpu->mig_devices = readings->mig_devices;
    gpu->mig = flag_in(texts[FIELD_MIG_MODE]);
    nvidia_gpu(gpu)->persistence = flag_in(texts[FIELD_PERSISTENCE]);
    gpu->temperature_c = number_in(texts[FIELD_TEMPERATURE]);
    nvidia_gpu(gpu)->pcie_width = number_in(texts[FIELD_PCIE_WIDTH]);
    nvidia_gpu(gpu)->pcie_max_width = number_in(texts[FIELD_PCIE_MAX_WIDTH]);
    nvidia_gpu(gpu)->pcie_generation = number_in(texts[FIELD_PCIE_GENERATION]);
    nvidia_gpu(gpu)->pcie_max_generation = number_in(texts[FIELD_PCIE_MAX_GENERATION]);
    nvidia_gpu(gpu)->alarms[ALARM_POWER_BRAKE] = flag_in(texts[FIELD_POWER_BRAKE]);
    nvidia_gpu(gpu)->hw_slowdown = flag_in(texts[FIELD_HW_SLOWDOWN]);
    nvidia_gpu(gpu)->hw_thermal_slowdown = flag_in(texts[FIELD_HW_THERMAL]);
    nvidia_gpu(gpu)->alarms[ALARM_THERMAL_SLOWDOWN] = flag_in(texts[FIELD_SW_THERMAL]);
    read_state(gpu, readings);
    read_load(gpu, readings);
    read_recovery(gpu, readings);
    read_fabric(gpu, readings);
    read_memory(gpu, readings);
    read_licence(gpu, readings);
    return gpu;
}
