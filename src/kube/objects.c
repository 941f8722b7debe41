/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the few fields that we need of nodes, pods, namespaces, RoleBindings and Services, and
 * decides which of them count: nodes and pods with GPUs, and Services that may be Prometheus.
 */
#include "kube/private.h"

#include <math.h>
#include <string.h>

#include "model/workload.h"
#include "util/error.h"
#include "util/text.h"

enum { MAX_DEVICES = 1000000, MAX_NAME = 253, PROMETHEUS_PORT = 9090 };

/* The server rewrites quantities: 1000 comes back as "1k". */
static double read_quantity(const char *text)
{
    static const char prefixes[] = "KMGTPE";
    char *unit = NULL;
    double number = g_ascii_strtod(text_or_empty(text), &unit);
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

/* The node's address of the best type, or NULL. */
static const char *read_address(json_t *list)
{
    static const char *const types[] = { "InternalIP", "InternalDNS", "ExternalIP", "ExternalDNS",
                                         "Hostname" };

    for (guint type = 0; type < G_N_ELEMENTS(types); type++) {
        for (gsize i = 0; i < json_array_size(list); i++) {
            json_t *each = json_array_get(list, i);

            if (kube_json_is(each, "type", types[type]) && kube_json_text(each, "address"))
                return kube_json_text(each, "address");
        }
    }
    return NULL;
}

/* A node offers shares and MIG devices as well as boards, so its capacity is no count to expect. */
static gpointer read_node(json_t *item)
{
    g_autofree char *name = text_clean(kube_json_text(item, "metadata.name"), MAX_NAME);
    const char *address = read_address(kube_json_at(item, "status.addresses"));
    json_t *label =
        json_object_get(kube_json_at(item, "metadata.labels"), "nvidia.com/gpu.present");
    int gpus = count_devices(kube_json_at(item, "status.capacity"), pod_resource_is_gpu);

    if (!*name || (gpus == 0 && g_strcmp0(json_string_value(label), "true") != 0))
        return NULL;
    Node *node = node_new(name);
    g_free(node->address);
    node->address = address ? text_clean(address, MAX_NAME) : g_strdup(name);
    return node;
}

GPtrArray *kube_gpu_nodes(Kube *kube, GError **error)
{
    ApiTarget target = { .resource = "nodes" };

    return api_list(kube, &target, read_node, (GDestroyNotify)node_free, api_deadline(kube), error);
}

static void pod_container_free(gpointer data)
{
    PodContainer *container = data;

    g_free(container->name);
    g_free(container->id);
    g_free(container);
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
    g_free(pod);
}

/* What one of the devices counts as, on average, in whole GPUs. */
static double weigh_devices(json_t *limits)
{
    double count = 0;
    double weight = 0;

    for (void *at = json_object_iter(limits); at; at = json_object_iter_next(limits, at)) {
        const char *resource = json_object_iter_key(at);
        double devices = read_quantity(json_string_value(json_object_iter_value(at)));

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
    pod->mig = pod->mig || count_devices(limits, pod_resource_is_mig) > 0;
    g_ptr_array_add(pod->containers, container);
    return count_devices(limits, pod_resource_is_gpu);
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
            int in_use = MIN(lasting + own, MAX_DEVICES);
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
    pod->stalled = find_stall(item, pod->start_time);
    add_containers(pod, item);
    add_owner(pod, kube_json_at(item, "metadata.ownerReferences"));
    if (!pod->ns || !pod->name || !pod->uid || !holds_its_devices(item))
        g_clear_pointer(&pod, pod_free);
    return pod;
}

static gpointer read_gpu_pod(json_t *item)
{
    Pod *pod = read_pod(item);

    if (pod && pod->gpus == 0)
        g_clear_pointer(&pod, pod_free);
    return pod;
}

GPtrArray *kube_pods(Kube *kube, const char *ns, const char *selector, gboolean all, GError **error)
{
    ApiTarget target = { .resource = "pods",
                         .ns = ns,
                         .labels = selector,
                         .fields = "status.phase!=Succeeded,status.phase!=Failed" };

    return api_list(kube, &target, all ? read_pod : read_gpu_pod, pod_free, api_deadline(kube),
                    error);
}

gboolean kube_namespace_annotation(Kube *kube, const char *ns, const char *key, char **value,
                                   GError **error)
{
    g_return_val_if_fail(ns && key && value, FALSE);
    ApiTarget target = { .resource = "namespaces", .name = ns };
    json_auto_t *object = NULL;

    if (!api_get(kube, &target, api_deadline(kube), &object, error))
        return FALSE;
    json_t *annotations = kube_json_at(object, "metadata.annotations");
    *value = g_strdup(json_string_value(json_object_get(annotations, key)));
    return TRUE;
}

static void add_users(GPtrArray *users, json_t *subjects)
{
    for (gsize i = 0; i < json_array_size(subjects); i++) {
        json_t *subject = json_array_get(subjects, i);
        const char *name = kube_json_text(subject, "name");

        if (name && kube_json_is(subject, "kind", "User") &&
            !g_ptr_array_find_with_equal_func(users, name, g_str_equal, NULL))
            g_ptr_array_add(users, g_strdup(name));
    }
}

char **kube_binding_users(Kube *kube, const char *ns, const char *const *bindings, GError **error)
{
    ApiTarget target = { .group = "rbac.authorization.k8s.io",
                         .resource = "rolebindings",
                         .ns = ns };
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    gint64 deadline_ms = api_deadline(kube);

    g_return_val_if_fail(ns && bindings, NULL);
    for (; *bindings; bindings++) {
        json_auto_t *binding = NULL;

        target.name = *bindings;
        if (!api_get(kube, &target, deadline_ms, &binding, error))
            return NULL;
        add_users(users, json_object_get(binding, "subjects"));
    }
    g_ptr_array_add(users, NULL);
    return g_strdupv((char **)users->pdata);
}

static void service_free(gpointer data)
{
    KubeService *service = data;

    g_free(service->ns);
    g_free(service->name);
    g_free(service);
}

/* A port with a lower rank is more likely to be Prometheus's. */
static int port_rank(json_t *port)
{
    static const char *const names[] = { "web", "http-web", "http", "https", NULL };
    const char *name = kube_json_text(port, "name");

    if (json_integer_value(json_object_get(port, "port")) == PROMETHEUS_PORT)
        return 0;
    if (json_integer_value(json_object_get(port, "targetPort")) == PROMETHEUS_PORT)
        return 1;
    return name && text_index(names, name) >= 0 ? 2 : 3;
}

static gpointer read_service(json_t *item)
{
    const char *ns = kube_json_text(item, "metadata.namespace");
    const char *name = kube_json_text(item, "metadata.name");
    json_t *ports = kube_json_at(item, "spec.ports");
    json_t *port = json_array_get(ports, 0);

    for (gsize i = 1; i < json_array_size(ports); i++) {
        if (port_rank(json_array_get(ports, i)) < port_rank(port))
            port = json_array_get(ports, i);
    }
    if (!ns || !name || !port)
        return NULL;
    KubeService *service = g_new0(KubeService, 1);
    service->ns = g_strdup(ns);
    service->name = g_strdup(name);
    service->port = (int)json_integer_value(json_object_get(port, "port"));
    service->https =
        kube_json_is(port, "name", "https") || kube_json_is(port, "appProtocol", "https");
    return service;
}

/* Whether the Service is in a usual namespace for monitoring, and so is not a tenant's. */
static gboolean is_cluster_service(const KubeService *service)
{
    static const char *const usual[] = { "monitoring",  "prometheus",   "observability",
                                         "kube-system", "arena-system", "kubeflow",
                                         NULL };

    return text_index(usual, service->ns) >= 0;
}

static int service_rank(const KubeService *service)
{
    return 2 * !is_cluster_service(service) + (service->port != PROMETHEUS_PORT);
}

static int compare_services(gconstpointer a, gconstpointer b)
{
    return service_rank(*(KubeService *const *)a) - service_rank(*(KubeService *const *)b);
}

static gboolean same_service(gconstpointer a, gconstpointer b)
{
    const KubeService *one = a;
    const KubeService *other = b;

    return g_str_equal(one->ns, other->ns) && g_str_equal(one->name, other->name);
}

GPtrArray *kube_find_prometheus(Kube *kube, const char *ns, const char *selector, GError **error)
{
    static const char *const usual[] = { "kubernetes.io/name=Prometheus",
                                         "app.kubernetes.io/name=prometheus",
                                         "operated-prometheus=true", NULL };
    const char *const given[] = { selector, NULL };
    const char *const *selectors = selector ? given : usual;
    g_autoptr(GPtrArray) services = g_ptr_array_new_with_free_func(service_free);
    gint64 deadline_ms = api_deadline(kube);

    for (guint i = 0; selectors[i]; i++) {
        ApiTarget target = { .resource = "services", .ns = ns, .labels = selectors[i] };
        g_autoptr(GPtrArray) found =
            api_list(kube, &target, read_service, service_free, deadline_ms, error);

        if (!found)
            return NULL;
        g_ptr_array_set_free_func(found, NULL);
        FOR_EACH (KubeService, service, found) {
            service->kube = kube;
            if (g_ptr_array_find_with_equal_func(services, service, same_service, NULL))
                service_free(service);
            else
                g_ptr_array_add(services, service);
        }
    }
    if (services->len == 0) {
        g_autofree char *labels = g_strjoinv(" or ", (char **)selectors);

        return error_set_null(error,
                              "Kubernetes: cannot find Prometheus: no Service%s%s is labelled %s",
                              ns ? " in " : "", text_or_empty(ns), labels);
    }
    g_ptr_array_sort(services, compare_services);
    while (is_cluster_service(services->pdata[0]) &&
           !is_cluster_service(services->pdata[services->len - 1]))
        g_ptr_array_remove_index(services, services->len - 1);
    return g_steal_pointer(&services);
}
