/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Kubernetes in Slurm's place: which nodes and pods a command is about, which Prometheus has their
 * readings, and who gets the mail for a namespace.
 */
#include "usage/private.h"

#include "config/config.h"
#include "util/address.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum { MAX_SERVICES_TRIED = 4, MAX_ADDRESSES = 50, MAX_QUOTE = 100 };

/* The context in the settings applies only to the kubeconfig in the settings. */
static Kube *open_cluster(const KubernetesSettings *own, const UsageFilter *filter, GError **error)
{
    KubeOptions chosen = { .kubeconfig = filter->kubeconfig,
                           .context = filter->context,
                           .server = own->server,
                           .token_file = own->token_file,
                           .ca_file = own->ca_file,
                           .timeout_s = own->timeout_s,
                           .page_size = own->page_size };

    if (!filter->kubeconfig) {
        chosen.kubeconfig = own->kubeconfig;
        chosen.context = filter->context ? filter->context : own->context;
    }
    return kube_open(&chosen, error);
}

static Pods *load(const Settings *settings, const UsageFilter *filter, gboolean all, GError **error)
{
    g_autoptr(Pods) pods = g_new0(Pods, 1);

    pods->settings = settings;
    pods->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pods->kube = open_cluster(&settings->kubernetes, filter, error);
    if (!pods->kube)
        return NULL;
    pods->list = kube_pods(pods->kube, filter->ns, filter->selector, all, &pods->warning, error);
    if (!pods->list)
        return NULL;
    FOR_EACH (Pod, pod, pods->list)
        g_hash_table_insert(pods->by_id, pod_owners_id(pod), pod);
    return g_steal_pointer(&pods);
}

Pods *pods_load(const Settings *settings, const UsageFilter *filter, gboolean all, GError **error)
{
    Pods *pods = load(settings, filter, all, error);

    if (pods && pods->warning)
        log_problem("%s%s", pods->warning->message,
                    error_code(pods->warning) == CHECKER_ERROR_DENIED
                        ? "; apply the shipped kubernetes/rbac.yaml"
                        : "");
    return pods;
}

void pods_free(Pods *pods)
{
    g_clear_error(&pods->warning);
    g_clear_pointer(&pods->kube, kube_free);
    g_clear_pointer(&pods->list, g_ptr_array_unref);
    g_clear_pointer(&pods->services, g_ptr_array_unref);
    g_hash_table_unref(pods->by_id);
    g_free(pods);
}

static gboolean has_name(gconstpointer node, gconstpointer name)
{
    return g_ascii_strcasecmp(((const Node *)node)->name, name) == 0;
}

GPtrArray *pods_select_nodes(const Pods *pods, const Site *site, const char *list, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(list, error);
    g_autoptr(GPtrArray) nodes = names ? kube_gpu_nodes(pods->kube, error) : NULL;
    g_autoptr(GPtrArray) cases = case_array_new();

    if (!nodes)
        return NULL;
    for (char **name = names; *name; name++) {
        if (!g_ptr_array_find_with_equal_func(nodes, *name, has_name, NULL))
            return error_set_null(error, "Kubernetes has no GPU node '%s'", *name);
    }
    FOR_EACH (const Node, node, nodes) {
        if (list ? text_index((const char *const *)names, node->name) >= 0
                 : !site_excludes(site, node->name))
            case_array_add(cases, node_copy(node));
    }
    if (cases->len == 0)
        return error_set_null(error, "no Kubernetes node with GPUs is selected");
    return g_steal_pointer(&cases);
}

/* Takes the server, which may be NULL, and returns it if it has GPU metrics. */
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
    if (server->warning)
        error_set(error, "%s", server->warning);
    else
        error_set(error,
                  "Prometheus at %s has no GPU metrics: no recent %s with the label %s; see "
                  "[prometheus] exporter",
                  server->name, names.utilization_metric, names.uuid_label);
    return NULL;
}

Prometheus *pods_find_prometheus(Pods *pods, gint64 now, GPtrArray **gpus, GError **error)
{
    const PrometheusSettings *settings = &pods->settings->prometheus;
    const KubernetesSettings *own = &pods->settings->kubernetes;
    g_autoptr(GError) first = NULL;

    if (settings->url)
        return try_server(pods, prometheus_new(settings, error), now, gpus, error);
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

/* NULL if the annotation has no valid address. */
static char **read_addresses(const char *ns, const char *annotation)
{
    g_auto(GStrv) words = text_split(annotation, ",; \t\r\n");
    g_autoptr(GPtrArray) valid = g_ptr_array_new();

    for (guint i = 0; words[i]; i++) {
        g_autofree char *shown = text_clean(words[i], MAX_QUOTE);

        if (i == MAX_ADDRESSES) {
            log_problem("namespace %s: only the first %d addresses count", ns, MAX_ADDRESSES);
            break;
        }
        if (address_is_valid(words[i]))
            g_ptr_array_add(valid, words[i]);
        else
            log_problem("namespace %s: \"%s\" is not a mail address", ns, shown);
    }
    g_ptr_array_add(valid, NULL);
    return valid->len > 1 ? g_strdupv((char **)valid->pdata) : NULL;
}

static gboolean read_namespace(const Pods *pods, Workload *workload, GError **error)
{
    const KubernetesSettings *own = &pods->settings->kubernetes;
    g_autofree char *annotation = NULL;

    if (!kube_namespace_annotation(pods->kube, workload->user, own->mail_annotation, &annotation,
                                   error))
        return FALSE;
    workload->addresses = read_addresses(workload->user, annotation);
    if (workload->addresses || !own->role_bindings)
        return TRUE;
    workload->people = kube_binding_users(pods->kube, workload->user,
                                          (const char *const *)own->role_bindings, error);
    return workload->people != NULL;
}

void pods_find_recipients(const Pods *pods, const GPtrArray *workloads)
{
    const Workload *before = NULL;

    FOR_EACH (Workload, workload, workloads) {
        g_autoptr(GError) error = NULL;

        if (workload->use != USE_IDLE || idle_is_exempt(workload))
            continue;
        if (before && g_str_equal(before->user, workload->user)) {
            workload->addresses = g_strdupv(before->addresses);
            workload->people = g_strdupv(before->people);
            workload->mail = before->mail;
        } else if (!read_namespace(pods, workload, &error)) {
            log_failure("%s", error->message);
            workload->mail = OWNER_MAIL_FAILED;
        }
        before = workload;
    }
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

/* A site that wants only ps needs no Prometheus, unless its settings name one. */
gboolean pods_check_access(const Settings *settings, GString *summary, GError **warning,
                           GError **error)
{
    g_return_val_if_fail(summary, FALSE);
    g_autoptr(Pods) pods = load(settings, &(const UsageFilter){ 0 }, FALSE, error);
    g_autoptr(GPtrArray) nodes = pods ? kube_gpu_nodes(pods->kube, error) : NULL;
    g_autoptr(GPtrArray) gpus = NULL;
    gboolean needed = settings->prometheus.url || settings->kubernetes.prometheus_namespace ||
                      settings->kubernetes.prometheus_selector;

    if (!nodes)
        return FALSE;
    if (pods->warning)
        g_propagate_error(warning, g_steal_pointer(&pods->warning));
    g_string_append_printf(summary, "%u GPU node%s, %u pod%s with GPUs, ", nodes->len,
                           text_plural(nodes->len), pods->list->len, text_plural(pods->list->len));
    g_autoptr(Prometheus) server =
        pods_find_prometheus(pods, clock_now(), &gpus, needed ? error : NULL);
    if (server)
        g_string_append_printf(summary, "GPU metrics at %s", server->name);
    else
        g_string_append(summary, "no GPU metrics for jobs --kubernetes");
    /* The code of an error from a Prometheus outside the cluster says nothing of Kubernetes. */
    if (!server && settings->prometheus.url)
        error_change_code(error, CHECKER_ERROR_FAILED);
    return server || !needed;
}
