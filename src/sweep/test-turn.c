/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One turn of the test command, which changes nodes and their histories under a sweep's lock. */
#include "sweep/test-session.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/log.h"

static void stop_own_runs(const Session *session, Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();

    FOR_EACH (Case, c, cases) {
        if (session_owns_run(session_subject(session, c), test_runs_find_running(c->history->runs)))
            g_ptr_array_add(own, c);
    }
    loadtest_stop(testing, own, "it was interrupted");
}

/* From the store, since a sweep may have collected the run. */
static void tell_end(Session *session, const Case *c)
{
    Subject *subject = session_subject(session, c);

    if (subject->tokens->len == 0 || !session->store.store)
        return;
    const char *token = subject->tokens->pdata[subject->tokens->len - 1];
    g_autoptr(TestRun) run = store_load_run(session->store.store, token, NULL);
    if (run && run->result != RUN_RUNNING)
        session_tell(session, run);
}

static void act_on_faults(Run *run, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) scope = select_scope(run->site, run->cluster, NULL, NULL);
    g_autoptr(GPtrArray) faulty = g_ptr_array_new();

    FOR_EACH (Case, c, cases) {
        if (!scope || !g_ptr_array_find(scope, cluster_find(run->cluster, c->node->name), NULL))
            continue;
        const Finding *fault = case_confirmed_fault(c);
        /* Only a sweep sees enough nodes to tell a port's fault from a switch's. */
        if (fault && !fault->may_be_outage && !incident_was_drained(c->history->incident))
            g_ptr_array_add(faulty, c);
        else
            policy_observe(&run->policy, c);
    }
    act_on_faulty(run, faulty);
}

/* Tests that cannot start end at once, and the next is tried. TRUE if one is to be launched. */
static gboolean add_next_test(Session *session, Testing *testing, Case *c)
{
    Subject *subject = session_subject(session, c);
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;

    if (*session->options->interrupted || test_runs_find_running(c->history->runs))
        return FALSE;
    if (subject->tests.length > 0 &&
        !(node = cluster_read_node(testing->cluster, c->node->name, &error)))
        log_failure("%s", error->message);
    while (node && subject->tests.length > 0) {
        const TestRun *run =
            loadtest_add(testing, c, node, g_queue_pop_head(&subject->tests), ORIGIN_MANUAL);

        g_ptr_array_add(subject->tokens, g_strdup(run->token));
        if (run->result == RUN_RUNNING)
            return TRUE;
        session_tell(session, run);
    }
    return FALSE;
}

static void start_next_tests(Session *session, Run *run, Testing *testing, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) added = g_ptr_array_new();

    FOR_EACH (Case, c, cases) {
        Subject *subject = session_subject(session, c);

        subject->is_done = !add_next_test(session, testing, c);
        if (!subject->is_done)
            g_ptr_array_add(added, c);
    }
    /* That has the runs that could not start too. */
    persist_histories(&run->policy, run->store, run->cluster, cases);
    tests_launch(run, testing, added);
    FOR_EACH (const Case, c, added) {
        const TestRun *running = test_runs_find_running(c->history->runs);

        if (running && store_handle_can_write(run->store))
            session_tell(session, running);
    }
}

/* Makes the turn's cases the results, and leaves the earlier ones in their place to be freed. */
static void keep_cases(Session *session, GPtrArray *cases)
{
    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];
        gpointer *result = &session->results->pdata[session_subject(session, c)->place];
        const Case *earlier = *result;

        if (c->decision.action == ACTION_NONE && earlier->decision.action == ACTION_DRAINED)
            case_set_action(c, ACTION_DRAINED, NULL);
        cases->pdata[i] = *result;
        *result = c;
    }
}

/* Adds to `ready` each case that has no run to wait for. Those of sweeps are reported here. */
static void collect(Session *session, Testing *testing, const GPtrArray *cases, GPtrArray *ready)
{
    g_autoptr(GPtrArray) ended = loadtest_collect(testing, cases);

    if (*session->options->interrupted)
        stop_own_runs(session, testing, cases);
    FOR_EACH (Case, c, cases) {
        Subject *subject = session_subject(session, c);
        gboolean matters = subject->tests.length > 0 ||
                           session_owns_run(subject, test_runs_find_running(c->history->runs));
        gboolean waits = matters && session_may_wait(c) && !*session->options->interrupted;

        if (subject->tokens->len == 0 &&
            (waits ? !subject->knows_wait : g_ptr_array_find(ended, c, NULL)))
            session_tell(session, test_runs_last(c->history->runs));
        subject->knows_wait = waits;
        if (!waits)
            g_ptr_array_add(ready, c);
    }
}

static GPtrArray *load_cases(Session *session, Run *run, GError **error)
{
    g_autoptr(GPtrArray) pending = session_list_pending(session);
    g_autoptr(GPtrArray) cases = case_array_new();

    if (!act_load_cluster(run, error))
        return NULL;
    FOR_EACH (const Case, c, pending) {
        const Node *node = cluster_find(run->cluster, c->node->name);

        case_array_add(cases, node_copy(node ? node : c->node));
    }
    run->cases = cases;
    persist_load(run);
    run->policy.has_history = store_handle_works(run->store);
    return g_steal_pointer(&cases);
}

static gboolean check_store(const StoreHandle *store, GError **error)
{
    if (store_handle_can_write(store))
        return TRUE;
    return error_set(error, "load tests cannot run without the store");
}

static gboolean take_turn(Session *session, GError **error)
{
    const Settings *settings = session->site->settings;
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    Run run = { .site = session->site,
                .policy.settings = settings,
                .store = &session->store,
                .cluster = cluster,
                .examine = { .parts = PROBE_HEALTH, .site_checks = TRUE, .confirm = TRUE } };
    g_autoptr(GPtrArray) cases = load_cases(session, &run, error);
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    g_auto(Testing) testing = tests_begin(&run);

    if (!cases || !check_store(run.store, error))
        return FALSE;

    /* Collect. */
    collect(session, &testing, cases, ready);
    loadtest_compare(&testing, ready);

    /* Probe, and drain. */
    if (!examine_cases(run.site, NULL, &run.examine, ready, error))
        return FALSE;
    act_on_faults(&run, ready);

    /* Record the results, and start the next tests. */
    persist_histories(&run.policy, run.store, cluster, ready);
    FOR_EACH (const Case, c, ready)
        tell_end(session, c);
    start_next_tests(session, &run, &testing, ready);
    tests_clean_up(&run, &testing, ready);
    keep_cases(session, cases);
    return check_store(run.store, error);
}

static void close_lock(gpointer fd)
{
    fd_close(fd);
}

/* A standalone hook changes its node's history as a sweep does, under a lock of its own. */
static gboolean lock_hooks(const Session *session, GArray *locks, GError **error)
{
    const Settings *settings = session->site->settings;
    g_autoptr(GPtrArray) pending = session_list_pending(session);

    FOR_EACH (const Case, c, pending) {
        int fd = -1;

        if (!hook_lock(settings, c->node->name, clock_after_s(2L * HOOK_BUDGET_S), &fd))
            return error_set(error, "the hook of %s does not end", c->node->name);
        g_array_append_val(locks, fd);
    }
    return TRUE;
}

gboolean session_take_turn(Session *session, GError **error)
{
    const Settings *settings = session->site->settings;
    g_autoptr(GArray) locks = g_array_new(FALSE, FALSE, sizeof(int));

    g_array_set_clear_func(locks, close_lock);
    gboolean ok = (sweep_lock_for_turn(settings) ||
                   error_set(error, "a sweep is still running after sweep_timeout_s")) &&
                  (!settings->hook.standalone || lock_hooks(session, locks, error)) &&
                  take_turn(session, error);
    sweep_unlock();
    return ok;
}
