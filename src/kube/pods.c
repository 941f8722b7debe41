/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes that offer GPUs, and the pods that hold them. */
#include <math.h>
#include <string.h>

#include "kube/api.h"

enum {
    MAX_DEVICES = 1000000
};

/* The server rewrites quantities: 1000 comes back as "1k". */
static double read_quantity(const char *text)
{
    static const char prefixes[] = "KMGTPE";
    char *unit = NULL;
    double number = g_ascii_strtod(text ? text : "", &unit);
    const char *prefix = *unit ? strchr(prefixes, *unit == 'k' ? 'K' : *unit) : NULL;

    if (prefix)
        number *= pow(unit[1] == 'i' ? 1024 : 1000, (double)(prefix - prefixes + 1));
    else if (*unit == 'm')
        number /= 1000;
    return number > 0 ? ceil(number) : 0;
}

static int count_devices(json_t *resources, gboolean (*matches)(const char *resource))
{
    double count = 0;

    for (void *at = json_object_iter(resources); at; at = json_object_iter_next(resources, at)) {
        if (matches(json_object_iter_key(at)))
            count += read_quantity(json_string_value(json_object_iter_value(at)));
    }
    return (int)MIN(count, MAX_DEVICES);
}

/* The first of a list's objects that has this text under the key. */
static json_t *find(json_t *list, const char *key, const char *text)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        if (kube_json_is(json_array_get(list, i), key, text))
            return json_array_get(list, i);
    }
    return NULL;
}

static char **read_addresses(json_t *list)
{
    static const char *const types[] = { "InternalIP", "InternalDNS", "ExternalIP", "ExternalDNS",
                                         "Hostname" };
    char **addresses = g_new0(char *, json_array_size(list) + 1);
    guint count = 0;

    for (guint type = 0; type < G_N_ELEMENTS(types); type++) {
        for (gsize i = 0; i < json_array_size(list); i++) {
            json_t *each = json_array_get(list, i);

            if (kube_json_is(each, "type", types[type]) && kube_json_text(each, "address"))
                addresses[count++] = g_strdup(kube_json_text(each, "address"));
        }
    }
    return addresses;
}

static gpointer read_node(json_t *item)
{
    const char *name = kube_json_text(item, "metadata.name");
    json_t *label =
        json_object_get(kube_json_at(item, "metadata.labels"), "nvidia.com/gpu.present");
    json_t *ready = find(kube_json_at(item, "status.conditions"), "type", "Ready");
    int gpus = count_devices(kube_json_at(item, "status.capacity"), pod_resource_is_gpu);
    KubeNode *node = NULL;

    if (!name || (gpus == 0 && g_strcmp0(json_string_value(label), "true") != 0))
        return NULL;
    node = g_new0(KubeNode, 1);
    node->name = g_strdup(name);
    node->addresses = read_addresses(kube_json_at(item, "status.addresses"));
    node->address = g_strdup(node->addresses[0] ? node->addresses[0] : name);
    node->gpus = gpus;
    node->ready = kube_json_is(ready, "status", "True");
    return node;
}

GPtrArray *kube_gpu_nodes(Kube *kube, GError **error)
{
    ApiTarget target = { .resource = "nodes" };

    return api_list(kube, &target, read_node, (GDestroyNotify)kube_node_free, api_deadline(kube),
                    error);
}

/* Gives the number of its devices. For those, a request needs a limit and must equal it. */
static int add_container(Pod *pod, json_t *spec, json_t *statuses)
{
    const char *name = kube_json_text(spec, "name");
    const char *id = kube_json_text(find(statuses, "name", name), "containerID");
    const char *runtime_end = id ? strstr(id, "://") : NULL;
    json_t *limits = kube_json_at(spec, "resources.limits");
    PodContainer *container = g_new0(PodContainer, 1);

    container->name = g_strdup(name ? name : "");
    container->id = g_strdup(runtime_end ? runtime_end + strlen("://") : id);
    container->gpus = count_devices(limits, pod_resource_is_gpu);
    pod->mig = pod->mig || count_devices(limits, pod_resource_is_mig) > 0;
    g_ptr_array_add(pod->containers, container);
    return container->gpus;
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

    for (guint list = 0; list < G_N_ELEMENTS(lists); list++) {
        json_t *specs = kube_json_at(item, lists[list][0]);

        for (gsize i = 0; i < json_array_size(specs); i++) {
            json_t *spec = json_array_get(specs, i);
            int held = lasting + add_container(pod, spec, kube_json_at(item, lists[list][1]));

            held = MIN(held, MAX_DEVICES);
            pod->gpus = MAX(pod->gpus, held);
            if (list > 0 || kube_json_is(spec, "restartPolicy", "Always"))
                lasting = held;
        }
    }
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
    if (kube_json_is(owner, "kind", "Job"))
        pod->job = g_strdup(pod->owner_name);
}

static void add_labels(Pod *pod, json_t *labels)
{
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at)) {
        const char *value = json_string_value(json_object_iter_value(at));

        if (value)
            g_hash_table_insert(pod->labels, g_strdup(json_object_iter_key(at)), g_strdup(value));
    }
}

static gint64 read_time(const char *text)
{
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

    return time ? g_date_time_to_unix(time) : 0;
}

static gpointer read_pod(json_t *item)
{
    g_autoptr(Pod) pod = pod_new();
    const char *static_uid = json_string_value(
        json_object_get(kube_json_at(item, "metadata.annotations"), "kubernetes.io/config.mirror"));

    add_containers(pod, item);
    pod->ns = g_strdup(kube_json_text(item, "metadata.namespace"));
    pod->name = g_strdup(kube_json_text(item, "metadata.name"));
    pod->uid = g_strdup(kube_json_text(item, "metadata.uid"));
    if (!pod->ns || !pod->name || !pod->uid)
        return NULL;
    pod->node_uid = g_strdup(static_uid ? static_uid : pod->uid);
    pod->node = g_strdup(kube_json_text(item, "spec.nodeName"));
    pod->start_time = read_time(kube_json_text(item, "status.startTime"));
    add_owner(pod, kube_json_at(item, "metadata.ownerReferences"));
    add_labels(pod, kube_json_at(item, "metadata.labels"));
    return g_steal_pointer(&pod);
}

static gpointer read_gpu_pod(json_t *item)
{
    g_autoptr(Pod) pod = read_pod(item);

    return pod && pod->gpus > 0 ? g_steal_pointer(&pod) : NULL;
}

static GPtrArray *list_pods(Kube *kube, const char *ns, const char *selector, ApiReader read,
                            GError **error)
{
    ApiTarget target = {
        .resource = "pods", .ns = ns, .labels = selector, .fields = "status.phase=Running"
    };

    return api_list(kube, &target, read, (GDestroyNotify)pod_free, api_deadline(kube), error);
}

GPtrArray *kube_gpu_pods(Kube *kube, const char *ns, const char *selector, GError **error)
{
    return list_pods(kube, ns, selector, read_gpu_pod, error);
}

GPtrArray *kube_running_pods(Kube *kube, const char *ns, const char *selector, GError **error)
{
    return list_pods(kube, ns, selector, read_pod, error);
}
