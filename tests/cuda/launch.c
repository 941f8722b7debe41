/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stand-in's kernels: those of the PTX, compiled from the same source for the host. */
#include "stand-in.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cuda/kernels.h"

#define OPERATIONS_PER_S 1e13

/* Of real time, so that a test that multiplies for seconds leaves the CPUs free. */
enum { PRODUCT_US = 20000 };

struct CUfunc_st {
    const char *name;
    void (*run)(KernelArgs args);
    bool takes_matrices;
};

static struct CUfunc_st kernels[] = {
    { "write_pattern", write_pattern, false },
    { "count_wrong_words", count_wrong_words, false },
    { "write_matrices", write_matrices, true },
    { "multiply", multiply, true },
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    if (!current_gpu)
        return CUDA_ERROR_INVALID_CONTEXT;
    current_gpu->module.ptx = image;
    *module = &current_gpu->module;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    char entry[256];

    if (!current_gpu || module != &current_gpu->module || !module->ptx)
        return CUDA_ERROR_INVALID_HANDLE;
    snprintf(entry, sizeof entry, ".entry %s(\n\t.param .align 8 .b8 %s_param_0[%zu]\n)", name,
             name, sizeof(KernelArgs));
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (strcmp(kernels[i].name, name) == 0 && strstr(module->ptx, entry)) {
            *function = &kernels[i];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

static void run_threads(CUfunction function, KernelArgs args, uint64_t threads)
{
    for (THREAD = 0; THREAD < threads; THREAD++)
        function->run(args);
}

static void damage_memory(uint64_t *words, size_t count)
{
    if (count * sizeof *words < GPU_BYTES / 4 * 3)
        return;
    if (gpu_has(current_gpu, FAULT_MEMORY_0))
        words[count - 1] &= ~(uint64_t)1;
    if (gpu_has(current_gpu, FAULT_MEMORY_1))
        words[count - 1] |= 1;
}

/* A second call undoes the first. */
static void damage_operands(uint32_t *entries, size_t order)
{
    if (gpu_has(current_gpu, FAULT_PRODUCT))
        entries[order * order - 1] ^= 1;
    if (!gpu_has(current_gpu, FAULT_SWAP))
        return;
    for (uint32_t *row = entries + order * order; row < entries + 2 * order * order; row += order) {
        uint32_t first = row[0];

        row[0] = row[1];
        row[1] = first;
    }
}

static CUresult run_product(CUfunction function, KernelArgs args, uint64_t threads, void *data)
{
    bool is_second = ++current_gpu->products == 2;

    if (gpu_has(current_gpu, FAULT_FAIL))
        return CUDA_ERROR_LAUNCH_FAILED;
    if (gpu_has(current_gpu, FAULT_CRASH))
        raise(SIGKILL);
    while (gpu_has(current_gpu, FAULT_HANG))
        pause();
    if (is_second)
        damage_operands(data, args.size);
    run_threads(function, args, threads);
    if (is_second)
        damage_operands(data, args.size);
    /* The first is slow, as on a GPU whose clocks have yet to rise. */
    gpu_spend(current_gpu, 2.0 * (double)(args.size * args.size * args.size),
              current_gpu->products == 1 ? OPERATIONS_PER_S / 5 : OPERATIONS_PER_S);
    usleep(PRODUCT_US);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    KernelArgs args = *(KernelArgs *)parameters[0];
    uint64_t threads = (uint64_t)grid_x * block_x;
    size_t words = function->takes_matrices ? args.size * args.size : args.size;
    void *data = memory_find(current_gpu, args.data, words * sizeof(uint64_t));

    if (threads == 0 || block_x != BLOCK_THREADS || grid_y * grid_z * block_y * block_z != 1 ||
        shared_bytes || stream || extra)
        return CUDA_ERROR_INVALID_VALUE;
    if (!data || !memory_find(current_gpu, args.sums, threads * sizeof(uint64_t)))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    if (function->run == multiply)
        return run_product(function, args, threads, data);
    run_threads(function, args, threads);
    if (function->run == write_pattern)
        damage_memory(data, words);
    return CUDA_SUCCESS;
}
