/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the runs of load tests are shown: tables, JSON and metrics. */
#include "report/report.h"

#include "report/json.h"
#include "scratch.h"

#define THEN G_GINT64_CONSTANT(1700000000)

static TestRun *add_run(GPtrArray *runs, const char *node, const char *test, RunResult result)
{
    TestRun *run = test_run_new();

    run->node = g_strdup(node);
    run->test = g_strdup(test);
    run->started = THEN;
    run->limit_s = 60;
    run->result = result;
    run->ended = result == RUN_RUNNING ? 0 : THEN + 60;
    g_ptr_array_add(runs, run);
    return run;
}

static TestedGpu *add_gpu(TestRun *run, const char *pci, double compute)
{
    GpuId id = { (int)run->gpus->len, (char *)pci, NULL, (char *)"16\"5" };
    TestedGpu *gpu = tested_gpus_add(run->gpus, &id, "H100");

    gpu->tested = compute >= 0;
    gpu->speeds[MEASURE_COMPUTE] = compute;
    return gpu;
}

static GPtrArray *two_runs(void)
{
    GPtrArray *runs = test_runs_new();
    TestRun *run = add_run(runs, "gpu01", "burn", RUN_PASSED);

    add_gpu(run, "a", 52000)->speeds[MEASURE_TO_GPU] = 25.5;
    add_gpu(run, "b", 40000);
    add_gpu(run, "c", -1);
    add_run(runs, "gpu01", "burn", RUN_UNKNOWN)->detail = g_strdup("no libcuda");
    return runs;
}

static char *join(const GPtrArray *names)
{
    GString *joined = g_string_new(NULL);

    FOR_EACH (const char, name, names)
        g_string_append_printf(joined, "%s%s", joined->len ? "," : "", name);
    return g_string_free(joined, FALSE);
}

/* Expects a | between the columns, and then empties the text. */
static void assert_table(GString *out, const char *expected)
{
    g_autoptr(GRegex) gaps = g_regex_new("  +", 0, 0, NULL);
    g_autofree char *found = g_regex_replace(gaps, out->str, -1, 0, "|", 0, NULL);

    g_assert_cmpstr(found, ==, expected);
    g_string_truncate(out, 0);
}

/* Takes the value, and expects ' for each ". */
static void assert_json(json_t *value, const char *part)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_PRESERVE_ORDER);

    g_strdelimit(text, "\"", '\'');
    assert_contains(text, part);
    json_decref(value);
}

static void test_tables(void)
{
    g_autoptr(GPtrArray) runs = two_runs();
    g_autoptr(GString) out = g_string_new(NULL);

    test_runs_table(runs, FALSE, out);
    assert_table(out, "NODE|TEST|RESULT|GPUS TESTED|COMPUTE Gop/s|TO GPU GB/s|DETAIL\n"
                      "gpu01|burn|passed|2 of 3|40000-52000|25.5\n"
                      "gpu01|burn|unknown|-|-|-|no libcuda\n");
    test_runs_render_history(runs, "GPU01", out);
    assert_table(out, "\nTESTED|TEST|RESULT|GPUS TESTED|COMPUTE Gop/s|TO GPU GB/s|DETAIL\n"
                      "2023-11-14 22:14|burn|passed|2 of 3|40000-52000|25.5\n"
                      "2023-11-14 22:14|burn|unknown|-|-|-|no libcuda\n");
    g_ptr_array_remove_index(((TestRun *)runs->pdata[0])->gpus, 0);
    test_runs_render_history(runs, "165", out);
    assert_table(out, "\nTESTED|NODE|SLOT|TEST|NODE'S RESULT|GPU TESTED|COMPUTE Gop/s|DETAIL\n"
                      "2023-11-14 22:14|gpu01|b|burn|passed|yes|40000\n"
                      "2023-11-14 22:14|gpu01|c|burn|passed|no|-\n");
}

static void test_json(void)
{
    g_autoptr(GPtrArray) runs = two_runs();

    assert_json(json_test_run(runs->pdata[0]),
                "'index':0,'model':'H100','tested':true,'speeds':{'compute':52000.0,'to_gpu':25.5,"
                "'from_gpu':null,'peer':null,'bus':null}}");
    assert_json(json_test_run(runs->pdata[1]),
                "{'node':'gpu01','test':'burn','origin':'manual','job':null,'started':1700000000,"
                "'ended':1700000060,'result':'unknown','detail':'no libcuda','gpus':[]}");
}

static void test_status(void)
{
    g_autoptr(GPtrArray) runs = two_runs();
    g_autoptr(GPtrArray) overdue = overdue_tests_new();
    g_autoptr(GString) out = g_string_new(NULL);
    Status status = { .now = THEN + 661, .open_runs = runs, .overdue = overdue };

    test_runs_render_status(&status, join, out);
    assert_table(out, "");
    add_run(runs, "gpu02", "burn", RUN_RUNNING)->job = 88;
    add_run(runs, "gpu03", "diag", RUN_RUNNING)->limit_s = 61;
    overdue_tests_add(overdue, "gpu04", "diag", status.now - 5);
    overdue_tests_add(overdue, "gpu05", "burn", status.now - 10);
    overdue_tests_add(overdue, "gpu06", "burn", 0);
    overdue_tests_add(overdue, "gpu07", "burn", status.now - 20);
    test_runs_render_status(&status, join, out);
    assert_table(out, "\nUNDER TEST|TEST|ORIGIN|JOB|SINCE|FOR|STATE\n"
                      "gpu02|burn|manual|88|2023-11-14 22:13|11m 1s|waiting to be collected\n"
                      "gpu03|diag|manual|-|2023-11-14 22:13|11m 1s|running\n"
                      "\nOVERDUE|TEST|UNTESTED FOR\n"
                      "gpu06|burn|never tested\ngpu07,gpu05|burn|up to 20s\ngpu04|diag|5s\n");
    assert_json(json_tests_running(runs, status.now),
                "[{'node':'gpu02','test':'burn','origin':'manual','job':88,'started':1700000000,"
                "'uncollected':true},{'node':'gpu03'");
    assert_json(json_tests_overdue(overdue), "{'node':'gpu06','test':'burn','last':null}");
}

static void assert_test_samples(const Metrics *metrics, const char *expected)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GRegex) others =
        g_regex_new("^gpu_checker_(?=test)|^.*\n", G_REGEX_MULTILINE, 0, NULL);

    metrics_render(metrics, out);
    g_autofree char *found = g_regex_replace(others, out->str, -1, 0, "", 0, NULL);
    g_strdelimit(found, "\"", '\'');
    g_assert_cmpstr(found, ==, expected);
}

static void test_metrics(void)
{
    g_autoptr(GPtrArray) runs = two_runs();
    g_autoptr(GPtrArray) open = two_runs();
    g_autoptr(GPtrArray) overdue = overdue_tests_new();
    g_autoptr(GPtrArray) cases = case_array_new();
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    LoadTest burn = { .name = (char *)"burn" };
    Metrics metrics = {
        .cases = cases, .tests = tests, .latest_runs = runs, .open_runs = open, .overdue = overdue
    };

    case_array_add(cases, node_new("gpu01"));
    add_gpu(runs->pdata[0], "b", 41000);
    add_gpu(add_run(runs, "gpu01", "removed", RUN_PASSED), "a", 1);
    add_gpu(add_run(runs, "gpu02", "burn", RUN_PASSED), "a", 1);
    add_run(open, "gpu01", "burn", RUN_RUNNING);
    add_run(open, "gpu02", "burn", RUN_RUNNING);
    overdue_tests_add(overdue, "gpu01", "burn", 0);
    overdue_tests_add(overdue, "gpu02", "burn", 0);
    assert_test_samples(&metrics, "");
    g_ptr_array_add(tests, &burn);
    assert_test_samples(
        &metrics, "tests_running{test='burn'} 1\n"
                  "tests_overdue{test='burn'} 1\n"
                  "test_last_run_timestamp_seconds{node='gpu01',test='burn'} 1700000060\n"
                  "test_last_result{node='gpu01',test='burn',result='unknown'} 1\n"
                  "test_compute_operations_per_second{node='gpu01',test='burn',pci='a',uuid='',"
                  "serial='16\\'5'} 52000000000000\n"
                  "test_compute_operations_per_second{node='gpu01',test='burn',pci='b',uuid='',"
                  "serial='16\\'5'} 40000000000000\n"
                  "test_bandwidth_bytes_per_second{node='gpu01',test='burn',pci='a',uuid='',"
                  "serial='16\\'5',measure='to_gpu'} 25500000000\n");
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/runs/tables", test_tables);
    g_test_add_func("/report/runs/json", test_json);
    g_test_add_func("/report/runs/status", test_status);
    g_test_add_func("/report/runs/metrics", test_metrics);
    return g_test_run();
}
