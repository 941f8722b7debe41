/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which runs of load tests the store gives, and which it keeps. */
#include "store/store.h"

#include "scratch.h"
#include "store/sql.h"
#include "util/clock.h"
#include "util/span.h"

#define PCI ((char *)"0000:3b:00.0")

static const GpuId board = { 0, PCI, (char *)"GPU-aaaa", (char *)"1650001" };
static const GpuId twin = { 1, PCI, (char *)"GPU-aaab", (char *)"1650001" };
static const GpuId unnumbered = { 0, PCI, (char *)"GPU-aaaa", NULL };
static const GpuId other = { 2, PCI, (char *)"GPU-bbbb", (char *)"1650002" };

static gint64 days_ago(int days)
{
    return clock_now() - (gint64)days * DAY_S;
}

static GPtrArray *load(Store *store, const char *node)
{
    GPtrArray *cases = case_array_new();

    case_array_add(cases, node_new(node));
    g_assert_true(store_load_cases(store, cases, clock_now(), NULL));
    return cases;
}

static History *history_of(const GPtrArray *cases)
{
    return ((Case *)cases->pdata[0])->history;
}

static void save(Store *store, const GPtrArray *cases)
{
    g_autoptr(GError) error = NULL;

    if (!store_save_cases(store, cases, clock_now(), &error))
        g_error("%s", error->message);
}

/* A run on one GPU, of the test that is named by the token's first letter. */
static TestRun *add(const GPtrArray *cases, const char *token, RunResult result, int days)
{
    TestRun *run = test_run_new();

    run->token = g_strdup(token);
    run->node = g_strdup(history_of(cases)->node);
    run->test = g_strndup(token, 1);
    run->started = days_ago(days);
    run->result = result;
    run->ended = result == RUN_RUNNING ? 0 : run->started;
    run->changed = TRUE;
    tested_gpus_add(run->gpus, &other, NULL);
    g_ptr_array_add(history_of(cases)->runs, run);
    return run;
}

static void open_incident(const GPtrArray *cases, gint64 opened)
{
    Finding *finding = finding_new("gpu-lost", SEVERITY_FAULT, REMEDY_RESET);

    finding->cause = g_strdup("lost");
    finding->message = g_strdup("lost");
    history_of(cases)->incident = incident_new(history_of(cases)->node, finding, opened);
}

/* Takes the runs. Each is expected as TOKEN:GPUS. */
static void assert_runs(GPtrArray *runs, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);

    g_assert_nonnull(runs);
    FOR_EACH (const TestRun, run, runs)
        g_string_append_printf(found, "%s%s:%u", found->len ? " " : "", run->token, run->gpus->len);
    g_assert_cmpstr(found->str, ==, expected);
    g_ptr_array_unref(runs);
}

static void assert_loaded(Store *store, const char *node, const char *expected)
{
    g_autoptr(GPtrArray) cases = load(store, node);

    assert_runs(g_ptr_array_ref(history_of(cases)->runs), expected);
}

static void test_histories(void)
{
    g_autoptr(Store) store = store_open("histories", STORE_WRITE, NULL);
    g_autoptr(GPtrArray) cases = load(store, "gpu01");

    add(cases, "a1", RUN_PASSED, 9)->has_folder = TRUE;
    add(cases, "a2", RUN_PASSED, 8);
    const TestRun *failed = add(cases, "a3", RUN_FAILED, 7);
    add(cases, "a4", RUN_RUNNING, 20);
    add(cases, "a5", RUN_RUNNING, 0)->changed = FALSE;
    save(store, cases);
    g_assert_false(failed->changed);
    assert_loaded(store, "gpu01", "a1:1 a4:1");
    assert_loaded(store, "gpu02", "");
    assert_runs(store_load_open_runs(store, NULL), "a1:0 a4:0");
    open_incident(cases, failed->ended);
    save(store, cases);
    assert_loaded(store, "gpu01", "a1:1 a3:1 a4:1");
}

static void test_an_end_is_kept(void)
{
    g_autoptr(Store) store = store_open("end", STORE_WRITE, NULL);
    g_autoptr(GPtrArray) stale = load(store, "gpu01");
    g_autoptr(GPtrArray) fresh = load(store, "gpu01");
    g_autoptr(GError) error = NULL;
    TestRun *running = add(stale, "a1", RUN_RUNNING, 0);

    save(store, stale);
    tested_gpus_add(add(fresh, "a1", RUN_PASSED, 0)->gpus, &board, NULL);
    save(store, fresh);
    running->changed = TRUE;
    save(store, stale);
    TestRun *stored = store_load_run(store, "a1", NULL);
    g_assert_true(stored->result == RUN_PASSED && stored->gpus->len == 2);
    g_ptr_array_set_size(stored->gpus, 0);
    stored->changed = TRUE;
    g_ptr_array_add(history_of(fresh)->runs, stored);
    save(store, fresh);
    assert_runs(store_load_latest_runs(store, NULL), "a1:2");
    g_assert_null(store_load_run(store, "a2", &error));
    g_assert_no_error(error);
}

static void test_failed_save(void)
{
    g_autoptr(Store) store = store_open("absent", STORE_READ, NULL);
    g_autoptr(GPtrArray) cases = load(store, "gpu01");
    const TestRun *run = add(cases, "a1", RUN_RUNNING, 0);

    sql_script(store, "PRAGMA query_only = 1");
    g_assert_false(store_save_cases(store, cases, clock_now(), NULL));
    g_assert_true(run->changed);
}

static void test_latest(void)
{
    g_autoptr(Store) store = store_open("latest", STORE_WRITE, NULL);
    g_autoptr(GPtrArray) first = load(store, "gpu01");
    g_autoptr(GPtrArray) second = load(store, "gpu02");
    TestRun *early = add(first, "a1", RUN_PASSED, 1);

    add(first, "b1", RUN_PASSED, 1);
    add(first, "a2", RUN_UNKNOWN, 1);
    /* The clock was set back. */
    add(first, "a3", RUN_FAILED, 5);
    add(first, "a4", RUN_UNKNOWN, 5);
    add(first, "a5", RUN_GAVE_WAY, 4);
    add(first, "a6", RUN_RUNNING, 3);
    save(store, first);
    add(second, "a7", RUN_PASSED, 9);
    save(store, second);
    early->changed = TRUE;
    save(store, first);
    assert_runs(store_load_latest_runs(store, NULL), "b1:1 a3:1 a4:0 a7:1");
}

static void test_board_history(void)
{
    g_autoptr(Store) store = store_open("board", STORE_WRITE, NULL);
    g_autoptr(GPtrArray) first = load(store, "gpu01");
    g_autoptr(GPtrArray) second = load(store, "gpu02");
    TestRun *both = add(first, "a1", RUN_PASSED, 9);

    tested_gpus_add(both->gpus, &board, NULL);
    tested_gpus_add(both->gpus, &twin, NULL);
    add(first, "a2", RUN_PASSED, 8);
    tested_gpus_add(add(second, "a3", RUN_FAILED, 2)->gpus, &unnumbered, NULL);
    tested_gpus_add(add(second, "a4", RUN_RUNNING, 0)->gpus, &board, NULL);
    save(store, first);
    save(store, second);
    assert_runs(store_load_test_history(store, "GPU01", 0, NULL), "a1:3 a2:1");
    assert_runs(store_load_test_history(store, "gpu02", 0, NULL), "a3:2");
    assert_runs(store_load_test_history(store, "1650001", 0, NULL), "a1:2 a3:1");
    assert_runs(store_load_test_history(store, "gpu-AAAB", 0, NULL), "a1:2 a3:1");
    assert_runs(store_load_test_history(store, "GPU-aaaa", days_ago(3), NULL), "a3:1");
    assert_runs(store_load_test_history(store, "gpu09", 0, NULL), "");
}

static void test_prune(void)
{
    g_autoptr(Store) store = store_open("prune", STORE_WRITE, NULL);
    g_autoptr(GPtrArray) healthy = load(store, "gpu01");
    g_autoptr(GPtrArray) drained = load(store, "gpu02");

    add(healthy, "a1", RUN_PASSED, 371);
    add(healthy, "a2", RUN_FAILED, 371);
    add(healthy, "a3", RUN_UNKNOWN, 31);
    add(healthy, "a4", RUN_UNKNOWN, 29);
    add(healthy, "b1", RUN_PASSED, 373);
    add(healthy, "b2", RUN_UNKNOWN, 31);
    add(healthy, "b3", RUN_RUNNING, 400);
    save(store, healthy);
    add(drained, "c1", RUN_UNKNOWN, 60);
    add(drained, "c2", RUN_UNKNOWN, 40);
    open_incident(drained, days_ago(50));
    save(store, drained);
    g_assert_true(store_prune(store, days_ago(30), NULL));
    assert_runs(store_load_test_history(store, other.serial, 0, NULL), "a2:1 a4:1 c2:1");
    assert_runs(store_load_open_runs(store, NULL), "b3:0");
    g_assert_cmpint(sql_number(store, "SELECT count(*) FROM tested_gpus", NULL), ==, 4);
}

static void test_overdue_is_replaced(void)
{
    g_autoptr(Store) store = store_open("overdue", STORE_WRITE, NULL);
    g_autoptr(GPtrArray) overdue = overdue_tests_new();

    overdue_tests_add(overdue, "gpu01", "a", 0);
    overdue_tests_add(overdue, "gpu02", "a", 0);
    g_assert_true(store_save_overdue(store, overdue, NULL));
    g_ptr_array_remove_index(overdue, 0);
    g_assert_true(store_save_overdue(store, overdue, NULL));
    g_autoptr(GPtrArray) stored = store_load_overdue(store, NULL);
    g_assert_cmpuint(stored->len, ==, 1);
    g_assert_cmpstr(((OverdueTest *)stored->pdata[0])->node, ==, "gpu02");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/store/runs/histories", test_histories);
    g_test_add_func("/store/runs/an-end-is-kept", test_an_end_is_kept);
    g_test_add_func("/store/runs/failed-save", test_failed_save);
    g_test_add_func("/store/runs/latest", test_latest);
    g_test_add_func("/store/runs/board-history", test_board_history);
    g_test_add_func("/store/runs/prune", test_prune);
    g_test_add_func("/store/runs/overdue-is-replaced", test_overdue_is_replaced);
    return scratch_run_tests();
}
