/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The readers of load tests, and the match with a node's GPUs. All the output here is made up. */
#include <string.h>

#include "loadtest/readers/readers.h"
#include "util/array.h"
#include "util/text.h"

typedef struct {
    const char *output; /* with ` for a double quote */
    int status;
    const char *outline; /* see outline_of() */
    const char *unknown; /* a part of it; NULL if there must be none */
} Example;

/* GPU N is at 0000:0N:00.0, and is GPU-N. */
static GPtrArray *node_with(const char *serial_list)
{
    g_auto(GStrv) serials = text_split(serial_list, " ");
    GPtrArray *gpus = tested_gpus_new();

    for (int i = 0; serials[i]; i++) {
        g_autofree char *pci = g_strdup_printf("0000:%02x:00.0", i);
        g_autofree char *uuid = g_strdup_printf("GPU-%d", i);

        tested_gpus_add(gpus, &(GpuId){ i, pci, uuid, serials[i] }, NULL);
    }
    return gpus;
}

static GPtrArray *usual_node(void)
{
    return node_with("1000 1001 1002");
}

/* T or - for whether each GPU was tested, and then each problem, with its GPU if it has one. */
static char *outline_of(const TestReport *report, const GPtrArray *node)
{
    static const char *const kinds[] = { "arithmetic", "memory",  "copy",
                                         "failure",    "warning", "setup" };
    GString *outline = g_string_new(NULL);

    FOR_EACH (const TestedGpu, gpu, node)
        g_string_append_c(outline, gpu->tested ? 'T' : '-');
    FOR_EACH (const TestProblem, problem, report->problems) {
        g_string_append_printf(outline, " %s", kinds[problem->kind]);
        if (gpu_id_is_known(&problem->gpu))
            g_string_append_printf(outline, "@%s", problem->gpu.uuid + strlen("GPU-"));
    }
    return g_string_free(outline, FALSE);
}

static TestReport *check(TestFormat format, const Example *example, const GPtrArray *node)
{
    GString *output = g_string_new(example->output);

    g_strdelimit(output->str, "`", '"');
    TestReport *report = test_report_read(format, output, example->status);

    test_report_match(report, node);
    g_autofree char *outline = outline_of(report, node);

    g_test_message("%.300s\n=> %s", output->str, text_or_empty(report->unknown));
    g_assert_cmpstr(outline, ==, example->outline);
    if (example->unknown)
        g_assert_nonnull(strstr(text_or_empty(report->unknown), example->unknown));
    else
        g_assert_null(report->unknown);
    g_string_free(output, TRUE);
    return report;
}

static void check_all(TestFormat format, const Example *examples)
{
    for (const Example *example = examples; example->output; example++) {
        g_autoptr(GPtrArray) node = usual_node();

        test_report_free(check(format, example, node));
    }
}

static char *fixture(const char *name)
{
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "fixtures", "load", name, NULL);
    char *text = NULL;

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static double speed_of(const GPtrArray *node, int index, Measure measure)
{
    return ((const TestedGpu *)node->pdata[index])->speeds[measure];
}

static const char *first_problem(const TestReport *report)
{
    return ((const TestProblem *)report->problems->pdata[0])->text;
}

static void test_dcgmi_3_1(void)
{
    g_autofree char *output = fixture("dcgmi-3.1.json");
    g_autoptr(GPtrArray) node = usual_node();
    g_autoptr(TestReport) report =
        check(FORMAT_DCGMI, &(Example){ output, 205, "TTT failure@2 memory@1", NULL }, node);

    g_assert_cmpfloat(speed_of(node, 0, MEASURE_COMPUTE), ==, 9100.5);
    g_assert_cmpfloat(speed_of(node, 1, MEASURE_COMPUTE), ==, -1);
    g_assert_null(report->version);
}

static void test_dcgmi_3_3(void)
{
    g_autofree char *output = fixture("dcgmi-3.3.json");
    g_autoptr(GPtrArray) node = usual_node();
    g_autoptr(TestReport) report =
        check(FORMAT_DCGMI, &(Example){ output, 205, "TTT setup@0 setup@2 warning@1 copy@2", NULL },
              node);

    g_assert_cmpfloat(speed_of(node, 0, MEASURE_FROM_GPU), ==, 24.5);
    g_assert_cmpfloat(speed_of(node, 0, MEASURE_TO_GPU), ==, 23.25);
    g_assert_cmpstr(report->version, ==, "3.3.9");
}

static void test_dcgmi_4(void)
{
    g_autofree char *output = fixture("dcgmi-4.5.json");
    g_autofree char *iterations =
        g_strdup_printf("note {1}\n{`iterations`:[%s,%s]}\n\xff done }", output, output);
    g_autofree char *cut = g_strndup(output, strstr(output, "NvSwitch") - output);
    g_autoptr(GPtrArray) node = usual_node();
    g_autoptr(TestReport) report =
        check(FORMAT_DCGMI, &(Example){ output, 205, "TTT arithmetic@1 failure", NULL }, node);

    g_assert_cmpfloat(speed_of(node, 0, MEASURE_COMPUTE), ==, 41000.25);
    g_assert_cmpstr(report->version, ==, "4.5.2");
    g_assert_null(((const TestedGpu *)report->gpus->pdata[2])->id.serial);
    check_all(FORMAT_DCGMI, (Example[]){ { iterations, 205, "TTT arithmetic@1 failure", NULL },
                                         { cut, -1, "--- arithmetic@1", "was stopped" },
                                         { 0 } });
}

#define DOCUMENT(categories) "{`DCGM Diagnostic`:{`test_categories`:[" categories "]}}"
#define CATEGORY(name, tests) "{`category`:`" name "`,`tests`:[" tests "]}"
#define TEST(name, results) "{`name`:`" name "`,`results`:[" results "]}"
#define CHECKS(results) CATEGORY("Deployment", TEST("software", results))
#define LOAD(results) CATEGORY("Hardware", TEST("memory", results))
#define RESULT(gpu, status, more)                                                                  \
    "{`entity_group`:`GPU`,`entity_id`:" #gpu ",`status`:`" status "`" more "}"
#define ERROR(id, category, severity)                                                              \
    ",`warnings`:[{`error_id`:" #id ",`error_category`:" #category ",`error_severity`:" #severity  \
    ",`warning`:`words`}]"
#define PASS(gpu) RESULT(gpu, "Pass", "")
#define SKIP(gpu) RESULT(gpu, "Skip", "")
#define FAIL(gpu, ...) RESULT(gpu, "Fail", ERROR(__VA_ARGS__))
#define OLD_FAIL(more) DOCUMENT(LOAD("{`gpu_ids`:`1`,`status`:`Fail`" more "}"))

static void test_dcgmi_errors(void)
{
    static const Example examples[] = {
        { DOCUMENT(LOAD(FAIL(1, 58, 10, 2))), 205, "-T- memory@1", NULL },
        { DOCUMENT(LOAD(FAIL(1, 80, 10, 6))), 226, "-T- failure@1", NULL },
        { DOCUMENT(LOAD(FAIL(1, 101, 5, 2))), 205, "-T- warning@1", NULL },
        { DOCUMENT(LOAD(FAIL(1, 999, 13, 2))), 205, "-T- failure@1", NULL },
        { DOCUMENT(LOAD(FAIL(1, 999, 13, 4))), 226, "-T- warning@1", NULL },
        { DOCUMENT(LOAD(FAIL(1, 999, 16, 2))), 205, "---", "could not run its memory test: words" },
        { DOCUMENT(LOAD(FAIL(1, 55, 10, 2))), 205, "---", "could not run" },
        { DOCUMENT(LOAD(RESULT(1, "Fail", ""))), 0, "---", "gave no reason" },
        { DOCUMENT(LOAD(RESULT(1, "Pass", ERROR(56, 10, 1)))), 0, "---", "could not run" },
        { DOCUMENT(LOAD(RESULT(1, "Pass", ",`info`:[`Couldn't allocate at least 75%`]"))), 0, "---",
          "75%" },
        { DOCUMENT(CHECKS(FAIL(0, 24, 4, 2)) "," LOAD(PASS(0))), 205, "T-- setup@0", NULL },
        { DOCUMENT(CHECKS(FAIL(0, 25, 8, 6)) "," LOAD(PASS(0))), 226, "T--", "could not run" },
        { DOCUMENT(LOAD(
              PASS(0) ",{`entity_group`:`CPU`,`entity_id`:1,`status`:`Fail`" ERROR(95, 7, 2) "}")),
          205, "T-- failure", NULL },
        { OLD_FAIL(",`warnings`:`words`,`error_id`:79"), 205, "-T- memory@1", NULL },
        { OLD_FAIL(",`warnings`:`words`"), 226, "---", "unknown error: words" },
        { OLD_FAIL(",`warnings`:`Error using CUDA API cuCtxCreate`"), 226, "---", "cuCtxCreate" },
        { OLD_FAIL(",`warnings`:`Detected nonfatal errors on NvSwitch 1`"), 226, "---", "unknown" },
        { 0 },
    };

    check_all(FORMAT_DCGMI, examples);
}

static void test_dcgmi_coverage(void)
{
    static const Example examples[] = {
        { DOCUMENT(CHECKS("{`status`:`Pass`}")), 0, "TTT", NULL },
        { DOCUMENT(CHECKS(FAIL(0, 29, 8, 5) "," PASS(1))), 226, "TT- setup@0", NULL },
        { DOCUMENT(CHECKS(FAIL(0, 22, 4, 5))), 226, "--- setup@0", "ran no load test" },
        { DOCUMENT(LOAD(PASS(0)) "," LOAD(RESULT(0, "Skip", ERROR(90, 7, 5)))), 0, "T-- setup@0",
          NULL },
        { DOCUMENT(CHECKS(PASS(0)) "," LOAD(SKIP(0))), 0, "---", "is_allowed" },
        { DOCUMENT(LOAD(PASS(0) "," SKIP(1) "," PASS(2))), 0, "T-T", "on GPU 1" },
        { DOCUMENT(LOAD(PASS(0))), 226, "T--", "exit status 226" },
        { DOCUMENT(LOAD(PASS(0))), 137, "T--", "signal 9" },
        { DOCUMENT(LOAD(PASS(0))) "{`DCGM Diagnostic`:{", 0, "---", "missing or damaged" },
        { DOCUMENT(""), 0, "---", "no results" },
        { "{`DCGM Diagnostic`:{`runtime_error`:`no MIG`}}", 226, "---", "could not run: no MIG" },
        { "Error: unable to connect\n", 235, "---", "host engine: Error: unable to connect" },
        { "| memory | Pass |\n", 0, "---", "(-j)" },
        { "sh: dcgmi: command not found\n", 127, "---", "command not found" },
        { 0 },
    };

    check_all(FORMAT_DCGMI, examples);
}

static void test_many_warnings_hide_no_fault(void)
{
    GString *output = g_string_new("{`name`:`pcie`,`results`:[");

    for (int i = 0; i < 1000; i++)
        g_string_append_printf(output, "{`gpu_id`:0,`status`:`Fail`,`warnings`:`Detected XID %d`},",
                               i);
    g_string_append(output, FAIL(0, 86, 13, 2) "]}");
    check_all(FORMAT_DCGMI,
              (Example[]){ { output->str, 205, "T-- warning@0 warning@0 warning@0 copy@0", NULL },
                           { 0 } });
    g_string_free(output, TRUE);
}

static void test_gpu_burn_speeds(void)
{
    g_autofree char *output = fixture("gpu-burn.txt");
    g_autoptr(GPtrArray) node = usual_node();
    g_autoptr(TestReport) report =
        check(FORMAT_GPU_BURN, &(Example){ output, 0, "TTT arithmetic@1", NULL }, node);

    g_assert_cmpfloat(speed_of(node, 0, MEASURE_COMPUTE), ==, 1002);
    g_assert_cmpfloat(speed_of(node, 2, MEASURE_COMPUTE), ==, 1011);
    g_assert_cmpstr(report->version, ==, "FLOATS, Tensor Cores");
}

#define PROGRESS(percent, products, errors)                                                        \
    "\r" #percent ".0%  proc'd: " #percent " (9 Gflop/s) - " #products " (9 Gflop/s) - " #percent  \
    " (9 Gflop/s)   errors: 0 - " errors "- 0   temps: 1 C - 1 C - 1 C "
#define SUMMARY(word) "\n\nTested 3 GPUs:\n\tGPU 0: OK\n\tGPU 1: " word "\n\tGPU 2: OK\n"

static void test_gpu_burn_first_round_has_no_speed(void)
{
    const char *output = "thus performing 20 iterations\n" PROGRESS(100, 20, "0 ") SUMMARY("OK");
    g_autoptr(GPtrArray) node = usual_node();

    test_report_free(check(FORMAT_GPU_BURN, &(Example){ output, 0, "TTT", NULL }, node));
    g_assert_cmpfloat(speed_of(node, 0, MEASURE_COMPUTE), ==, 9);
    g_assert_cmpfloat(speed_of(node, 1, MEASURE_COMPUTE), ==, -1);
}

static void test_gpu_burn(void)
{
    static const Example examples[] = {
        { PROGRESS(100, 5, "0 ") SUMMARY("FAULTY"), 0, "TTT arithmetic@1", NULL },
        { PROGRESS(50, 5, "0 ") PROGRESS(100, -1, "77  (DIED!)") SUMMARY("FAULTY"), 0, "T-T",
          "GPU 1 died" },
        { PROGRESS(50, 5, "3  (WARNING!)") PROGRESS(100, -1, "2  (DIED!)") SUMMARY("FAULTY"), 0,
          "T-T arithmetic@1", "GPU 1 died" },
        { "Couldn't init a GPU test\n" PROGRESS(100, 0, "8  (WARNING!)") SUMMARY("FAULTY"), 0,
          "T-T", "did no work: Couldn't init" },
        { PROGRESS(10, 1, "0 ") PROGRESS(20, 2, "0 ") PROGRESS(30, 3, "0 ") PROGRESS(100, 3, "0 ")
              SUMMARY("OK"),
          0, "T-T", "GPU 1 stopped working" },
        { PROGRESS(4, 1, "0 ") PROGRESS(100, 1, "0 ") SUMMARY("OK"), 0, "T-T",
          "GPU 1 stopped working" },
        { PROGRESS(10, 1, "0 ") PROGRESS(20, 2, "0 ") PROGRESS(30, 3, "0 ") PROGRESS(40, 4, "0 ")
              PROGRESS(50, 5, "0 ") PROGRESS(60, 6, "0 ") PROGRESS(100, 6, "0 ") SUMMARY("OK"),
          0, "T-T", "GPU 1 stopped working" },
        { PROGRESS(40, 1, "0 ") PROGRESS(100, 1, "0 ") SUMMARY("OK"), 0, "TTT", NULL },
        { PROGRESS(50, 5, "3  (WARNING!)") "\r60.0%  proc'd: 6", -1, "--- arithmetic@1",
          "stopped" },
        { PROGRESS(10, 1, "0 ") "\r20.0%  proc'd: 2 (9 Gflop/s)   errors: 4  (WARNING!)\n" PROGRESS(
              100, 5, "0 ") SUMMARY("OK"),
          0, "TTT", NULL },
        { PROGRESS(50, 5, "0 ") "Failure during compute: ECC\n" PROGRESS(100, -1, "-1  (DIED!)")
              SUMMARY("FAULTY"),
          0, "T-T", "died: Failure during compute: ECC" },
        { PROGRESS(100, 5, "0 "), 0, "---", "gave no result" },
        { PROGRESS(100, 5, "0 ") SUMMARY("OK"), 1, "TTT", "exit status 1" },
        { SUMMARY("OK"), 0, "---", "did no work" },
        { "No CUDA devices\n", 19, "---", "tested no GPU: No CUDA devices" },
        { 0 },
    };

    check_all(FORMAT_GPU_BURN, examples);
}

static void test_gpu_burn_lines_are_long(void)
{
    GString *output = g_string_new(NULL);

    while (output->len < 1000000)
        g_string_append(output, PROGRESS(50, 5, "0 "));
    g_string_append(output, PROGRESS(100, -1, "1  (DIED!)") SUMMARY("FAULTY"));
    check_all(FORMAT_GPU_BURN, (Example[]){ { output->str, 0, "T-T", "died" }, { 0 } });
    g_string_free(output, TRUE);
}

static void test_nccl_speed(void)
{
    g_autofree char *output = fixture("nccl.txt");
    g_autoptr(GPtrArray) node = usual_node();
    g_autoptr(TestReport) report =
        check(FORMAT_NCCL_TESTS, &(Example){ output, 0, "-TT", NULL }, node);

    g_assert_cmpfloat(speed_of(node, 0, MEASURE_BUS), ==, -1);
    g_assert_cmpfloat(speed_of(node, 2, MEASURE_BUS), ==, 160.5);
    g_assert_cmpstr(report->version, ==, "2 ranks, 4096 bytes");
}

#define RANK(n, host) "#  Rank " #n " Pid 9 on " host " device " #n " [0x00] Made-up GPU\n"
#define RANKS RANK(0, "a") RANK(1, "a") RANK(2, "a")
#define HEADING "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
#define ROW(wrong) "  64 16 float sum -1 1.5 4.00 6.00 0 1.5 4.00 6.00 " wrong "\n"
#define OLD_TABLE                                                                                  \
    "# size count type redop time algbw busbw error time algbw busbw error\n"                      \
    "  64 16 float sum 1.5 4.00 6.00 2e-07 1.5 4.00 6.00 1e+00\n"
#define CLOSING(bounds, bandwidth)                                                                 \
    "# Out of bounds values : " bounds "\n# Avg bus bandwidth : 6 " bandwidth "\n"
#define PASSED CLOSING("0 OK", "")

static void test_nccl(void)
{
    static const Example examples[] = {
        { RANKS HEADING ROW("0") PASSED, 0, "TTT", NULL },
        { RANKS HEADING ROW("12") CLOSING("1 FAILED", ""), 7, "TTT copy", NULL },
        { RANKS HEADING ROW("1.04858e+06"), -1, "--- copy", "stopped" },
        { RANKS HEADING "  64 16 float sum -1 1.5 4.00 6.00 3", -1, "--- copy", "stopped" },
        { RANKS HEADING "  32 8 float sum -1 1.5 4.00 6.00\n  17016 4.00 6.00 0\n" ROW("0") PASSED,
          0, "TTT", NULL },
        { RANKS HEADING ROW("0") CLOSING("0 OK", "FAILED"), 7, "TTT warning", NULL },
        { RANKS OLD_TABLE PASSED, 0, "TTT", NULL },
        { RANKS OLD_TABLE CLOSING("2 FAILED", ""), 1, "TTT copy", NULL },
        { RANKS "# size count type redop root time algbw busbw #wrong i_min time algbw busbw "
                "#wrong i_min\n  64 16 float sum -1 15 4.00 6.00 0 14 15 4.00 6.00 0 14\n" PASSED,
          0, "TTT", NULL },
        { "# nThread 1 nGpus 3\n" HEADING ROW("0") PASSED, 0, "TTT", NULL },
        { RANK(0, "a") RANK(1, "a") HEADING ROW("0") PASSED, 0, "---", NULL },
        { RANK(0, "a") HEADING ROW("0") PASSED, 0, "---", "one GPU" },
        { RANK(0, "a") RANK(1, "b") HEADING ROW("5") PASSED, 0, "---", "several hosts" },
        { RANKS HEADING ROW("0"), 0, "---", "did not finish" },
        { RANKS HEADING ROW("0") PASSED HEADING, 0, "---", "did not finish" },
        { RANKS HEADING PASSED, 0, "---", "no results" },
        { RANKS HEADING "  64 16 float sum -1 1.5 inf inf 0 1.5 inf inf 0\n" PASSED, 0, "---",
          "no bus bandwidth" },
        { RANKS HEADING ROW("0") PASSED, 7, "---", "exit status 7" },
        { RANKS "a: Test NCCL failure x.cu:1 'internal error'\n", 3, "---", "'internal error'" },
        { 0 },
    };

    check_all(FORMAT_NCCL_TESTS, examples);
}

static void test_exit_status(void)
{
    static const Example examples[] = {
        { "FAILED", 0, "TTT", NULL },
        { "", 1, "--- failure", NULL },
        { "", 128, "--- failure", NULL },
        { "", 124, "---", "timed out" },
        { "sh: x: Permission denied", 126, "---", "Permission denied" },
        { "sh: x: not found", 127, "---", "could not start" },
        { "../" TEST_SCRIPT_NAME ": 1: cd: can't cd to /x\n", 2, "---", "could not start" },
        { "../" TEST_SCRIPT_NAME ": 1: x: not found\nloss is NaN\n", 1, "--- failure", NULL },
        { "", 139, "---", "signal 11" },
        { "", 255, "---", "exit status 255" },
        { "", -1, "---", "stopped" },
        { 0 },
    };
    g_autoptr(GPtrArray) node = usual_node();
    g_autoptr(TestReport) report =
        check(FORMAT_EXIT_STATUS, &(Example){ "one\n\ttwo\033\n", 3, "--- failure", NULL }, node);

    g_assert_cmpstr(first_problem(report), ==, "exit status 3: one two\\x1b");
    check_all(FORMAT_EXIT_STATUS, examples);
}

static void test_match_by_serial(void)
{
    static const struct {
        const char *serials;
        const char *outline;
    } nodes[] = {
        { "1002 1000 1001", "TTT setup@1 setup@0 warning@2 copy@0" },
        /* No serial is known, so nothing speaks against the numbers. */
        { "7 8 9", "TTT setup@0 setup@2 warning@1 copy@2" },
        /* One GPU has another number, so the third cannot be told. */
        { "1001 1000 9", "TT- setup@1 setup warning@0 copy" },
        /* Two GPUs on one board. */
        { "1000 1002 1002", "TTT setup@0 setup@2 warning@1 copy@2" },
        { "1002 1002 9", "TT- setup@0 setup warning@1 copy" },
    };
    g_autofree char *output = fixture("dcgmi-3.3.json");

    for (gsize i = 0; i < G_N_ELEMENTS(nodes); i++) {
        g_autoptr(GPtrArray) node = node_with(nodes[i].serials);

        test_report_free(
            check(FORMAT_DCGMI, &(Example){ output, 205, nodes[i].outline, NULL }, node));
    }
}

static void test_match_with_hidden_gpus(void)
{
    const char *unlisted = PROGRESS(100, 5, "0 ") SUMMARY("FAULTY");
    g_autofree char *listed = g_strconcat("GPU 0: A (UUID: GPU-1)\nGPU 1: A (UUID: GPU-2)\n"
                                          "GPU 2: A (UUID: GPU-3)\n",
                                          unlisted, NULL);
    g_autofree char *overlisted = g_strconcat("GPU 3: A (UUID: GPU-0)\n", listed, NULL);
    g_autoptr(GPtrArray) node = node_with("1 2 3 4");
    g_autoptr(TestReport) unmatched =
        check(FORMAT_GPU_BURN, &(Example){ overlisted, 0, "---- arithmetic", NULL }, node);
    g_autoptr(TestReport) matched =
        check(FORMAT_GPU_BURN, &(Example){ listed, 0, "-TTT arithmetic@2", NULL }, node);

    g_assert_true(g_str_has_prefix(first_problem(unmatched), "the test's GPU 1: "));
    g_assert_null(strstr(first_problem(matched), "GPU 1"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/load-readers/dcgmi/3.1", test_dcgmi_3_1);
    g_test_add_func("/load-readers/dcgmi/3.3", test_dcgmi_3_3);
    g_test_add_func("/load-readers/dcgmi/4", test_dcgmi_4);
    g_test_add_func("/load-readers/dcgmi/errors", test_dcgmi_errors);
    g_test_add_func("/load-readers/dcgmi/coverage", test_dcgmi_coverage);
    g_test_add_func("/load-readers/dcgmi/many-warnings", test_many_warnings_hide_no_fault);
    g_test_add_func("/load-readers/gpu-burn/verdicts", test_gpu_burn);
    g_test_add_func("/load-readers/gpu-burn/speeds", test_gpu_burn_speeds);
    g_test_add_func("/load-readers/gpu-burn/first-round", test_gpu_burn_first_round_has_no_speed);
    g_test_add_func("/load-readers/gpu-burn/long-lines", test_gpu_burn_lines_are_long);
    g_test_add_func("/load-readers/nccl/verdicts", test_nccl);
    g_test_add_func("/load-readers/nccl/speed", test_nccl_speed);
    g_test_add_func("/load-readers/exit-status", test_exit_status);
    g_test_add_func("/load-readers/match/serial", test_match_by_serial);
    g_test_add_func("/load-readers/match/hidden-gpus", test_match_with_hidden_gpus);
    return g_test_run();
}
