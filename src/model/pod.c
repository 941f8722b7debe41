/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/pod.h"

gboolean pod_resource_is_mig(const char *resource)
{
    return g_str_has_prefix(resource, "nvidia.com/mig-");
}

gboolean pod_resource_is_gpu(const char *resource)
{
    return g_str_equal(resource, "nvidia.com/gpu") ||
           g_str_equal(resource, "nvidia.com/gpu.shared") || pod_resource_is_mig(resource);
}

static void container_free(gpointer data)
{
    PodContainer *container = data;

    g_free(container->name);
    g_free(container->id);
    g_free(container);
}

Pod *pod_new(void)
{
    Pod *pod = g_new0(Pod, 1);

    pod->containers = g_ptr_array_new_with_free_func(container_free);
    return pod;
}

void pod_free(Pod *pod)
{
    if (!pod)
        return;
    g_free(pod->ns);
    g_free(pod->name);
    g_free(pod->uid);
    g_free(pod->node_uid);
    g_free(pod->node);
    g_free(pod->owner_kind);
    g_free(pod->owner_name);
    g_ptr_array_unref(pod->containers);
    g_free(pod);
}
