/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/overview.h"

static void node_free(gpointer data)
{
    NodeOverview *node = data;

    g_free(node->name);
    g_free(node->gpu_marks);
    g_free(node->detail);
    g_free(node->action);
    g_free(node->code);
    g_free(node->cause);
    g_free(node->boot_id);
    g_free(node);
}

static void idle_job_free(gpointer data)
{
    IdleJob *job = data;

    g_free(job->id);
    g_free(job->user);
    g_free(job->nodes);
    g_free(job);
}

Overview *overview_new(void)
{
    Overview *overview = g_new0(Overview, 1);

    overview->nodes = g_ptr_array_new_with_free_func(node_free);
    overview->idle_jobs = g_ptr_array_new_with_free_func(idle_job_free);
    overview->jobs = -1;
    return overview;
}

void overview_free(Overview *overview)
{
    if (!overview)
        return;
    g_ptr_array_unref(overview->nodes);
    g_ptr_array_unref(overview->idle_jobs);
    g_free(overview->failure);
    g_free(overview);
}
