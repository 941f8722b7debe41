/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/impact.h"

#include "util/text.h"

NodeRun *node_run_new(guint32 id, const char *handle, const char *user, guint32 uid)
{
    NodeRun *run = g_new(NodeRun, 1);

    *run = (NodeRun){ .id = id,
                      .parent = -1,
                      .handle = g_strdup(handle),
                      .user = g_strdup(user),
                      .uid = uid,
                      .gpus = -1,
                      .used = gpu_id_array_new() };
    return run;
}

NodeRun *node_run_copy(const NodeRun *run)
{
    NodeRun *copy = g_new(NodeRun, 1);

    *copy = *run;
    copy->handle = g_strdup(run->handle);
    copy->user = g_strdup(run->user);
    copy->partition = g_strdup(run->partition);
    copy->qos = g_strdup(run->qos);
    copy->used = gpu_id_array_new();
    return copy;
}

void node_run_free(NodeRun *run)
{
    g_free(run->handle);
    g_free(run->user);
    g_free(run->partition);
    g_free(run->qos);
    g_ptr_array_unref(run->used);
    g_free(run);
}

/* Two runs of one job never overlap, and Slurm waits before it starts the next. */
gboolean node_run_is_same(const NodeRun *a, const NodeRun *b)
{
    gint64 a_started = a->started ? a->started : a->seen;
    gint64 b_started = b->started ? b->started : b->seen;

    return a->id == b->id && a_started <= b->seen && b_started <= a->seen;
}

GPtrArray *node_run_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)node_run_free);
}

static void impact_free(Impact *impact)
{
    g_free(impact->node);
    g_free(impact->code);
    g_free(impact->cause);
    gpu_id_clear(&impact->gpu);
    g_free(impact->keys);
    g_free(impact->boot_id);
    g_free(impact->last_line.boot_id);
    g_ptr_array_unref(impact->hits);
    g_free(impact);
}

GPtrArray *impact_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)impact_free);
}

Impact *impact_array_add(GPtrArray *impacts)
{
    Impact *impact = g_new0(Impact, 1);

    impact->gpu.index = -1;
    impact->hits = node_run_array_new();
    g_ptr_array_add(impacts, impact);
    return impact;
}

void job_history_limit(JobHistory *history, Limit limit, const char *subject, gint64 time)
{
    if (limit <= history->limit)
        return;
    history->limit = limit;
    text_set(&history->subject, subject);
    history->time = time;
}

void job_history_free(JobHistory *history)
{
    g_free(history->name);
    g_clear_pointer(&history->impacts, g_ptr_array_unref);
    g_free(history->subject);
    g_free(history);
}
