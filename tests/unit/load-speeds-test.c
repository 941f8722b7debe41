/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which GPUs count as slow. */
#include "loadtest/speeds.h"
#include "util/text.h"

/* The speeds are separated by spaces. */
static TestRun *add_run(GPtrArray *runs, Measure measure, const char *speeds)
{
    g_auto(GStrv) words = text_split(speeds, " ");
    TestRun *run = test_run_new();

    run->node = g_strdup_printf("gpu%u", runs->len);
    run->test = g_strdup("burn");
    run->setup = g_strdup("same");
    for (int i = 0; words[i]; i++) {
        g_autofree char *pci = g_strdup_printf("0000:%02x:00.0", i);

        tested_gpus_add(run->gpus, &(GpuId){ .index = i, .pci = pci }, "H100")->speeds[measure] =
            g_ascii_strtod(words[i], NULL);
    }
    g_ptr_array_add(runs, run);
    return run;
}

/* `expected` has NODE:INDEX for each slow GPU, with -1 for a whole node. */
static void expect_slow(const GPtrArray *runs, const char *expected)
{
    g_autoptr(Speeds) speeds = speeds_new(runs);
    g_autoptr(GString) found = g_string_new(NULL);

    FOR_EACH (const TestRun, run, runs) {
        g_autoptr(GPtrArray) slow = speeds_find_slow(speeds, run);

        FOR_EACH (const TestProblem, problem, slow)
            g_string_append_printf(found, "%s%s:%d", found->len ? " " : "", run->node,
                                   problem->gpu.index);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_in_one_node(void)
{
    static const char *const cases[][2] = {
        { "100 100 100 90", "gpu0:3" }, { "100 100 100 90.1", "" },
        { "100 100 50", "" },           { "100 100 -1 50", "" },
        { "100 100 100 300", "" },      { "17.3 15.57 17.3 17.3 17.3", "gpu0:1" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) runs = test_runs_new();

        add_run(runs, MEASURE_COMPUTE, cases[i][0]);
        expect_slow(runs, cases[i][1]);
    }
}

static void test_across_nodes(void)
{
    g_autoptr(GPtrArray) runs = test_runs_new();
    TestRun *odd = add_run(runs, MEASURE_COMPUTE, "80 80");

    add_run(runs, MEASURE_COMPUTE, "100");
    expect_slow(runs, "");
    add_run(runs, MEASURE_COMPUTE, "100 100");
    expect_slow(runs, "gpu0:0 gpu0:1");
    text_set(&((TestedGpu *)odd->gpus->pdata[0])->model, "A100");
    expect_slow(runs, "gpu0:1");
    text_set(&odd->setup, "another version");
    expect_slow(runs, "");
}

static void test_copies_by_slot(void)
{
    g_autoptr(GPtrArray) runs = test_runs_new();

    add_run(runs, MEASURE_TO_GPU, "50 50 50 25");
    expect_slow(runs, "gpu0:3");
    add_run(runs, MEASURE_TO_GPU, "50 50 50 25");
    add_run(runs, MEASURE_TO_GPU, "50 50 50 25");
    add_run(runs, MEASURE_TO_GPU, "50 40 50 25");
    expect_slow(runs, "gpu3:1");
}

static void test_bus_is_the_nodes(void)
{
    g_autoptr(GPtrArray) runs = test_runs_new();

    add_run(runs, MEASURE_BUS, "230 230 230 230");
    add_run(runs, MEASURE_BUS, "150 150 150 150");
    add_run(runs, MEASURE_BUS, "232 232 232 232");
    expect_slow(runs, "gpu1:-1");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/speeds/in-one-node", test_in_one_node);
    g_test_add_func("/speeds/across-nodes", test_across_nodes);
    g_test_add_func("/speeds/copies-by-slot", test_copies_by_slot);
    g_test_add_func("/speeds/bus-is-the-nodes", test_bus_is_the_nodes);
    return g_test_run();
}
