/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stand-in for libcuda.so.1, which runs the real kernels on the CPU. It refuses what a driver
 * would, such as a call without a context or an address outside an allocation. Events read a clock
 * that only its own work moves, so its speeds are the same on any machine.
 *
 *   CUDA_STAND_IN_GPUS       PCI addresses, separated by commas; by default, the sandbox's first 4
 *   CUDA_STAND_IN_FAULTS     as in "1=slow,3=memory-1", where each number is a place in that list,
 *                            from 0, or "all"; faults.c has the names
 *   CUDA_STAND_IN_EXCLUSIVE  a file to lock, which puts every GPU in exclusive-process mode
 */
#pragma once

#include <stdbool.h>

#include "cuda/api.h"

#define DECLARE(name, ...) CUresult name(__VA_ARGS__);
CUDA_FUNCTIONS(DECLARE)

#define CUDA_ERRORS(X)                                                                             \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                 \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                               \
    X(CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                                                           \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CUDA_ERROR_INVALID_DEVICE, 101)                                                              \
    X(CUDA_ERROR_INVALID_CONTEXT, 201)                                                             \
    X(CUDA_ERROR_INVALID_HANDLE, 400)                                                              \
    X(CUDA_ERROR_NOT_FOUND, 500)                                                                   \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                             \
    X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)                                                 \
    X(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, 705)                                                     \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)
#define ERROR_NUMBER(name, number) name = number,
enum { CUDA_ERRORS(ERROR_NUMBER) };

enum { MAX_GPUS = 16, GPU_BYTES = 4 << 20 };

struct CUmod_st {
    const char *ptx;
};

/* A GPU and its primary context are one. */
typedef struct CUctx_st {
    int index;
    char pci[32];
    int references;
    struct CUmod_st module;
    bool reaches[MAX_GPUS];
    int products;
    double clock_s;
} Gpu;

/* That of the current context, or NULL. */
extern Gpu *current_gpu;

/* Moves its clock on by the time of that much work. */
void gpu_spend(Gpu *gpu, double amount, double per_second);

typedef enum {
    FAULT_PRODUCT,
    FAULT_SWAP,
    FAULT_MEMORY_0,
    FAULT_MEMORY_1,
    FAULT_TO_GPU,
    FAULT_FROM_GPU,
    FAULT_PEER,
    FAULT_PEER_LOST,
    FAULT_SLOW,
    FAULT_FAIL,
    FAULT_CRASH,
    FAULT_HANG,
    FAULT_BUSY,
    FAULT_FULL,
    FAULT_NO_PEER,
    FAULT_INTEGRATED,
} Fault;

bool gpu_has(const Gpu *gpu, Fault fault);

/* The bytes as the host sees them, if they lie within one allocation of that GPU; or NULL. */
void *memory_find(const Gpu *gpu, CUdeviceptr address, size_t bytes);
void memory_free_all(const Gpu *gpu);
