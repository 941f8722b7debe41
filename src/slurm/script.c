/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What slurmd tells a Prolog or an Epilog of its job, in the environment. */
#include "slurm/cluster.h"

#include "util/error.h"
#include "util/text.h"

/* A job with shards or MPS shares has only the second. */
gboolean script_job_has_gpus(void)
{
    const char *visible = text_or_empty(g_getenv("CUDA_VISIBLE_DEVICES"));

    return *text_or_empty(g_getenv("SLURM_JOB_GPUS")) ||
           (*visible && !g_str_equal(visible, "NoDevFiles"));
}

/* Slurm's two highest values stand for "none". */
static gboolean get_number(const char *name, guint32 *number)
{
    guint64 value = 0;

    if (!g_ascii_string_to_unsigned(text_or_empty(g_getenv(name)), 10, 0, G_MAXUINT32 - 2, &value,
                                    NULL))
        return FALSE;
    *number = (guint32)value;
    return TRUE;
}

static JobName get_name(guint32 id)
{
    guint32 parent = 0;
    guint32 index = 0;

    if (get_number("SLURM_ARRAY_JOB_ID", &parent) && parent > 0 &&
        get_number("SLURM_ARRAY_TASK_ID", &index))
        return (JobName){ parent, '_', index };
    if (!get_number("SLURM_HET_JOB_ID", &parent) || parent == 0 || parent > id)
        return (JobName){ .id = id };
    /* slurmd gives no offset, but the components' ids are consecutive. */
    if (!get_number("SLURM_HET_JOB_OFFSET", &index))
        index = id - parent;
    return (JobName){ parent, '+', index };
}

gboolean script_read_job(JobLine *line, GError **error)
{
    const char *user = g_getenv("SLURM_JOB_USER");
    g_auto(GStrv) gpus = text_split(text_or_empty(g_getenv("SLURM_JOB_GPUS")), ",");
    guint32 started = 0;

    if (!get_number("SLURM_JOB_ID", &line->id) || line->id == 0 ||
        !get_number("SLURM_JOB_UID", &line->uid))
        return error_set(error, "the job is not known: SLURM_JOB_ID or SLURM_JOB_UID is not valid");
    JobName name = get_name(line->id);
    g_autofree char *handle = job_name_format(&name);
    g_strlcpy(line->handle, handle, sizeof line->handle);
    if (get_number("SLURM_JOB_START_TIME", &started))
        line->started = started;
    if (job_line_can_hold(user))
        g_strlcpy(line->user, user, sizeof line->user);
    line->gpus = g_strv_length(gpus);
    return TRUE;
}
