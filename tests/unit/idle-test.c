/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The edges of the idle rule, of taking samples, and of the account. */
#include "model/snapshot.h"
#include "rules-fixture.h"
#include "usage/private.h"

enum { NOW = 100000, WINDOW = 4000, OLD = NOW - WINDOW, OWNER = 1000, STRANGER = 1001 };

static Holding *add_job(GPtrArray *workloads, const char *id, int gpus)
{
    Workload *workload = workload_new(WORKLOAD_SLURM_JOB, id, "0");

    workload->uid = OWNER;
    workload->user = g_strdup("alice");
    workload->rules = (IdleSettings){ .window_s = WINDOW, .threshold_percent = 2 };
    g_ptr_array_add(workloads, workload);
    return workload_add_holding(workload, "gpu01", gpus);
}

/* `points` is a list of SECONDS-AGO=PERCENT. */
static void fill(Track *track, const char *points)
{
    for (char *at = (char *)points; *at;) {
        gint64 time = NOW - g_ascii_strtoll(at, &at, 10);
        double percent = g_ascii_strtod(at + 1, &at);

        track_add(track, time, percent);
        track->latest = (Load){ time, percent, NAN, NAN };
    }
}

/* A job with one known GPU, judged. NULL series mean that there is no Prometheus. */
static Workload *judge(GPtrArray *workloads, const char *samples, const char *series,
                       gint64 started)
{
    Holding *holding = add_job(workloads, "7", 1);
    Workload *job = holding->workload;
    GpuUse *gpu = holding_add(holding);

    g_test_message("%s / %s", samples, series ? series : "");
    gpu->id.uuid = g_strdup("GPU-a");
    job->started = job->launched = started;
    job->has_prometheus = series != NULL;
    fill(&gpu->samples, samples);
    fill(&gpu->series, series ? series : "");
    account_count(job, NOW);
    idle_judge(job, NOW);
    return job;
}

static void test_rule(void)
{
    static const struct {
        const char *points;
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
        { "3000=0 2000=0 1000=0 299=5 0=0", OLD, USE_BUSY },
        { "3000=0 2000=0 1000=0 300=5 0=0", OLD, USE_IDLE },
        { "3000=90", OLD, USE_UNKNOWN },
        { "0=90", NOW - 5, USE_BUSY },
        { "", OLD, USE_UNKNOWN },
    };
    g_autoptr(GPtrArray) jobs = workload_array_new();

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpint(judge(jobs, cases[i].points, NULL, cases[i].started)->use, ==,
                        cases[i].use);
        g_assert_cmpint(judge(jobs, "", cases[i].points, cases[i].started)->use, ==, cases[i].use);
    }
}

#define QUIET "3000=0 2000=0 1000=0 0=0"
#define WORKING "3000=40 2000=40 1000=40 0=40"

static void test_work_from_any_source_wins(void)
{
    g_autoptr(GPtrArray) jobs = workload_array_new();

    g_assert_cmpint(judge(jobs, QUIET, QUIET, OLD)->use, ==, USE_IDLE);
    g_assert_cmpint(judge(jobs, QUIET, WORKING, OLD)->use, ==, USE_BUSY);
    g_assert_cmpint(judge(jobs, WORKING, QUIET, OLD)->use, ==, USE_BUSY);
    g_assert_cmpint(judge(jobs, WORKING, "", OLD)->use, ==, USE_BUSY);
    g_assert_cmpint(judge(jobs, "3000=90", QUIET, OLD)->use, !=, USE_IDLE);
    g_assert_cmpint(judge(jobs, QUIET, "", OLD)->use, ==, USE_UNKNOWN);
    g_assert_cmpfloat(judge(jobs, QUIET, WORKING, OLD)->life.idle_s, ==, 0);
    g_assert_cmpfloat(judge(jobs, WORKING, QUIET, OLD)->life.idle_s, ==, 0);
    g_assert_cmpfloat(judge(jobs, QUIET, "", OLD)->life.idle_s, ==, 0);
    g_assert_cmpfloat(judge(jobs, QUIET, NULL, OLD)->life.idle_s, ==, WINDOW);
}

static void test_start_window(void)
{
    static const struct {
        const char *points;
        int start_window_s;
        Use use;
    } cases[] = {
        { "1200=0 600=0 0=0", 1800, USE_IDLE },
        { "1200=0 600=0 0=0", 1801, USE_UNKNOWN },
        { "1200=0 600=0 0=0", 0, USE_UNKNOWN },
        { "1200=1 600=0 0=0", 1800, USE_UNKNOWN },
        { "900=0 0=0", 1800, USE_UNKNOWN },
        { "800=0 400=0 0=0", 1800, USE_UNKNOWN },
        { "1200=0 600=nan 300=0 0=0", 1800, USE_UNKNOWN },
    };
    g_autoptr(GPtrArray) jobs = workload_array_new();

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Workload *job = judge(jobs, cases[i].points, NULL, NOW - 1800);

        job->rules.start_window_s = cases[i].start_window_s;
        idle_judge(job, NOW);
        g_assert_cmpint(job->use, ==, cases[i].use);
    }
}

/* Moves the process of GPU `from` to GPU `to`, with that much memory. */
typedef struct {
    int from;
    int to;
    int memory_mib;
} Move;

static void set_owner(Snapshot *snapshot, Process *process, char mark)
{
    char kind = g_ascii_tolower(mark);

    process->workload = g_ascii_isdigit(mark) ? g_strndup(&mark, 1) : NULL;
    process->trace = mark == '?' ? TRACE_NONE : TRACE_DONE;
    process->uid = kind == 's' || mark == '7' ? OWNER : STRANGER;
    process->leftover = strchr("lschtu", kind) != NULL;
    process->is_daemon = kind == 'd';
    process->memory_mib = 8000;
    if (!strchr("chtu", kind))
        return;
    process->container = container_new("1", "docker");
    g_ptr_array_add(snapshot->containers, process->container);
    if (kind == 'u')
        return;
    process->container->name = g_strdup("train");
    Mount *mount = g_new0(Mount, 1);
    mount->owner = kind == 'c' ? NULL : g_strdup(kind == 'h' ? "alice" : "bob");
    g_ptr_array_add(process->container->mounts, mount);
}

/*
 * `owners` has a character for each GPU's process: a job's id; "l" for a stranger's leftover, "s"
 * for the owner's; "h" for a container with the owner's home, "t" with a stranger's, "c" with none;
 * "u" for one that could not be inspected; "d" for a daemon; or "?". A letter's GPU is busy only if
 * it is a capital.
 */
static void take_moved(const GPtrArray *jobs, const char *owners, int broken, const Move *move,
                       gint64 now)
{
    g_autoptr(Evidence) node = fixture_node();
    g_autoptr(GPtrArray) holdings = g_ptr_array_new();

    if (broken >= 0)
        fixture_set(node, broken, "remapped_row_failure", "Yes");
    g_autoptr(Snapshot) snapshot = sources_parse(node);
    g_autoptr(Verdict) verdict = fixture_judge(node);
    for (guint i = 0; i < snapshot->processes->len; i++) {
        set_owner(snapshot, snapshot->processes->pdata[i], owners[i]);
        if (g_ascii_islower(owners[i]))
            ((Gpu *)snapshot->gpus->pdata[i])->utilization_percent = 0;
    }
    if (move) {
        Process *process = snapshot->processes->pdata[move->from];

        process->device.gpu = snapshot->gpus->pdata[move->to];
        process->memory_mib = move->memory_mib;
    }
    FOR_EACH (const Workload, job, jobs)
        g_ptr_array_add(holdings, job->holdings->pdata[0]);
    sample_node(holdings, snapshot, verdict, now);
}

static void take(const GPtrArray *jobs, const char *owners, gint64 now)
{
    take_moved(jobs, owners, -1, NULL, now);
}

static void test_doubts(void)
{
    static const struct {
        const char *owners;
        int held;
        int broken;
        gboolean taken;
    } cases[] = {
        { "7???", 1, -1, TRUE },  { "788?", 2, -1, FALSE }, { "788l", 2, -1, TRUE },
        { "7lll", 1, 0, FALSE },  { "7lll", 1, 1, TRUE },   { "7lll", 2, 1, FALSE },
        { "78ll", 2, 1, TRUE },   { "LLLL", 4, -1, FALSE }, { "788L", 2, -1, FALSE },
        { "78Ll", 2, -1, TRUE },  { "Dddd", 1, -1, FALSE }, { "dddd", 1, -1, TRUE },
        { "Slll", 1, -1, FALSE }, { "slll", 1, -1, TRUE },  { "7Sll", 1, -1, FALSE },
        { "Hlll", 1, -1, FALSE }, { "Tlll", 1, -1, TRUE },  { "Clll", 1, -1, FALSE },
        { "7Cll", 1, -1, TRUE },  { "7Ull", 1, -1, FALSE },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) jobs = workload_array_new();
        Holding *holding = add_job(jobs, "7", cases[i].held);

        g_test_message("case %u", i);
        take_moved(jobs, cases[i].owners, cases[i].broken, NULL, NOW);
        g_assert_cmpint(holding->sampled, ==, cases[i].taken ? NOW : 0);
        g_assert_cmpuint(holding->unused->samples.points->len, ==, cases[i].taken);
        g_assert_cmpint(holding->faulty, ==, !cases[i].taken && cases[i].broken >= 0);
    }
}

static void test_unseen_work_counts_for_a_window(void)
{
    g_autoptr(GPtrArray) jobs = workload_array_new();
    Workload *job = add_job(jobs, "7", 1)->workload;

    for (gint64 time = OLD; time <= NOW + WINDOW; time += 500) {
        take(jobs, time == NOW ? "Slll" : "slll", time);
        account_count(job, time);
        job->counted = time;
        idle_judge(job, time);
        if (time >= NOW)
            g_assert_cmpint(job->use, ==, time < NOW + WINDOW ? USE_UNKNOWN : USE_IDLE);
    }
}

/* A GPU is the job's from its first process on, and counts as 0 whenever it has none. */
static void test_processes_start_and_end(void)
{
    g_autoptr(GPtrArray) jobs = workload_array_new();
    Holding *holding = add_job(jobs, "7", 1);

    take(jobs, "llll", NOW - 2);
    take(jobs, "ll7l", NOW - 1);
    take(jobs, "ll8l", NOW);
    g_assert_cmpuint(holding_size(holding), ==, 1);
    g_assert_cmpint(holding_gpu(holding, 0)->id.index, ==, 2);
    const GArray *points = holding_gpu(holding, 0)->samples.points;
    g_assert_cmpuint(points->len, ==, 3);
    g_assert_cmpfloat(g_array_index(points, Point, 0).percent, ==, 0);
    g_assert_cmpfloat(g_array_index(points, Point, 1).percent, >, 50);
    g_assert_cmpfloat(g_array_index(points, Point, 2).percent, ==, 0);
}

/* Job 8 works on GPU 1, where job 7 has a process too. */
static void test_shared_gpu(void)
{
    static const struct {
        const char *owners;
        int memory_mib;
        guint known;       /* GPUs of job 7 */
        gboolean in_doubt; /* job 7 */
        guint other_known;
    } cases[] = {
        { "787l", 300, 1, FALSE, 1 },
        { "787l", 8000, 1, TRUE, 1 },
        { "l87l", 300, 0, TRUE, 1 },
        { "l87l", 8000, 0, TRUE, 0 },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) jobs = workload_array_new();
        Holding *visitor = add_job(jobs, "7", 1);
        Holding *other = add_job(jobs, "8", 1);

        g_test_message("case %u", i);
        other->workload->uid = STRANGER;
        take_moved(jobs, cases[i].owners, -1, &(Move){ 2, 1, cases[i].memory_mib }, NOW);
        g_assert_cmpuint(visitor->gpus->len, ==, cases[i].known);
        g_assert_cmpint(holding_gpu(visitor, 0)->id.index, !=, 1);
        g_assert_cmpint(visitor->hidden != 0, ==, cases[i].in_doubt);
        g_assert_cmpuint(other->gpus->len, ==, cases[i].other_known);
    }
}

static void test_samples_are_bounded(void)
{
    g_autoptr(GPtrArray) jobs = workload_array_new();
    Holding *holding = add_job(jobs, "7", 1);

    for (gint64 time = OLD - WINDOW; time <= NOW; time++) {
        track_add(&holding->unused->samples, time, 0);
        idle_trim(holding->workload, time);
    }
    g_assert_cmpuint(holding->unused->samples.points->len, ==, IDLE_MAX_POINTS);
    idle_judge(holding->workload, NOW);
    g_assert_cmpint(holding->workload->use, ==, USE_IDLE);
}

static void test_stray_context(void)
{
    for (int held = 1; held <= 2; held++) {
        g_autoptr(GPtrArray) jobs = workload_array_new();
        Holding *holding = add_job(jobs, "7", held);
        Workload *job = holding->workload;

        fill(&holding_add(holding)->samples, QUIET);
        fill(&holding_add(holding)->samples, WORKING);
        job->counted = OLD;
        account_count(job, NOW);
        idle_judge(job, NOW);
        g_assert_cmpint(job->use, ==, held == 1 ? USE_BUSY : USE_IDLE);
        g_assert_cmpfloat(job->life.idle_s, ==, (held - 1) * WINDOW);
        g_assert_cmpfloat(job->life.held_s, ==, held * WINDOW);
    }
}

static void test_hours_and_timeline(void)
{
    g_autoptr(GPtrArray) jobs = workload_array_new();
    Holding *holding = add_job(jobs, "7", 1);
    GpuUse *gpu = holding_add(holding);
    Workload *job = holding->workload;
    const Timeline *timeline = &job->timeline;

    job->launched = job->started = HOUR_S / 2;
    for (gint64 time = job->started + 300; time <= job->started + 8L * HOUR_S; time += 300) {
        gpu->samples.latest = (Load){ time, time <= job->started + 2L * HOUR_S ? 80 : 0, NAN, NAN };
        account_count(job, time);
        job->counted = time;
    }
    g_assert_cmpuint(job->hours->len, ==, 9);
    g_assert_cmpfloat(g_array_index(job->hours, HourlyAccount, 0).account.held_s, ==, 1800);
    g_assert_cmpfloat(g_array_index(job->hours, HourlyAccount, 2).account.idle_s, ==, 1800);
    g_assert_cmpfloat(job->life.idle_s, ==, 6 * HOUR_S);
    g_assert_cmpfloat(mean_percent(job->life.use), ==, 20);
    g_assert_cmpint(timeline->cell_s, ==, 960);
    g_assert_cmpint(jobs_count_cells(job), ==, 30);
    g_assert_cmpfloat(mean_percent(timeline->cells[6]), ==, 80);
    g_assert_cmpfloat(mean_percent(timeline->cells[7]), ==, 40);
    g_assert_cmpfloat(mean_percent(timeline->cells[8]), ==, 0);
}

static void test_advice(void)
{
    static const struct {
        const char *samples;
        double cpu_percent;
        gint64 age_s;
        const char *words;
    } cases[] = {
        { "0=0", 0, 3600, "never used" }, { "0=0", 0, 300, NULL },
        { "0=20", 95, 3600, "starved" },  { "0=20", 30, 3600, NULL },
        { "0=90", 95, 3600, NULL },       { "", 95, 3600, NULL },
        { "0=0", 0, 86400, NULL },
    };
    g_autoptr(GPtrArray) jobs = workload_array_new();

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Workload *job = judge(jobs, cases[i].samples, NULL, NOW - cases[i].age_s);

        job->cpu = (Mean){ 1, cases[i].cpu_percent };
        g_autofree char *advice = account_advise(job);
        g_assert_cmpint(advice != NULL, ==, cases[i].words != NULL);
        g_assert_true(!advice || strstr(advice, cases[i].words));
    }
}

static void test_mig_shares(void)
{
    static const struct {
        const char *name;
        double share;
    } cases[] = {
        { "gpu:a100_3g.20gb:1", 3.0 / 7 },
        { "nvidia.com/mig-1g.5gb", 1.0 / 7 },
        { "1c.3g.20gb", 1.0 / 7 },
        { "a30_2g.12gb", 0.5 },
        { "1g.10gb+me", 1.0 / 7 },
        { "7g.80gb", 1 },
        { "gpu:a100:2", 1 },
        { "a100_80g.big", 1 },
        { "g.", 1 },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpfloat(mig_profile_share(cases[i].name), ==, cases[i].share);
}

static void test_exemptions(void)
{
    char list[] = "x,al,lab,low";
    char near[] = "alice,a";

    g_assert_true(idle_exempts(&(IdleSettings){ .exempt_users = list }, "al", "lab", "low", NULL));
    g_assert_true(
        idle_exempts(&(IdleSettings){ .exempt_accounts = list }, "al", "lab", "low", NULL));
    g_assert_true(idle_exempts(&(IdleSettings){ .exempt_qos = list }, "al", "lab", "low", NULL));
    g_assert_false(
        idle_exempts(&(IdleSettings){ .exempt_partitions = list }, "al", "lab", "low", NULL));
    g_assert_false(idle_exempts(&(IdleSettings){ .exempt_users = near }, "al", "lab", "low", NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/idle/rule", test_rule);
    g_test_add_func("/idle/work-from-any-source-wins", test_work_from_any_source_wins);
    g_test_add_func("/idle/start-window", test_start_window);
    g_test_add_func("/idle/doubts", test_doubts);
    g_test_add_func("/idle/unseen-work-counts-for-a-window", test_unseen_work_counts_for_a_window);
    g_test_add_func("/idle/processes-start-and-end", test_processes_start_and_end);
    g_test_add_func("/idle/shared-gpu", test_shared_gpu);
    g_test_add_func("/idle/samples-are-bounded", test_samples_are_bounded);
    g_test_add_func("/idle/stray-context", test_stray_context);
    g_test_add_func("/idle/hours-and-timeline", test_hours_and_timeline);
    g_test_add_func("/idle/advice", test_advice);
    g_test_add_func("/idle/mig-shares", test_mig_shares);
    g_test_add_func("/idle/exemptions", test_exemptions);
    return g_test_run();
}
