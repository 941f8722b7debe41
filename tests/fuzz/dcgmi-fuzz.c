/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader of dcgmi diag, with what load-test.h asserts. */
#include "load-test.h"

#include "loadtest/readers/readers.h"

void fuzz_seeds(void)
{
    fuzz_seed_load_fixture("dcgmi-3.1.json");
    fuzz_seed_load_fixture("dcgmi-3.3.json");
    fuzz_seed_load_fixture("dcgmi-4.5.json");
    fuzz_seed("{\"DCGM Diagnostic\": {\"runtime_error\": \"no GPUs\"}}");
}

void fuzz_one(const GString *input)
{
    fuzz_load_test(FORMAT_DCGMI, input);
}
