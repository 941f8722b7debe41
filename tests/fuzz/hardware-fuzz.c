/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The input is the host's section and the memo, with "\f" between them. The kernel log has a line
 * for each rule that looks into that section.
 */
#include "fuzz.h"

#include "host/host.h"
#include "util/text.h"

void fuzz_seeds(void)
{
    fuzz_seed("path=gpu 0000:0a:00.0 0000:08:01.0\npath=dead-switch 0000:c4:00.0 0000:08:01.0\n"
              "aer=0000:08:01.0 7 1 2\nbus listed\ncontroller=300 1 mc0\nmodule=3 - DIMM A\n"
              "drive=nvme0 dead pcie\nabove=nvme0 nvme1n1\nabove=nvme1n1p1 md0\ncorrupted=4\n"
              "parts listed\nmount=md0 / xfs ro\nmounts listed\n\f"
              "[boot]\nid=" FIXTURE_BOOT_ID "\nhost was read=true\nmemory corrected=1;0;0;5;2;1;\n"
              "[host]\nhost was read=true\nswitches=a;b;\ndrives=nvme0;nvme1;\n");
}

void fuzz_one(const GString *input)
{
    g_auto(GStrv) parts = g_strsplit(input->str, "\f", 2);
    g_autoptr(Evidence) evidence = fuzz_node();

    if (g_strv_length(parts) < 2)
        return;
    fixture_put(evidence, SECTION_HARDWARE, 0, parts[0]);
    fixture_put(evidence, SECTION_KERNEL, 0,
                "nvme nvme0: Disabling device after reset failure: -19\n"
                "pcieport 0000:08:01.0: DPC: containment event\n");
    text_set(&evidence->criteria->memo, parts[1]);
    fuzz_judge(evidence);
}
