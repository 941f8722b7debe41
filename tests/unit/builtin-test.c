/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs gpu-checker-load over the stand-in for libcuda, and reads what it prints. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loadtest/readers/readers.h"
#include "scratch.h"

#define HEADING "gpu-checker-load format 1 workload 7\n"
#define ONE_GPU HEADING "gpu 0000:1b:00.0\n"
#define ONE_PASSED ONE_GPU "passed 0000:1b:00.0\nend 1\n"

static const char *const addresses[] = { "0000:1b:00.0", "0000:3b:00.0", "0000:5b:00.0",
                                         "0000:7b:00.0" };
static const double healthy[MEASURE_COUNT] = { 10000, 25, 25, 250, -1 };
static char *program;

static TestReport *read_text(const char *text, int status)
{
    TestReport *report = test_report_new();
    g_autoptr(GString) output = g_string_new(text);

    builtin_read(report, output, status);
    return report;
}

/* `variables` and `arguments` are as in a shell. The caller frees the output. */
static char *run_program(const char *variables, const char *arguments, int *status)
{
    g_autofree char *script = g_strdup_printf("%s exec \"$0\" %s 2>&1", variables, arguments);
    char *argv[] = { "/bin/sh", "-c", script, program, NULL };
    char *output = NULL;

    g_assert_true(g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &output, NULL, status, NULL));
    g_assert_true(WIFEXITED(*status));
    *status = WEXITSTATUS(*status);
    return output;
}

static TestReport *run(const char *variables, const char *arguments, int expected_status)
{
    int status = 0;
    g_autofree char *output = run_program(variables, arguments, &status);

    if (status != expected_status)
        g_error("%s gives the exit status %d:\n%s", variables, status, output);
    return read_text(output, status);
}

static TestReport *run_with_faults(const char *faults, int expected_status)
{
    g_autofree char *variables = g_strconcat("CUDA_STAND_IN_FAULTS=", faults, NULL);

    return run(variables, "0", expected_status);
}

static const TestedGpu *gpu_at(const TestReport *report, guint index)
{
    g_assert_cmpuint(index, <, report->gpus->len);
    return g_ptr_array_index(report->gpus, index);
}

static void assert_passed(const TestReport *report, guint gpus)
{
    g_assert_cmpstr(report->unknown, ==, NULL);
    g_assert_cmpuint(report->problems->len, ==, 0);
    g_assert_cmpuint(report->gpus->len, ==, gpus);
}

static void assert_unknown(const TestReport *report, const char *why)
{
    g_assert_nonnull(report->unknown);
    assert_contains(report->unknown, why);
    g_assert_cmpuint(report->problems->len, ==, 0);
}

static void assert_speeds(const TestedGpu *gpu, double share)
{
    g_assert_true(gpu->tested);
    for (Measure measure = 0; measure <= MEASURE_PEER; measure++)
        g_assert_cmpfloat(fabs(gpu->speeds[measure] / healthy[measure] - share), <, 0.001);
}

static void assert_others_healthy(const TestReport *report, guint except)
{
    for (guint i = 0; i < G_N_ELEMENTS(addresses); i++) {
        if (i != except)
            assert_speeds(gpu_at(report, i), 1);
    }
}

static void assert_problem(const TestReport *report, guint index, ProblemKind kind, guint gpu)
{
    g_assert_cmpuint(index, <, report->problems->len);

    const TestProblem *problem = g_ptr_array_index(report->problems, index);
    g_assert_cmpint(problem->kind, ==, kind);
    g_assert_cmpstr(problem->gpu.pci, ==, addresses[gpu]);
    g_assert_cmpint(problem->gpu.index, ==, -1);
}

static void test_healthy(void)
{
    static const char *const setups[] = { "", "CUDA_STAND_IN_EXCLUSIVE=lock",
                                          "CUDA_STAND_IN_FAULTS=all=integrated" };

    for (guint i = 0; i < G_N_ELEMENTS(setups); i++) {
        g_autoptr(TestReport) report = run(setups[i], "0", 0);

        assert_passed(report, 4);
        g_assert_nonnull(report->version);
        for (guint gpu = 0; gpu < 4; gpu++) {
            g_assert_cmpstr(gpu_at(report, gpu)->id.pci, ==, addresses[gpu]);
            assert_speeds(gpu_at(report, gpu), 1);
        }
    }
}

static void test_no_peer(void)
{
    g_autoptr(TestReport) alone = run("CUDA_STAND_IN_GPUS=00000009:0A:00.0", "0", 0);
    g_autoptr(TestReport) apart = run_with_faults("1=no-peer", 0);

    assert_passed(alone, 1);
    g_assert_cmpstr(gpu_at(alone, 0)->id.pci, ==, "0009:0a:00.0");
    g_assert_cmpfloat(gpu_at(alone, 0)->speeds[MEASURE_PEER], ==, -1);
    assert_passed(apart, 4);
    g_assert_cmpfloat(gpu_at(apart, 1)->speeds[MEASURE_PEER], ==, -1);
    assert_others_healthy(apart, 1);
}

static void test_wrong(void)
{
    static const struct {
        const char *faults;
        ProblemKind kind;
        guint gpu;
    } cases[] = {
        { "0=product", PROBLEM_ARITHMETIC, 0 }, { "1=swap", PROBLEM_ARITHMETIC, 1 },
        { "2=memory-0", PROBLEM_MEMORY, 2 },    { "3=memory-1", PROBLEM_MEMORY, 3 },
        { "1=to-gpu", PROBLEM_COPY, 1 },        { "2=from-gpu", PROBLEM_COPY, 2 },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestReport) report = run_with_faults(cases[i].faults, 1);

        g_assert_cmpstr(report->unknown, ==, NULL);
        g_assert_cmpuint(report->problems->len, ==, 1);
        assert_problem(report, 0, cases[i].kind, cases[i].gpu);
        assert_others_healthy(report, cases[i].gpu);
    }
}

static void test_wrong_peer_copy(void)
{
    static const char *const faults[] = { "3=peer", "3=peer-lost" };

    for (guint i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(TestReport) report = run_with_faults(faults[i], 1);

        g_assert_cmpstr(report->unknown, ==, NULL);
        g_assert_cmpuint(report->problems->len, ==, 2);
        assert_problem(report, 0, PROBLEM_COPY, 0);
        assert_problem(report, 1, PROBLEM_COPY, 3);
    }
}

static void test_slow(void)
{
    g_autoptr(TestReport) report = run_with_faults("2=slow", 0);

    assert_passed(report, 4);
    assert_speeds(gpu_at(report, 2), 0.7);
    assert_others_healthy(report, 2);
}

static void test_no_result(void)
{
    static const char *const cases[][2] = {
        { "1=fail", "GPU 0000:3b:00.0: cuLaunchKernel failed with CUDA_ERROR_LAUNCH_FAILED" },
        { "1=full", "GPU 0000:3b:00.0: cuMemAlloc_v2 failed with CUDA_ERROR_OUT_OF_MEMORY" },
        { "1=busy", "GPU 0000:3b:00.0: it is busy" },
        { "1=crash", "GPU 0000:3b:00.0: its test ended early: Killed" },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestReport) report = run_with_faults(cases[i][0], 3);

        assert_unknown(report, cases[i][1]);
        g_assert_false(gpu_at(report, 1)->tested);
        assert_others_healthy(report, 1);
    }
}

static void test_hang(void)
{
    g_autoptr(TestReport) report = run("CUDA_STAND_IN_FAULTS=0=hang", "--grace 3 0", 3);

    assert_unknown(report, "GPU 0000:1b:00.0: its test ended early: it hung");
    g_assert_false(gpu_at(report, 0)->tested);
    assert_others_healthy(report, 0);
}

/* The pipe ends only when no process of the test is left. */
static void test_killed(void)
{
    g_auto(GStrv) variables =
        g_environ_setenv(g_get_environ(), "CUDA_STAND_IN_FAULTS", "0=product,2=hang", TRUE);
    g_autoptr(GString) output = g_string_new("");
    char line[512];
    GPid pid = 0;
    int fd = -1;

    g_assert_true(g_spawn_async_with_pipes(NULL, (char *[]){ program, "0", NULL }, variables,
                                           G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL, &fd,
                                           NULL, NULL));
    FILE *stream = fdopen(fd, "r");
    alarm(30);
    for (int results = 0; fgets(line, sizeof line, stream); g_string_append(output, line)) {
        if ((g_str_has_prefix(line, "speed") || g_str_has_prefix(line, "wrong")) && ++results == 3)
            kill(pid, SIGKILL);
    }
    alarm(0);
    g_assert_cmpint(fclose(stream), ==, 0);
    g_assert_cmpint(waitpid(pid, NULL, 0), ==, pid);

    g_autoptr(TestReport) report = read_text(output->str, -1);
    assert_problem(report, 0, PROBLEM_ARITHMETIC, 0);
    g_assert_cmpstr(report->unknown, ==, "GPU 0000:5b:00.0 did not finish the test");
}

static void test_no_cuda(void)
{
    /* A broken one, since this machine may have the real one. */
    scratch_write("libcuda.so.1", "");

    g_autoptr(TestReport) no_library = run("LD_LIBRARY_PATH=.", "0", 3);
    g_autoptr(TestReport) no_gpu = run("CUDA_STAND_IN_GPUS=", "0", 3);

    assert_unknown(no_library, "cannot load libcuda.so.1");
    assert_unknown(no_gpu, "cuInit failed with CUDA_ERROR_NO_DEVICE");
}

static void test_time(void)
{
    gint64 start = g_get_monotonic_time();
    g_autoptr(TestReport) report = run("CUDA_STAND_IN_GPUS=$(seq -s, -f 0000:%02g:00.0 8)", "1", 0);
    gint64 seconds = (g_get_monotonic_time() - start) / G_USEC_PER_SEC;

    assert_passed(report, 8);
    g_assert_cmpint(seconds, >=, 1);
    g_assert_cmpint(seconds, <, 8);
}

static void test_turns(void)
{
    int status = -1;
    g_autofree char *output = run_program("CUDA_STAND_IN_GPUS=0:1:0.0,0:2:0.0", "0", &status);

    g_assert_cmpint(status, ==, 0);
    assert_contains(output, " compute 10000.00 Gop/s\n"
                            "speed 0:1:0.0 to_gpu 25.00 GB/s\n"
                            "speed 0:1:0.0 from_gpu 25.00 GB/s\n"
                            "speed 0:2:0.0 to_gpu 25.00 GB/s\n"
                            "speed 0:2:0.0 from_gpu 25.00 GB/s\n"
                            "speed 0:1:0.0 peer 250.00 GB/s\n"
                            "passed 0:1:0.0\n"
                            "speed 0:2:0.0 peer 250.00 GB/s\n"
                            "passed 0:2:0.0\n"
                            "end 2\n");
}

static void test_usage(void)
{
    static const char *const bad[] = { "",           "''",  "-1",          "1.5",
                                       "9999999999", "1 2", "--grace 0 1", "--grace 5" };
    int status = -1;
    g_autofree char *help = run_program("", "--help", &status);

    g_assert_cmpint(status, ==, 0);
    assert_contains(help, "Exit status");
    for (guint i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(TestReport) report = run("", bad[i], 2);

        assert_unknown(report, "Usage: gpu-checker-load");
    }
}

static void test_read_unknown(void)
{
    static const struct {
        const char *output;
        int status;
        const char *why;
    } cases[] = {
        { "", 0, "printed nothing, and exited with status 0" },
        { "", -1, "printed nothing, and did not end" },
        { "\n./load: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./load)\n", 1,
          "did not start: ./load: /lib64/libc.so.6: version `GLIBC_2.34' not found" },
        { "sh: ./load: \033Permission denied\n", 126, "\\x1bPermission denied" },
        { "wrong 0000:1b:00.0 memory of another program\n", 1, "did not start" },
        { "gpu-checker-load format 2\nwrong 0000:1b:00.0 memory x\n", 1, "another version" },
        { HEADING, -1, "before CUDA had listed any GPU" },
        { HEADING "end 0\n", 0, "before CUDA had listed any GPU" },
        { ONE_GPU "end 1\n", 0, "GPU 0000:1b:00.0 did not finish" },
        { ONE_GPU "passed 0000:1b:00.0\n", 0, "did not end" },
        { ONE_GPU "passed 0000:1b:00.0\nend 2\n", 0, "a part of its output is missing" },
        { ONE_PASSED, -1, "did not end" },
        { ONE_PASSED, 1, "exited with status 1" },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestReport) report = read_text(cases[i].output, cases[i].status);

        assert_unknown(report, cases[i].why);
    }
}

static void test_read_noise(void)
{
    g_autoptr(TestReport) noisy = read_text("Welcome\n" ONE_PASSED "slurmstepd: done\n", 0);
    g_autoptr(TestReport) cut = read_text(ONE_GPU "speed 0000:1b:00.0 compute 12", -1);

    assert_passed(noisy, 1);
    g_assert_cmpstr(noisy->version, ==, "7");
    g_assert_cmpfloat(gpu_at(cut, 0)->speeds[MEASURE_COMPUTE], ==, -1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);

    g_autofree char *folder = realpath(g_test_get_dir(G_TEST_BUILT), NULL);
    g_autofree char *stand_in = g_build_filename(folder, "../cuda", NULL);
    g_autofree char *library = g_build_filename(stand_in, "libcuda.so.1", NULL);

    /* Without it, the tests would load this machine's real GPUs. */
    g_assert_true(g_file_test(library, G_FILE_TEST_EXISTS));
    g_setenv("LD_LIBRARY_PATH", stand_in, TRUE);
    program = g_build_filename(folder, "../../gpu-checker-load", NULL);

    g_test_add_func("/builtin/healthy", test_healthy);
    g_test_add_func("/builtin/no-peer", test_no_peer);
    g_test_add_func("/builtin/wrong", test_wrong);
    g_test_add_func("/builtin/wrong-peer-copy", test_wrong_peer_copy);
    g_test_add_func("/builtin/slow", test_slow);
    g_test_add_func("/builtin/no-result", test_no_result);
    g_test_add_func("/builtin/hang", test_hang);
    g_test_add_func("/builtin/killed", test_killed);
    g_test_add_func("/builtin/no-cuda", test_no_cuda);
    g_test_add_func("/builtin/time", test_time);
    g_test_add_func("/builtin/turns", test_turns);
    g_test_add_func("/builtin/usage", test_usage);
    g_test_add_func("/builtin/read/unknown", test_read_unknown);
    g_test_add_func("/builtin/read/noise", test_read_noise);
    return scratch_run_tests();
}
