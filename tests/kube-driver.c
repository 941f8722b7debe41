/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls one function of the Kubernetes client and prints its answer, for kubernetes-api.bats. */
#include <jansson.h>
#include <stdio.h>

#include "kube/kube.h"

static KubeOptions options = { .timeout_s = 60, .page_size = 250 };
static char *ns;
static char *selector;

static void print(json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    putchar('\n');
    json_decref(value);
}

static json_t *strings(char **list)
{
    json_t *array = json_array();

    for (; *list; list++)
        json_array_append_new(array, json_string(*list));
    return array;
}

static void print_node(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const Node *node = data;

    print(json_pack("{ss ss}", "name", node->name, "address", node->address));
}

static void print_pod(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const Pod *pod = data;
    json_t *containers = json_array();

    for (guint i = 0; i < pod->containers->len; i++) {
        const PodContainer *each = pod->containers->pdata[i];

        json_array_append_new(containers, json_pack("[s s?]", each->name, each->id));
    }
    print(json_pack("{ss sI si sb s[s?s?] so}", "name", pod->name, "start_time",
                    (json_int_t)pod->start_time, "gpus", pod->gpus, "mig", pod->mig, "owner",
                    pod->owner_kind, pod->owner_name, "containers", containers));
}

static void print_service(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    const KubeService *service = data;

    printf("%s/%s:%d%s\n", service->ns, service->name, service->port,
           service->https ? " https" : "");
}

static void print_each(GPtrArray *items, GFunc print_item)
{
    if (!items)
        return;
    g_ptr_array_foreach(items, print_item, NULL);
    g_ptr_array_unref(items);
}

static void proxy(Kube *kube, const char *path, const char *body, GError **error)
{
    g_autoptr(GPtrArray) services = kube_find_prometheus(kube, ns, selector, error);
    HttpRequest request = { .url = path, .body = body, .timeout_s = 30, .max_reply_bytes = 65536 };
    g_autoptr(HttpReply) reply = services ? kube_proxy(services->pdata[0], &request, error) : NULL;

    if (reply)
        printf("%d\n%s\n", reply->status, reply->body->str);
}

static void run(Kube *kube, char **words, GError **error)
{
    g_autofree char *value = NULL;
    g_auto(GStrv) users = NULL;

    if (g_str_equal(words[0], "nodes")) {
        print_each(kube_gpu_nodes(kube, error), print_node);
    } else if (g_str_equal(words[0], "pods")) {
        print_each(kube_pods(kube, ns, selector, FALSE, NULL, error), print_pod);
    } else if (g_str_equal(words[0], "prometheus")) {
        print_each(kube_find_prometheus(kube, ns, selector, error), print_service);
    } else if (g_str_equal(words[0], "proxy") && words[1]) {
        proxy(kube, words[1], words[2], error);
    } else if (g_str_equal(words[0], "annotation") && ns && words[1]) {
        if (kube_namespace_annotation(kube, ns, words[1], &value, error))
            print(json_pack("s?", value));
    } else if (g_str_equal(words[0], "users") && ns) {
        users = kube_binding_users(kube, ns, (const char *const *)words + 1, error);
        if (users)
            print(strings(users));
    } else {
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "see --help");
    }
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        { "kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &options.kubeconfig, NULL, NULL },
        { "context", 0, 0, G_OPTION_ARG_FILENAME, &options.context, NULL, NULL },
        { "server", 0, 0, G_OPTION_ARG_FILENAME, &options.server, NULL, NULL },
        { "token-file", 0, 0, G_OPTION_ARG_FILENAME, &options.token_file, NULL, NULL },
        { "ca-file", 0, 0, G_OPTION_ARG_FILENAME, &options.ca_file, NULL, NULL },
        { "account", 0, 0, G_OPTION_ARG_FILENAME, &options.service_account_dir, NULL, NULL },
        { "timeout", 0, 0, G_OPTION_ARG_INT, &options.timeout_s, NULL, NULL },
        { "page-size", 0, 0, G_OPTION_ARG_INT, &options.page_size, NULL, NULL },
        { "namespace", 'n', 0, G_OPTION_ARG_FILENAME, &ns, NULL, NULL },
        { "selector", 'l', 0, G_OPTION_ARG_FILENAME, &selector, NULL, NULL },
        { 0 },
    };
    g_autoptr(GOptionContext) parser =
        g_option_context_new("nodes | pods | prometheus | proxy PATH [BODY] | "
                             "annotation KEY | users NAME...");
    g_autoptr(GError) error = NULL;
    g_autoptr(Kube) kube = NULL;

    g_option_context_add_main_entries(parser, entries, NULL);
    if (g_option_context_parse(parser, &argc, &argv, &error) && argc > 1)
        kube = kube_open(&options, &error);
    if (kube)
        run(kube, argv + 1, &error);
    if (error)
        (void)fprintf(stderr, "%s\n", error->message);
    return error || !kube;
}
