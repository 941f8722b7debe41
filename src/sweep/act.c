/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reconciles the cases with Slurm, has the policy plan them, and carries out the plan. */
#include "sweep/steps.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum {
    /* A test that ends this soon counts in the same sweep, and a longer one in a later sweep. */
    QUICK_TEST_S = 5,
    TEST_POLL_US = 50000,
    READ_BACK_S = 2
};

gboolean act_needs_cluster(const Policy *policy, const GPtrArray *cases)
{
    FOR_EACH (const Case, c, cases) {
        if (policy_needs_cluster(policy, c))
            return TRUE;
    }
    return FALSE;
}

gboolean act_reconcile(Policy *policy, Cluster *cluster, const GPtrArray *cases, GError **error)
{
    if (!cluster_load(cluster, error))
        return FALSE;
    policy->now = clock_now();
    FOR_EACH (Case, c, cases) {
        const Node *fresh = cluster_find(cluster, c->node->name);

        if (!fresh || !policy_needs_cluster(policy, c))
            continue;
        node_free(c->node);
        c->node = node_copy(fresh);
        policy_reconcile(policy, c);
    }
    return TRUE;
}

void act_plan(Policy *policy, StoreHandle *store, const Cluster *cluster, const GPtrArray *cases)
{
    check_load_silences(store, cases);
    FOR_EACH (Case, c, cases) {
        if (policy->settings->resume.test_command && c->history->incident)
            resume_test_read(policy->settings, c);
    }
    policy->now = clock_now();
    policy->has_history = store->store != NULL;
    policy_decide(policy, cluster->nodes, cases);
}

static gboolean is_allowed(const Node *node, gconstpointer c)
{
    return policy_allows(c, node);
}

Node *act_change_node(Cluster *cluster, const Case *c, gboolean *made, GError **error)
{
    static const ChangeKind kinds[] = {
        [ACT_DRAIN] = CHANGE_DRAIN,
        [ACT_UNDRAIN] = CHANGE_UNDRAIN,
        [ACT_RESUME] = CHANGE_RESUME,
        [ACT_REBOOT] = CHANGE_REBOOT,
    };
    Change change = { kinds[c->decision.act], c->node->name, c->decision.reason, is_allowed, c };

    return cluster_change(cluster, &change, made, error);
}

/* Makes our copy of a node show the change, so that the notices count the cluster as it is now. */
static void update_copy(Node *node, const Decision *decision)
{
    if (decision->act == ACT_DRAIN) {
        node->state |= NODE_DRAIN;
        text_set(&node->reason, decision->reason);
    } else if (decision->act != ACT_REBOOT) {
        node->state &= ~(guint)NODE_OUT;
    }
}

static void report_failure(const Policy *policy, Case *c, const GError *error)
{
    policy_failed(policy, c, error->message, error_code(error) == CHECKER_ERROR_TIMEOUT);
    log_failure("%s: %s", c->node->name, c->decision.why);
}

/* If Slurm is slow to answer, the next sweep learns the drain's time. */
static void read_drain_back(const Cluster *cluster, Case *c)
{
    g_autoptr(Node) after = controller_load_node(
        c->node->name, clock_within_s(READ_BACK_S, cluster->deadline_ms), NULL);

    if (after)
        policy_note_drain(c, after);
}

static void act_on_node(const Policy *policy, Cluster *cluster, Case *c)
{
    g_autoptr(GError) error = NULL;
    gboolean made = FALSE;
    g_autoptr(Node) before = act_change_node(cluster, c, &made, &error);
    Node *listed = cluster_find(cluster, c->node->name);

    if (!before) {
        report_failure(policy, c, error);
        return;
    }
    if (made && listed)
        update_copy(listed, &c->decision);
    if (made)
        update_copy(c->node, &c->decision);
    policy_acted(policy, c, before, made);
    if (c->decision.action == ACTION_DRAINED && policy->has_history)
        read_drain_back(cluster, c);
}

gboolean act_on_nodes(const Policy *policy, Cluster *cluster, const GPtrArray *cases)
{
    gboolean any = FALSE;

    FOR_EACH (Case, c, cases) {
        if (c->decision.act == ACT_NONE || c->decision.act == ACT_TEST)
            continue;
        act_on_node(policy, cluster, c);
        any = TRUE;
    }
    return any;
}

static void wait_for_test(const Policy *policy, Case *c, gint64 until_ms)
{
    resume_test_read(policy->settings, c);
    while (c->test == TEST_RUNNING && clock_ms() < until_ms) {
        g_usleep(TEST_POLL_US);
        resume_test_read(policy->settings, c);
    }
    policy_tested(policy, c);
}

gboolean act_run_tests(const Policy *policy, const GPtrArray *cases, gint64 deadline_ms)
{
    gboolean any = FALSE;

    FOR_EACH (Case, c, cases) {
        g_autoptr(GError) error = NULL;

        if (c->decision.act != ACT_TEST)
            continue;
        any = TRUE;
        if (!resume_test_start(policy->settings, c, deadline_ms, &error))
            report_failure(policy, c, error);
    }
    gint64 until_ms = clock_within_s(QUICK_TEST_S, deadline_ms - QUICK_TEST_S * 1000L);
    FOR_EACH (Case, c, cases) {
        if (c->decision.act == ACT_TEST)
            wait_for_test(policy, c, until_ms);
    }
    return any;
}
