/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mock's start-up, and the identity of its GPUs. It decides which calls a lost GPU fails. */
#include "mock.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GPU_COUNT = 4, VICTIM = 2, TABLE_ENTRIES = 400, A100_ID = 0x20b210de };

/* How much of a lost GPU fails. Each includes those before it. */
typedef enum { READINGS, CALLS, HANDLE } Reach;

static Device devices[GPU_COUNT] = { { 0 }, { 1 }, { 2 }, { 3 } };

static bool is_set_to(const char *variable, const char *value)
{
    const char *actual = getenv(variable);

    return actual && strcmp(actual, value) == 0;
}

static bool mock_fault_is(const char *name)
{
    return is_set_to("MOCK_FAULT", name);
}

bool mock_has(const Device *device, const char *fault)
{
    if (device == &devices[GPU_COUNT - 1])
        return is_set_to("MOCK_SECOND_FAULT", fault);
    return device == &devices[VICTIM] && mock_fault_is(fault);
}

static int outcome(const Device *device, Reach call)
{
    static const struct {
        const char *fault;
        Reach reach;
        int error;
    } losses[] = {
        { "lost-readings", READINGS, GPU_IS_LOST },
        { "lost-calls", CALLS, GPU_IS_LOST },
        { "lost-handle", HANDLE, GPU_IS_LOST },
        { "unknown-readings", READINGS, UNKNOWN_ERROR },
        { "unknown-calls", CALLS, UNKNOWN_ERROR },
        { "unknown-handle", HANDLE, UNKNOWN_ERROR },
        { "reset-readings", READINGS, RESET_REQUIRED },
        { "reset-calls", CALLS, RESET_REQUIRED },
        { "reset-handle", HANDLE, RESET_REQUIRED },
    };

    if (call == READINGS && mock_has(device, "hang"))
        pause();
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
        if (mock_has(device, losses[i].fault) && losses[i].reach >= call)
            return losses[i].error;
    }
    return SUCCESS;
}

int mock_reading(const Device *device)
{
    return outcome(device, READINGS);
}

int mock_unsupported(const Device *device)
{
    return mock_reading(device) == SUCCESS ? NOT_SUPPORTED : mock_reading(device);
}

int nvmlInitWithFlags(void)
{
    if (mock_fault_is("no-driver"))
        return DRIVER_NOT_LOADED;
    if (mock_fault_is("mismatch"))
        return VERSION_MISMATCH;
    if (mock_fault_is("blocked"))
        return BLOCKED;
    if (mock_fault_is("no-permission"))
        return NO_PERMISSION;
    return mock_fault_is("init-fails") ? UNKNOWN_ERROR : SUCCESS;
}

static int succeed(void)
{
    return SUCCESS;
}

int nvmlShutdown(void) __attribute__((alias("succeed")));
int nvmlEventSetCreate(void) __attribute__((alias("succeed")));
int nvmlEventSetFree(void) __attribute__((alias("succeed")));

const char *nvmlErrorString(int error)
{
    switch (error) {
    case INVALID_ARGUMENT:
        return "Invalid Argument";
    case NOT_SUPPORTED:
        return "Not Supported";
    case NO_PERMISSION:
        return "Insufficient Permissions";
    case DRIVER_NOT_LOADED:
        return "Driver Not Loaded";
    case GPU_IS_LOST:
        return "GPU is lost";
    case RESET_REQUIRED:
        return "GPU requires reset";
    case BLOCKED:
        return "GPU access blocked by the operating system";
    case VERSION_MISMATCH:
        return "Driver/library version mismatch";
    default:
        return error == SUCCESS ? "Success" : "Unknown Error";
    }
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    snprintf(text, size, "550.163.01");
    return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    *version = 12040;
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = mock_fault_is("no-devices") ? 0 : GPU_COUNT - mock_fault_is("missing");
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **device)
{
    if (index >= GPU_COUNT)
        return INVALID_ARGUMENT;
    *device = &devices[index];
    return outcome(*device, HANDLE);
}

int nvmlDeviceGetIndex(const Device *device, unsigned *index)
{
    *index = device->index;
    return outcome(device, CALLS);
}

int nvmlDeviceGetMinorNumber(const Device *device, unsigned *minor)
{
    *minor = device->index ^ 1; /* Real nodes do not follow the index either. */
    return outcome(device, CALLS);
}

int nvmlDeviceGetName(const Device *device, char *text, unsigned size)
{
    snprintf(text, size, "NVIDIA A100-SXM4-80GB");
    return outcome(device, CALLS);
}

int nvmlDeviceGetSerial(const Device *device, char *text, unsigned size)
{
    snprintf(text, size, "132000000000%u", device->index);
    return outcome(device, CALLS);
}

int nvmlDeviceGetUUID(const Device *device, char *text, unsigned size)
{
    snprintf(text, size, "GPU-%08x-aaaa-bbbb-cccc-0123456789ab", device->index);
    return outcome(device, CALLS);
}

static unsigned bus_of(unsigned index)
{
    return 0x17 + 0x20 * index;
}

static int short_address(unsigned index, char *text, unsigned size)
{
    snprintf(text, size, "0000:%02X:00.0", bus_of(index));
    return SUCCESS;
}

typedef struct {
    char short_address[16];
    unsigned domain, bus, slot, device_id, subsystem_id;
    char address[32];
} Pci;

int nvmlDeviceGetPciInfo_v3(const Device *device, Pci *pci)
{
    *pci = (Pci){ .bus = bus_of(device->index), .device_id = A100_ID };
    short_address(device->index, pci->short_address, sizeof pci->short_address);
    snprintf(pci->address, sizeof pci->address, "0000%s", pci->short_address);
    return outcome(device, CALLS);
}

typedef struct {
    unsigned version, domain, bus, slot, device_id, subsystem_id, class, subclass;
    char address[32];
} PciWithClass;

int nvmlDeviceGetPciInfoExt(const Device *device, PciWithClass *pci)
{
    *pci = (PciWithClass){ .bus = bus_of(device->index), .device_id = A100_ID, .class = 3 };
    snprintf(pci->address, sizeof pci->address, "00000000:%02X:00.0", pci->bus);
    return outcome(device, CALLS);
}

/* Not a public interface. Its first entry is its size in bytes, and the rest are functions. */
int nvmlInternalGetExportTable(const uintptr_t **result)
{
    static uintptr_t table[TABLE_ENTRIES] = { sizeof table };

    for (int i = 1; i < TABLE_ENTRIES; i++)
        table[i] = (uintptr_t)mock_unsupported;
    table[81] = (uintptr_t)short_address;
    table[213] = table[214] = table[215] = (uintptr_t)mock_processes;
    *result = table;
    return SUCCESS;
}
