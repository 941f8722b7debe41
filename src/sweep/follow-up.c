/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Acts that go on by themselves. A run waits a few seconds, and leaves the rest to the next. */
#include "sweep/steps.h"

#include "util/clock.h"
#include "util/log.h"

enum { WAIT_S = 5, TEST_POLL_US = 50000, SLURM_POLL_US = 250000 };

static gint64 wait_until_ms(const Run *run)
{
    return clock_within_s(WAIT_S, run->cluster->deadline_ms - WAIT_S * 1000L);
}

/* The plan may be minutes old, and a test must not start under a person or a job. */
static void start_test(const Run *run, Case *c)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = cluster_read_node(run->cluster, c->node->name, &error);

    if (node && !policy_allows(c, node)) {
        policy_acted(&run->policy, c, node, FALSE);
    } else if (!node ||
               !resume_test_start(run->site->settings, c, run->cluster->deadline_ms, &error)) {
        policy_failed(&run->policy, c, error->message, FALSE);
        log_failure("%s: %s", c->node->name, c->decision.why);
    }
}

static gboolean await_test(const Settings *settings, Case *c, gint64 until_ms)
{
    resume_test_read(settings, c);
    while (c->test == TEST_RUNNING && clock_ms() < until_ms) {
        g_usleep(TEST_POLL_US);
        resume_test_read(settings, c);
    }
    return c->test == TEST_PASSED || c->test == TEST_FAILED;
}

/* A test may itself raise an Xid. */
static gboolean probe_again(const Run *run, const GPtrArray *tested)
{
    ExamineOptions options = run->examine;
    gint64 deadline_ms = options.deadline_ms ? options.deadline_ms : options.give_up_ms;
    g_autoptr(GError) error = NULL;

    options.show_progress = options.compare = FALSE;
    if (clock_left_ms(deadline_ms) < WAIT_S * 1000)
        return FALSE;
    if (!examine_cases(run->site, NULL, &options, tested, &error))
        log_failure("%s", error->message);
    return error == NULL;
}

gboolean follow_up_tests(Run *run)
{
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    gboolean any = FALSE;

    FOR_EACH (Case, c, run->cases) {
        if (c->decision.act != ACT_TEST)
            continue;
        any = TRUE;
        start_test(run, c);
    }
    gint64 until_ms = wait_until_ms(run);
    FOR_EACH (Case, c, run->cases) {
        if (c->decision.act == ACT_TEST && await_test(run->site->settings, c, until_ms))
            g_ptr_array_add(ended, c);
    }
    if (ended->len > 0 && !probe_again(run, ended)) {
        FOR_EACH (Case, c, ended)
            c->test = TEST_RUNNING;
    }
    if (ended->len > 0)
        check_load_silences(run->store, ended);
    run->policy.has_history &= store_handle_works(run->store);
    FOR_EACH (Case, c, run->cases) {
        if (c->decision.act == ACT_TEST)
            policy_tested(&run->policy, c);
    }
    return any;
}

/* Slurm takes the request at once, and acts on it in a thread of its own. */
static Node *await_power_up(Cluster *cluster, const char *name, gint64 until_ms)
{
    Node *node = cluster_read_node(cluster, name, NULL);

    while (node && node->state & NODE_POWER_UP && clock_ms() < until_ms) {
        node_free(node);
        g_usleep(SLURM_POLL_US);
        node = cluster_read_node(cluster, name, NULL);
    }
    return node;
}

gboolean follow_up_power(Run *run)
{
    gint64 until_ms = wait_until_ms(run);
    gboolean any = FALSE;

    FOR_EACH (Case, c, run->cases) {
        Node *node = c->decision.action == ACTION_POWERING_UP && c->node->state & NODE_POWER_UP
                         ? await_power_up(run->cluster, c->node->name, until_ms)
                         : NULL;

        if (node)
            policy_powering_up(&run->policy, c, node);
        any |= node != NULL;
    }
    return any;
}
