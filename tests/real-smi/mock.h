/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A mock of libnvidia-ml.so.1: four GPUs, and the one fault that $MOCK_FAULT names. A fault of a
 * single GPU strikes number 2, at 0000:57:00.0. $MOCK_SECOND_FAULT strikes number 3 likewise.
 */
#pragma once

#include <stdbool.h>

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    RESET_REQUIRED = 16,
    BLOCKED = 17,
    VERSION_MISMATCH = 18,
    UNKNOWN_ERROR = 999,
};

typedef struct {
    unsigned index;
} Device;

/* nvidia-smi finds these with dlsym(), so no header declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

bool mock_has(const Device *device, const char *fault);

/* What a reading of this GPU returns: SUCCESS, or the error of a lost GPU. */
int mock_reading(const Device *device);

/* Stands for each function that is not written out. Its first argument may be anything. */
int mock_unsupported(const Device *device);

int mock_processes(const Device *device, unsigned *count, void *entries);
