/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "run/pods.h"

#include "cluster/kubernetes/kubernetes.h"
#include "config/table.h"
#include "util/text.h"

gboolean pods_are_configured(const Settings *settings)
{
    g_autofree const char **keys = table_keys("kubernetes");

    for (guint i = 0; keys[i]; i++) {
        if (settings_origin(settings, "kubernetes", keys[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean pods_check_access(const Settings *settings, GString *summary, GError **error)
{
    const KubernetesSettings *own = &settings->kubernetes;
    KubeOptions options = { .kubeconfig = own->kubeconfig,
                            .context = own->context,
                            .server = own->server,
                            .token_file = own->token_file,
                            .ca_file = own->ca_file,
                            .timeout_s = own->timeout_s,
                            .page_size = own->page_size };
    g_autoptr(Kube) kube = kube_open(&options, error);
    g_autoptr(GPtrArray) nodes = kube ? kube_gpu_nodes(kube, error) : NULL;
    g_autoptr(GPtrArray) pods = nodes ? kube_gpu_pods(kube, NULL, NULL, error) : NULL;

    if (pods)
        g_string_append_printf(summary, "%u GPU node%s, %u pod%s with GPUs", nodes->len,
                               text_plural(nodes->len), pods->len, text_plural(pods->len));
    return pods != NULL;
}
