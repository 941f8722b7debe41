/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cuda/driver.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "cuda/say.h"

#define LIBRARY "libcuda.so.1"

Driver cuda_driver;

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);

    if (!function)
        say_error_and_exit(LIBRARY " lacks %s; the driver is too old", name);
    return function;
}

void cuda_driver_load(void)
{
    /* GPUs that are next to each other on the bus have the best links. */
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    /* The driver would keep the compiled kernels in a home folder, whose server may hang. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);

    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        say_error_and_exit("cannot load " LIBRARY ": %s", dlerror());
#define FIND(name, ...) cuda_driver.name = (CUresult(*)(__VA_ARGS__))find(library, #name);
    CUDA_FUNCTIONS(FIND)
}

void cuda_driver_check(const char *call, CUresult result)
{
    const char *name = NULL;

    if (result == CUDA_SUCCESS)
        return;
    if (cuda_driver.cuGetErrorName(result, &name) != CUDA_SUCCESS)
        name = "an unknown error";
    say_error_and_exit("%s failed with %s (%d)", call, name, result);
}
