/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the running jobs from Slurm. */
#include "cluster/slurm.h"

#include <pwd.h>

#include "cluster/hostlist.h"
#include "cluster/slurm-compat.h"
#include "util/child.h"
#include "util/text.h"

/* Id, user, host list. */
#define JOB_TYPE "(uayay)"

static gboolean holds_nodes(const slurm_job_info_t *info)
{
    guint32 base = info->job_state & JOB_STATE_BASE;

    return info->nodes &&
           (base == JOB_RUNNING || base == JOB_SUSPENDED || (info->job_state & JOB_COMPLETING));
}

/* Done in the child too, since a directory server can stall. */
static const char *user_name(GHashTable *names, guint32 uid)
{
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));

    if (!name) {
        const struct passwd *user = getpwuid(uid);

        name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

static GVariant *fetch_jobs(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    job_info_msg_t *jobs = NULL;
    GVariantBuilder packed;

    if (!cluster_begin(error))
        return NULL;
    if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return cluster_fail(error);
    g_variant_builder_init(&packed, G_VARIANT_TYPE("a" JOB_TYPE));
    for (guint32 i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *info = &jobs->job_array[i];

        if (holds_nodes(info))
            g_variant_builder_add(&packed, "(u^ay^ay)", info->job_id,
                                  user_name(names, info->user_id), info->nodes);
    }
    return g_variant_builder_end(&packed);
}

GPtrArray *cluster_load_jobs(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_jobs, NULL, deadline_ms, error);
    GPtrArray *jobs = NULL;

    if (!answer) {
        g_prefix_error(error, "cannot read the jobs from Slurm: ");
        return NULL;
    }
    jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    for (gsize i = 0; i < g_variant_n_children(answer); i++) {
        Job *job = g_new0(Job, 1);
        g_autofree char *user = NULL;
        g_autofree char *nodes = NULL;

        g_variant_get_child(answer, i, "(u^ay^ay)", &job->id, &user, &nodes);
        job->user = text_clean(user, 64);
        job->nodes = hostlist_expand(nodes, NULL);
        if (!job->nodes)
            job->nodes = g_new0(char *, 1);
        g_ptr_array_add(jobs, job);
    }
    return jobs;
}
