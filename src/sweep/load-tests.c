/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where loadtest/ comes into a run: results before the probes, and new tests after the acts. */
#include "sweep/steps.h"

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

Testing tests_begin(const Run *run)
{
    return (Testing){ .site = run->site,
                      .cluster = run->cluster,
                      .store = run->store,
                      .deadline_ms = run->cluster->deadline_ms };
}

static void list_resume_tests(const Site *site, Case *c)
{
    for (char **name = site->settings->resume.tests; name && *name; name++) {
        const LoadTest *test = settings_find_test(site->settings, *name);

        if (loadtest_applies(site, test, c->node))
            g_ptr_array_add(c->resume_tests, (gpointer)test);
    }
}

void tests_collect(const Run *run)
{
    g_auto(Testing) testing = tests_begin(run);

    FOR_EACH (Case, c, run->cases)
        list_resume_tests(run->site, c);
    if (run->store->mode != STORE_WRITE)
        return;
    g_autoptr(GPtrArray) ended = loadtest_collect(&testing, run->cases);
    /* A user's job or a person's drain may have followed the test, and left the node skipped. */
    FOR_EACH (Case, c, ended) {
        if (!run->is_hook && !select_why_no_probe(c->node) &&
            (!(c->node->state & NODE_OUT) ||
             test_runs_last(c->history->runs)->result == RUN_FAILED))
            g_clear_pointer(&c->skipped, g_free);
    }
    loadtest_compare(&testing, run->cases);
}

static void save(Run *run, const GPtrArray *cases)
{
    if (cases->len > 0)
        persist_histories(&run->policy, run->store, run->cluster, cases);
}

void tests_clean_up(Run *run, Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();

    if (store_handle_can_write(run->store))
        loadtest_remove_folders(testing, cases, changed);
    save(run, changed);
}

void tests_launch(Run *run, Testing *testing, const GPtrArray *cases)
{
    save(run, cases);
    if (!store_handle_can_write(run->store))
        return;
    loadtest_launch(testing, cases);
    save(run, cases);
}

/* The plan may be minutes old, and a test must not start under a person or a job. */
static gboolean add_resume_test(Testing *testing, Case *c)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = cluster_read_node(testing->cluster, c->node->name, &error);

    if (!node)
        log_failure("%s", error->message);
    if (!node || !policy_allows(c, node))
        return FALSE;
    loadtest_add(testing, c, node, c->decision.load_test, ORIGIN_RESUME);
    return TRUE;
}

static void show_resume_test(Case *c)
{
    const TestRun *last = test_runs_last(c->history->runs);

    if (last->result == RUN_RUNNING)
        case_set_action(c, ACTION_TESTING, "test %s is running", last->test);
    else
        case_set_action(c, ACTION_STILL_DRAINED, "test %s gave no result: %s", last->test,
                        last->detail);
}

static void start_resume_tests(Run *run, Testing *testing)
{
    g_autoptr(GPtrArray) added = g_ptr_array_new();

    FOR_EACH (Case, c, run->cases) {
        if (!c->decision.load_test)
            continue;
        case_set_action(c, ACTION_STILL_DRAINED, "test %s was not started",
                        c->decision.load_test->name);
        if (store_handle_can_write(run->store) && add_resume_test(testing, c))
            g_ptr_array_add(added, c);
    }
    tests_launch(run, testing, added);
    if (added->len == 0 || !store_handle_can_write(run->store))
        return;
    FOR_EACH (Case, c, added)
        show_resume_test(c);
    persist_cases(&run->policy, run->store, run->cluster, added);
}

static void start_due_tests(Run *run, Testing *testing)
{
    g_autoptr(GPtrArray) adopted = g_ptr_array_new();
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    loadtest_adopt(testing, run->cases, adopted);
    save(run, adopted);
    loadtest_add_due(testing, run->cases, added);
    tests_launch(run, testing, added);
    g_autoptr(GPtrArray) overdue = loadtest_find_overdue(testing, run->cases);
    if (store_handle_can_write(run->store) &&
        !store_save_overdue(run->store->store, overdue, &error))
        store_handle_fail(run->store, error);
}

void tests_start(Run *run)
{
    g_auto(Testing) testing = tests_begin(run);

    tests_clean_up(run, &testing, run->cases);
    start_resume_tests(run, &testing);
    if (!run->is_hook && store_handle_can_write(run->store))
        start_due_tests(run, &testing);
}

/* A case for each node that has an open run, and no case among the run's. */
static GPtrArray *load_unselected(const Run *run, GError **error)
{
    g_autoptr(GPtrArray) open = store_load_open_runs(run->store->store, error);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) cases = case_array_new();

    if (!open)
        return NULL;
    FOR_EACH (const Case, c, run->cases)
        g_hash_table_add(names, c->node->name);
    FOR_EACH (const TestRun, test_run, open) {
        const Node *node = cluster_find(run->cluster, test_run->node);

        if (g_hash_table_add(names, test_run->node))
            case_array_add(cases, node ? node_copy(node) : node_new(test_run->node));
    }
    if (!store_load_cases(run->store->store, cases, clock_now(), error))
        return NULL;
    return g_steal_pointer(&cases);
}

void tests_follow_unselected(Run *run)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) cases =
        store_handle_can_write(run->store) ? load_unselected(run, &error) : NULL;
    g_auto(Testing) testing = tests_begin(run);

    if (error)
        store_handle_fail(run->store, error);
    if (!cases)
        return;
    g_autoptr(GPtrArray) ended = loadtest_collect(&testing, cases);
    save(run, ended);
    tests_clean_up(run, &testing, cases);
}
