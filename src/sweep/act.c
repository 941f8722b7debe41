/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reconciles the cases with Slurm, has the policy plan them, and carries out the plan. */
#include "sweep/steps.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum {
    READ_BACK_S = 2,
    /* Slurm times a reason to the second, so after this no drain can come before ours. */
    RECOUNT_AFTER_S = 2,
    HOOKS_SETTLE_S = 3,
};

gboolean act_load_cluster(Run *run, GError **error)
{
    Policy *policy = &run->policy;

    if (!cluster_load(run->cluster, error))
        return FALSE;
    policy->now = clock_now();
    g_autoptr(GPtrArray) scope =
        select_scope(run->site, run->cluster, &policy->nodes_in_scope, NULL);
    /* Such a drain would be adopted, and then look as if a person had resumed it. */
    if (!scope || run->is_hook || !policy_has_fresh_surplus(policy, run->cluster->nodes))
        return TRUE;
    g_usleep((gulong)HOOKS_SETTLE_S * G_USEC_PER_SEC);
    return cluster_load(run->cluster, error);
}

gboolean act_needs_cluster(const Policy *policy, const GPtrArray *cases)
{
    FOR_EACH (const Case, c, cases) {
        if (policy_needs_cluster(policy, c))
            return TRUE;
    }
    return FALSE;
}

gboolean act_reconcile(Run *run, GError **error)
{
    if (!act_load_cluster(run, error))
        return FALSE;
    FOR_EACH (Case, c, run->cases) {
        const Node *fresh = cluster_find(run->cluster, c->node->name);

        if (!fresh || !policy_needs_cluster(&run->policy, c))
            continue;
        node_free(c->node);
        c->node = node_copy(fresh);
        policy_reconcile(&run->policy, c);
    }
    return TRUE;
}

void act_plan(Run *run)
{
    check_load_silences(run->store, run->cases);
    run->policy.now = clock_now();
    run->policy.has_history = store_handle_works(run->store);
    policy_decide(&run->policy, run->cluster->nodes, run->cases);
}

static gboolean is_allowed(const Node *node, gconstpointer c)
{
    return policy_allows(c, node);
}

static Change change_of(const Case *c)
{
    static const ChangeKind kinds[] = {
        [ACT_DRAIN] = CHANGE_DRAIN,    [ACT_UNDRAIN] = CHANGE_UNDRAIN,
        [ACT_RESUME] = CHANGE_RESUME,  [ACT_REBOOT] = CHANGE_REBOOT,
        [ACT_PUT_BACK] = CHANGE_DRAIN, [ACT_POWER_UP] = CHANGE_POWER_UP,
    };

    return (Change){ kinds[c->decision.act], c->node->name, c->decision.reason, is_allowed, c };
}

Node *act_change_node(Cluster *cluster, const Case *c, gboolean *made, GError **error)
{
    Change change = change_of(c);

    return cluster_change(cluster, &change, made, error);
}

static gboolean is_drain(const Decision *decision)
{
    return decision->act == ACT_DRAIN || decision->act == ACT_PUT_BACK;
}

/* Makes our copy of a node show the change, so that the notices count the cluster as it is now. */
static void update_copy(Node *node, const Decision *decision)
{
    if (is_drain(decision)) {
        node->state |= NODE_DRAIN;
        text_set(&node->reason, decision->reason);
    } else if (decision->act == ACT_REBOOT) {
        node->state |= NODE_REBOOT_REQUESTED;
    } else if (decision->act == ACT_POWER_UP) {
        node->state |= NODE_POWER_UP;
    } else {
        node->state &= ~(guint)NODE_OUT;
    }
}

static void note_drain(Case *c, const Node *after)
{
    if (!after)
        return;
    policy_note_drain(c, after);
    c->node->reason_time = after->reason_time;
}

/* If Slurm is slow to answer, the next sweep learns the drains' time. */
static void read_drains_back(const Run *run, const GPtrArray *drained)
{
    gint64 deadline_ms = clock_within_s(READ_BACK_S, run->cluster->deadline_ms);

    if (drained->len == 0 || run->store->mode != STORE_WRITE)
        return;
    if (drained->len == 1) {
        Case *c = drained->pdata[0];
        g_autoptr(Node) after = controller_load_node(c->node->name, deadline_ms, NULL);

        note_drain(c, after);
        return;
    }
    g_autoptr(Cluster) after = cluster_new(READ_BACK_S, deadline_ms);
    if (!cluster_load(after, NULL))
        return;
    FOR_EACH (Case, c, drained)
        note_drain(c, cluster_find(after, c->node->name));
}

static gboolean is_unchanged(const Node *node, gconstpointer drained)
{
    const Node *was = drained;

    return node->state & NODE_DRAIN && g_strcmp0(node->reason, was->reason) == 0 &&
           node->reason_time == was->reason_time;
}

/* TRUE if the drain that was just made is beyond the cap, and has been lifted again. */
static gboolean withdraw_surplus(const Run *run, const Case *c)
{
    Cluster *cluster = run->cluster;
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) before = NULL;
    gboolean made = FALSE;

    if (!policy_cap_can_be_exceeded(&run->policy, cluster->nodes))
        return FALSE;
    g_usleep((gulong)RECOUNT_AFTER_S * G_USEC_PER_SEC);
    Node *node = cluster_load(cluster, &error) ? cluster_find(cluster, c->node->name) : NULL;
    if (node && policy_is_beyond_cap(&run->policy, cluster->nodes, node))
        before = cluster_change(cluster,
                                &(Change){ CHANGE_UNDRAIN, node->name, NULL, is_unchanged, node },
                                &made, &error);
    if (error)
        log_failure("%s stays drained, perhaps beyond the cap: %s", c->node->name, error->message);
    if (made)
        node->state &= ~(guint)NODE_DRAIN;
    return made;
}

static void record_failure(const Run *run, Case *c, const GError *error)
{
    policy_failed(&run->policy, c, error->message, error_code(error) == CHECKER_ERROR_TIMEOUT);
    log_failure("%s: %s", c->node->name, c->decision.why);
}

/* Adds the case to `drained` if it is now. */
static void record_result(const Run *run, Case *c, const Node *before, gboolean made,
                          GPtrArray *drained)
{
    Node *listed = cluster_find(run->cluster, c->node->name);

    if (made && listed)
        update_copy(listed, &c->decision);
    if (made)
        update_copy(c->node, &c->decision);
    if (made && is_drain(&c->decision))
        g_ptr_array_add(drained, c);
    policy_acted(&run->policy, c, before, made);
}

static void act_on_node(const Run *run, Case *c, GPtrArray *drained)
{
    g_autoptr(GError) error = NULL;
    gboolean made = FALSE;
    g_autoptr(Node) before = act_change_node(run->cluster, c, &made, &error);

    if (!before)
        record_failure(run, c, error);
    else if (made && c->decision.act == ACT_DRAIN && run->is_hook && withdraw_surplus(run, c))
        policy_withdrew(&run->policy, c);
    else
        record_result(run, c, before, made, drained);
}

/* After a refusal, each node is tried by itself, so that one cannot keep the others in service. */
static void drain_together(const Run *run, const GPtrArray *group, GPtrArray *drained)
{
    g_autoptr(GArray) drains = g_array_new(FALSE, FALSE, sizeof(Change));
    g_autofree gboolean *made = g_new0(gboolean, group->len);
    g_autoptr(GError) error = NULL;

    FOR_EACH (const Case, c, group) {
        Change drain = change_of(c);

        g_array_append_val(drains, drain);
    }
    g_autoptr(GPtrArray) before = cluster_drain_together(run->cluster, drains, made, &error);
    for (guint i = 0; i < group->len; i++) {
        if (before)
            record_result(run, group->pdata[i], before->pdata[i], made[i], drained);
        else if (error_code(error) == CHECKER_ERROR_TIMEOUT)
            record_failure(run, group->pdata[i], error);
        else
            act_on_node(run, group->pdata[i], drained);
    }
}

/* The case at that place, and the later ones that are to be drained with the same reason. */
static GPtrArray *find_group(const GPtrArray *cases, guint first)
{
    const Decision *leader = &((const Case *)cases->pdata[first])->decision;
    GPtrArray *group = g_ptr_array_new();

    g_ptr_array_add(group, cases->pdata[first]);
    for (guint i = first + 1; i < cases->len && is_drain(leader); i++) {
        Case *c = cases->pdata[i];

        if (is_drain(&c->decision) && g_str_equal(c->decision.reason, leader->reason))
            g_ptr_array_add(group, c);
    }
    return group;
}

/* TRUE if there were any changes to make in Slurm, and so a result to save. */
static gboolean act_on_nodes(const Run *run)
{
    g_autoptr(GPtrArray) drained = g_ptr_array_new();
    gboolean any = FALSE;

    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (c->decision.act == ACT_NONE || c->decision.act == ACT_TEST)
            continue;
        g_autoptr(GPtrArray) group = find_group(run->cases, i);
        if (group->len > 1)
            drain_together(run, group, drained);
        else
            act_on_node(run, c, drained);
        any = TRUE;
    }
    read_drains_back(run, drained);
    return any;
}

void act_carry_out(Run *run)
{
    gboolean has_waited = FALSE;

    for (gboolean again = TRUE; again;) {
        persist_cases(&run->policy, run->store, run->cluster, run->cases);
        if (act_on_nodes(run))
            persist_cases(&run->policy, run->store, run->cluster, run->cases);
        again = !has_waited && follow_up_power(run);
        has_waited = TRUE;
        again = again || follow_up_tests(run);
    }
}

void act_on_faulty(const Run *run, const GPtrArray *faulty)
{
    g_autoptr(GError) error = NULL;
    Run drains = *run;

    if (faulty->len == 0)
        return;
    drains.cases = faulty;
    if (!act_reconcile(&drains, &error))
        log_failure("%s", error->message);
    remote_notes_read(&drains);
    act_plan(&drains);
    act_carry_out(&drains);
    publish_to_logs(faulty);
    impacts_record(run->site->settings, run->store, run->cluster, faulty);
    remote_notes_tell_drains(&drains, faulty);
}
