/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the running jobs from Slurm. */
#include "slurm/controller.h"

#include <pwd.h>
#include <unistd.h>

#include "process/process.h"
#include "slurm/gres.h"
#include "slurm/hostlist.h"
#include "slurm/private.h"
#include "util/child.h"
#include "util/text.h"

/* Id, handle, uid, SLUID, start, running, user, account, QOS, partition, hosts, GRES on each. */
#define JOB_TYPE "(usutxbayayayayayaay)"

enum {
    MAX_GPUS_ON_A_NODE = 1024
};

static gboolean has_nodes(const slurm_job_info_t *info)
{
    guint32 base = info->job_state & JOB_STATE_BASE;

    return info->nodes &&
           (base == JOB_RUNNING || base == JOB_SUSPENDED || (info->job_state & JOB_COMPLETING));
}

/* This runs in the child too, since a directory server can stall. */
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

/* The id of an array's last task is also the array's, so scancel would end every task. */
static char *format_handle(const slurm_job_info_t *info)
{
    if (info->array_task_id != NO_VAL)
        return g_strdup_printf("%u_%u", info->array_job_id, info->array_task_id);
    return g_strdup_printf("%u", info->job_id);
}

static GVariant *pack_job(const slurm_job_info_t *info, const char *user)
{
    gboolean running =
        (info->job_state & JOB_STATE_BASE) == JOB_RUNNING && !(info->job_state & JOB_COMPLETING);
    g_autofree char *handle = format_handle(info);
    guint64 sluid = 0;
    GVariantBuilder gres;

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    sluid = info->step_id.sluid;
#endif
    g_variant_builder_init(&gres, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    for (guint32 i = 0; info->gres_detail_str && i < info->gres_detail_cnt; i++)
        g_variant_builder_add(&gres, "^ay", controller_text(info->gres_detail_str[i]));
    return g_variant_new("(usutxb^ay^ay^ay^ay^ayaay)", info->job_id, handle, info->user_id, sluid,
                         (gint64)MAX(info->start_time, info->suspend_time), running, user,
                         controller_text(info->account), controller_text(info->qos),
                         controller_text(info->partition), info->nodes, &gres);
}

static char *clean_name(const char *name)
{
    return *name ? text_clean(name, 64) : NULL;
}

static gboolean is_share(const char *gres)
{
    return g_regex_match_simple("(^|,)(shard|mps)[:(]", gres, G_REGEX_RAW, 0);
}

static Job *unpack_job(GVariant *packed)
{
    Job *job = g_new0(Job, 1);
    g_auto(GStrv) gres = NULL;
    const char *names[4] = { NULL };
    const char *nodes = NULL;
    guint64 sluid = 0;

    g_variant_get(packed, "(usutxb^&ay^&ay^&ay^&ay^&ay^aay)", &job->id, &job->handle, &job->uid,
                  &sluid, &job->started, &job->running, &names[0], &names[1], &names[2], &names[3],
                  &nodes, &gres);
    job->sluid = sluid ? cgroup_format_sluid(sluid) : NULL;
    job->user = text_clean(names[0], 64);
    job->account = clean_name(names[1]);
    job->qos = clean_name(names[2]);
    job->partition = clean_name(names[3]);
    job->nodes = hostlist_expand(nodes, NULL);
    if (!job->nodes)
        job->nodes = g_new0(char *, 1);
    job->gpus = g_new0(int, g_strv_length(job->nodes) + 1);
    for (guint i = 0; job->nodes[i] && gres[i]; i++) {
        job->gpus[i] = MIN(gres_count_gpus(gres[i]), MAX_GPUS_ON_A_NODE);
        if (job->gpus[i] == 0 && is_share(gres[i])) {
            job->gpus[i] = 1;
            job->shares = TRUE;
        }
    }
    return job;
}

static GVariant *fetch_jobs(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    job_info_msg_t *jobs = NULL;
    GVariantBuilder packed;

    if (!controller_begin(error))
        return NULL;
    if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL | SHOW_DETAIL) != SLURM_SUCCESS)
        return controller_fail(error);
    g_variant_builder_init(&packed, G_VARIANT_TYPE("a" JOB_TYPE));
    for (guint32 i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *info = &jobs->job_array[i];

        if (has_nodes(info))
            g_variant_builder_add_value(&packed, pack_job(info, user_name(names, info->user_id)));
    }
    return g_variant_builder_end(&packed);
}

GPtrArray *controller_load_jobs(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = child_call(fetch_jobs, NULL, deadline_ms, error);
    GPtrArray *jobs = NULL;

    if (!answer) {
        g_prefix_error(error, "cannot read the jobs from Slurm: ");
        return NULL;
    }
    jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    for (gsize i = 0; i < g_variant_n_children(answer); i++) {
        g_autoptr(GVariant) packed = g_variant_get_child_value(answer, i);

        g_ptr_array_add(jobs, unpack_job(packed));
    }
    return jobs;
}

static GVariant *fetch_privacy(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    slurm_conf_t *conf = NULL;

    if (!controller_begin(error))
        return NULL;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return controller_fail(error);
    return g_variant_new_boolean((conf->private_data & PRIVATE_DATA_JOBS) &&
                                 conf->slurm_user_id != getuid());
}

gboolean controller_may_hide_jobs(gint64 deadline_ms)
{
    g_autoptr(GVariant) answer = NULL;

    if (getuid() == 0)
        return FALSE;
    answer = child_call(fetch_privacy, NULL, deadline_ms, NULL);
    return !answer || g_variant_get_boolean(answer);
}
