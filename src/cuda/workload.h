/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernels and the host agree on. After any change here, run src/cuda/make-ptx. */
#pragma once

#include <stdint.h>

#ifdef __CUDA__
#define SHARED static inline __attribute__((device))
#else
#define SHARED static inline
#endif

/* Raise it with any change, here or in the host's code, that moves a healthy GPU's speeds. */
#define WORKLOAD_VERSION 1

enum {
    BLOCK_THREADS = 256,
    TILE = 8,        /* a thread computes a square of the product with this side */
    TILE_GROUP = 16, /* a block computes a square of tiles with this side */
    MIN_ORDER = TILE * TILE_GROUP,
    MAX_ORDER = 4096,
    ENTRY_BITS = 10, /* so that MAX_ORDER products add up exactly in 32 bits */
};

/* The one parameter of every kernel. Addresses are the GPU's. */
typedef struct {
    uint64_t data;
    uint64_t size;    /* the number of 64-bit words, or the order of the two matrices */
    uint64_t salt;    /* makes this launch's result differ from the last one's */
    uint64_t sums;    /* a word for each thread; the host adds them up */
    uint64_t threads; /* in the whole grid */
} KernelArgs;

/* No two indexes have the same word, so a write to a wrong address shows. */
SHARED uint64_t pattern_word(uint64_t index)
{
    uint64_t word = (index + 1) * 0x9e3779b97f4a7c15U;

    return (word ^ (word >> 32)) * 0xd6e8feb86659fd93U;
}

/* The first matrix is stored by columns, and then the second by rows. */
SHARED uint32_t matrix_entry(uint64_t index)
{
    return (uint32_t)(pattern_word(index) >> (64 - ENTRY_BITS));
}

/*
 * The checksum adds up each entry of the product times the weights of its row and its column. They
 * are odd, so that no single wrong entry can vanish modulo 2^64.
 */
SHARED uint64_t row_weight(uint64_t row)
{
    return pattern_word(row) | 1;
}

SHARED uint64_t column_weight(uint64_t column)
{
    return row_weight(MAX_ORDER + column);
}
