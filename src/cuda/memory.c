/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a pattern and its inverse over most of a GPU's memory, so each bit holds both values. */
#include <inttypes.h>

#include "cuda/exercises.h"
#include "cuda/say.h"

#define MIB(bytes) ((bytes) >> 20)

static size_t choose_bytes(const Device *device)
{
    /* To take most of the host's memory would wake the OOM killer. */
    if (device->shares_host_memory)
        return device->free_bytes / 4;
    if (device->free_bytes < device->total_bytes / 2)
        say_error_and_exit("it is busy: only %zu of %zu MiB are free", MIB(device->free_bytes),
                           MIB(device->total_bytes));
    /* The driver needs some for page tables and launches. */
    return device->free_bytes / 10 * 9;
}

static void check_pattern(const Device *device, DeviceBuffer buffer, uint64_t salt)
{
    device_write_pattern(device, buffer, salt);

    uint64_t wrong = device_count_wrong_words(device, buffer, salt);
    if (wrong > 0)
        say_wrong_and_exit("memory", "%" PRIu64 " of %zu words in its memory lost their pattern",
                           wrong, buffer.bytes / sizeof(uint64_t));
}

void exercise_memory(const Device *device)
{
    DeviceBuffer buffer = device_allocate(device, choose_bytes(device));

    check_pattern(device, buffer, 0);
    check_pattern(device, buffer, UINT64_MAX);
    device_free(device, buffer);
}
