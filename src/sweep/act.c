/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/act.h"

#include "slurm/controller.h"
#include "sweep/acknowledge.h"
#include "sweep/persist.h"
#include "sweep/resume-test.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

/* A test that ends this soon counts in the same sweep, and a longer one in a later sweep. */
enum {
    QUICK_TEST_S = 5,
    TEST_POLL_US = 50000,
    READ_BACK_S = 2
};

gboolean act_needs_cluster(const Run *run)
{
    for (guint i = 0; i < run->cases->len; i++) {
        if (policy_needs_cluster(&run->policy, run->cases->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean act_recount(Run *run, GError **error)
{
    g_autoptr(GHashTable) index = NULL;

    if (!run_load_cluster(run, error))
        return FALSE;
    index = run_index_cluster(run);
    run->policy.now = clock_now();
    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];
        const Node *fresh = run_index_find(index, c->node->name);

        if (!fresh || !policy_needs_cluster(&run->policy, c))
            continue;
        node_free(c->node);
        c->node = node_copy(fresh);
        policy_reconcile(&run->policy, c);
    }
    return TRUE;
}

static gboolean is_allowed(const Node *node, gconstpointer c)
{
    return policy_allows(c, node);
}

Node *act_change_node(Run *run, const Case *c, gboolean *made, GError **error)
{
    static const ChangeKind kinds[] = {
        [ACT_DRAIN] = CHANGE_DRAIN,
        [ACT_UNDRAIN] = CHANGE_UNDRAIN,
        [ACT_RESUME] = CHANGE_RESUME,
        [ACT_REBOOT] = CHANGE_REBOOT,
    };
    Change change = { kinds[c->decision.act], c->node->name, c->decision.reason, is_allowed, c };
    Node *node = NULL;

    if (run->slurm_silent) {
        error_set(error, "Slurm has stopped answering");
        return NULL;
    }
    node = cluster_change(&change, run_slurm_deadline(run), made, error);
    run->slurm_silent = !node && (*error)->code == CHECKER_ERROR_TIMEOUT;
    return node;
}

/* So that the notices count the cluster as the run leaves it. */
static void mirror(Node *node, const Case *c, Act act)
{
    if (act == ACT_DRAIN) {
        node->state |= NODE_DRAIN;
        text_set(&node->reason, c->decision.reason);
    } else if (act != ACT_REBOOT) {
        node->state &= ~(guint)NODE_OUT;
    }
}

static void report_failure(Run *run, Case *c, const GError *error)
{
    policy_failed(&run->policy, c, error->message, error->code == CHECKER_ERROR_TIMEOUT);
    log_problem("%s: %s", c->node->name, c->decision.why);
    run->failed = TRUE;
}

/* If Slurm is slow to say, the next sweep learns it. */
static void read_drain_back(const Run *run, Case *c)
{
    g_autoptr(Node) after = cluster_load_node(c->node->name, run_deadline(run, READ_BACK_S), NULL);

    if (after)
        policy_note_drain(c, after);
}

static void change_node(Run *run, Case *c, GHashTable *index)
{
    g_autoptr(GError) error = NULL;
    gboolean made = FALSE;
    g_autoptr(Node) before = act_change_node(run, c, &made, &error);
    Node *listed = index ? run_index_find(index, c->node->name) : NULL;

    if (!before) {
        report_failure(run, c, error);
        return;
    }
    if (made && listed)
        mirror(listed, c, c->decision.act);
    if (made)
        mirror(c->node, c, c->decision.act);
    policy_acted(&run->policy, c, before, made);
    if (c->decision.action == ACTION_DRAINED && run->store)
        read_drain_back(run, c);
}

static void change_nodes(Run *run)
{
    g_autoptr(GHashTable) index = run->cluster ? run_index_cluster(run) : NULL;
    gboolean any = FALSE;

    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (c->decision.act == ACT_NONE || c->decision.act == ACT_TEST)
            continue;
        change_node(run, c, index);
        any = TRUE;
    }
    if (any)
        memory_save(run);
}

static gboolean start_tests(Run *run)
{
    gboolean any = FALSE;

    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];
        g_autoptr(GError) error = NULL;

        any |= c->decision.act == ACT_TEST;
        if (c->decision.act == ACT_TEST && !trial_start(run, c, &error))
            report_failure(run, c, error);
    }
    return any;
}

static void await_tests(Run *run)
{
    gint64 until_ms = MIN(run_deadline(run, QUICK_TEST_S), run->deadline_ms - QUICK_TEST_S * 1000L);

    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (c->decision.act != ACT_TEST)
            continue;
        for (trial_look(run, c); c->test == TEST_RUNNING && clock_ms() < until_ms;
             trial_look(run, c))
            g_usleep(TEST_POLL_US);
        policy_tested(&run->policy, c);
    }
}

void act_on_cases(Run *run)
{
    settle_by_hook_notes(run);
    memory_read_silences(run);
    for (guint i = 0; i < run->cases->len && run->settings->resume.test_command; i++) {
        Case *c = run->cases->pdata[i];

        if (c->history->incident)
            trial_look(run, c);
    }
    run->policy.now = clock_now();
    policy_decide(&run->policy, run->cases);
    if (run->read_only)
        return;
    memory_save(run);
    change_nodes(run);
    if (start_tests(run)) {
        await_tests(run);
        memory_save(run);
        change_nodes(run);
    }
}
