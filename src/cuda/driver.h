/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls libcuda, which is loaded at run time. */
#pragma once

#include "cuda/api.h"

#define DRIVER_MEMBER(name, ...) CUresult (*name)(__VA_ARGS__);

typedef struct {
    CUDA_FUNCTIONS(DRIVER_MEMBER)
} Driver;

extern Driver cuda_driver;

/* Fills in cuda_driver, or ends the process. It does not start CUDA, so the process may still fork.
 */
void cuda_driver_load(void);

/* CUDA(cuInit, (0)) makes that call, and ends the process if it fails. */
#define CUDA(name, arguments) cuda_driver_check(#name, cuda_driver.name arguments)
void cuda_driver_check(const char *call, CUresult result);
