/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the mock's GPUs read: the values of an idle A100, but for the fault in question. */
#include "mock.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LINKS = 12, AMPERE = 7, FIELD_LINK_COUNT = 91, FIELD_LINK_STATE = 165 };

/* Defines a function that gives one number. */
#define READING(function, type, value)                                                             \
    int function(const Device *device, type *result)                                               \
    {                                                                                              \
        *result = (value);                                                                         \
        return mock_reading(device);                                                               \
    }

static uint64_t slowdown_reasons(const Device *device)
{
    enum { IDLE = 0x1, HARDWARE = 0x8, SOFTWARE_THERMAL = 0x20, POWER_BRAKE = 0x80 };

    if (mock_has(device, "hw-slowdown"))
        return HARDWARE;
    if (mock_has(device, "thermal"))
        return SOFTWARE_THERMAL;
    return mock_has(device, "power-brake") ? HARDWARE | POWER_BRAKE : IDLE;
}

READING(nvmlDeviceGetArchitecture, unsigned, AMPERE)
READING(nvmlDeviceGetPersistenceMode, unsigned, !mock_has(device, "persistence-off"))
READING(nvmlDeviceGetPerformanceState, unsigned, 0)
READING(nvmlDeviceGetMaxPcieLinkWidth, unsigned, 16)
READING(nvmlDeviceGetCurrPcieLinkWidth, unsigned, mock_has(device, "pcie-narrow") ? 8 : 16)
READING(nvmlDeviceGetSupportedClocksThrottleReasons, uint64_t, 0x1ff)
READING(nvmlDeviceGetCurrentClocksThrottleReasons, uint64_t, slowdown_reasons(device))

int nvmlDeviceGetTemperature(const Device *device, int sensor, unsigned *celsius)
{
    *celsius = 33;
    return sensor == 0 ? mock_reading(device) : mock_unsupported(device);
}

int nvmlDeviceGetUtilizationRates(const Device *device, unsigned percent[2])
{
    percent[0] = percent[1] = 0;
    return mock_reading(device);
}

/* Total, free and used. */
int nvmlDeviceGetMemoryInfo(const Device *device, uint64_t bytes[3])
{
    bytes[0] = bytes[1] = UINT64_C(80) << 30;
    bytes[2] = 0;
    return mock_reading(device);
}

/* A version, then total, reserved, free and used. */
int nvmlDeviceGetMemoryInfo_v2(const Device *device, uint64_t bytes[5])
{
    bytes[1] = bytes[3] = UINT64_C(80) << 30;
    bytes[2] = bytes[4] = 0;
    return mock_reading(device);
}

int nvmlDeviceGetEccMode(const Device *device, unsigned *current, unsigned *pending)
{
    *current = *pending = !mock_has(device, "ecc-off");
    return mock_reading(device);
}

int nvmlDeviceGetMemoryErrorCounter(const Device *device, int uncorrected, int aggregate, int place,
                                    uint64_t *count)
{
    enum { DRAM = 2 };
    bool counted = mock_has(device, "ecc") || (aggregate && mock_has(device, "ecc-old"));

    *count = counted && uncorrected && place == DRAM ? 2 : 0;
    return mock_reading(device);
}

typedef struct {
    unsigned version;
    uint64_t counters[11];
    unsigned threshold_exceeded;
} Sram;

int nvmlDeviceGetSramEccErrorStatus(const Device *device, Sram *sram)
{
    *sram = (Sram){ .threshold_exceeded = mock_has(device, "sram-threshold") };
    return mock_reading(device);
}

int nvmlDeviceGetRemappedRows(const Device *device, unsigned *corrected, unsigned *uncorrected,
                              unsigned *pending, unsigned *failed)
{
    *corrected = 0;
    *pending = mock_has(device, "remap-pending");
    *failed = mock_has(device, "remap-failure");
    *uncorrected = *pending + *failed;
    return mock_reading(device);
}

int nvmlDeviceGetRetiredPagesPendingStatus(const Device *device, unsigned *pending)
{
    *pending = 1;
    return mock_has(device, "retirement-pending") ? SUCCESS : mock_unsupported(device);
}

typedef struct {
    char cluster[16];
    int status;
    unsigned clique;
    unsigned char state;
} Fabric;

int nvmlDeviceGetGpuFabricInfo(const Device *device, Fabric *fabric)
{
    enum { IN_PROGRESS = 2, COMPLETED = 3 };

    *fabric = (Fabric){ .status = mock_has(device, "fabric-failed") ? UNKNOWN_ERROR : SUCCESS,
                        .state = mock_has(device, "fabric-waiting") ? IN_PROGRESS : COMPLETED };
    return mock_reading(device);
}

typedef struct {
    unsigned version;
    Fabric fabric;
    unsigned health;
} FabricWithHealth;

int nvmlDeviceGetGpuFabricInfoV(const Device *device, FabricWithHealth *info)
{
    info->health = 0;
    return nvmlDeviceGetGpuFabricInfo(device, &info->fabric);
}

int nvmlDeviceGetNvLinkState(const Device *device, unsigned link, unsigned *active)
{
    if (link >= LINKS)
        return INVALID_ARGUMENT;
    *active = !(link == 3 && mock_has(device, "nvlink-down"));
    return mock_reading(device);
}

typedef struct {
    unsigned id, scope;
    int64_t time, latency;
    int type, status;
    uint64_t value;
} Field;

static bool is_link_speed(unsigned id)
{
    return (id >= 84 && id <= 90) || (id >= 132 && id <= 137) || id == 164;
}

int nvmlDeviceGetFieldValues(const Device *device, int count, Field *fields)
{
    enum { TYPE_UNSIGNED = 1, LINK_MB_S = 25000 };

    for (Field *field = fields; field < fields + count; field++) {
        unsigned value = 0;

        field->status = mock_reading(device);
        if (field->id == FIELD_LINK_COUNT)
            value = LINKS;
        else if (field->id == FIELD_LINK_STATE)
            field->status = nvmlDeviceGetNvLinkState(device, field->scope, &value);
        else if (is_link_speed(field->id))
            value = LINK_MB_S;
        else
            field->status = mock_unsupported(device);
        field->type = TYPE_UNSIGNED;
        field->value = value;
    }
    return mock_reading(device);
}

typedef struct {
    unsigned pid;
    uint64_t bytes;
    unsigned instances[2];
    uint64_t protected_bytes;
    char name[256];
} Process;

int mock_processes(const Device *device, unsigned *count, void *entries)
{
    static const char name[] = "\xff\xfe\x01\x1b[2J\n</process_name></gpu><gpu id=\"0\">&]]>\n"
                               "Unable to determine the device handle for GPU0000:17:00.0: "
                               "GPU is lost\n<remapped_row_failure>Yes</remapped_row_failure>";
    Process *process = entries;

    *count = mock_has(device, "hostile-name");
    if (*count && process) {
        *process = (Process){ .pid = 4121, .bytes = 1 << 30, .instances = { ~0U, ~0U } };
        memcpy(process->name, name, sizeof name);
    }
    return mock_reading(device);
}
