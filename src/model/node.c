/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/node.h"

#include <string.h>

#include "util/text.h"

/* clang-format off */
const char *const node_state_names[] = {
    "unknown", "down", "idle", "allocated", "error", "mixed", "future", "cloud", "completing",
    "drain", "dynamic", "dynamic_future", "dynamic_norm", "invalid_reg", "fail", "maintenance",
    "power_down", "power_up", "perfctrs", "powered_down", "reboot_requested", "reboot_issued",
    "reserved", "planned", "not_responding", "powering_up", "powering_down", "blocked", "external",
    NULL
};
/* clang-format on */
G_STATIC_ASSERT(NODE_EXTERNAL == 1 << (G_N_ELEMENTS(node_state_names) - 2));

guint node_state_parse(const char *name)
{
    int index = text_index(node_state_names, name);

    return index < 0 ? 0 : 1U << index;
}

char *node_state_text(guint state)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; node_state_names[i]; i++) {
        if (state & 1U << i)
            g_string_append_printf(text, "%s%s", text->len ? "+" : "", node_state_names[i]);
    }
    return g_string_free(text, FALSE);
}

Node *node_new(const char *name)
{
    Node *node = g_new0(Node, 1);

    node->name = g_strdup(name);
    node->address = g_strdup(name);
    node->gpus = -1;
    node->features = g_new0(char *, 1);
    node->partitions = g_new0(char *, 1);
    return node;
}

Node *node_copy(const Node *node)
{
    Node *copy = g_new(Node, 1);

    *copy = *node;
    copy->name = g_strdup(node->name);
    copy->address = g_strdup(node->address);
    copy->gres_types = g_strdup(node->gres_types);
    copy->features = g_strdupv(node->features);
    copy->partitions = g_strdupv(node->partitions);
    copy->reason = g_strdup(node->reason);
    return copy;
}

void node_free(Node *node)
{
    if (!node)
        return;
    g_free(node->name);
    g_free(node->address);
    g_free(node->gres_types);
    g_strfreev(node->features);
    g_strfreev(node->partitions);
    g_free(node->reason);
    g_free(node);
}

void node_copy_controller(Node *node, const Node *earlier)
{
    node->controller_start = earlier->controller_start;
    node->returns_if_down = earlier->returns_if_down;
}

gboolean job_is_over(const Job *job)
{
    return job->state == JOB_IS_COMPLETING || job->state == JOB_HAS_ENDED;
}

gboolean job_has_gpus(const Job *job)
{
    for (guint i = 0; job->nodes[i]; i++) {
        if (job->gpus[i] > 0)
            return TRUE;
    }
    return FALSE;
}

gboolean job_is_component(const Job *job)
{
    return job->parent && strchr(job->handle, '+');
}

void job_free(Job *job)
{
    g_free(job->name);
    g_free(job->weights);
    g_free(job->user);
    g_strfreev(job->nodes);
    g_free(job->gpus);
    g_free(job->handle);
    g_free(job->sluid);
    g_free(job->account);
    g_free(job->qos);
    g_free(job->partition);
    g_free(job);
}
