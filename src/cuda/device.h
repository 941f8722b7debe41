/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A context on one GPU, with the kernels loaded. Each function makes that context the current one,
 * and ends the process at any CUDA error.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cuda/driver.h"

typedef struct {
    const char *pci;
    CUdevice id;
    CUcontext context;
    CUmodule module;
    CUevent start;
    CUevent stop;
    bool shares_host_memory;
    size_t free_bytes; /* when it was opened */
    size_t total_bytes;
    size_t threads;
    CUdeviceptr sums; /* a word for each thread, and below its copy on the host */
    uint64_t *host_sums;
} Device;

/* Memory on a GPU. */
typedef struct {
    CUdeviceptr address;
    size_t bytes;
} DeviceBuffer;

CUdevice device_id(int ordinal);

/* `pci` must last until it is closed. */
void device_open(Device *device, int ordinal, const char *pci);

/* Frees all its memory, and in exclusive-process mode lets another process open that GPU. */
void device_close(Device *device);

void device_select(const Device *device);

/* Of `bytes`, rounded down to a multiple of 4 KiB. */
DeviceBuffer device_allocate(const Device *device, size_t bytes);
void device_free(const Device *device, DeviceBuffer buffer);

/* Starts a kernel of kernels.h. */
void device_launch(const Device *device, const char *kernel, DeviceBuffer data, uint64_t size,
                   uint64_t salt);

/* Waits for the last kernel, and adds up what its threads have left. */
uint64_t device_add_sums(const Device *device);

/* Both wait for the GPU. Each word of the pattern is XORed with the salt. */
void device_write_pattern(const Device *device, DeviceBuffer buffer, uint64_t salt);
uint64_t device_count_wrong_words(const Device *device, DeviceBuffer buffer, uint64_t salt);

/* The second waits for the work in between, and gives its seconds by the GPU's own clock. */
void device_start_timer(const Device *device);
double device_stop_timer(const Device *device);
