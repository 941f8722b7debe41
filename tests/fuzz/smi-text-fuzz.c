/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The input as the output of -L, of nvlink -s, of a site's check, and as the host's facts. */
#include "fuzz.h"

#include <string.h>

#include "nvidia/private.h"

void fuzz_seeds(void)
{
    static const char *const names[] = { SECTION_HOST, SECTION_LIST, SECTION_NVLINK };
    g_autoptr(Evidence) node = fixture_node();

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        fuzz_seed(evidence_section(node, names[i])->text->str);
    fuzz_seed("GPU 0: A100 (UUID: GPU-1)\n  MIG 1g.5gb Device  0: (UUID: MIG-1)\n"
              "Unable to determine the device handle for gpu 0000:1A:00.0: Unknown Error\n"
              "Unable to determine the device handle for GPU2: 0000:2A:00.0: GPU is lost\n"
              "WARNING: infoROM is corrupted at gpu 0000:0A:00.0\n");
}

void fuzz_one(const GString *input)
{
    static const int statuses[] = { 0, 0, 0, 2, 6, 14, 15, 255 };
    int status = statuses[input->len % G_N_ELEMENTS(statuses)];

    if (fuzz_section(SECTION_LIST, status, input) == RESULT_OK)
        g_assert_nonnull(memmem(input->str, input->len, "GPU ", strlen("GPU ")));
    fuzz_section(SECTION_NVLINK, status, input);
    g_assert_cmpint(fuzz_section(SECTION_HOST, 0, input), !=, RESULT_FAULTY);
    g_assert_cmpint(fuzz_section("check-site", 0, input), ==, RESULT_OK);
    fuzz_section("check-site", 1, input);
}
