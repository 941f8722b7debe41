/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/process.h"

Process *process_new(const Device *device, int pid)
{
    Process *process = g_new(Process, 1);

    *process =
        (Process){ .device = *device, .pid = pid, .memory_mib = -1, .uid = -1, .inner_pid = -1 };
    return process;
}

void process_free(Process *process)
{
    g_free(process->command);
    pod_place_free(process->place);
    g_free(process->cgroup_job);
    g_free(process->claimed_job);
    g_free(process->user);
    g_free(process->workload);
    g_free(process);
}

static void mount_free(gpointer data)
{
    Mount *mount = data;

    g_free(mount->source);
    g_free(mount->destination);
    g_free(mount->owner);
    g_free(mount);
}

Container *container_new(const char *id, const char *engine)
{
    Container *container = g_new0(Container, 1);

    container->id = g_strdup(id);
    container->engine = engine;
    container->mounts = g_ptr_array_new_with_free_func(mount_free);
    container->devices = g_ptr_array_new_with_free_func(g_free);
    return container;
}

void container_free(Container *container)
{
    g_free(container->id);
    g_free(container->name);
    g_free(container->image);
    g_free(container->image_id);
    g_free(container->author);
    g_ptr_array_unref(container->mounts);
    g_free(container->pod_uid);
    g_ptr_array_unref(container->devices);
    g_free(container);
}

const char *container_likely_person(const Container *container)
{
    const GPtrArray *mounts = container->mounts;
    const char *person = NULL;
    guint most = 0;

    for (guint i = 0; i < mounts->len; i++) {
        const char *owner = ((const Mount *)mounts->pdata[i])->owner;
        guint count = 0;

        /* Only at an owner's first mount is the count whole, and later ones are lower. */
        for (guint j = i; owner && j < mounts->len; j++)
            count += g_strcmp0(owner, ((const Mount *)mounts->pdata[j])->owner) == 0;
        if (count > 0 && count >= most)
            person = count > most ? owner : NULL;
        most = MAX(most, count);
    }
    return person;
}

void pod_place_free(PodPlace *place)
{
    if (!place)
        return;
    g_free(place->uid);
    g_free(place->container_id);
    g_free(place->ns);
    g_free(place->pod);
    g_free(place->container);
    g_free(place);
}
