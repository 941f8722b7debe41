/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the few fields that we need of nodes, namespaces, RoleBindings and Services, and
 * decides which of them count: nodes with GPUs, and Services that may be Prometheus.
 */
#include "kube/private.h"

#include "model/workload.h"
#include "util/error.h"
#include "util/text.h"

enum { MAX_NAME = 253, PROMETHEUS_PORT = 9090 };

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

/*
 * A node offers shares and MIG devices as well as boards, so its capacity is no count to expect.
 * One that shows no sign of GPUs gets a count of 0.
 */
static gpointer read_node(json_t *item)
{
    g_autofree char *name = text_clean(kube_json_text(item, "metadata.name"), MAX_NAME);
    const char *address = read_address(kube_json_at(item, "status.addresses"));
    json_t *label =
        json_object_get(kube_json_at(item, "metadata.labels"), "nvidia.com/gpu.present");
    int gpus = kube_count_devices(kube_json_at(item, "status.capacity"), pod_resource_is_gpu);

    if (!*name)
        return NULL;
    Node *node = node_new(name);
    if (gpus == 0 && g_strcmp0(json_string_value(label), "true") != 0)
        node->gpus = 0;
    g_free(node->address);
    node->address = address ? text_clean(address, MAX_NAME) : g_strdup(name);
    return node;
}

/* Adds the nodes that have GPUs in ResourceSlices. kube_pods() warns if pods need those. */
static gboolean add_offering_nodes(Kube *kube, GHashTable *names, gint64 deadline_ms,
                                   GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GHashTable) offers = slices_load(kube, deadline_ms, &failure);
    GHashTableIter iter;
    gpointer each = NULL;

    if (!offers) {
        if (error_code(failure) == CHECKER_ERROR_DENIED ||
            error_code(failure) == CHECKER_ERROR_NOT_SERVED)
            return TRUE;
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    g_hash_table_iter_init(&iter, offers);
    while (g_hash_table_iter_next(&iter, NULL, &each)) {
        const Offer *offer = each;

        if (offer->node)
            g_hash_table_add(names, g_strdup(offer->node));
    }
    return TRUE;
}

GPtrArray *kube_gpu_nodes(Kube *kube, GError **error)
{
    ApiTarget target = { .resource = "nodes" };
    gint64 deadline_ms = api_deadline(kube);
    g_autoptr(GHashTable) offering = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) nodes =
        api_list(kube, &target, read_node, (GDestroyNotify)node_free, deadline_ms, error);

    if (!nodes || !add_offering_nodes(kube, offering, deadline_ms, error))
        return NULL;
    for (guint i = nodes->len; i-- > 0;) {
        Node *node = nodes->pdata[i];

        if (g_hash_table_contains(offering, node->name))
            node->gpus = -1;
        else if (node->gpus == 0)
            g_ptr_array_remove_index(nodes, i);
    }
    return g_steal_pointer(&nodes);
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
