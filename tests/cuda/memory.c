/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stand-in's memory and copies. A GPU's addresses are the host's. */
#include "stand-in.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HOST_BYTES_PER_S 25e9
#define PEER_BYTES_PER_S 250e9

enum {
    MAX_BLOCKS = 16,
    LARGE_COPY = GPU_BYTES / 32, /* more than the sums of a kernel's threads */
};

typedef struct {
    const Gpu *gpu; /* NULL if the block is not in use */
    char *start;
    size_t bytes;
} Block;

static Block blocks[MAX_BLOCKS];

static size_t count_free_bytes(const Gpu *gpu)
{
    size_t bytes = gpu_has(gpu, FAULT_BUSY) ? GPU_BYTES / 4 : GPU_BYTES;

    for (Block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (block->gpu == gpu)
            bytes -= block->bytes;
    }
    return bytes;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    *free_bytes = count_free_bytes(current_gpu);
    *total_bytes = GPU_BYTES;
    return CUDA_SUCCESS;
}

/* The bytes hold rubbish, and a kernel that runs off either end of them crashes. */
static char *map_between_guards(size_t bytes)
{
    size_t page = sysconf(_SC_PAGESIZE);
    size_t usable = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED || mprotect(start + page, usable, PROT_READ | PROT_WRITE) != 0)
        abort();
    return memset(start + page + usable - bytes, 0xa5, bytes);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    Block *block = blocks;

    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (gpu_has(current_gpu, FAULT_INTEGRATED) && bytes > GPU_BYTES / 2)
        raise(SIGKILL);
    while (block < blocks + MAX_BLOCKS && block->gpu)
        block++;
    if (block == blocks + MAX_BLOCKS || bytes > count_free_bytes(current_gpu) ||
        gpu_has(current_gpu, FAULT_FULL))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *block = (Block){ current_gpu, map_between_guards(bytes), bytes };
    *address = (uintptr_t)block->start;
    return CUDA_SUCCESS;
}

/* It stays mapped, so that no later block gets its address. */
CUresult cuMemFree_v2(CUdeviceptr address)
{
    for (Block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (block->gpu && (uintptr_t)block->start == address) {
            block->gpu = NULL;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

void memory_free_all(const Gpu *gpu)
{
    for (Block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (block->gpu == gpu)
            block->gpu = NULL;
    }
}

void *memory_find(const Gpu *gpu, CUdeviceptr address, size_t bytes)
{
    for (Block *block = blocks; gpu && block < blocks + MAX_BLOCKS; block++) {
        size_t offset = address - (uintptr_t)block->start;

        if (block->gpu == gpu && offset < block->bytes && bytes <= block->bytes - offset)
            return block->start + offset;
    }
    return NULL;
}

CUresult cuMemAllocHost_v2(void **address, size_t bytes)
{
    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    *address = malloc(bytes);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *address)
{
    free(address);
    return cuCtxSynchronize();
}

static CUresult copy(char *to, const char *from, size_t bytes, double per_second, Fault flips)
{
    if (!to || !from)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(to, from, bytes);
    if (bytes >= LARGE_COPY && gpu_has(current_gpu, flips))
        to[bytes - 1] ^= 0x10;
    gpu_spend(current_gpu, (double)bytes, per_second);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    return copy(memory_find(current_gpu, to, bytes), from, bytes, HOST_BYTES_PER_S, FAULT_TO_GPU);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
    return copy(to, memory_find(current_gpu, from, bytes), bytes, HOST_BYTES_PER_S, FAULT_FROM_GPU);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream)
{
    if (from_context != current_gpu || stream)
        return CUDA_ERROR_INVALID_HANDLE;

    double per_second =
        current_gpu->reaches[to_context->index] ? PEER_BYTES_PER_S : HOST_BYTES_PER_S / 2;
    if (gpu_has(current_gpu, FAULT_PEER_LOST)) {
        gpu_spend(current_gpu, (double)bytes, per_second);
        return CUDA_SUCCESS;
    }
    return copy(memory_find(to_context, to, bytes), memory_find(from_context, from, bytes), bytes,
                per_second, FAULT_PEER);
}
