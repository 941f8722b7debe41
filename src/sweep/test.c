/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The test command, step by step: a person runs load tests, and waits. It takes the sweep's lock
 * only for a turn, in which it collects, probes, drains and starts each node's next test. Between
 * turns it only looks. A sweep may collect a run first, and does so if this command is killed.
 */
#include "sweep/test-session.h"

#include "notify/notify.h"
#include "util/clock.h"
#include "util/error.h"

enum { LONGEST_PAUSE_MS = 10000, SHORTEST_PAUSE_MS = 1000, NAP_US = 100000, NOTICES_S = 120 };

/* Between turns */

/* While Slurm does not answer, there is no news. */
static gboolean has_news(Session *session, const GPtrArray *pending)
{
    g_autoptr(Cluster) cluster =
        cluster_new(session->site->settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_auto(Testing) testing = tests_begin(&(Run){ .site = session->site, .cluster = cluster });

    FOR_EACH (const Case, c, pending) {
        if (!session_may_wait(c))
            return TRUE;
    }
    if (!cluster_load(cluster, NULL))
        return FALSE;
    FOR_EACH (Case, c, pending) {
        const Node *node = cluster_find(cluster, c->node->name);

        if (node)
            c->node->state = node->state;
    }
    return loadtest_has_news(&testing, pending);
}

/* FALSE if all nodes are done. */
static gboolean wait_for_news(Session *session)
{
    g_autoptr(GPtrArray) pending = session_list_pending(session);
    const volatile sig_atomic_t *interrupted = session->options->interrupted;

    if (pending->len == 0)
        return FALSE;
    while (!*interrupted && !has_news(session, pending)) {
        gint64 pause_ms = (clock_ms() - session->started_ms) / 10;
        gint64 until_ms = clock_ms() + CLAMP(pause_ms, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);

        session_show_wait(session, pending->len);
        while (!*interrupted && clock_ms() < until_ms)
            g_usleep(NAP_US);
    }
    return TRUE;
}

/* The end */

static void set_unknown(Case *c, const char *test, const char *why)
{
    g_free(c->verdict->unknown);
    c->verdict->unknown = g_strdup_printf("test %s gave no result: %s", test, why);
    verdict_conclude(c->verdict);
}

/* A node is unknown unless each of its tests has passed or failed. */
static void conclude_node(Session *session, Case *c, GPtrArray *runs)
{
    Subject *subject = session_subject(session, c);
    const LoadTest *left = g_queue_peek_head(&subject->tests);

    examine_judge_again(session->site, c);
    if (left)
        set_unknown(c, left->name, "it was not started");
    FOR_EACH (const char, token, subject->tokens) {
        g_autoptr(GError) error = NULL;
        TestRun *run = store_load_run(session->store.store, token, &error);

        if (!run) {
            set_unknown(c, "run", error ? error->message : "it is no longer in the store");
            continue;
        }
        g_ptr_array_add(runs, run);
        if (run->result != RUN_PASSED && run->result != RUN_FAILED)
            set_unknown(c, run->test,
                        run->detail ? run->detail : "it has not ended in time; a sweep follows it");
    }
}

/* A node that was done early is compared with those that came later only now. */
static void conclude(Session *session, GPtrArray *runs)
{
    Testing testing = { .site = session->site, .store = &session->store };

    loadtest_compare(&testing, session->results);
    testing_clear(&testing);
    FOR_EACH (Case, c, session->results) {
        if (c->verdict && session->store.store)
            conclude_node(session, c, runs);
    }
}

GPtrArray *test_nodes(const Site *site, const char *list, const TestOptions *options,
                      GPtrArray *runs, GError **error)
{
    g_return_val_if_fail(site && list && options && runs, NULL);
    const Settings *settings = site->settings;
    g_auto(Session) session = { .site = site, .options = options, .started_ms = clock_ms() };

    if (!session_select(&session, list, error))
        return NULL;
    store_handle_open(&session.store, settings->misc.state_dir, STORE_WRITE);
    while (wait_for_news(&session)) {
        if (!session_take_turn(&session, error)) {
            error_append(error, "; any test that is running goes on, and a sweep collects it");
            return NULL;
        }
    }
    conclude(&session, runs);
    if (!store_handle_works(&session.store))
        return error_set_null(error, "the results cannot be read from the store");
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    outbox_send(settings, &session.store, cluster, NULL, clock_after_s(NOTICES_S));
    return g_steal_pointer(&session.results);
}
