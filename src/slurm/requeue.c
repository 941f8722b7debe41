/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a Prolog or an Epilog asks about its own job. The scripts of the job's other nodes may be
 * doing the same, so each call first reads whether Slurm still has that run.
 */
#include "slurm/private.h"

#include <errno.h>

#include "util/text.h"

static gboolean has_node(const slurm_job_info_t *info, const char *name)
{
    g_auto(GStrv) nodes = hostlist_expand(info->nodes, NULL);

    return nodes && text_index((const char **)nodes, name) >= 0;
}

/* NULL with no error if the job has been requeued since. */
static const slurm_job_info_t *load_run(const JobRun *run, GError **error)
{
    const slurm_job_info_t *info = jobs_load_one(run->id, error);

    if (!info || !has_node(info, run->node) || (info->job_state & JOB_STATE_BASE) == JOB_PENDING)
        return NULL;
    return info;
}

/* One task of an array has the array's own id, by which Slurm would act on all the tasks. */
static char *format_target(const slurm_job_info_t *info)
{
    if (info->array_task_id != NO_VAL)
        return g_strdup_printf("%u_%u", info->array_job_id, info->array_task_id);
    return g_strdup_printf("%u", info->job_id);
}

static GVariant *fetch_start(gconstpointer run, G_GNUC_UNUSED GError **error)
{
    const slurm_job_info_t *info = load_run(run, NULL);

    return g_variant_new_int64(info ? info->start_time : 0);
}

gint64 controller_load_job_start(const JobRun *run, gint64 deadline_ms)
{
    g_autoptr(GVariant) answer = controller_call(fetch_start, run, deadline_ms, NULL);

    return answer ? g_variant_get_int64(answer) : 0;
}

static GVariant *check_and_requeue(gconstpointer run, GError **error)
{
    const slurm_job_info_t *info = load_run(run, error);
    job_array_resp_msg_t *tasks = NULL;

    if (!info || (info->job_state & JOB_STATE_BASE) != JOB_RUNNING)
        return *error ? NULL : g_variant_new_boolean(FALSE);
    /* Slurm requeues a heterogeneous job only as a whole. */
    g_autofree char *target =
        info->het_job_id ? g_strdup_printf("%u", info->het_job_id) : format_target(info);
    /* With this flag, a job that its owner has just cancelled stays cancelled. */
    int number = slurm_requeue2(target, JOB_RUNNING, &tasks) == SLURM_SUCCESS ? 0 : errno;
    if (tasks && tasks->job_array_count > 0)
        number = (int)tasks->error_code[0];
    if (number == 0 || number == ESLURM_JOB_PENDING)
        return g_variant_new_boolean(number == 0);
    errno = number;
    return controller_fail(error);
}

gboolean controller_requeue_job(const JobRun *run, gint64 deadline_ms, GError **error)
{
    g_return_val_if_fail(run, FALSE);
    g_autoptr(GVariant) answer = controller_call(check_and_requeue, run, deadline_ms, error);

    return answer && g_variant_get_boolean(answer);
}

typedef struct {
    const JobRun *run;
    const char *text;
} Telling;

static GVariant *tell(gconstpointer data, GError **error)
{
    const Telling *telling = data;
    const slurm_job_info_t *info = load_run(telling->run, error);
    job_desc_msg_t update;

    if (!info)
        return *error ? NULL : g_variant_new("()");
    const char *before = text_or_empty(info->admin_comment);
    g_autofree char *comment = g_strconcat(before, *before ? "; " : "", telling->text, NULL);
    g_autofree char *target = format_target(info);
    /* This fails for a batch job, which has nobody listening before its script starts. */
    slurm_notify_job(info->job_id, (char *)telling->text);
    slurm_init_job_desc_msg(&update);
    update.job_id_str = target;
    update.admin_comment = comment;
    if (slurm_update_job(&update) != SLURM_SUCCESS)
        return controller_fail(error);
    return g_variant_new("()");
}

gboolean controller_tell_job(const JobRun *run, const char *text, gint64 deadline_ms,
                             GError **error)
{
    g_return_val_if_fail(run && text, FALSE);
    g_autoptr(GVariant) answer = controller_call(tell, &(Telling){ run, text }, deadline_ms, error);

    return answer != NULL;
}
