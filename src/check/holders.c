/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/holders.h"

#include "check/users.h"
#include "process/owners.h"
#include "slurm/controller.h"
#include "util/log.h"

enum {
    LOOKUP_S = 10
};

GHashTable *holders_index(const GPtrArray *jobs)
{
    GHashTable *index = NULL;

    if (!jobs)
        return NULL;
    index = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];

        for (char **node = job->nodes; *node; node++) {
            if (!g_hash_table_contains(index, *node))
                g_hash_table_insert(index, *node, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(index, *node), job);
        }
    }
    return index;
}

void holders_assign(const Case *c, GHashTable *index)
{
    static const GPtrArray none = { NULL, 0 };
    const GPtrArray *jobs = index ? g_hash_table_lookup(index, c->node->name) : NULL;

    owners_assign(c->snapshot, index && !jobs ? &none : jobs);
}

GPtrArray *holders_recheck(Run *run)
{
    GPtrArray *suspects = g_ptr_array_new();
    g_autoptr(GHashTable) index = NULL;

    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (owners_has_leftovers(c->snapshot))
            g_ptr_array_add(suspects, c);
    }
    if (suspects->len > 0 && !cluster_may_hide_jobs(run_slurm_deadline(run)))
        index = holders_index(run_reload_jobs(run));
    for (guint i = 0; i < suspects->len; i++)
        holders_assign(suspects->pdata[i], index);
    holders_identify(run, suspects);
    return suspects;
}

void holders_identify(const Run *run, const GPtrArray *cases)
{
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < cases->len; i++) {
        const Snapshot *snapshot = ((const Case *)cases->pdata[i])->snapshot;

        for (guint j = 0; snapshot && j < snapshot->processes->len; j++) {
            Process *process = snapshot->processes->pdata[j];

            if (!process->user)
                g_ptr_array_add(processes, process);
        }
    }
    if (!people_identify(processes, run_deadline(run, LOOKUP_S), &error))
        log_problem("%s", error->message);
}
