/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader of gpu-burn, with what load-test.h asserts. */
#include "load-test.h"

#include "loadtest/readers/readers.h"

void fuzz_seeds(void)
{
    fuzz_seed_load_fixture("gpu-burn.txt");
    fuzz_seed("9.0%  proc'd: -1 (0 Gflop/s)   errors: -7  (DIED!)\nNo clients!  Aborting\n");
}

void fuzz_one(const GString *input)
{
    fuzz_load_test(FORMAT_GPU_BURN, input);
}
