/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts add up over entries, other resources count for nothing, and a shortage is one. */
#include "fuzz.h"

#include "slurm/cluster.h"

void fuzz_seeds(void)
{
    fuzz_seed("gpu:a100:4(S:0-1,3),shard:a100:64,gpu:1g.5gb:no_consume:2K,gpu");
    fuzz_seed("gres/gpu count reported lower than configured (3 < 4)");
}

void fuzz_one(const GString *input)
{
    g_autofree char *longer = g_strconcat("gpu:h100:3(S:0,1),mps:400,gpux:9,", input->str, NULL);
    gint64 count = gres_count_gpus(input->str);
    int reported = -1;
    int configured = -1;
    g_autofree char *types = gres_list_types(input->str);

    fuzz_assert_clean(types);
    g_assert_cmpint(count, >=, 0);
    g_assert_cmpint(gres_count_gpus(longer), ==, MIN(count + 3, G_MAXINT));
    if (gres_parse_shortage(input->str, &reported, &configured))
        g_assert_true(reported >= 0 && reported < configured);
    else
        g_assert_true(reported == -1 && configured == -1);
}
