/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The part of the CUDA driver API that the load test calls, so that it builds without cuda.h. The
 * names are those that libcuda exports. cuda.h maps some to later versions, which old drivers lack.
 */
#pragma once

#include <stddef.h>

typedef int CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;

enum {
    CUDA_SUCCESS = 0,
    CU_EVENT_BLOCKING_SYNC = 1,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
};

/* Each returns a CUresult. */
/* clang-format off */
#define CUDA_FUNCTIONS(X) \
    X(cuCtxDisablePeerAccess, CUcontext peer) \
    X(cuCtxEnablePeerAccess, CUcontext peer, unsigned flags) \
    X(cuCtxSetCurrent, CUcontext context) \
    X(cuCtxSynchronize, void) \
    X(cuDeviceCanAccessPeer, int *can, CUdevice device, CUdevice peer) \
    X(cuDeviceGet, CUdevice *device, int ordinal) \
    X(cuDeviceGetAttribute, int *value, int attribute, CUdevice device) \
    X(cuDeviceGetCount, int *count) \
    X(cuDeviceGetPCIBusId, char *pci, int size, CUdevice device) \
    X(cuDevicePrimaryCtxRelease_v2, CUdevice device) \
    X(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device) \
    X(cuEventCreate, CUevent *event, unsigned flags) \
    X(cuEventElapsedTime, float *ms, CUevent start, CUevent end) \
    X(cuEventRecord, CUevent event, CUstream stream) \
    X(cuEventSynchronize, CUevent event) \
    X(cuGetErrorName, CUresult error, const char **name) \
    X(cuInit, unsigned flags) \
    X(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, \
      CUstream stream, void **parameters, void **extra) \
    X(cuMemAllocHost_v2, void **address, size_t bytes) \
    X(cuMemAlloc_v2, CUdeviceptr *address, size_t bytes) \
    X(cuMemFreeHost, void *address) \
    X(cuMemFree_v2, CUdeviceptr address) \
    X(cuMemGetInfo_v2, size_t *free_bytes, size_t *total_bytes) \
    X(cuMemcpyDtoH_v2, void *to, CUdeviceptr from, size_t bytes) \
    X(cuMemcpyHtoD_v2, CUdeviceptr to, const void *from, size_t bytes) \
    X(cuMemcpyPeerAsync, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, \
      CUcontext from_context, size_t bytes, CUstream stream) \
    X(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name) \
    X(cuModuleLoadData, CUmodule *module, const void *image)
/* clang-format on */
