/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/cluster.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"

Cluster *cluster_new(int timeout_s, gint64 deadline_ms)
{
    Cluster *cluster = g_new0(Cluster, 1);

    cluster->timeout_s = timeout_s;
    cluster->deadline_ms = deadline_ms;
    cluster->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    if (!cluster)
        return;
    g_clear_pointer(&cluster->nodes, g_ptr_array_unref);
    g_hash_table_unref(cluster->by_name);
    g_strfreev(cluster->partitions);
    g_clear_pointer(&cluster->jobs, g_ptr_array_unref);
    g_clear_pointer(&cluster->ended, g_ptr_array_unref);
    g_free(cluster);
}

const char *cluster_name(const Cluster *cluster)
{
    return cluster ? controller_cluster_name() : NULL;
}

gint64 cluster_deadline(const Cluster *cluster)
{
    return clock_within_s(cluster->timeout_s, cluster->deadline_ms);
}

static gboolean may_ask(const Cluster *cluster, GError **error)
{
    if (cluster->silent)
        return error_set(error, "Slurm has stopped answering");
    return TRUE;
}

/* Takes the failure. */
static void pass_on(Cluster *cluster, GError *failure, GError **error)
{
    cluster->silent |= error_code(failure) == CHECKER_ERROR_TIMEOUT;
    g_propagate_error(error, failure);
}

gboolean cluster_load(Cluster *cluster, GError **error)
{
    g_return_val_if_fail(cluster, FALSE);
    char **partitions = NULL;
    GError *failure = NULL;

    if (!may_ask(cluster, error))
        return FALSE;
    GPtrArray *nodes = controller_load_nodes(cluster_deadline(cluster), &partitions, &failure);
    if (!nodes) {
        pass_on(cluster, failure, error);
        return FALSE;
    }
    g_hash_table_remove_all(cluster->by_name);
    FOR_EACH (Node, node, nodes)
        g_hash_table_insert(cluster->by_name, g_ascii_strdown(node->name, -1), node);
    g_clear_pointer(&cluster->nodes, g_ptr_array_unref);
    g_strfreev(cluster->partitions);
    cluster->nodes = nodes;
    cluster->partitions = partitions;
    return TRUE;
}

Node *cluster_find(const Cluster *cluster, const char *name)
{
    g_return_val_if_fail(cluster && name, NULL);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(cluster->by_name, lower);
}

static gboolean has_gpus(const GPtrArray *nodes, const char *partition)
{
    FOR_EACH (const Node, node, nodes) {
        if (node->gpus > 0 && g_strv_contains((const char **)node->partitions, partition))
            return TRUE;
    }
    return FALSE;
}

char *cluster_gpu_partitions(const Cluster *cluster)
{
    g_return_val_if_fail(cluster && cluster->nodes, NULL);
    g_autoptr(GString) list = g_string_new(NULL);

    for (char **name = cluster->partitions; *name; name++) {
        if (has_gpus(cluster->nodes, *name))
            g_string_append_printf(list, "%s%s", list->len ? "," : "", *name);
    }
    return list->len > 0 ? g_strdup(list->str) : NULL;
}

Node *cluster_read_node(Cluster *cluster, const char *name, GError **error)
{
    GError *failure = NULL;

    g_return_val_if_fail(cluster && name, NULL);
    if (!may_ask(cluster, error))
        return NULL;
    Node *node = controller_load_node(name, cluster_deadline(cluster), &failure);
    if (!node)
        pass_on(cluster, failure, error);
    return node;
}

const GPtrArray *cluster_reload_jobs(Cluster *cluster)
{
    g_autoptr(GError) error = NULL;

    g_return_val_if_fail(cluster, NULL);
    if (cluster->silent)
        return NULL;
    cluster->jobs_asked = TRUE;
    gint64 asked = clock_now();
    GPtrArray *jobs = controller_load_jobs(cluster_deadline(cluster), &error);
    if (!jobs) {
        log_problem("%s", error->message);
        return NULL;
    }
    g_clear_pointer(&cluster->jobs, g_ptr_array_unref);
    g_clear_pointer(&cluster->ended, g_ptr_array_unref);
    cluster->jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    cluster->ended = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    cluster->jobs_read = asked;
    FOR_EACH (Job, job, jobs)
        g_ptr_array_add(job->state == JOB_HAS_ENDED ? cluster->ended : cluster->jobs, job);
    g_free(g_ptr_array_free(jobs, FALSE));
    return cluster->jobs;
}

const GPtrArray *cluster_jobs(Cluster *cluster)
{
    g_return_val_if_fail(cluster, NULL);
    return cluster->jobs_asked ? cluster->jobs : cluster_reload_jobs(cluster);
}

Node *cluster_change(Cluster *cluster, const Change *change, gboolean *made, GError **error)
{
    GError *failure = NULL;

    g_return_val_if_fail(cluster && change && made, NULL);
    *made = FALSE;
    if (!may_ask(cluster, error))
        return NULL;
    Node *node = controller_change(change, cluster_deadline(cluster), made, &failure);
    if (!node)
        pass_on(cluster, failure, error);
    return node;
}

GPtrArray *cluster_drain_together(Cluster *cluster, const GArray *drains, gboolean *made,
                                  GError **error)
{
    GError *failure = NULL;

    g_return_val_if_fail(cluster, NULL);
    if (!may_ask(cluster, error))
        return NULL;
    GPtrArray *nodes = controller_drain_together(drains, cluster_deadline(cluster), made, &failure);
    if (!nodes)
        pass_on(cluster, failure, error);
    return nodes;
}
