/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's GRES strings, and its reason for a node with too few GPUs. */
#include "slurm/cluster.h"

static void test_count(void)
{
    static const struct {
        const char *gres;
        int gpus;
    } cases[] = {
        { NULL, 0 },
        { "", 0 },
        { "gpu", 1 },
        { "gpu:h200", 1 },
        { "gpu:0", 0 },
        { "gpu:6", 6 },
        { "gpu:4090:5", 5 },
        { "gpu:2k", 2048 },
        { "gpu:l4:no_consume:3(S:0-1,3),gpu:t4:2(S:2),shard:l4:30", 5 },
        { "gpu:h100_2g.20gb:3,gpu:2g.20gb", 4 },
        { "gpuram:80G,fpga:gpu:2,mps:100", 0 },
        { "gpu:99999999999999999999P,gpu:1P", G_MAXINT },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(gres_count_gpus(cases[i].gres), ==, cases[i].gpus);
}

static void test_types(void)
{
    static const char *const cases[][2] = {
        { NULL, NULL },
        { "gpu:4(S:0-1),gpu:no_consume:2,shard:l4:30", NULL },
        { "gpu:4090:5", "4090:5" },
        { "gpu:l4:no_consume:3(S:0-1,3),gpu:h100_2g.20gb:2(S:2)", "l4:3,h100_2g.20gb:2" },
        { "gpu:a\033;b:1", "a__b:1" },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *types = gres_list_types(cases[i][0]);

        g_assert_cmpstr(types, ==, cases[i][1]);
    }
}

static void test_shortage(void)
{
    int has = -1;
    int wants = -1;

    g_assert_false(gres_parse_shortage(NULL, &has, &wants));
    g_assert_false(gres_parse_shortage("Low RealMemory", &has, &wants));
    g_assert_false(gres_parse_shortage("gres/gpumem count reported lower than configured (1 < 2)",
                                       &has, &wants));
    g_assert_false(
        gres_parse_shortage("gres/gpu count reported lower than configured (1 <", &has, &wants));
    g_assert_cmpint(has, ==, -1);
    g_assert_true(gres_parse_shortage(
        "Low RealMemory, gres/gpu count reported lower than configured (0 < 16)", &has, &wants));
    g_assert_cmpint(has, ==, 0);
    g_assert_cmpint(wants, ==, 16);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gres/count", test_count);
    g_test_add_func("/gres/types", test_types);
    g_test_add_func("/gres/shortage", test_shortage);
    return g_test_run();
}
