/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cuda/device.h"

#include "cuda/workload.h"

enum {
    THREADS_PER_MULTIPROCESSOR = 2048, /* the most that any model holds at once */
    PAGE_BYTES = 4096,
};

extern const char embedded_kernels_ptx[];

static int read_attribute(const Device *device, int attribute)
{
    int value = 0;

    CUDA(cuDeviceGetAttribute, (&value, attribute, device->id));
    return value;
}

CUdevice device_id(int ordinal)
{
    CUdevice id = 0;

    CUDA(cuDeviceGet, (&id, ordinal));
    return id;
}

void device_open(Device *device, int ordinal, const char *pci)
{
    void *host_sums = NULL;

    device->pci = pci;
    device->id = device_id(ordinal);
    device->shares_host_memory = read_attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    device->threads = (size_t)read_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                      THREADS_PER_MULTIPROCESSOR;
    CUDA(cuDevicePrimaryCtxRetain, (&device->context, device->id));
    device_select(device);
    CUDA(cuModuleLoadData, (&device->module, embedded_kernels_ptx));
    CUDA(cuEventCreate, (&device->start, CU_EVENT_BLOCKING_SYNC));
    CUDA(cuEventCreate, (&device->stop, CU_EVENT_BLOCKING_SYNC));
    CUDA(cuMemAlloc_v2, (&device->sums, device->threads * sizeof(uint64_t)));
    CUDA(cuMemAllocHost_v2, (&host_sums, device->threads * sizeof(uint64_t)));
    device->host_sums = host_sums;
    CUDA(cuMemGetInfo_v2, (&device->free_bytes, &device->total_bytes));
}

void device_close(Device *device)
{
    device_select(device);
    CUDA(cuMemFreeHost, (device->host_sums));
    CUDA(cuCtxSetCurrent, (NULL));
    CUDA(cuDevicePrimaryCtxRelease_v2, (device->id));
}

void device_select(const Device *device)
{
    CUDA(cuCtxSetCurrent, (device->context));
}

DeviceBuffer device_allocate(const Device *device, size_t bytes)
{
    DeviceBuffer buffer = { .bytes = bytes - bytes % PAGE_BYTES };

    device_select(device);
    CUDA(cuMemAlloc_v2, (&buffer.address, buffer.bytes));
    return buffer;
}

void device_free(const Device *device, DeviceBuffer buffer)
{
    device_select(device);
    CUDA(cuMemFree_v2, (buffer.address));
}

void device_launch(const Device *device, const char *kernel, DeviceBuffer data, uint64_t size,
                   uint64_t salt)
{
    KernelArgs args = { data.address, size, salt, device->sums, device->threads };
    void *parameters[] = { &args };
    CUfunction function = NULL;

    device_select(device);
    CUDA(cuModuleGetFunction, (&function, device->module, kernel));
    CUDA(cuLaunchKernel, (function, device->threads / BLOCK_THREADS, 1, 1, BLOCK_THREADS, 1, 1, 0,
                          NULL, parameters, NULL));
}

uint64_t device_add_sums(const Device *device)
{
    uint64_t total = 0;

    device_select(device);
    CUDA(cuCtxSynchronize, ());
    CUDA(cuMemcpyDtoH_v2, (device->host_sums, device->sums, device->threads * sizeof(uint64_t)));
    for (size_t i = 0; i < device->threads; i++)
        total += device->host_sums[i];
    return total;
}

void device_write_pattern(const Device *device, DeviceBuffer buffer, uint64_t salt)
{
    device_launch(device, "write_pattern", buffer, buffer.bytes / sizeof(uint64_t), salt);
    CUDA(cuCtxSynchronize, ());
}

uint64_t device_count_wrong_words(const Device *device, DeviceBuffer buffer, uint64_t salt)
{
    device_launch(device, "count_wrong_words", buffer, buffer.bytes / sizeof(uint64_t), salt);
    return device_add_sums(device);
}

void device_start_timer(const Device *device)
{
    device_select(device);
    CUDA(cuEventRecord, (device->start, NULL));
}

double device_stop_timer(const Device *device)
{
    float ms = 0;

    device_select(device);
    CUDA(cuEventRecord, (device->stop, NULL));
    CUDA(cuEventSynchronize, (device->stop));
    CUDA(cuEventElapsedTime, (&ms, device->start, device->stop));
    return ms / 1e3;
}
