/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/pod-use.h"

#include <math.h>

#include "check/check.h"
#include "usage/idle.h"
#include "usage/pod-owners.h"
#include "usage/prometheus-use.h"
#include "usage/workloads.h"
#include "util/address.h"
#include "util/log.h"
#include "util/text.h"

enum {
    FIRST_SCRAPE_S = 300,
    MAX_ADDRESSES = 50,
    MAX_QUOTE = 100
};

static Holding *holding_of(const Workload *workload)
{
    return workload->holdings->pdata[0];
}

/* Where labels name other pods, a new one may only be waiting for its first scrape. */
static GHashTable *nodes_to_ask(const GPtrArray *workloads, gboolean labelled, gint64 now)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        const Holding *holding = holding_of(workload);

        if (holding->gpus->len == 0 && (!labelled || now - workload->started > FIRST_SCRAPE_S))
            g_hash_table_add(names, holding->node);
    }
    return names;
}

static void tell_problems(const Case *c)
{
    if (c->snapshot->failure)
        log_problem("%s: %s", c->node->name, c->snapshot->failure);
    for (guint i = 0; i < c->snapshot->trace_problems->len; i++)
        log_problem("%s: %s", c->node->name, (const char *)c->snapshot->trace_problems->pdata[i]);
}

static gboolean probe(const Site *site, const Pods *pods, GHashTable *names, GPtrArray *cases,
                      gboolean show_progress, GError **error)
{
    ExamineOptions options = { .parts = PROBE_HEALTH | PROBE_PROCESSES | PROBE_CHECKPOINT,
                               .new_keys = NEW_KEYS_KEEP_IF_ABLE,
                               .show_progress = show_progress };

    if (!pods_choose_nodes(pods, site, NULL, cases, error))
        return FALSE;
    for (guint i = cases->len; i-- > 0;) {
        if (!g_hash_table_contains(names, ((const Case *)cases->pdata[i])->node->name))
            g_ptr_array_remove_index(cases, i);
    }
    if (!examine_cases(site, NULL, &options, cases, error) || !examine_reached_any(cases, error))
        return FALSE;
    for (guint i = 0; i < cases->len; i++)
        tell_problems(cases->pdata[i]);
    return TRUE;
}

/* It fails the run only if no pod at all can be judged. */
static void ask_nodes(const Site *site, const Pods *pods, GPtrArray *cases, gboolean show_progress,
                      const GPtrArray *workloads, gboolean labelled, gint64 now)
{
    g_autoptr(GHashTable) names = nodes_to_ask(workloads, labelled, now);
    g_autoptr(GHashTable) index = NULL;
    g_autoptr(GError) error = NULL;

    if (g_hash_table_size(names) > 0 && !probe(site, pods, names, cases, show_progress, &error)) {
        log_problem("no series names %s, and the nodes cannot be asked: %s",
                    labelled ? "some of the pods" : "these pods", error->message);
        if (!labelled)
            log_count_failure();
    }
    index = workloads_index_cases(cases);
    for (guint i = 0; i < workloads->len; i++) {
        Workload *workload = workloads->pdata[i];
        const Case *c = g_hash_table_lookup(index, holding_of(workload)->node);

        if (c)
            pod_owners_by_node(workload, g_hash_table_lookup(pods->by_id, workload->id),
                               c->snapshot);
    }
}

/* A pod's GPUs are never guessed, and the figure of a whole GPU is not that of its MIG device. */
static void doubt_the_rest(const Pods *pods, const Workload *workload)
{
    const Pod *pod = g_hash_table_lookup(pods->by_id, workload->id);
    const Holding *holding = holding_of(workload);

    if (!holding->unused->doubt)
        holding->unused->doubt = "no series names the pod";
    g_array_set_size(holding->unused->points, 0);
    holding->unused->latest.percent = NAN;
    for (guint i = 0; pod->mig && i < holding->gpus->len; i++) {
        GpuUse *gpu = holding->gpus->pdata[i];

        if (!gpu->doubt && gpu->gpu_instance < 0 && !g_str_has_prefix(gpu->id.uuid, "MIG-"))
            gpu->doubt = "MIG has no utilisation figure";
    }
}

char *pod_use_read(const Site *site, StoreHandle *store, Pods *pods, const GPtrArray *workloads,
                   gboolean may_probe, gboolean show_progress, gint64 now)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) gpus = NULL;
    g_autoptr(GPtrArray) cases = case_array_new();
    g_autoptr(Prometheus) server =
        workloads->len > 0 ? pods_find_prometheus(pods, now, &gpus, &error) : NULL;
    gboolean labelled = server && pod_owners_by_label(workloads, gpus) > 0;

    if (error)
        log_failure("%s", error->message);
    if (server && may_probe)
        ask_nodes(site, pods, cases, show_progress, workloads, labelled, now);
    else if (server && !labelled)
        log_problem("no series names these pods; without --no-probe, their nodes would be asked");
    workloads_sample(&site->settings->idle, store, cases, workloads, now);
    if (server)
        metered_read(site->settings, server, cases, workloads, now);
    for (guint i = 0; i < workloads->len; i++) {
        if (!server)
            holding_of(workloads->pdata[i])->unused->doubt = "no GPU metrics";
        doubt_the_rest(pods, workloads->pdata[i]);
    }
    return g_strconcat("Prometheus", server ? " at " : NULL,
                       server ? prometheus_name(server) : NULL, NULL);
}

/* NULL if it holds none that is valid. */
static char **read_addresses(const char *ns, const char *annotation)
{
    g_auto(GStrv) words = text_split(annotation ? annotation : "", ",; \t\r\n");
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

static gboolean look_up(const Pods *pods, Workload *workload, GError **error)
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

void pod_use_find_people(const Pods *pods, const GPtrArray *workloads)
{
    const Workload *before = NULL;

    for (guint i = 0; i < workloads->len; i++) {
        Workload *workload = workloads->pdata[i];
        g_autoptr(GError) error = NULL;

        if (workload->use != USE_IDLE || idle_is_exempt(workload, &pods->settings->idle))
            continue;
        if (before && g_str_equal(before->user, workload->user)) {
            workload->addresses = g_strdupv(before->addresses);
            workload->people = g_strdupv(before->people);
            workload->mail = before->mail;
        } else if (!look_up(pods, workload, &error)) {
            log_failure("%s", error->message);
            workload->mail = "failed";
        }
        before = workload;
    }
}
