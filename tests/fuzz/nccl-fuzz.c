/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader of nccl-tests, with what load-test.h asserts. */
#include "load-test.h"

#include "loadtest/readers/readers.h"

void fuzz_seeds(void)
{
    fuzz_seed_load_fixture("nccl.txt");
    fuzz_seed(
        "# size count type busbw #wrong\n 8 2 float 1.00 3\n# Out of bounds values : 1 FAILED");
}

void fuzz_one(const GString *input)
{
    fuzz_load_test(FORMAT_NCCL_TESTS, input);
}
