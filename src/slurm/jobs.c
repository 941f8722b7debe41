/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists and cancels jobs through libslurm. A child process makes each call, as in controller.c. */
#include "slurm/private.h"

#include <pwd.h>
#include <signal.h>

#include "process/process.h"
#include "util/error.h"
#include "util/text.h"

/*
 * Id, parent, handle, uid, SLUID, CPUs, state, whether it is interactive; its launch, start and
 * end; user, account, QOS, partition, name, hosts, all its GRES; the GRES on each host.
 */
#define JOB_TYPE "(uusutuubxxxayayayayayayayaay)"

static JobState state_of(const slurm_job_info_t *info)
{
    guint32 base = info->job_state & JOB_STATE_BASE;

    if (info->job_state & JOB_COMPLETING)
        return JOB_IS_COMPLETING;
    if (base == JOB_RUNNING)
        return JOB_IS_RUNNING;
    return base == JOB_SUSPENDED ? JOB_IS_SUSPENDED : JOB_HAS_ENDED;
}

static gboolean is_listed(const slurm_job_info_t *info, gboolean wants_all)
{
    gboolean is_pending = (info->job_state & JOB_STATE_BASE) == JOB_PENDING;

    if (!info->nodes)
        return FALSE;
    if (state_of(info) != JOB_HAS_ENDED)
        return TRUE;
    return !is_pending && (wants_all || *text_or_empty(info->gres_total));
}

const char *jobs_user_name(GHashTable *names, guint32 uid)
{
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));

    if (!name) {
        const struct passwd *user = getpwuid(uid);

        name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

static JobName name_of(const slurm_job_info_t *info)
{
    if (info->array_task_id != NO_VAL)
        return (JobName){ info->array_job_id, '_', info->array_task_id };
    if (info->het_job_id)
        return (JobName){ info->het_job_id, '+', info->het_job_offset };
    return (JobName){ .id = info->job_id };
}

static GVariant *pack_job(const slurm_job_info_t *info, const char *user)
{
    JobName name = name_of(info);
    g_autofree char *handle = job_name_format(&name);
    guint64 sluid = 0;
    GVariantBuilder gres;

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    sluid = info->step_id.sluid;
#endif
    g_variant_builder_init(&gres, G_VARIANT_TYPE_BYTESTRING_ARRAY);
    for (guint32 i = 0; info->gres_detail_str && i < info->gres_detail_cnt; i++)
        g_variant_builder_add(&gres, "^ay", text_or_empty(info->gres_detail_str[i]));
    return g_variant_new("(uusutuubxxx^ay^ay^ay^ay^ay^ay^ayaay)", info->job_id,
                         name.mark ? name.id : 0, handle, info->user_id, sluid, info->num_cpus,
                         state_of(info), !info->batch_flag, (gint64)info->start_time,
                         (gint64)MAX(info->start_time, info->suspend_time), (gint64)info->end_time,
                         user, text_or_empty(info->account), text_or_empty(info->qos),
                         text_or_empty(info->partition), text_or_empty(info->name), info->nodes,
                         text_or_empty(info->gres_total), &gres);
}

char *jobs_clean_name(const char *name)
{
    return *name ? text_clean(name, MAX_NAME) : NULL;
}

char **jobs_expand_nodes(const char *list)
{
    char **names = hostlist_expand(list, NULL);

    return names ? names : g_new0(char *, 1);
}

/* Once a job has ended, Slurm has only the total, which is then spread over the nodes. */
static void count_gpus(Job *job, char **gres, const char *total)
{
    int nodes = (int)g_strv_length(job->nodes);
    int all = gres_count_gpus(total);

    job->gpus = g_new0(int, nodes + 1);
    job->weights = g_new0(double, nodes + 1);
    for (int i = 0; i < nodes && (!*gres ? job_is_over(job) : gres[i] != NULL); i++) {
        const char *own = *gres ? gres[i] : total;
        int count = *gres ? gres_count_gpus(own) : all / nodes + (i < all % nodes);

        job->gpus[i] = MIN(count, MAX_GPUS_ON_A_NODE);
        if (count > 0) {
            job->weights[i] = job->gpus[i] * gres_weigh_gpus(own) / gres_count_gpus(own);
        } else if (gres_has_shares(own)) {
            job->gpus[i] = 1;
            job->shares = TRUE;
        }
    }
}

static Job *unpack_job(GVariant *packed)
{
    Job *job = g_new0(Job, 1);
    g_auto(GStrv) gres = NULL;
    const char *names[5] = { NULL };
    const char *nodes = NULL;
    const char *total = NULL;
    guint64 sluid = 0;
    guint32 state = 0;

    g_variant_get(packed, "(uusutuubxxx^&ay^&ay^&ay^&ay^&ay^&ay^&ay^aay)", &job->id, &job->parent,
                  &job->handle, &job->uid, &sluid, &job->cpus, &state, &job->interactive,
                  &job->launched, &job->started, &job->ended, &names[0], &names[1], &names[2],
                  &names[3], &names[4], &nodes, &total, &gres);
    job->state = state;
    job->sluid = sluid ? cgroup_format_sluid(sluid) : NULL;
    job->user = text_clean(names[0], MAX_NAME);
    job->account = jobs_clean_name(names[1]);
    job->qos = jobs_clean_name(names[2]);
    job->partition = jobs_clean_name(names[3]);
    job->name = jobs_clean_name(names[4]);
    job->nodes = jobs_expand_nodes(nodes);
    count_gpus(job, gres, total);
    return job;
}

static GVariant *fetch_jobs(gconstpointer data, GError **error)
{
    const gboolean *wants_all = data;
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    job_info_msg_t *jobs = NULL;
    GVariantBuilder packed;

    if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL | SHOW_DETAIL) != SLURM_SUCCESS)
        return controller_fail(error);
    g_variant_builder_init(&packed, G_VARIANT_TYPE("a" JOB_TYPE));
    for (guint32 i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *info = &jobs->job_array[i];

        if (is_listed(info, *wants_all))
            g_variant_builder_add_value(&packed,
                                        pack_job(info, jobs_user_name(names, info->user_id)));
    }
    return g_variant_builder_end(&packed);
}

GPtrArray *jobs_unpack(GVariant *answer, Job *(*unpack)(GVariant *packed))
{
    GPtrArray *jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);

    for (gsize i = 0; i < g_variant_n_children(answer); i++) {
        g_autoptr(GVariant) packed = g_variant_get_child_value(answer, i);

        g_ptr_array_add(jobs, unpack(packed));
    }
    return jobs;
}

static GPtrArray *load_jobs(gboolean wants_all, gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(fetch_jobs, &wants_all, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "cannot read the jobs from Slurm: ");
        return NULL;
    }
    return jobs_unpack(answer, unpack_job);
}

GPtrArray *controller_load_jobs(gint64 deadline_ms, GError **error)
{
    return load_jobs(FALSE, deadline_ms, error);
}

GPtrArray *controller_load_all_jobs(gint64 deadline_ms, GError **error)
{
    return load_jobs(TRUE, deadline_ms, error);
}

const slurm_job_info_t *jobs_load_one(guint32 id, GError **error)
{
    job_info_msg_t *jobs = NULL;

    if (slurm_load_job(&jobs, id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) {
        controller_fail(error);
        return NULL;
    }
    for (guint32 i = 0; i < jobs->record_count; i++) {
        if (jobs->job_array[i].job_id == id)
            return &jobs->job_array[i];
    }
    return NULL;
}

static GVariant *check_and_cancel(gconstpointer data, GError **error)
{
    const Cancellation *wanted = data;
    const slurm_job_info_t *info = jobs_load_one(wanted->id, error);

    if (!info || state_of(info) != JOB_IS_RUNNING ||
        MAX(info->start_time, info->suspend_time) != wanted->started)
        return *error ? NULL : g_variant_new_boolean(FALSE);
    if (slurm_kill_job2(wanted->target, SIGKILL, 0, NULL) != SLURM_SUCCESS)
        return controller_fail(error);
    return g_variant_new_boolean(TRUE);
}

gboolean controller_cancel_job(const Cancellation *wanted, gint64 deadline_ms, GError **error)
{
    g_return_val_if_fail(wanted && wanted->target, FALSE);
    g_autoptr(GVariant) answer = controller_call(check_and_cancel, wanted, deadline_ms, error);

    if (!answer)
        g_prefix_error(error, "cannot cancel job %s: ", wanted->target);
    return answer && g_variant_get_boolean(answer);
}
