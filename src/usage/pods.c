/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/pods.h"

#include "config/config.h"
#include "prometheus/prometheus.h"
#include "slurm/hostlist.h"
#include "usage/filter.h"
#include "usage/pod-owners.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum {
    MAX_SERVICES_TRIED = 4
};

const char *pods_misuse(const PodOptions *options, const char *users)
{
    if (!options->enabled && (options->kubeconfig || options->context || options->ns ||
                              options->all_namespaces || options->selector))
        return "--kubeconfig, --context, -n, -A and -l need --kubernetes";
    if (options->enabled && users)
        return "pods have no user; select them with -n, -l or --job";
    if (options->ns && options->all_namespaces)
        return "give only one of -n and -A";
    if (options->ns && !g_regex_match_simple("^[a-z0-9][a-z0-9-]*\\z", options->ns, G_REGEX_RAW, 0))
        return "-n takes the name of a namespace";
    return NULL;
}

void pods_clear_options(PodOptions *options)
{
    g_free(options->kubeconfig);
    g_free(options->context);
    g_free(options->ns);
    g_free(options->selector);
}

/* The file's context belongs to the file's kubeconfig. */
static Kube *open_cluster(const KubernetesSettings *own, const PodOptions *options, GError **error)
{
    KubeOptions chosen = { .kubeconfig = options->kubeconfig,
                           .context = options->context,
                           .server = own->server,
                           .token_file = own->token_file,
                           .ca_file = own->ca_file,
                           .timeout_s = own->timeout_s,
                           .page_size = own->page_size };

    if (!options->kubeconfig) {
        chosen.kubeconfig = own->kubeconfig;
        chosen.context = options->context ? options->context : own->context;
    }
    return kube_open(&chosen, error);
}

Pods *pods_load(const Settings *settings, const PodOptions *options, gboolean all, GError **error)
{
    g_autoptr(Pods) pods = g_new0(Pods, 1);

    pods->settings = settings;
    pods->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pods->kube = open_cluster(&settings->kubernetes, options, error);
    if (pods->kube)
        pods->list = (all ? kube_running_pods : kube_gpu_pods)(pods->kube, options->ns,
                                                               options->selector, error);
    if (!pods->list)
        return NULL;
    for (guint i = 0; i < pods->list->len; i++)
        g_hash_table_insert(pods->by_id, pod_owners_id(pods->list->pdata[i]), pods->list->pdata[i]);
    return g_steal_pointer(&pods);
}

void pods_free(Pods *pods)
{
    if (!pods)
        return;
    kube_free(pods->kube);
    g_clear_pointer(&pods->list, g_ptr_array_unref);
    g_clear_pointer(&pods->services, g_ptr_array_unref);
    g_hash_table_unref(pods->by_id);
    g_free(pods);
}

static gboolean has_name(gconstpointer node, gconstpointer name)
{
    return g_ascii_strcasecmp(((const Node *)node)->name, name) == 0;
}

gboolean pods_choose_nodes(const Pods *pods, const Site *site, const char *list, GPtrArray *cases,
                           GError **error)
{
    g_auto(GStrv) names = hostlist_expand(list, error);
    g_autoptr(GPtrArray) nodes = names ? kube_gpu_nodes(pods->kube, error) : NULL;

    if (!nodes)
        return FALSE;
    for (char **name = names; *name; name++) {
        if (!g_ptr_array_find_with_equal_func(nodes, *name, has_name, NULL))
            return error_set(error, "Kubernetes has no GPU node '%s'", *name);
    }
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];

        if (list ? text_index((const char *const *)names, node->name) >= 0
                 : !site_excludes(site, node->name))
            g_ptr_array_add(cases, case_new(node_copy(node)));
    }
    return cases->len > 0 || error_set(error, "no Kubernetes node with GPUs is selected");
}

void pods_name_processes(const Pods *pods, const GPtrArray *cases)
{
    g_autoptr(GHashTable) index = pods ? pod_owners_index(pods->list) : NULL;

    for (guint i = 0; i < cases->len; i++) {
        const Snapshot *snapshot = ((const Case *)cases->pdata[i])->snapshot;

        if (snapshot)
            pod_owners_name(snapshot, index);
    }
}

static gboolean is_named(const Pod *pod, const char *names)
{
    g_autofree char *id = pod_owners_id(pod);

    return !names || filter_has(names, id) || filter_has(names, pod->name) ||
           filter_has(names, pod->owner_name);
}

gboolean pods_want_process(const Pods *pods, const PodOptions *options, const char *names,
                           const Process *process)
{
    const char *ns = process->place ? process->place->ns : NULL;
    const Pod *pod = pods && ns ? g_hash_table_lookup(pods->by_id, process->workload) : NULL;

    if (options->selector || names)
        return pod && is_named(pod, names);
    return !options->ns || g_strcmp0(options->ns, ns) == 0;
}

static int compare_workloads(gconstpointer one, gconstpointer other)
{
    const Workload *first = *(Workload *const *)one;
    const Workload *second = *(Workload *const *)other;
    int order = g_strcmp0(first->user, second->user);

    order = order ? order : g_strcmp0(first->owner, second->owner);
    return order ? order : g_strcmp0(first->id, second->id);
}

GPtrArray *pods_workloads(const Pods *pods, const char *names)
{
    GPtrArray *workloads = workload_array_new();
    gint64 now = clock_now();

    for (guint i = 0; i < pods->list->len; i++) {
        if (is_named(pods->list->pdata[i], names))
            g_ptr_array_add(workloads, pod_owners_workload(pods->list->pdata[i], now));
    }
    g_ptr_array_sort(workloads, compare_workloads);
    return workloads;
}

/* Takes the server, which may be NULL, and gives it back if it has GPU metrics. */
static Prometheus *try_server(const Pods *pods, Prometheus *taken, gint64 now, GPtrArray **gpus,
                              GError **error)
{
    g_autoptr(Prometheus) server = taken;
    MetricNames names = exporter_names(&pods->settings->prometheus);
    g_autoptr(GPtrArray) found = server ? exporter_list(server, &names, now, error) : NULL;

    if (!found)
        return NULL;
    if (found->len > 0) {
        *gpus = g_steal_pointer(&found);
        return g_steal_pointer(&server);
    }
    if (prometheus_warning(server))
        error_set(error, "%s", prometheus_warning(server));
    else
        error_set(error,
                  "Prometheus at %s has no GPU metrics: no recent %s with the label %s; see "
                  "[prometheus] exporter",
                  prometheus_name(server), names.utilization_metric, names.uuid_label);
    return NULL;
}

Prometheus *pods_find_prometheus(Pods *pods, gint64 now, GPtrArray **gpus, GError **error)
{
    const PrometheusSettings *settings = &pods->settings->prometheus;
    const KubernetesSettings *own = &pods->settings->kubernetes;
    g_autoptr(GError) first = NULL;

    if (settings->url)
        return try_server(pods, prometheus_new(settings, error), now, gpus, error);
    if (!pods->services)
        pods->services = kube_find_prometheus(pods->kube, own->prometheus_namespace,
                                              own->prometheus_selector, error);
    if (!pods->services)
        return NULL;
    for (guint i = 0; i < MIN(pods->services->len, MAX_SERVICES_TRIED); i++) {
        const KubeService *service = pods->services->pdata[i];
        g_autofree char *name = g_strconcat(service->ns, "/", service->name, NULL);
        Prometheus *server =
            try_server(pods, prometheus_new_proxied(settings, name, kube_proxy, service), now, gpus,
                       first ? NULL : &first);

        if (server)
            return server;
    }
    g_propagate_error(error, g_steal_pointer(&first));
    return NULL;
}

gboolean pods_are_configured(const Settings *settings)
{
    g_autofree const char **keys = config_keys("kubernetes");

    for (guint i = 0; keys[i]; i++) {
        if (settings_origin(settings, "kubernetes", keys[i]))
            return TRUE;
    }
    return FALSE;
}

/* A site that wants only ps needs no Prometheus, unless its settings speak of one. */
gboolean pods_check_access(const Settings *settings, GString *summary, GError **error)
{
    g_autoptr(Pods) pods = pods_load(settings, &(const PodOptions){ 0 }, FALSE, error);
    g_autoptr(GPtrArray) nodes = pods ? kube_gpu_nodes(pods->kube, error) : NULL;
    g_autoptr(Prometheus) server = NULL;
    g_autoptr(GPtrArray) gpus = NULL;
    gboolean needed = settings->prometheus.url || settings->kubernetes.prometheus_namespace ||
                      settings->kubernetes.prometheus_selector;

    if (!nodes)
        return FALSE;
    g_string_append_printf(summary, "%u GPU node%s, %u pod%s with GPUs, ", nodes->len,
                           text_plural(nodes->len), pods->list->len, text_plural(pods->list->len));
    server = pods_find_prometheus(pods, clock_now(), &gpus, needed ? error : NULL);
    if (server)
        g_string_append_printf(summary, "GPU metrics at %s", prometheus_name(server));
    else
        g_string_append(summary, "no GPU metrics for jobs --kubernetes");
    return server || !needed;
}
