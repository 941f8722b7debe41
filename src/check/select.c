/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a run's cases: its nodes, which of them it skips, and what the store knows of each. */
#include "check/check.h"

#include <string.h>

#include "config/config.h"
#include "policy/policy.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum { LOCAL_SLURM_WAIT_S = 2 };

/* Slurm shrinks the GRES of a node that registers with too few GPUs, down to none. */
static gboolean is_short_of_gpus(const Node *node)
{
    int reported = 0;
    int configured = 0;

    if (!(node->state & NODE_INVALID_REG) || !node->reason)
        return FALSE;
    g_autofree char *ours = reason_ours(node);
    return ours || gres_parse_shortage(node->reason, &reported, &configured);
}

static gboolean has_gpus(const Node *node)
{
    return node->gpus != 0 || is_short_of_gpus(node);
}

const char *select_why_no_probe(const Node *node)
{
    if (!has_gpus(node))
        return "no GPUs";
    if (node->state & NODE_POWERING_UP)
        return "powering up";
    if (node->state & NODE_POWERED_DOWN)
        return "powered down";
    if (node->state & NODE_POWERING_DOWN ||
        (node->state & NODE_POWER_DOWN && !(node->state & NODE_BUSY)))
        return "powering down";
    if (node->state & NODE_REBOOTING)
        return "rebooting";
    return NULL;
}

static char *describe_state(const Node *node)
{
    g_autofree char *state = node_state_text(node->state);

    return g_strdup_printf("its state is %s", state);
}

static char *why_skipped(const Site *site, const Node *node)
{
    const NodeSettings *wanted = &site->settings->nodes;

    if (select_why_no_probe(node))
        return g_strdup(select_why_no_probe(node));
    if (is_short_of_gpus(node) || site_includes(site, node->name) ||
        (node->state & wanted->states_to_check && !(node->state & wanted->states_not_to_check)))
        return NULL;
    return describe_state(node);
}

/*
 * states_to_check does not apply: Slurm has HealthCheckNodeState for that, and runs the hook before
 * the node registers. A node that is out of service cannot be drained, but may have our drain.
 * Under a Prolog or an Epilog, a node is always busy.
 */
char *select_why_hook_skips(const Site *site, const Node *node, gboolean is_job_script)
{
    guint state = node->state & ~(is_job_script ? NODE_BUSY | NODE_IDLE : 0U);

    if (site_excludes(site, node->name))
        return g_strdup("excluded");
    if (state & site->settings->nodes.states_not_to_check && !(state & NODE_OUT) &&
        !site_includes(site, node->name))
        return describe_state(node);
    return g_strdup(select_why_no_probe(node));
}

static gboolean check_partitions(const Site *site, const Cluster *cluster, GError **error)
{
    const char *const *known = (const char **)cluster->partitions;

    for (char **name = site->settings->nodes.partitions; name && *name; name++) {
        if (text_index(known, *name) >= 0)
            continue;
        g_autofree char *hint =
            *known ? spelling_hint(*name, known) : g_strdup("it has none at all");
        return error_set(error, "%s: partitions_to_check: Slurm has no partition '%s'; %s",
                         settings_origin(site->settings, "nodes", "partitions_to_check"), *name,
                         hint);
    }
    return TRUE;
}

static gboolean check_included(const Site *site, const Cluster *cluster, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(site->settings->nodes.include, NULL);

    for (char **name = names; *name; name++) {
        if (!cluster_find(cluster, *name) && !site_excludes(site, *name))
            return error_set(error, "%s: include_nodes: Slurm has no node '%s'",
                             settings_origin(site->settings, "nodes", "include_nodes"), *name);
    }
    return TRUE;
}

static gboolean is_in_scope(const Site *site, const Node *node)
{
    char **partitions = site->settings->nodes.partitions;

    if (site_excludes(site, node->name))
        return FALSE;
    for (char **name = partitions; name && *name; name++) {
        if (text_index((const char **)node->partitions, *name) >= 0)
            return TRUE;
    }
    return site_includes(site, node->name) || (!partitions && has_gpus(node));
}

GPtrArray *select_scope(const Site *site, const Cluster *cluster, guint *with_gpus, GError **error)
{
    g_return_val_if_fail(site && cluster && cluster->nodes, NULL);
    guint count = 0;

    if (!check_partitions(site, cluster, error) || !check_included(site, cluster, error))
        return NULL;
    GPtrArray *nodes = g_ptr_array_new();
    FOR_EACH (Node, node, cluster->nodes) {
        if (!is_in_scope(site, node))
            continue;
        g_ptr_array_add(nodes, node);
        count += has_gpus(node);
    }
    if (with_gpus)
        *with_gpus = count;
    return nodes;
}

GPtrArray *select_configured(const Site *site, const Cluster *cluster, guint *with_gpus,
                             GError **error)
{
    guint count = 0;
    g_autoptr(GPtrArray) nodes = select_scope(site, cluster, &count, error);
    g_autoptr(GPtrArray) cases = case_array_new();
    gboolean useful = FALSE;

    if (!nodes)
        return NULL;
    if (count == 0)
        return error_set_null(error, "no node is selected: partitions_to_check, include_nodes and "
                                     "exclude_nodes leave none that has GPUs in its GRES");
    FOR_EACH (const Node, node, nodes) {
        Case *c = case_array_add(cases, node_copy(node));

        c->skipped = why_skipped(site, node);
        /* It is no mistake if all are off, out or in maintenance, or have yet to register. */
        useful |= has_gpus(node) && (!c->skipped || select_why_no_probe(node) ||
                                     node->state & (NODE_OUT | NODE_MAINTENANCE | NODE_UNKNOWN));
    }
    if (!useful)
        return error_set_null(
            error, "no node is selected: states_to_check and states_not_to_check leave none "
                   "of those with GPUs");
    if (with_gpus)
        *with_gpus = count;
    return g_steal_pointer(&cases);
}

/* In place of its GRES, with all its types. */
static void set_count(Node *node, int gpus)
{
    node->gpus = gpus;
    g_clear_pointer(&node->gres_types, g_free);
}

GPtrArray *select_named(const Cluster *cluster, const char *list, int gpus, GError **error)
{
    g_return_val_if_fail(cluster && cluster->nodes, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) cases = case_array_new();

    g_auto(GStrv) names = hostlist_expand(list, error);
    if (!names)
        return NULL;
    if (!*names)
        return error_set_null(error, "the list of nodes is empty");
    for (char **name = names; *name; name++) {
        Node *node = cluster_find(cluster, *name);

        if (!node)
            return error_set_null(error, "Slurm has no node '%s'", *name);
        if (!g_hash_table_add(taken, node))
            continue;
        Case *c = case_array_add(cases, node_copy(node));
        if (gpus >= 0)
            set_count(c->node, gpus);
        else if (!has_gpus(node))
            c->skipped = g_strdup(select_why_no_probe(node));
    }
    return g_steal_pointer(&cases);
}

GPtrArray *select_local(const Site *site, int gpus)
{
    g_autofree char *name = select_own_name();
    GPtrArray *cases = case_array_new();
    Node *node = NULL;

    if (gpus < 0 || site_uses_features(site))
        node = controller_load_node(name, clock_after_s(LOCAL_SLURM_WAIT_S), NULL);
    if (!node)
        node = node_new(name);
    if (gpus >= 0 || node->gpus == 0)
        set_count(node, MAX(gpus, -1));
    case_array_add(cases, node);
    return cases;
}

static gboolean is_own_drain(const Case *c)
{
    return incident_has_our_drain(c->history->incident) && !select_why_no_probe(c->node);
}

void select_own_drains(const GPtrArray *cases)
{
    FOR_EACH (Case, c, cases) {
        if (is_own_drain(c))
            g_clear_pointer(&c->skipped, g_free);
    }
}

void select_pending_drains(const Settings *settings, const GPtrArray *cases)
{
    FOR_EACH (Case, c, cases) {
        if (is_own_drain(c) && (settings->resume.enabled || !c->history->incident->boot_id))
            g_clear_pointer(&c->skipped, g_free);
    }
}

char *select_own_name(void)
{
    const char *name = g_getenv("SLURMD_NODENAME");

    if (name && *name)
        return g_strdup(name);
    name = g_get_host_name();
    return g_strndup(name, strcspn(name, "."));
}

gboolean check_load_history(const Settings *settings, StoreHandle *store, const GPtrArray *cases)
{
    Policy policy = { .settings = settings, .now = clock_now() };
    g_autoptr(GError) error = NULL;

    g_return_val_if_fail(settings && store && cases, FALSE);
    store_handle_check(store);
    gboolean was_read = store->store && store_load_cases(store->store, cases, policy.now, &error);
    if (error) {
        store_handle_fail(store, error);
        FOR_EACH (Case, c, cases) {
            history_free(c->history);
            c->history = history_new(c->node->name);
        }
    }
    check_load_silences(store, cases);
    FOR_EACH (Case, c, cases)
        policy_reconcile(&policy, c);
    return was_read;
}

void check_load_silences(StoreHandle *store, const GPtrArray *cases)
{
    g_return_if_fail(store && cases);
    g_autoptr(GError) error = NULL;

    store_handle_check(store);
    if (store->store && !store_mark_silenced(store->store, cases, clock_now(), &error))
        store_handle_fail(store, error);
}
