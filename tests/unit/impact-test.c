/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When a fault happened, and which runs of which jobs it hit. */
#include "policy/impact.h"

/* The probe began at NOW, with that uptime. So a line of age N has the stamp UPTIME - N. */
#define NOW G_GINT64_CONSTANT(1700000000)
#define UPTIME 100000
#define PCI "0000:3b:00.0"
#define OTHER_PCI "0000:5e:00.0"

enum { NODE_GPUS = 4 };

typedef struct {
    GPtrArray *cases;
    Case *c;
    GPtrArray *known;
    GPtrArray *impacts;
    GPtrArray *runs;
    GString *log;
} Scene;

static void set_up(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    scene->cases = case_array_new();
    scene->c = case_array_add(scene->cases, node_new("gpu01"));
    scene->c->snapshot = snapshot_new();
    scene->c->snapshot->began = scene->c->snapshot->taken = scene->c->faulty_since = NOW;
    scene->c->snapshot->uptime_s = UPTIME;
    scene->c->snapshot->boot_id = g_strdup("boot");
    scene->c->verdict = verdict_new(NODE_GPUS, NODE_GPUS);
    scene->c->verdict->result = RESULT_FAULTY;
    scene->known = impact_array_new();
    scene->impacts = impact_array_new();
    scene->runs = node_run_array_new();
    scene->log = g_string_new(NULL);
}

static void tear_down(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    g_ptr_array_unref(scene->cases);
    g_ptr_array_unref(scene->known);
    g_ptr_array_unref(scene->impacts);
    g_ptr_array_unref(scene->runs);
    g_string_free(scene->log, TRUE);
}

/* A confirmed one. The first opens the incident. */
static Finding *add_fault(Scene *scene, const char *code, const char *pci)
{
    Finding *finding = finding_new(code, SEVERITY_FAULT, REMEDY_REBOOT);
    History *history = scene->c->history;

    finding->cause = g_strdup(code);
    finding->gpu.pci = g_strdup(pci);
    g_ptr_array_add(scene->c->verdict->findings, finding);
    g_ptr_array_add(scene->c->suspects, g_strdup(code));
    if (!history->incident)
        history->incident = incident_new("gpu01", finding_copy(finding), NOW + 30);
    return finding;
}

static LineTimes lines_aged(gint64 count, int first_s, int last_s)
{
    return (LineTimes){ count, first_s < 0 ? -1 : UPTIME - first_s, UPTIME - last_s };
}

enum { RUNNING = -1000 };

/* Times are ages, here and below. */
static void add_job(Scene *scene, guint32 id, int started_s, int ended_s, int gpus,
                    gboolean is_current)
{
    g_autofree char *handle = g_strdup_printf("%u", id);
    Job job = { .id = id,
                .handle = handle,
                .state = ended_s == RUNNING ? JOB_IS_RUNNING : JOB_HAS_ENDED,
                .user = (char *)"alice",
                .nodes = (char *[]){ (char *)"gpu01", NULL },
                .gpus = &gpus,
                .launched = NOW - started_s,
                .ended = NOW - ended_s };

    node_runs_add_job(scene->runs, &job, 0, is_current, NOW + 40);
}

/* As the store has a job that was running at the last sweep. */
static NodeRun *add_record(Scene *scene, guint32 id, int started_s, int seen_s)
{
    g_autofree char *handle = g_strdup_printf("%u", id);
    NodeRun *run = node_run_new(id, handle, "alice", 1000);

    run->started = NOW - started_s;
    run->seen = NOW - seen_s;
    run->may_have_lasted = TRUE;
    run->gpus = 1;
    g_ptr_array_add(scene->runs, run);
    return run;
}

static void add_line(Scene *scene, const char *script, guint32 id, int age_s, const char *health)
{
    g_string_append_printf(scene->log,
                           "%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s %s %u %u 1001 bob 0 1\n",
                           NOW - age_s + 1, NOW - age_s, script, health, id, id);
}

static void find(Scene *scene, int probed_s)
{
    g_autoptr(GArray) lines = job_lines_parse(scene->log);

    g_ptr_array_unref(scene->impacts);
    scene->impacts = impacts_find(scene->c, scene->known, probed_s ? NOW - probed_s : 0);
    FOR_EACH (Impact, impact, scene->impacts)
        impact_narrow(impact, lines);
    node_runs_add_lines(scene->runs, lines);
    impacts_match(scene->impacts, scene->known, scene->runs, NODE_GPUS, NOW - 1000);
}

/* As "CODE SINCE..UNTIL: JOB JOB?; ...", where "?" marks a hit that is not certain. */
static void assert_hits(Scene *scene, int probed_s, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    find(scene, probed_s);
    FOR_EACH (const Impact, impact, scene->impacts) {
        g_string_append_printf(text, "%s%s %d..%d:", text->len ? "; " : "", impact->code,
                               (int)(NOW - impact->since), (int)(NOW - impact->until));
        FOR_EACH (const NodeRun, hit, impact->hits)
            g_string_append_printf(text, " %s%s", hit->handle, hit->is_certain ? "" : "?");
    }
    g_assert_cmpstr(text->str, ==, expected);
}

/* What was found is now in the store. */
static void remember(Scene *scene)
{
    g_ptr_array_unref(scene->known);
    scene->known = g_steal_pointer(&scene->impacts);
    scene->impacts = impact_array_new();
    for (guint i = 0; i < scene->known->len; i++)
        ((Impact *)scene->known->pdata[i])->id = i + 1;
}

static const NodeRun *hit_at(const Scene *scene, guint place)
{
    return ((const Impact *)scene->impacts->pdata[0])->hits->pdata[place];
}

static void test_line(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = lines_aged(1, 100, 100);
    add_job(scene, 1, 500, 106, 1, TRUE);
    add_job(scene, 2, 500, 100 + IMPACT_SLACK_S, 1, TRUE);
    add_job(scene, 3, 500, RUNNING, 1, TRUE);
    add_job(scene, 4, 100 - IMPACT_SLACK_S, 50, 1, TRUE);
    add_job(scene, 5, 94, RUNNING, 1, TRUE);
    /* nvidia-smi hung for a minute after the uptime was read. */
    scene->c->snapshot->taken += 60;
    assert_hits(scene, 300, "xid 100..100: 2 3 4");
}

static void test_line_from_the_future(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = (LineTimes){ 1, 1e300, 1e300 };
    add_job(scene, 1, 500, RUNNING, 1, TRUE);
    assert_hits(scene, 300, "xid 0..0: 1");
}

static void test_repeated_lines(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    Finding *fault = add_fault(scene, "xid", PCI);

    add_job(scene, 1, 500, 190, 1, TRUE);
    add_job(scene, 2, 180, 120, 1, TRUE);
    add_job(scene, 3, 110, 90, 1, TRUE);
    add_job(scene, 4, 500, 250, 1, TRUE);
    fault->logged = lines_aged(2, 200, 100);
    assert_hits(scene, 300, "xid 200..100: 1 3");
    fault->logged = lines_aged(3, 200, 100);
    assert_hits(scene, 300, "xid 200..100: 1 2 3");
    fault->logged = lines_aged(3, -1, 100);
    assert_hits(scene, 300, "xid 300..100: 1 2 3 4");
    assert_hits(scene, 0, "xid 100..100: 3");
    /* The node was clean after the first line, which a person had dealt with. */
    fault->logged = lines_aged(2, 400, 100);
    assert_hits(scene, 300, "xid 100..100: 3");
}

static void test_window(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "ecc", PCI);
    add_job(scene, 1, 500, 301, 1, TRUE);
    add_job(scene, 2, 500, 299, 1, TRUE);
    add_job(scene, 3, 200, 100, 1, TRUE);
    add_job(scene, 4, 50, RUNNING, 1, TRUE);
    add_job(scene, 5, -10, RUNNING, 1, TRUE);
    assert_hits(scene, 300, "ecc 300..0: 2 3 4");
    assert_hits(scene, 0, "ecc 0..0: 4");
}

static void test_epilogs_narrow(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    Finding *fault = add_fault(scene, "ecc", PCI);

    add_line(scene, "epilog", 1, 250, "faulty");
    add_line(scene, "epilog", 2, 200, "clean");
    add_line(scene, "prolog", 3, 190, "-");
    add_line(scene, "epilog", 3, 100, "faulty");
    add_line(scene, "prolog", 4, 80, "faulty");
    add_line(scene, "epilog", 4, 70, "faulty");
    assert_hits(scene, 300, "ecc 199..99: 3");
    /* The hook would not have seen this one. */
    fault->may_be_outage = TRUE;
    g_ptr_array_set_size(scene->runs, 0);
    assert_hits(scene, 300, "ecc 300..0: 1 2 3 4");
}

static void test_hooks_drain(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "ecc", PCI);
    scene->c->history->incident->opened = NOW - 100;
    add_job(scene, 1, 500, 150, 1, TRUE);
    add_job(scene, 2, 90, 50, 1, TRUE);
    assert_hits(scene, 300, "ecc 300..100: 1");
    /* The same if the node cannot be probed, and then no more once it can. */
    Verdict *verdict = g_steal_pointer(&scene->c->verdict);
    assert_hits(scene, 300, "ecc 300..100: 1");
    remember(scene);
    scene->c->verdict = verdict;
    assert_hits(scene, 300, "");
}

static void test_line_after_hooks_drain(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = lines_aged(1, 20, 20);
    scene->c->history->incident->opened = NOW - 100;
    add_job(scene, 1, 500, 110, 1, TRUE);
    assert_hits(scene, 300, "xid 20..20:; xid 300..100: 1");
}

static void test_gpu_from_reason(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    Finding *named = finding_new("lost", SEVERITY_FAULT, REMEDY_REBOOT);

    named->cause = g_strdup("GPU lost at " PCI);
    scene->c->history->incident = incident_new("gpu01", named, NOW - 100);
    gpu_id_array_add(scene->c->history->boards, &(GpuId){ .index = -1, .pci = (char *)PCI });
    add_job(scene, 1, 500, 110, NODE_GPUS, TRUE);
    add_job(scene, 2, 500, 110, 0, TRUE);
    assert_hits(scene, 300, "lost 300..100: 1 2");
    g_assert_true(hit_at(scene, 0)->held_gpu == FLAG_YES && hit_at(scene, 1)->held_gpu == FLAG_NO);
}

static void test_ends_that_are_not_exact(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = lines_aged(1, 100, 100);
    add_record(scene, 1, 500, 300)->gone_by = NOW - 50;
    add_record(scene, 2, 500, 300)->gone_by = NOW - 150;
    add_job(scene, 3, 500, 112, 1, TRUE);
    add_line(scene, "epilog", 3, 97, "-");
    add_job(scene, 4, 500, 112, 1, TRUE);
    add_line(scene, "epilog", 4, 111, "-");
    assert_hits(scene, 300, "xid 100..100: 1? 3?");
}

static void test_old_fault_gets_no_mail(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "old", PCI)->logged = lines_aged(1, 2000, 2000);
    add_fault(scene, "new", OTHER_PCI)->logged = lines_aged(1, 100, 100);
    add_job(scene, 1, 3000, 1900, 1, TRUE);
    add_job(scene, 2, 500, 50, 1, TRUE);
    assert_hits(scene, 0, "old 2000..2000: 1; new 100..100: 2");
    const Impact *newer = scene->impacts->pdata[1];
    g_assert_false(hit_at(scene, 0)->is_mail_due);
    g_assert_true(((const NodeRun *)newer->hits->pdata[0])->is_mail_due);
}

static void test_signs_of_one_fault(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "gpu-missing", NULL);
    add_fault(scene, "gpu-lost", PCI);
    add_fault(scene, "xid-79", PCI)->logged = lines_aged(1, 100, 100);
    add_fault(scene, "xid-154", PCI)->logged = lines_aged(1, 99, 99);
    add_fault(scene, "check-disk", NULL);
    add_job(scene, 1, 500, 200, 1, TRUE);
    add_job(scene, 2, 150, 50, 1, TRUE);
    assert_hits(scene, 300, "gpu-missing 100..99: 2; check-disk 300..0: 1 2");
    remember(scene);
    assert_hits(scene, 10, "");
}

static void test_further_faults(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    Finding *first = add_fault(scene, "xid", PCI);

    first->logged = lines_aged(1, 200, 200);
    add_job(scene, 1, 500, RUNNING, 1, TRUE);
    add_job(scene, 2, 120, RUNNING, 1, TRUE);
    assert_hits(scene, 300, "xid 200..200: 1");
    remember(scene);
    first->logged = lines_aged(2, 200, 100);
    assert_hits(scene, 150, "xid 100..100: 2");
    g_assert_cmpint(((Impact *)scene->impacts->pdata[0])->id, ==, 1);

    first->logged = lines_aged(1, 200, 200);
    add_fault(scene, "ecc", OTHER_PCI);
    assert_hits(scene, 150, "ecc 150..0: 1 2");
    g_assert_true(!hit_at(scene, 0)->is_mail_due && hit_at(scene, 1)->is_mail_due);
}

static void test_one_run_from_all_sources(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = lines_aged(1, 100, 100);
    add_record(scene, 1, 500, 300);
    add_job(scene, 1, 500, 95, 1, TRUE);
    add_job(scene, 1, 500, RUNNING, 0, FALSE);
    add_line(scene, "prolog", 1, 499, "clean");
    add_line(scene, "epilog", 1, 90, "faulty");
    assert_hits(scene, 300, "xid 100..100: 1");
    g_assert_cmpuint(scene->runs->len, ==, 1);
    g_assert_cmpstr(hit_at(scene, 0)->user, ==, "alice");
}

static void test_requeues(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = lines_aged(1, 200, 200);
    /* 1 was requeued at some time, 2 before the line and 3 after it. The last two came back. */
    for (guint32 id = 1; id <= 3; id++)
        add_record(scene, id, 500, 300);
    add_job(scene, 2, 60, RUNNING, 1, TRUE);
    add_job(scene, 3, 60, RUNNING, 1, TRUE);
    add_line(scene, "epilog", 2, 250, "clean");
    add_line(scene, "epilog", 3, 190, "-");
    add_line(scene, "prolog", 3, 60, "-");
    assert_hits(scene, 301, "xid 200..200: 1? 3");
    g_assert_cmpuint(scene->runs->len, ==, 5);
    g_assert_cmpint(hit_at(scene, 1)->started, ==, NOW - 500);
}

static void test_half_known_runs(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    add_fault(scene, "xid", PCI)->logged = lines_aged(1, 100, 100);
    add_line(scene, "prolog", 1, 200, "-");
    add_line(scene, "epilog", 2, 150, "-");
    add_line(scene, "epilog", 3, 99, "-");
    add_line(scene, "epilog", 4, 50, "-");
    add_job(scene, 5, 500, RUNNING, 1, FALSE);
    assert_hits(scene, 300, "xid 100..100: 1? 3 4? 5?");
}

static void test_who_held_the_gpu(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    static const Flag expected[] = { FLAG_YES, FLAG_NO,      FLAG_UNKNOWN, FLAG_YES,
                                     FLAG_NO,  FLAG_UNKNOWN, FLAG_UNKNOWN };
    const GpuId faulty = { .index = -1, .pci = (char *)PCI };
    const GpuId other = { .index = -1, .pci = (char *)OTHER_PCI };
    Finding *fault = add_fault(scene, "ecc", PCI);

    gpu_id_array_add(add_record(scene, 1, 500, 200)->used, &faulty);
    gpu_id_array_add(add_record(scene, 2, 500, 200)->used, &other);
    NodeRun *with_two = add_record(scene, 3, 500, 200);
    with_two->gpus = 2;
    gpu_id_array_add(with_two->used, &other);
    add_job(scene, 4, 500, 100, NODE_GPUS, TRUE);
    add_job(scene, 5, 500, RUNNING, 0, TRUE);
    add_job(scene, 6, 500, 100, 0, FALSE);
    add_job(scene, 7, 500, RUNNING, 3, TRUE);
    assert_hits(scene, 300, "ecc 300..0: 1 2 3 4 5 6 7");
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpint(hit_at(scene, i)->held_gpu, ==, expected[i]);

    g_clear_pointer(&fault->gpu.pci, g_free);
    find(scene, 300);
    g_assert_cmpint(hit_at(scene, 3)->held_gpu, ==, FLAG_UNKNOWN);
}

static void test_damaged_lines(Scene *scene, G_GNUC_UNUSED gconstpointer data)
{
    g_string_assign(scene->log, "5 5 epilog clean 1 1_2 7 bob 0 1 a later field;"
                                "5 5 epilog clean 2 2 7 \033[2J 0 1\n"
                                "5 5 epilog clean 3 3_x 7 bob 0 1\n"
                                "5 5 epilog clean 4 4 7 bob 0\n"
                                "5 -5 epilog clean 5 5 7 bob 0 1\n");
    g_autoptr(GArray) lines = job_lines_parse(scene->log);
    node_runs_add_lines(scene->runs, lines);
    g_assert_cmpuint(scene->runs->len, ==, 2);
    g_assert_cmpint(((NodeRun *)scene->runs->pdata[0])->parent, ==, 1);
    g_assert_cmpstr(((NodeRun *)scene->runs->pdata[1])->user, ==, "7");
}

static void add(const char *name, void (*test)(Scene *, gconstpointer))
{
    g_test_add(name, Scene, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/impact/line", test_line);
    add("/impact/line-from-the-future", test_line_from_the_future);
    add("/impact/repeated-lines", test_repeated_lines);
    add("/impact/window", test_window);
    add("/impact/epilogs-narrow", test_epilogs_narrow);
    add("/impact/hooks-drain", test_hooks_drain);
    add("/impact/line-after-hooks-drain", test_line_after_hooks_drain);
    add("/impact/gpu-from-reason", test_gpu_from_reason);
    add("/impact/ends-that-are-not-exact", test_ends_that_are_not_exact);
    add("/impact/old-fault-gets-no-mail", test_old_fault_gets_no_mail);
    add("/impact/signs-of-one-fault", test_signs_of_one_fault);
    add("/impact/further-faults", test_further_faults);
    add("/impact/one-run-from-all-sources", test_one_run_from_all_sources);
    add("/impact/requeues", test_requeues);
    add("/impact/half-known-runs", test_half_known_runs);
    add("/impact/who-held-the-gpu", test_who_held_the_gpu);
    add("/impact/damaged-lines", test_damaged_lines);
    return g_test_run();
}
