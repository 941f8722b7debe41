/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel lines that the sources ask for by pattern. An indented one is never a record. */
#include "fuzz.h"

#include "host/host.h"
#include "kernel/kernel.h"
#include "network/network.h"
#include "util/text.h"

void fuzz_seeds(void)
{
    fuzz_seed("[199990.1] EDAC MC0: 1 UE read error on DIMM_A (page:0x1)\n... 7 more before this\n"
              "[199991.1] EDAC MC0: 300 CE on B (page:0x2)\n... 3 other lines left out\n");
    fuzz_seed(
        "[5.0] {1}[Hardware Error]: Error 0, type: fatal; fru_text: A; section_type: memory error\n"
        "nvme nvme0: Disabling device after reset failure: -19\n"
        "uvm encountered global fatal error 0x60\n");
    fuzz_seed("mlx5_core 0000:e0:00.0: f:1:(pid 0): Fatal error 1 detected\n"
              "mlx5_core 0000:e0:00.0: health recovery succeeded\n"
              "pcieport 0000:08:01.0: PCIe Bus Error: severity=Uncorrected (Fatal)\n"
              "pcieport 0000:08:01.0: AER: Multiple Corrected\n");
}

void fuzz_one(const GString *input)
{
    g_autofree char *joined = text_replace(input->str, "\n", "\n ");
    g_autoptr(GString) indented = g_string_append(g_string_new(" "), joined);

    fuzz_section(SECTION_KERNEL, 0, input);
    g_assert_cmpint(fuzz_section(SECTION_KERNEL, 0, indented), ==, RESULT_OK);
}
