/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of "jobs --kubernetes". Most of them find out which GPUs each pod has. */
#include "usage/private.h"

#include "util/clock.h"
#include "util/log.h"

enum { FIRST_SCRAPE_S = 300 };

static Holding *holding_of(const Workload *workload)
{
    return workload->holdings->pdata[0];
}

/* Whether its claims or the labels of series tell its GPUs. */
static gboolean is_known(const Workload *workload)
{
    const Holding *holding = holding_of(workload);

    return holding->gpus->len == (guint)holding->count ||
           (pod_owners_count_labelled(holding) > 0 && holding->gpus->len < (guint)holding->count);
}

/* The nodes to probe. */
typedef struct {
    GHashTable *needed; /* since no series names one of their pods */
    GHashTable *wanted; /* those, and the ones whose series may be of another cluster */
    gboolean any_known;
} Probes;

/* Where labels name other pods, a new one may only be waiting for its first scrape. */
static void add_needed(Probes *probes, const GPtrArray *workloads, gint64 now)
{
    FOR_EACH (const Workload, workload, workloads)
        probes->any_known |= is_known(workload);
    FOR_EACH (const Workload, workload, workloads) {
        if (!is_known(workload) && !workload->stalled &&
            (!probes->any_known || now - workload->started > FIRST_SCRAPE_S)) {
            g_hash_table_add(probes->needed, holding_of(workload)->node);
            g_hash_table_add(probes->wanted, holding_of(workload)->node);
        }
    }
}

static GPtrArray *probe_wanted(const JobsRun *run, const Pods *pods, const Probes *probes,
                               GError **error)
{
    ExamineOptions examine = { .parts = PROBE_GPUS | PROBE_KERNEL_LOG | PROBE_PROCESSES |
                                        PROBE_CHECKPOINT,
                               .show_progress = run->options->show_progress };
    g_autoptr(GPtrArray) cases = pods_select_nodes(pods, run->site, NULL, error);

    if (!cases)
        return NULL;
    for (guint i = cases->len; i-- > 0;) {
        if (!g_hash_table_contains(probes->wanted, ((const Case *)cases->pdata[i])->node->name))
            g_ptr_array_remove_index(cases, i);
    }
    if (!examine_cases(run->site, NULL, &examine, cases, error) ||
        !examine_reached_any(cases, error))
        return NULL;
    FOR_EACH (const Case, c, cases) {
        if (!g_hash_table_contains(probes->needed, c->node->name))
            continue;
        if (c->snapshot->failure)
            log_problem("%s: %s", c->node->name, c->snapshot->failure);
        FOR_EACH (const char, problem, c->snapshot->trace_problems)
            log_problem("%s: %s", c->node->name, problem);
    }
    return g_steal_pointer(&cases);
}

/* Only if no pod's GPUs are known, so that none can be judged, does an error fail the run. */
static GPtrArray *probe_nodes(const JobsRun *run, const Pods *pods, const Probes *probes)
{
    gboolean is_needed = g_hash_table_size(probes->needed) > 0;
    g_autoptr(GError) error = NULL;

    if (run->options->no_probe && is_needed && !probes->any_known)
        log_problem("no series names these pods; without --no-probe, their nodes would be probed");
    if (run->options->no_probe || g_hash_table_size(probes->wanted) == 0)
        return case_array_new();
    GPtrArray *cases = probe_wanted(run, pods, probes, &error);
    if (cases)
        return cases;
    if (is_needed && probes->any_known)
        log_problem("no series names some of the pods, and the nodes cannot be probed: %s",
                    error->message);
    else if (is_needed)
        log_failure("no series names these pods, and the nodes cannot be probed: %s",
                    error->message);
    return case_array_new();
}

/* By claims and by labels, and on the nodes where those do not settle it. Gives the cases. */
static GPtrArray *find_gpus(const JobsRun *run, const Pods *pods, const GPtrArray *listed)
{
    const GPtrArray *workloads = run->list->running;
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) exported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Probes probes = { needed, wanted, FALSE };

    FOR_EACH (const Listed, one, listed)
        g_hash_table_add(exported, g_strdup(one->gpu->id.uuid));
    pod_owners_by_claim(pods, workloads, listed);
    pod_owners_by_label(workloads, listed, wanted);
    add_needed(&probes, workloads, run->list->now);
    GPtrArray *cases = probe_nodes(run, pods, &probes);
    g_autoptr(GHashTable) index = workloads_index_cases(cases);
    FOR_EACH (Workload, workload, workloads) {
        const Case *c = g_hash_table_lookup(index, holding_of(workload)->node);

        pod_owners_by_node(workload, g_hash_table_lookup(pods->by_id, workload->id),
                           c ? c->snapshot : NULL, exported);
    }
    return cases;
}

/* A pod's GPUs are never guessed, and the reading of a whole GPU is not that of its MIG device. */
static void mark_unknown_gpus(const Pods *pods, const Workload *workload, gboolean has_server)
{
    const Pod *pod = g_hash_table_lookup(pods->by_id, workload->id);
    const Holding *holding = holding_of(workload);
    GpuUse *unused = holding->unused;

    if (!has_server || !unused->doubt)
        unused->doubt = has_server ? WHY_POD_NOT_NAMED : WHY_NO_METRICS;
    g_array_set_size(unused->samples.points, 0);
    unused->samples.latest = LOAD_NONE;
    FOR_EACH (GpuUse, gpu, holding->gpus) {
        if (pod->mig && !gpu->doubt && gpu->gpu_instance < 0 &&
            !g_str_has_prefix(gpu->id.uuid, "MIG-"))
            gpu->doubt = WHY_MIG;
    }
}

static void read_and_judge(const JobsRun *run, Pods *pods)
{
    JobList *list = run->list;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) listed = NULL;
    g_autoptr(Prometheus) server =
        list->running->len > 0 ? pods_find_prometheus(pods, list->now, &listed, &error) : NULL;

    g_autoptr(GPtrArray) cases = server ? find_gpus(run, pods, listed) : case_array_new();
    list->source =
        server ? g_strconcat("Prometheus at ", server->name, NULL) : g_strdup("Prometheus");
    workloads_load(run->store, list->running);
    workloads_sample(cases, list->running, list->now);
    series_read(server, list->running, TRUE, list->now, &error);
    if (error)
        log_failure("%s", error->message);
    FOR_EACH (Workload, workload, list->running)
        mark_unknown_gpus(pods, workload, server != NULL);
    workloads_conclude(list->running, list->now);
}

/* There may be no sweep to delete what is old. */
static void record(const JobsRun *run)
{
    const JobList *list = run->list;

    workloads_save(run->store, list->running, list->now);
    workloads_reset_warnings(run->store, list->running, list->now);
    workloads_finish_pods(run->store, list->all, list->now);
    store_handle_prune(run->store, run->site->settings->misc.history_days);
}

gboolean pod_jobs_run(JobsRun *run, GError **error)
{
    const Settings *settings = run->site->settings;
    g_autoptr(Pods) pods = pods_load(settings, run->filter, FALSE, error);
    g_autoptr(GPtrArray) named = NULL;
    JobList *list = run->list;

    /* List the pods, and select. A user of kubectl need not be able to read the store. */
    if (pods && run->nodes)
        named = pods_select_nodes(pods, run->site, run->options->nodes, error);
    if (!pods || (run->nodes && !named))
        return FALSE;
    if (run->store->mode == STORE_READ &&
        (run->options->dry_run || store_is_readable(settings->misc.state_dir)))
        store_handle_open(run->store, settings->misc.state_dir, STORE_READ);
    list->now = clock_now();
    pod_owners_workloads(pods, list->now, list->all);
    /* A record has no labels, and a pod that they leave out may still be running. */
    names_load_records(run->store, run->filter->selector ? NULL : run->names, TRUE, list->all,
                       list->records);
    jobs_select(run, "no pod with GPUs has this name or owner, and none was recorded");

    /* Find their GPUs, get the readings, and judge. */
    read_and_judge(run, pods);
    record(run);

    /* Mail the owners. */
    if (run->reminder) {
        Mailing mailing = jobs_mailing(run);

        pods_find_recipients(pods, list->running);
        reminder_queue(&mailing, list->running);
        jobs_send_mail(run, NULL);
    }
    return TRUE;
}
