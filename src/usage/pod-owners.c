/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which processes and GPUs belong to a pod. Every name from a Pod is made safe to show. */
#include "usage/private.h"

#include "util/text.h"

enum { MAX_NAME = 253 };

/* A name goes into a command that people paste, and a tenant may write anything as an owner. */
static char *safe_name(const char *name)
{
    return g_strcanon(g_strndup(name ? name : "_", MAX_NAME),
                      G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
}

static char *join_names(const char *first, const char *second)
{
    g_autofree char *one = safe_name(first);
    g_autofree char *other = safe_name(second);

    return g_strconcat(one, "/", other, NULL);
}

char *pod_owners_id(const Pod *pod)
{
    return join_names(pod->ns, pod->name);
}

/* A workload with one Holding, of GPUs that are not yet known. */
static Workload *describe_pod(const Pod *pod, gint64 now)
{
    g_autofree char *id = pod_owners_id(pod);
    g_autofree char *name = safe_name(pod->name);
    g_autofree char *uid = safe_name(pod->uid);
    g_autofree char *node = safe_name(pod->node);
    g_autofree char *comment = NULL;
    Workload *workload = workload_new(WORKLOAD_POD, id, uid);

    workload->handle = g_strdup(id);
    workload->user = safe_name(pod->ns);
    if (pod->owner_name) {
        workload->owner = join_names(pod->owner_kind, pod->owner_name);
        comment = g_strdup_printf("  # or %s, which may start it again", workload->owner);
    }
    workload->cancel =
        g_strconcat("kubectl -n ", workload->user, " delete pod ", name, comment, NULL);
    workload->started = pod->start_time > 0 ? MIN(pod->start_time, now) : now;
    workload_add_holding(workload, node, pod->gpus);
    return workload;
}

static gboolean is_named(const Pod *pod, const char *names)
{
    g_autofree char *id = pod_owners_id(pod);

    return !names || text_list_has(names, id) || text_list_has(names, pod->name) ||
           text_list_has(names, pod->owner_name);
}

gboolean pod_owners_is_wanted(const Pods *pods, const UsageFilter *filter, const Process *process)
{
    const char *ns = process->place ? process->place->ns : NULL;
    const Pod *pod = pods && ns ? g_hash_table_lookup(pods->by_id, process->workload) : NULL;

    if (filter->selector || filter->jobs)
        return pod && is_named(pod, filter->jobs);
    return !filter->ns || g_strcmp0(filter->ns, ns) == 0;
}

static int compare_workloads(gconstpointer one, gconstpointer other)
{
    const Workload *first = *(Workload *const *)one;
    const Workload *second = *(Workload *const *)other;
    int order = g_strcmp0(first->user, second->user);

    if (order == 0)
        order = g_strcmp0(first->owner, second->owner);
    if (order == 0)
        order = g_strcmp0(first->id, second->id);
    return order;
}

GPtrArray *pod_owners_workloads(const Pods *pods, const UsageFilter *filter, gint64 now)
{
    GPtrArray *workloads = workload_array_new();

    FOR_EACH (const Pod, pod, pods->list) {
        if (is_named(pod, filter->jobs))
            g_ptr_array_add(workloads, describe_pod(pod, now));
    }
    g_ptr_array_sort(workloads, compare_workloads);
    return workloads;
}

/* From each Pod's UID on its node, and its containers' ids, to it. */
static GHashTable *index_pods(const GPtrArray *pods)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (Pod, pod, pods) {
        /* A static pod's UID on its node is an annotation, which cannot override a real one. */
        if (g_str_equal(pod->uid, pod->node_uid) || !g_hash_table_contains(index, pod->node_uid))
            g_hash_table_insert(index, pod->node_uid, pod);
        FOR_EACH (const PodContainer, container, pod->containers) {
            if (container->id)
                g_hash_table_insert(index, container->id, pod);
        }
    }
    return index;
}

static void complete_place(PodPlace *place, const Pod *pod)
{
    if (!place->pod) {
        place->ns = safe_name(pod->ns);
        place->pod = safe_name(pod->name);
    }
    FOR_EACH (const PodContainer, container, pod->containers) {
        if (!place->container && container->id &&
            g_strcmp0(container->id, place->container_id) == 0)
            place->container = safe_name(container->name);
    }
}

static void name_processes(const Snapshot *snapshot, GHashTable *index)
{
    FOR_EACH (Process, process, snapshot->processes) {
        PodPlace *place = process->place;
        const Pod *pod = NULL;

        if (!place)
            continue;
        if (index)
            pod = g_hash_table_lookup(index, place->uid ? place->uid : place->container_id);
        if (pod)
            complete_place(place, pod);
        if (place->pod) {
            g_free(process->workload);
            process->workload = join_names(place->ns, place->pod);
        }
    }
}

void pod_owners_name(const Pods *pods, const GPtrArray *cases)
{
    g_autoptr(GHashTable) index = pods ? index_pods(pods->list) : NULL;

    FOR_EACH (const Case, c, cases) {
        if (c->snapshot)
            name_processes(c->snapshot, index);
    }
}

static int compare_gpus(gconstpointer one, gconstpointer other)
{
    const GpuUse *first = *(GpuUse *const *)one;
    const GpuUse *second = *(GpuUse *const *)other;

    if (first->id.index != second->id.index)
        return first->id.index < second->id.index ? -1 : 1;
    if (first->gpu_instance != second->gpu_instance)
        return first->gpu_instance < second->gpu_instance ? -1 : 1;
    return g_strcmp0(first->id.uuid, second->id.uuid);
}

guint pod_owners_by_label(const GPtrArray *workloads, GPtrArray *gpus)
{
    g_autoptr(GHashTable) holdings = g_hash_table_new(g_str_hash, g_str_equal);
    guint matched = 0;

    FOR_EACH (const Workload, workload, workloads)
        g_hash_table_insert(holdings, workload->id, workload->holdings->pdata[0]);
    g_ptr_array_sort(gpus, compare_gpus);
    g_ptr_array_set_free_func(gpus, NULL);
    FOR_EACH (GpuUse, gpu, gpus) {
        Holding *holding = gpu->holder ? g_hash_table_lookup(holdings, gpu->holder) : NULL;

        if (holding)
            g_ptr_array_add(holding->gpus, gpu);
        else
            gpu_use_free(gpu);
    }
    g_ptr_array_set_size(gpus, 0);
    FOR_EACH (const Workload, workload, workloads) {
        Holding *holding = workload->holdings->pdata[0];

        if (holding->gpus->len > (guint)holding->count)
            g_ptr_array_set_size(holding->gpus, 0);
        matched += holding->gpus->len > 0;
    }
    return matched;
}

static gboolean holds_whole(const Holding *holding, const char *uuid)
{
    FOR_EACH (const GpuUse, gpu, holding->gpus) {
        if (gpu->gpu_instance < 0 && g_strcmp0(gpu->id.uuid, uuid) == 0)
            return TRUE;
    }
    return FALSE;
}

static void add_granted(Holding *holding, const char *uuid, const Snapshot *snapshot)
{
    /* Series know a MIG device by its instance, which only a process on it shows. */
    if (!g_str_has_prefix(uuid, "GPU-") || holds_whole(holding, uuid))
        return;
    GpuUse *use = gpu_use_new();
    use->id.uuid = g_strdup(uuid);
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (g_strcmp0(gpu->id.uuid, uuid) == 0) {
            gpu_id_copy(&use->id, &gpu->id);
            text_set(&use->model, gpu->model);
        }
    }
    g_ptr_array_add(holding->gpus, use);
}

static void read_grants(Holding *holding, const Pod *pod, const Snapshot *snapshot)
{
    gboolean shares = FALSE;

    FOR_EACH (const Container, container, snapshot->containers) {
        if (g_strcmp0(container->pod_uid, pod->node_uid) != 0)
            continue;
        shares |= container->shares;
        FOR_EACH (const char, device, container->devices)
            add_granted(holding, device, snapshot);
    }
    g_ptr_array_sort(holding->gpus, compare_gpus);
    /* Several shares may be of one GPU. */
    if (shares && holding->gpus->len > 0)
        holding->count = (int)holding->gpus->len;
}

void pod_owners_by_node(Workload *workload, const Pod *pod, const Snapshot *snapshot)
{
    Holding *holding = workload->holdings->pdata[0];

    if (holding->gpus->len == 0)
        read_grants(holding, pod, snapshot);
    FOR_EACH (Process, process, snapshot->processes) {
        if (process->place && g_strcmp0(process->place->uid, pod->node_uid) == 0 &&
            (holding->gpus->len == 0 || holds_whole(holding, process->device.gpu->id.uuid)))
            text_set(&process->workload, workload->id);
    }
}
