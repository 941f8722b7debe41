/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/select.h"

#include <string.h>

#include "config/spelling.h"
#include "policy/reason.h"
#include "slurm/controller.h"
#include "slurm/gres.h"
#include "slurm/hostlist.h"
#include "util/error.h"
#include "util/text.h"

enum {
    LOCAL_SLURM_WAIT_S = 2
};

/* Slurm shrinks the GRES of a node that registers with too few GPUs, down to none. */
static gboolean is_short_of_gpus(const Node *node)
{
    g_autofree char *ours = NULL;
    int reported = 0;
    int configured = 0;

    if (!(node->state & NODE_INVALID_REG) || !node->reason)
        return FALSE;
    ours = reason_ours(node);
    return ours || gres_parse_shortage(node->reason, &reported, &configured);
}

static gboolean has_gpus(const Node *node)
{
    return node->gpus != 0 || is_short_of_gpus(node);
}

const char *select_find_bar(const Node *node)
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

static char *blame_state(const Node *node)
{
    g_autofree char *state = node_state_text(node->state);

    return g_strdup_printf("its state is %s", state);
}

static char *why_skipped(const Run *run, const Node *node)
{
    const NodeSettings *wanted = &run->settings->nodes;

    if (select_find_bar(node))
        return g_strdup(select_find_bar(node));
    if (is_short_of_gpus(node) || site_includes(run->site, node->name) ||
        (node->state & wanted->states_to_check && !(node->state & wanted->states_not_to_check)))
        return NULL;
    return blame_state(node);
}

/*
 * states_to_check has no say: Slurm has HealthCheckNodeState for that, and runs the hook before the
 * node registers. A node that is out of service cannot be drained, and may be ours to follow.
 */
char *select_why_hook_skips(const Run *run, const Node *node)
{
    if (site_excludes(run->site, node->name))
        return g_strdup("excluded");
    if (node->state & run->settings->nodes.states_not_to_check && !(node->state & NODE_OUT) &&
        !site_includes(run->site, node->name))
        return blame_state(node);
    return g_strdup(select_find_bar(node));
}

static gboolean check_partitions(const Run *run, GError **error)
{
    const char *const *known = (const char **)run->partitions;

    for (char **name = run->settings->nodes.partitions; name && *name; name++) {
        g_autofree char *hint = NULL;

        if (text_index(known, *name) >= 0)
            continue;
        hint = *known ? spelling_hint(*name, known) : g_strdup("it has none at all");
        return error_set(error, "%s: partitions_to_check: Slurm has no partition '%s'; %s",
                         settings_origin(run->settings, "nodes", "partitions_to_check"), *name,
                         hint);
    }
    return TRUE;
}

static gboolean check_included(const Run *run, GError **error)
{
    g_autoptr(GHashTable) index = run_index_cluster(run);
    g_auto(GStrv) names = hostlist_expand(run->settings->nodes.include, NULL);

    for (char **name = names; *name; name++) {
        if (!run_index_find(index, *name) && !site_excludes(run->site, *name))
            return error_set(error, "%s: include_nodes: Slurm has no node '%s'",
                             settings_origin(run->settings, "nodes", "include_nodes"), *name);
    }
    return TRUE;
}

static gboolean is_in_scope(const Run *run, const Node *node)
{
    char **partitions = run->settings->nodes.partitions;

    if (site_excludes(run->site, node->name))
        return FALSE;
    for (char **name = partitions; name && *name; name++) {
        if (text_index((const char **)node->partitions, *name) >= 0)
            return TRUE;
    }
    return site_includes(run->site, node->name) || (!partitions && has_gpus(node));
}

GPtrArray *select_scope(Run *run, GError **error)
{
    GPtrArray *nodes = NULL;

    if (!check_partitions(run, error) || !check_included(run, error))
        return NULL;
    nodes = g_ptr_array_new();
    run->policy.nodes_in_scope = 0;
    for (guint i = 0; i < run->cluster->len; i++) {
        Node *node = run->cluster->pdata[i];

        if (!is_in_scope(run, node))
            continue;
        g_ptr_array_add(nodes, node);
        run->policy.nodes_in_scope += has_gpus(node) ? 1 : 0;
    }
    return nodes;
}

gboolean select_configured(Run *run, GError **error)
{
    g_autoptr(GPtrArray) nodes = select_scope(run, error);
    gboolean useful = FALSE;

    if (!nodes)
        return FALSE;
    if (run->policy.nodes_in_scope == 0)
        return error_set(error, "no node is selected: partitions_to_check, include_nodes and "
                                "exclude_nodes leave none that has GPUs in its GRES");
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        Case *c = case_new(node_copy(node));

        c->skipped = why_skipped(run, node);
        g_ptr_array_add(run->cases, c);
        /* A cluster that is asleep or all drained is no mistake in the settings. */
        useful |=
            has_gpus(node) && (!c->skipped || select_find_bar(node) || node->state & NODE_OUT);
    }
    return useful || error_set(error, "no node is selected: states_to_check and "
                                      "states_not_to_check leave none of those with GPUs");
}

gboolean select_named(Run *run, const char *list, int gpus, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(list, error);
    g_autoptr(GHashTable) index = run_index_cluster(run);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);

    if (!names)
        return FALSE;
    for (char **name = names; *name; name++) {
        Node *node = run_index_find(index, *name);
        Case *c = NULL;

        if (!node)
            return error_set(error, "Slurm has no node '%s'", *name);
        if (!g_hash_table_add(taken, node))
            continue;
        c = case_new(node_copy(node));
        if (gpus >= 0)
            c->node->gpus = gpus;
        else if (!has_gpus(node))
            c->skipped = g_strdup(select_find_bar(node));
        g_ptr_array_add(run->cases, c);
    }
    return run->cases->len > 0 || error_set(error, "the list of nodes is empty");
}

void select_local(Run *run, int gpus)
{
    g_autofree char *name = select_own_name();
    Node *node = NULL;

    if (gpus < 0 || site_uses_features(run->site))
        node = cluster_load_node(name, run_deadline(run, LOCAL_SLURM_WAIT_S), NULL);
    if (!node)
        node = node_new(name);
    if (gpus >= 0 || node->gpus == 0)
        node->gpus = MAX(gpus, -1);
    g_ptr_array_add(run->cases, case_new(node));
    run->transport = TRANSPORT_LOCAL;
}

void select_own_drains(const Run *run)
{
    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];
        const Incident *incident = c->history->incident;

        /* Of a drain that was just adopted, nothing is known yet but its reason. */
        if (incident && incident->reason && !select_find_bar(c->node) &&
            (run->settings->resume.enabled || !incident->boot_id))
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
