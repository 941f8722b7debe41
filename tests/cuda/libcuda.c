/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stand-in's devices, contexts and events. */
#include "stand-in.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_GPUS "0000:1B:00.0,0000:3B:00.0,0000:5B:00.0,0000:7B:00.0"

struct CUevent_st {
    const Gpu *gpu;
    double time_s;
};

Gpu *current_gpu;

static Gpu gpus[MAX_GPUS];
static int gpu_count;
static pid_t started_by;
static int lock_file = -1;

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define ERROR_NAME(symbol, number) [number] = #symbol,
    static const char *const names[1000] = { CUDA_ERRORS(ERROR_NAME) };

    *name = names[error];
    return CUDA_SUCCESS;
}

static void add_gpus(const char *list)
{
    while (*list && gpu_count < MAX_GPUS) {
        Gpu *gpu = &gpus[gpu_count];
        int length = (int)strcspn(list, ",");

        gpu->index = gpu_count++;
        snprintf(gpu->pci, sizeof gpu->pci, "%.*s", length, list);
        list += length + (list[length] == ',');
    }
}

CUresult cuInit(unsigned flags)
{
    const char *list = getenv("CUDA_STAND_IN_GPUS");
    const char *lock = getenv("CUDA_STAND_IN_EXCLUSIVE");

    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (started_by)
        return started_by == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    add_gpus(list ? list : DEFAULT_GPUS);
    if (gpu_count == 0)
        return CUDA_ERROR_NO_DEVICE;
    if (lock && (lock_file = open(lock, O_RDWR | O_CREAT, 0600)) < 0)
        return CUDA_ERROR_INVALID_VALUE;
    started_by = getpid();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = gpu_count;
    return started_by == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    if (started_by != getpid())
        return CUDA_ERROR_NOT_INITIALIZED;
    *device = ordinal;
    return ordinal >= 0 && ordinal < gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetPCIBusId(char *pci, int size, CUdevice device)
{
    snprintf(pci, size, "%s", gpus[device].pci);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device)
{
    if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *value = 1;
    else if (attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED)
        *value = gpu_has(&gpus[device], FAULT_INTEGRATED);
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

/* Each GPU is a byte of the file. */
static bool set_lock(CUdevice device, short type)
{
    struct flock lock = { .l_type = type, .l_start = device, .l_len = 1 };

    return lock_file < 0 || fcntl(lock_file, F_SETLK, &lock) == 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    if (!set_lock(device, F_WRLCK))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    *context = &gpus[device];
    gpus[device].references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    Gpu *gpu = &gpus[device];

    if (gpu->references == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--gpu->references == 0) {
        memory_free_all(gpu);
        gpu->module.ptx = NULL;
        set_lock(device, F_UNLCK);
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    if (context && context->references == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    current_gpu = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return current_gpu ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    *can = device != peer && !gpu_has(&gpus[device], FAULT_NO_PEER) &&
           !gpu_has(&gpus[peer], FAULT_NO_PEER);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    int can = 0;

    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    cuDeviceCanAccessPeer(&can, current_gpu->index, peer->index);
    if (!can || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (current_gpu->reaches[peer->index])
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    current_gpu->reaches[peer->index] = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!current_gpu->reaches[peer->index])
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    current_gpu->reaches[peer->index] = false;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, __attribute__((unused)) unsigned flags)
{
    static struct CUevent_st events[32];
    static size_t count;

    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (count == sizeof events / sizeof *events)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *event = &events[count++];
    (*event)->gpu = current_gpu;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    if (event->gpu != current_gpu || stream)
        return CUDA_ERROR_INVALID_HANDLE;
    event->time_s = event->gpu->clock_s;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    return event->gpu->references > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    *ms = (float)((end->time_s - start->time_s) * 1e3);
    return start->gpu == end->gpu ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}
