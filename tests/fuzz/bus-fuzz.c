/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bus alone makes no fault of a node whose GPUs all work and report their fabric. */
#include "fuzz.h"

#include "nvidia/private.h"

void fuzz_seeds(void)
{
    fuzz_seed(FIXTURE_SWITCH "device=0000:0a:00.0 0x10de 0x2330 0x030200 ours\n"
                             "device=0000:1a:00.0 0x10de 0x2330 0x030200 none\ndevices=9\n"
                             "nvswitch=0000:c4:00.0\nrunning=kthreadd\nrunning=nvlsm\n");
    fuzz_seed("device=0000:0a:00.0 0x1002 0x74a1 0x120000 other\nrunning=nv-fabricmanage\n");
}

void fuzz_one(const GString *input)
{
    Result result = fuzz_section(SECTION_BUS, 0, input);

    g_assert_true(result == RESULT_OK || result == RESULT_WARNING);
}
