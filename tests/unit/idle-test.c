/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The edges of the idle rule, and of taking samples. */
#include "model/snapshot.h"
#include "rules-fixture.h"
#include "usage/private.h"

enum { NOW = 100000, WINDOW = 4000, OLD = NOW - WINDOW };

static const IdleSettings idle = { .window_s = WINDOW, .threshold_percent = 2 };

static void test_rule(void)
{
    static const struct {
        const char *points; /* SECONDS-AGO=PERCENT */
        gint64 started;
        Use use;
    } cases[] = {
        { "3000=0 2000=0 1000=0", OLD, USE_IDLE },
        { "3000=0 2000=0 1000=0", OLD + 1, USE_UNKNOWN },
        { "2999=0 2000=0 1000=0", OLD, USE_UNKNOWN },
        { "3000=0 2000=0 1001=0", OLD, USE_UNKNOWN },
        { "3000=0 1999=0 1000=0", OLD, USE_UNKNOWN },
        { "3000=2 2000=2 1000=2", OLD, USE_BUSY },
        { "3000=5 2000=0 1000=0", OLD, USE_IDLE },
        { "4001=100 3000=0 2000=0 1000=0", 0, USE_IDLE },
        { "3000=0 2000=0 1500=nan 1000=0", OLD, USE_UNKNOWN },
        { "3000=0 2000=0 1500=inf 1000=0", OLD, USE_UNKNOWN },
        { "3000=0 2000=0 1500=-9 1000=0", OLD, USE_UNKNOWN },
        { "3000=0 2000=0 1000=0 299=5 0=0", OLD, USE_BUSY },
        { "3000=0 2000=0 1000=0 300=5 0=0", OLD, USE_IDLE },
        { "3000=90", OLD, USE_UNKNOWN },
        { "0=90", NOW - 5, USE_BUSY },
        { "", OLD, USE_UNKNOWN },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        GpuUse *gpu = gpu_use_new();

        g_test_message("%s", cases[i].points);
        for (char *at = (char *)cases[i].points; *at;) {
            gint64 ago_s = g_ascii_strtoll(at, &at, 10);

            gpu_use_add(gpu, NOW - ago_s, g_ascii_strtod(at + 1, &at));
        }
        idle_judge_gpu(gpu, &idle, cases[i].started, NOW);
        g_assert_cmpint(gpu->use, ==, cases[i].use);
        gpu_use_free(gpu);
    }
}

static Holding *add_job(GPtrArray *workloads, int gpus)
{
    Workload *workload = workload_new(WORKLOAD_SLURM_JOB, "7", "0");

    g_ptr_array_add(workloads, workload);
    return workload_add_holding(workload, "gpu01", gpus);
}

/*
 * `owners` has a character for each GPU's process: a job's id, "l" for a leftover, "d" for a
 * daemon, or "?". A letter's GPU is busy only if it is a capital.
 */
static gboolean take(Holding *holding, const char *owners, int broken, gint64 now)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(Snapshot) snapshot = NULL;
    g_autoptr(Verdict) verdict = NULL;

    if (broken >= 0)
        fixture_set(node, broken, "remapped_row_failure", "Yes");
    snapshot = sources_parse(node);
    verdict = fixture_judge(node);
    for (guint i = 0; i < snapshot->processes->len; i++) {
        Process *process = snapshot->processes->pdata[i];

        process->workload = g_ascii_isdigit(owners[i]) ? g_strndup(&owners[i], 1) : NULL;
        process->leftover = g_ascii_tolower(owners[i]) == 'l';
        process->is_daemon = g_ascii_tolower(owners[i]) == 'd';
        if (g_ascii_islower(owners[i]))
            ((Gpu *)snapshot->gpus->pdata[i])->utilization_percent = 0;
    }
    return idle_take_sample(holding, "7", snapshot, verdict, now);
}

static void test_doubts(void)
{
    static const struct {
        const char *owners;
        int held;
        int broken;
        gboolean taken;
    } cases[] = {
        { "7???", 1, -1, TRUE }, { "788?", 2, -1, FALSE }, { "788l", 2, -1, TRUE },
        { "7lll", 1, 0, FALSE }, { "7lll", 1, 1, TRUE },   { "7lll", 2, 1, FALSE },
        { "78ll", 2, 1, TRUE },  { "LLLL", 4, -1, FALSE }, { "788L", 2, -1, FALSE },
        { "78Ll", 2, -1, TRUE }, { "Dddd", 1, -1, FALSE }, { "dddd", 1, -1, TRUE },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) workloads = workload_array_new();
        Holding *holding = add_job(workloads, cases[i].held);

        g_test_message("case %u", i);
        g_assert_cmpint(take(holding, cases[i].owners, cases[i].broken, NOW), ==, cases[i].taken);
        g_assert_cmpuint(holding->unused->points->len, ==, cases[i].taken);
        g_assert_cmpint(holding->faulty, ==, !cases[i].taken && cases[i].broken >= 0);
    }
}

/* A GPU is the job's from its first process on, and counts as 0 whenever it has none. */
static void test_processes_start_and_end(void)
{
    g_autoptr(GPtrArray) workloads = workload_array_new();
    Holding *holding = add_job(workloads, 1);
    const GArray *points = NULL;

    take(holding, "llll", -1, NOW - 2);
    take(holding, "ll7l", -1, NOW - 1);
    take(holding, "ll8l", -1, NOW);
    g_assert_cmpuint(holding_size(holding), ==, 1);
    g_assert_cmpint(holding_gpu(holding, 0)->id.index, ==, 2);
    points = holding_gpu(holding, 0)->points;
    g_assert_cmpuint(points->len, ==, 3);
    g_assert_cmpfloat(g_array_index(points, Point, 0).percent, ==, 0);
    g_assert_cmpfloat(g_array_index(points, Point, 1).percent, >, 50);
    g_assert_cmpfloat(g_array_index(points, Point, 2).percent, ==, 0);
}

static void test_samples_are_bounded(void)
{
    g_autoptr(GPtrArray) workloads = workload_array_new();
    Holding *holding = add_job(workloads, 1);

    for (gint64 time = OLD - WINDOW; time <= NOW; time++) {
        gpu_use_add(holding->unused, time, 0);
        idle_trim_samples(holding, time - WINDOW);
    }
    g_assert_cmpuint(holding->unused->points->len, ==, IDLE_MAX_POINTS);
    idle_judge(workloads->pdata[0], &idle, NOW);
    g_assert_cmpint(((Workload *)workloads->pdata[0])->use, ==, USE_IDLE);
}

static void test_stray_context(void)
{
    for (int held = 1; held <= 2; held++) {
        g_autoptr(GPtrArray) workloads = workload_array_new();
        Holding *holding = add_job(workloads, held);

        for (int percent = 0; percent <= 100; percent += 100) {
            GpuUse *gpu = gpu_use_new();

            for (gint64 time = OLD; time <= NOW; time += 500)
                gpu_use_add(gpu, time, percent);
            g_ptr_array_add(holding->gpus, gpu);
        }
        idle_judge(workloads->pdata[0], &idle, NOW);
        g_assert_cmpint(((Workload *)workloads->pdata[0])->use, ==,
                        held == 1 ? USE_BUSY : USE_IDLE);
    }
}

static void test_exemptions(void)
{
    Workload job = { .user = (char *)"al", .account = (char *)"lab", .qos = (char *)"low" };
    char list[] = "x,al,lab,low";
    char near[] = "alice,a";

    g_assert_true(idle_is_exempt(&job, &(IdleSettings){ .exempt_users = list }));
    g_assert_true(idle_is_exempt(&job, &(IdleSettings){ .exempt_accounts = list }));
    g_assert_true(idle_is_exempt(&job, &(IdleSettings){ .exempt_qos = list }));
    g_assert_false(idle_is_exempt(&job, &(IdleSettings){ .exempt_partitions = list }));
    g_assert_false(idle_is_exempt(&job, &(IdleSettings){ .exempt_users = near }));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/idle/rule", test_rule);
    g_test_add_func("/idle/doubts", test_doubts);
    g_test_add_func("/idle/processes-start-and-end", test_processes_start_and_end);
    g_test_add_func("/idle/samples-are-bounded", test_samples_are_bounded);
    g_test_add_func("/idle/stray-context", test_stray_context);
    g_test_add_func("/idle/exemptions", test_exemptions);
    return g_test_run();
}
