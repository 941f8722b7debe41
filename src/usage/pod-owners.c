/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which processes and GPUs belong to a pod. Every name from a Pod is made safe to show. */
#include "usage/private.h"

#include <string.h>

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
    g_autofree char *uid = safe_name(pod->uid);
    g_autofree char *node = safe_name(pod->node);
    Workload *workload = workload_new(WORKLOAD_POD, id, uid);
    Holding *holding = workload_add_holding(workload, node, pod->gpus);

    workload->handle = g_strdup(id);
    workload->user = safe_name(pod->ns);
    workload->owner = pod->owner_name ? join_names(pod->owner_kind, pod->owner_name) : NULL;
    if (pod->owner_name)
        workload->parent = safe_name(pod->parent_name ? pod->parent_name : pod->owner_name);
    workload->started = pod->start_time > 0 ? MIN(pod->start_time, now) : now;
    workload->launched = workload->started;
    workload->stalled = pod->stalled ? MAX(pod->stalled, workload->started) : 0;
    workload->shares = pod->weight <= 0;
    if (!workload->shares)
        holding->weight = pod->weight;
    return workload;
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

void pod_owners_workloads(const Pods *pods, gint64 now, GPtrArray *workloads)
{
    FOR_EACH (const Pod, pod, pods->list) {
        Workload *workload = describe_pod(pod, now);

        workload->rules = pods->settings->idle;
        workload->has_prometheus = TRUE;
        g_ptr_array_add(workloads, workload);
    }
    g_ptr_array_sort(workloads, compare_workloads);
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

/* One of the two may lack the domain. */
static gboolean is_same_node(const char *one, const char *other)
{
    gsize length = strcspn(one, ".");

    if (one[length] && strchr(other, '.'))
        return g_ascii_strcasecmp(one, other) == 0;
    return length == strcspn(other, ".") && g_ascii_strncasecmp(one, other, length) == 0;
}

static gboolean has_many_clusters(const GPtrArray *listed)
{
    FOR_EACH (const Listed, one, listed) {
        if (g_strcmp0(one->cluster, ((const Listed *)listed->pdata[0])->cluster) != 0)
            return TRUE;
    }
    return FALSE;
}

/* `series` has the GPU as Prometheus lists it, or is NULL. */
static void add_claimed(Holding *holding, const PodDevice *device, const GpuUse *series)
{
    gboolean is_mig = g_str_has_prefix(device->uuid, "MIG-");

    /* Most exporters know a MIG device only by its instance, which no ResourceSlice has. */
    if (is_mig && !series)
        return;
    GpuUse *gpu = gpu_use_new();
    gpu->id.uuid = g_strdup(device->uuid);
    gpu->model = g_strdup(series && series->model ? series->model : device->model);
    if (series)
        gpu->id.index = series->id.index;
    if (is_mig)
        gpu->gpu_instance = series->gpu_instance;
    g_ptr_array_add(holding->gpus, gpu);
}

void pod_owners_by_claim(const Pods *pods, const GPtrArray *workloads, const GPtrArray *listed)
{
    g_autoptr(GHashTable) by_uuid = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const Listed, one, listed)
        g_hash_table_insert(by_uuid, one->gpu->id.uuid, one->gpu);
    FOR_EACH (const Workload, workload, workloads) {
        const Pod *pod = g_hash_table_lookup(pods->by_id, workload->id);
        Holding *holding = workload->holdings->pdata[0];

        FOR_EACH (const PodDevice, device, pod->devices)
            add_claimed(holding, device, g_hash_table_lookup(by_uuid, device->uuid));
        g_ptr_array_sort(holding->gpus, compare_gpus);
    }
}

guint pod_owners_count_labelled(const Holding *holding)
{
    guint count = 0;

    FOR_EACH (const GpuUse, gpu, holding->gpus)
        count += gpu->holder != NULL;
    return count;
}

/* Whether the claims name this GPU, or all that the pod has. */
static gboolean is_settled_by_claims(const Holding *holding, const GpuUse *gpu)
{
    return holding_find(holding, gpu->id.uuid, gpu->gpu_instance, -1) ||
           holding->gpus->len - pod_owners_count_labelled(holding) >= (guint)holding->count;
}

void pod_owners_by_label(const GPtrArray *workloads, const GPtrArray *listed, GHashTable *to_check)
{
    g_autoptr(GHashTable) holdings = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean is_shared = has_many_clusters(listed);

    FOR_EACH (const Workload, workload, workloads)
        g_hash_table_insert(holdings, workload->id, workload->holdings->pdata[0]);
    FOR_EACH (Listed, one, listed) {
        Holding *holding =
            one->gpu->holder ? g_hash_table_lookup(holdings, one->gpu->holder) : NULL;

        if (!holding || (one->node && !is_same_node(one->node, holding->node)) ||
            is_settled_by_claims(holding, one->gpu))
            continue;
        g_ptr_array_add(holding->gpus, g_steal_pointer(&one->gpu));
        g_ptr_array_sort(holding->gpus, compare_gpus);
        if (!one->node || is_shared)
            g_hash_table_add(to_check, holding->node);
    }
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
        holding->weight = holding->count = (int)holding->gpus->len;
    holding->workload->shares |= shares;
}

static gboolean has_gpu(const Snapshot *snapshot, const char *uuid)
{
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (g_strcmp0(gpu->id.uuid, uuid) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Whether the checkpoint has the pod, or the series are known to have the UUIDs of this node. */
static gboolean can_join_by_uuid(const Snapshot *snapshot, const Pod *pod, GHashTable *exported)
{
    FOR_EACH (const Container, container, snapshot->containers) {
        if (g_strcmp0(container->pod_uid, pod->node_uid) == 0)
            return snapshot->gpus->len > 0;
    }
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (gpu->id.uuid && g_hash_table_contains(exported, gpu->id.uuid))
            return TRUE;
    }
    return FALSE;
}

/* Of the GPUs found by labels, keeps only those of the snapshot; with NULL, none. */
static void drop_labelled(Holding *holding, const Snapshot *snapshot)
{
    for (guint i = holding->gpus->len; i-- > 0;) {
        const GpuUse *gpu = holding->gpus->pdata[i];
        gboolean stays =
            snapshot && (g_str_has_prefix(gpu->id.uuid, "MIG-") || has_gpu(snapshot, gpu->id.uuid));

        if (gpu->holder && !stays)
            g_ptr_array_remove_index(holding->gpus, i);
    }
}

void pod_owners_by_node(Workload *workload, const Pod *pod, const Snapshot *snapshot,
                        GHashTable *exported)
{
    Holding *holding = workload->holdings->pdata[0];
    guint claimed = holding->gpus->len - pod_owners_count_labelled(holding);

    if (snapshot && can_join_by_uuid(snapshot, pod, exported))
        drop_labelled(holding, snapshot);
    if (holding->gpus->len > (guint)holding->count)
        drop_labelled(holding, NULL);
    if (!snapshot)
        return;
    if (holding->gpus->len == claimed)
        read_grants(holding, pod, snapshot);
    gboolean goes_by_processes = holding->gpus->len == claimed && claimed < (guint)holding->count;
    FOR_EACH (Process, process, snapshot->processes) {
        if (process->place && g_strcmp0(process->place->uid, pod->node_uid) == 0 &&
            (goes_by_processes || holds_whole(holding, process->device.gpu->id.uuid)))
            text_set(&process->workload, workload->id);
    }
}
