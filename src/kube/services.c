/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding Prometheus among the Services. */
#include "kube/api.h"
#include "util/error.h"
#include "util/text.h"

enum {
    PROMETHEUS_PORT = 9090
};

static void service_free(gpointer data)
{
    KubeService *service = data;

    g_free(service->ns);
    g_free(service->name);
    g_free(service);
}

/* Lower is likelier. */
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
    KubeService *service = NULL;

    for (gsize i = 1; i < json_array_size(ports); i++) {
        if (port_rank(json_array_get(ports, i)) < port_rank(port))
            port = json_array_get(ports, i);
    }
    if (!ns || !name || !port)
        return NULL;
    service = g_new0(KubeService, 1);
    service->ns = g_strdup(ns);
    service->name = g_strdup(name);
    service->port = (int)json_integer_value(json_object_get(port, "port"));
    service->https =
        kube_json_is(port, "name", "https") || kube_json_is(port, "appProtocol", "https");
    return service;
}

/* As opposed to one that a tenant runs. */
static gboolean is_clusters_own(const KubeService *service)
{
    static const char *const usual[] = { "monitoring",  "prometheus",   "observability",
                                         "kube-system", "arena-system", "kubeflow",
                                         NULL };

    return text_index(usual, service->ns) >= 0;
}

static int service_rank(const KubeService *service)
{
    return 2 * !is_clusters_own(service) + (service->port != PROMETHEUS_PORT);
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

static void move_new(GPtrArray *from, GPtrArray *into)
{
    for (guint i = 0; i < from->len; i++) {
        if (g_ptr_array_find_with_equal_func(into, from->pdata[i], same_service, NULL))
            service_free(from->pdata[i]);
        else
            g_ptr_array_add(into, from->pdata[i]);
    }
    g_ptr_array_set_free_func(from, NULL);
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
        move_new(found, services);
    }
    if (services->len == 0) {
        g_autofree char *labels = g_strjoinv(" or ", (char **)selectors);

        error_set(error, "Kubernetes: cannot find Prometheus: no Service%s%s is labelled %s",
                  ns ? " in " : "", ns ? ns : "", labels);
        return NULL;
    }
    g_ptr_array_sort(services, compare_services);
    while (is_clusters_own(services->pdata[0]) &&
           !is_clusters_own(services->pdata[services->len - 1]))
        g_ptr_array_remove_index(services, services->len - 1);
    return g_steal_pointer(&services);
}
