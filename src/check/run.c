/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/run.h"

#include "slurm/controller.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"

Run *run_new(const Settings *settings, GError **error)
{
    g_autoptr(Run) run = g_new0(Run, 1);

    run->settings = settings;
    run->policy = (Policy){ .settings = settings, .now = clock_now() };
    run->transport = settings->probe.transport;
    run->new_keys = NEW_KEYS_KEEP_IF_ABLE;
    run->parts = PROBE_HEALTH;
    run->program = PACKAGE_NAME;
    run->deadline_ms = G_MAXINT64;
    run->cases = case_array_new();
    run->site = site_new(settings, error);
    return run->site ? g_steal_pointer(&run) : NULL;
}

void run_free(Run *run)
{
    if (!run)
        return;
    site_free(run->site);
    store_close(run->store);
    g_free(run->store_fault);
    g_clear_pointer(&run->cluster, g_ptr_array_unref);
    g_strfreev(run->partitions);
    g_ptr_array_unref(run->cases);
    g_clear_pointer(&run->jobs, g_ptr_array_unref);
    g_free(run);
}

gboolean run_fail(Run *run, const GError *error)
{
    log_problem("%s", error->message);
    run->failed = TRUE;
    return FALSE;
}

gint64 run_deadline(const Run *run, int seconds)
{
    gint64 wanted_ms = clock_after_s(seconds);

    return MIN(wanted_ms, run->deadline_ms);
}

gint64 run_slurm_deadline(const Run *run)
{
    return run_deadline(run, run->settings->misc.slurm_timeout_s);
}

gboolean run_load_cluster(Run *run, GError **error)
{
    char **partitions = NULL;
    GError *failure = NULL;
    GPtrArray *nodes = cluster_load_nodes(run_slurm_deadline(run), &partitions, &failure);

    if (!nodes) {
        run->slurm_silent |= failure->code == CHECKER_ERROR_TIMEOUT;
        g_propagate_error(error, failure);
        return FALSE;
    }
    g_clear_pointer(&run->cluster, g_ptr_array_unref);
    g_strfreev(run->partitions);
    run->policy.cluster = run->cluster = nodes;
    run->partitions = partitions;
    return TRUE;
}

GHashTable *run_index_cluster(const Run *run)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < run->cluster->len; i++) {
        Node *node = run->cluster->pdata[i];

        g_hash_table_insert(index, g_ascii_strdown(node->name, -1), node);
    }
    return index;
}

Node *run_index_find(GHashTable *index, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    return g_hash_table_lookup(index, lower);
}

const GPtrArray *run_reload_jobs(Run *run)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *jobs = NULL;

    if (run->slurm_silent)
        return NULL;
    run->jobs_asked = TRUE;
    jobs = cluster_load_jobs(run_slurm_deadline(run), &error);
    if (!jobs) {
        log_problem("%s", error->message);
        return NULL;
    }
    g_clear_pointer(&run->jobs, g_ptr_array_unref);
    return run->jobs = jobs;
}

const GPtrArray *run_jobs(Run *run)
{
    return run->jobs_asked ? run->jobs : run_reload_jobs(run);
}
