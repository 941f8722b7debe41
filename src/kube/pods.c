/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the few fields that we need of pods, and decides which of them hold GPUs. */
#include "kube/private.h"

#include <math.h>
#include <string.h>

#include "model/workload.h"
#include "util/text.h"

static void pod_container_free(gpointer data)
{
    PodContainer *container = data;

    g_free(container->name);
    g_free(container->id);
    g_free(container);
}

static void pod_device_free(gpointer data)
{
    PodDevice *device = data;

    g_free(device->uuid);
    g_free(device->model);
    g_free(device);
}

static void pod_free(gpointer data)
{
    Pod *pod = data;

    g_free(pod->ns);
    g_free(pod->name);
    g_free(pod->uid);
    g_free(pod->node_uid);
    g_free(pod->node);
    g_free(pod->owner_kind);
    g_free(pod->owner_name);
    g_free(pod->parent_name);
    g_ptr_array_unref(pod->containers);
    g_ptr_array_unref(pod->claims);
    g_free(pod->limits_claim);
    g_ptr_array_unref(pod->devices);
    g_free(pod);
}

/* What one of the devices counts as, on average, in whole GPUs. */
static double weigh_devices(json_t *limits)
{
    double count = 0;
    double weight = 0;

    for (void *at = json_object_iter(limits); at; at = json_object_iter_next(limits, at)) {
        const char *resource = json_object_iter_key(at);
        double devices = kube_quantity(json_string_value(json_object_iter_value(at)));

        if (pod_resource_is_gpu(resource)) {
            count += devices;
            weight +=
                g_str_has_suffix(resource, ".shared") ? 0 : devices * mig_profile_share(resource);
        }
    }
    return count > 0 && isfinite(count) ? weight / count : 0;
}

/* Returns how many devices it has. For devices, a request needs a limit and must equal it. */
static int add_container(Pod *pod, json_t *spec, json_t *statuses)
{
    const char *name = kube_json_text(spec, "name");
    const char *id = kube_json_text(kube_json_find(statuses, "name", name), "containerID");
    const char *runtime_end = id ? strstr(id, "://") : NULL;
    json_t *limits = kube_json_at(spec, "resources.limits");
    PodContainer *container = g_new0(PodContainer, 1);

    container->name = g_strdup(text_or_empty(name));
    container->id = g_strdup(runtime_end ? runtime_end + strlen("://") : id);
    pod->mig = pod->mig || kube_count_devices(limits, pod_resource_is_mig) > 0;
    g_ptr_array_add(pod->containers, container);
    return kube_count_devices(limits, pod_resource_is_gpu);
}

/* As the scheduler counts: an init container hands its devices on, unless it is a sidecar. */
static void add_containers(Pod *pod, json_t *item)
{
    static const char *const lists[][2] = {
        { "spec.initContainers", "status.initContainerStatuses" },
        { "spec.containers", "status.containerStatuses" },
        { "spec.ephemeralContainers", "status.ephemeralContainerStatuses" },
    };
    int lasting = 0;
    double lasting_weight = 0;

    for (guint list = 0; list < G_N_ELEMENTS(lists); list++) {
        json_t *specs = kube_json_at(item, lists[list][0]);

        for (gsize i = 0; i < json_array_size(specs); i++) {
            json_t *spec = json_array_get(specs, i);
            int own = add_container(pod, spec, kube_json_at(item, lists[list][1]));
            int in_use = MIN(lasting + own, KUBE_MAX_DEVICES);
            double weight =
                lasting_weight + own * weigh_devices(kube_json_at(spec, "resources.limits"));

            pod->gpus = MAX(pod->gpus, in_use);
            pod->weight = fmin(fmax(pod->weight, weight), pod->gpus);
            if (list > 0 || kube_json_is(spec, "restartPolicy", "Always")) {
                lasting = in_use;
                lasting_weight = weight;
            }
        }
    }
}

static void add_claim(Pod *pod, const char *name)
{
    if (name && !g_ptr_array_find_with_equal_func(pod->claims, name, g_str_equal, NULL))
        g_ptr_array_add(pod->claims, g_strdup(name));
}

/* A claim from a template is named in the status, and so is one that stands in for limits. */
static void add_claims(Pod *pod, json_t *item)
{
    static const char *const lists[] = { "spec.resourceClaims", "status.resourceClaimStatuses" };
    json_t *extended = kube_json_at(item, "status.extendedResourceClaimStatus");
    json_t *mappings = json_object_get(extended, "requestMappings");

    for (guint list = 0; list < G_N_ELEMENTS(lists); list++) {
        json_t *claims = kube_json_at(item, lists[list]);

        for (gsize i = 0; i < json_array_size(claims); i++)
            add_claim(pod, kube_json_text(json_array_get(claims, i), "resourceClaimName"));
    }
    add_claim(pod, kube_json_text(extended, "resourceClaimName"));
    for (gsize i = 0; i < json_array_size(mappings); i++) {
        const char *resource = kube_json_text(json_array_get(mappings, i), "resourceName");

        if (resource && pod_resource_is_gpu(resource))
            text_set(&pod->limits_claim, kube_json_text(extended, "resourceClaimName"));
    }
}

/* A Deployment's ReplicaSet has its name and a hash, and a CronJob's Job its name and a time. */
static char *find_parent(const Pod *pod)
{
    const char *dash = pod->owner_name ? strrchr(pod->owner_name, '-') : NULL;

    if (!dash || !(g_strcmp0(pod->owner_kind, "ReplicaSet") == 0 ||
                   (g_strcmp0(pod->owner_kind, "Job") == 0 &&
                    g_regex_match_simple("^-[0-9]{8,}$", dash, G_REGEX_RAW, 0))))
        return NULL;
    return g_strndup(pod->owner_name, dash - pod->owner_name);
}

static void add_owner(Pod *pod, json_t *owners)
{
    json_t *owner = json_array_get(owners, 0);

    for (gsize i = 0; i < json_array_size(owners); i++) {
        if (json_is_true(json_object_get(json_array_get(owners, i), "controller")))
            owner = json_array_get(owners, i);
    }
    pod->owner_kind = g_strdup(kube_json_text(owner, "kind"));
    pod->owner_name = g_strdup(kube_json_text(owner, "name"));
    pod->parent_name = find_parent(pod);
}

static gint64 read_time(const char *text)
{
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

    return time ? g_date_time_to_unix(time) : 0;
}

/* A container that keeps crashing is waiting too, but ended a short time ago. */
static gint64 find_stall(json_t *item, gint64 start_time)
{
    static const char *const lists[] = { "status.initContainerStatuses", "status.containerStatuses",
                                         "status.ephemeralContainerStatuses" };
    gboolean any_waiting = FALSE;
    gint64 since = start_time;

    for (guint list = 0; list < G_N_ELEMENTS(lists); list++) {
        json_t *statuses = kube_json_at(item, lists[list]);

        for (gsize i = 0; i < json_array_size(statuses); i++) {
            json_t *status = json_array_get(statuses, i);
            gint64 ended = read_time(kube_json_text(status, "state.terminated.finishedAt"));
            gint64 before = read_time(kube_json_text(status, "lastState.terminated.finishedAt"));

            if (!kube_json_at(status, "state.waiting") && !ended)
                return 0;
            any_waiting |= !ended;
            since = MAX(since, MAX(ended, before));
        }
    }
    return any_waiting ? since : 0;
}

/* A pod gets its devices when a node admits it, before its images are pulled. */
static gboolean holds_its_devices(json_t *item)
{
    return kube_json_is(item, "status.phase", "Running") ||
           (kube_json_is(item, "status.phase", "Pending") &&
            kube_json_text(item, "spec.nodeName") && kube_json_text(item, "status.startTime"));
}

static gpointer read_pod(json_t *item)
{
    const char *static_uid = json_string_value(
        json_object_get(kube_json_at(item, "metadata.annotations"), "kubernetes.io/config.mirror"));
    Pod *pod = g_new0(Pod, 1);

    pod->ns = g_strdup(kube_json_text(item, "metadata.namespace"));
    pod->name = g_strdup(kube_json_text(item, "metadata.name"));
    pod->uid = g_strdup(kube_json_text(item, "metadata.uid"));
    pod->node_uid = g_strdup(static_uid ? static_uid : pod->uid);
    pod->node = g_strdup(kube_json_text(item, "spec.nodeName"));
    pod->start_time = read_time(kube_json_text(item, "status.startTime"));
    pod->containers = g_ptr_array_new_with_free_func(pod_container_free);
    pod->claims = g_ptr_array_new_with_free_func(g_free);
    pod->devices = g_ptr_array_new_with_free_func(pod_device_free);
    pod->stalled = find_stall(item, pod->start_time);
    add_containers(pod, item);
    add_claims(pod, item);
    add_owner(pod, kube_json_at(item, "metadata.ownerReferences"));
    if (!pod->ns || !pod->name || !pod->uid || !holds_its_devices(item))
        g_clear_pointer(&pod, pod_free);
    return pod;
}

static gpointer read_gpu_pod(json_t *item)
{
    Pod *pod = read_pod(item);

    if (pod && pod->gpus == 0 && pod->claims->len == 0)
        g_clear_pointer(&pod, pod_free);
    return pod;
}

GPtrArray *kube_pods(Kube *kube, const char *ns, const char *selector, gboolean all,
                     GError **warning, GError **error)
{
    ApiTarget target = { .resource = "pods",
                         .ns = ns,
                         .labels = selector,
                         .fields = "status.phase!=Succeeded,status.phase!=Failed" };
    gint64 deadline_ms = api_deadline(kube);
    GPtrArray *pods =
        api_list(kube, &target, all ? read_pod : read_gpu_pod, pod_free, deadline_ms, error);

    if (!pods)
        return NULL;
    resource_claims_add_gpus(kube, ns, pods, deadline_ms, warning);
    for (guint i = pods->len; !all && i-- > 0;) {
        if (((const Pod *)pods->pdata[i])->gpus == 0)
            g_ptr_array_remove_index(pods, i);
    }
    return pods;
}
