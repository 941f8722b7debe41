/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The input is the list of adapters, their readings and the memo, with "\f" between them. It is
 * judged and compared twice, so that the memo that this writes is read too. With no history and no
 * settings, no port makes a fault.
 */
#include "fuzz.h"

#include "check/check.h"
#include "network/network.h"
#include "util/text.h"

#define LISTING                                                                                    \
    "port=mlx5_0 1 InfiniBand 0000:e0:00.0 - MT4129 A\nport=a 2 Ethernet 0000:e1:00.1 default B\n" \
    "port=b 1 InfiniBand - - MT4129 A\nlisted\n\f"

void fuzz_seeds(void)
{
    fuzz_seed(LISTING "port=mlx5_0 1" FIXTURE_PORT_UP "\nport=a 2" FIXTURE_PORT_DOWN
                      "\nbridge=b 1\n\f");
    fuzz_seed(LISTING
              "port=mlx5_0 1" FIXTURE_PORT_DOWN "\nport=b 1" FIXTURE_PORT_UP "\n\f"
              "[boot]\nid=" FIXTURE_BOOT_ID
              "\nports counted=true\n[handback]\nresumes=1\nwas ours=true\n"
              "[ports]\nseen=5\nrecords=0000:e0:00.0 mlx5_0 1 InfiniBand 3 400000 0 0 0 0 9 4 1 2 "
              "0 0 0 0 0 0 0;"
              "0000:11:00.0 mlx5_7 1 Ethernet 3 2500 1 1 7 0 0 0 0 0 0 -1 -1 -1 -1 -1 -1;\n");
}

void fuzz_one(const GString *input)
{
    g_auto(GStrv) parts = g_strsplit(input->str, "\f", 3);
    g_autoptr(Evidence) evidence = fuzz_node();
    g_autoptr(GPtrArray) cases = case_array_new();
    Case *c = case_array_add(cases, node_new("gpu01"));

    if (g_strv_length(parts) < 3)
        return;
    fixture_put(evidence, SECTION_ADAPTERS, 0, parts[0]);
    fixture_put(evidence, SECTION_PORTS, 0, parts[1]);
    evidence->criteria->expect.ports = -1;
    g_assert_cmpint(fuzz_judge(evidence), !=, RESULT_FAULTY);
    evidence->criteria->expect.ports = 2;
    text_set(&c->history->memo, parts[2]);
    for (int sweep = 0; sweep < 2; sweep++) {
        text_set(&evidence->criteria->memo, c->history->memo);
        fuzz_judge(evidence);
        examine_judge(c, evidence);
        FOR_EACH (const Port, port, c->snapshot->ports)
            fuzz_assert_clean(port->id.name);
        g_ptr_array_unref(sources_compare(cases, 10));
    }
}
