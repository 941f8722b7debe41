/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The code that runs on a GPU. make-ptx compiles it to kernels.ptx, and the tests compile it for
 * the host, where the threads run one after another. So no thread may wait for another.
 */
#pragma once

#include "workload.h"

#ifdef __CUDA__
#define KERNEL extern "C" __attribute__((global)) void
#define THREAD ((uint64_t)__nvvm_read_ptx_sreg_ctaid_x() * BLOCK_THREADS + THREAD_IN_BLOCK)
#define THREAD_IN_BLOCK __nvvm_read_ptx_sreg_tid_x()
#define IN_GPU __attribute__((address_space(1)))
#define UNROLLED _Pragma("unroll")
#else
#define KERNEL static void
#define IN_GPU
#define UNROLLED
static uint64_t THREAD;
#endif

/* The alignment lets a GPU load four entries at once. */
typedef uint32_t Strip __attribute__((vector_size(TILE * sizeof(uint32_t)), aligned(16)));

KERNEL write_pattern(KernelArgs args)
{
    IN_GPU uint64_t *words = (IN_GPU uint64_t *)args.data;

    for (uint64_t i = THREAD; i < args.size; i += args.threads)
        words[i] = pattern_word(i) ^ args.salt;
}

KERNEL count_wrong_words(KernelArgs args)
{
    const IN_GPU uint64_t *words = (IN_GPU uint64_t *)args.data;
    uint64_t wrong = 0;

    for (uint64_t i = THREAD; i < args.size; i += args.threads)
        wrong += words[i] != (pattern_word(i) ^ args.salt);
    ((IN_GPU uint64_t *)args.sums)[THREAD] = wrong;
}

KERNEL write_matrices(KernelArgs args)
{
    IN_GPU uint32_t *entries = (IN_GPU uint32_t *)args.data;

    for (uint64_t i = THREAD; i < 2 * args.size * args.size; i += args.threads)
        entries[i] = matrix_entry(i);
}

/* One tile's share of the checksum. `row` and `column` count tiles. */
SHARED uint64_t multiply_tile(const IN_GPU Strip *matrices, uint32_t order, uint32_t row,
                              uint32_t column)
{
    uint32_t strips = order / TILE;
    const IN_GPU Strip *first = matrices + row;
    const IN_GPU Strip *second = matrices + order * strips + column;
    uint32_t tile[TILE][TILE] = { { 0 } };
    uint64_t sum = 0;

    for (uint32_t k = 0; k < order; k++, first += strips, second += strips) {
        Strip left = *first;
        Strip right = *second;

        UNROLLED
        for (int i = 0; i < TILE * TILE; i++)
            tile[i / TILE][i % TILE] += left[i / TILE] * right[i % TILE];
    }
    UNROLLED
    for (int i = 0; i < TILE; i++) {
        uint64_t row_sum = 0;

        UNROLLED
        for (int j = 0; j < TILE; j++)
            row_sum += tile[i][j] * column_weight(column * TILE + j);
        sum += row_weight(row * TILE + i) * row_sum;
    }
    return sum;
}

/* The sums add up to the checksum, plus the salt once for each thread. */
KERNEL multiply(KernelArgs args)
{
    uint32_t order = (uint32_t)args.size;
    uint32_t strips = order / TILE;
    uint64_t sum = args.salt;

    /* The tiles of a block form a square, so that its threads share their loads in the cache. */
    for (uint32_t tile = THREAD; tile < strips * strips; tile += args.threads) {
        uint32_t group = tile / TILE_GROUP;

        sum += multiply_tile((IN_GPU Strip *)args.data, order, group % strips,
                             group / strips * TILE_GROUP + tile % TILE_GROUP);
    }
    ((IN_GPU uint64_t *)args.sums)[THREAD] = sum;
}
