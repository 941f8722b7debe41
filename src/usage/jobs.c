/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps of "jobs": list the workloads, probe their nodes, get the readings, judge, and mail the
 * owners. run_for_slurm() and run_for_pods() each read as that list.
 */
#include "usage/private.h"

#include <math.h>

#include "notify/notify.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum { FIRST_SCRAPE_S = 300 };

static void send_pending_mail(const Settings *settings, StoreHandle *store, Cluster *cluster,
                              gint64 now)
{
    reminder_expire(store, now);
    if (store->mode == STORE_WRITE)
        outbox_send(settings, store, cluster, NULL, CLOCK_NEVER);
}

/* Slurm's jobs */

static GPtrArray *select_jobs(const GPtrArray *jobs, const UsageFilter *filter)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();

    FOR_EACH (Job, job, jobs) {
        g_autofree char *id = g_strdup_printf("%u", job->id);

        if ((!filter->users || text_list_has(filter->users, job->user)) &&
            (!filter->jobs || text_list_has(filter->jobs, id) ||
             text_list_has(filter->jobs, job->handle)))
            g_ptr_array_add(wanted, job);
    }
    return workloads_from_jobs(wanted);
}

/* Adds a case for each configured node that a workload runs on, whatever its state. */
static gboolean add_nodes(const Site *site, Cluster *cluster, const GPtrArray *workloads,
                          GPtrArray *cases, GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) nodes =
        cluster_load(cluster, error) ? select_scope(site, cluster, NULL, error) : NULL;

    if (!nodes)
        return FALSE;
    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings)
            g_hash_table_add(used, holding->node);
    }
    FOR_EACH (const Node, node, nodes) {
        if (g_hash_table_contains(used, node->name))
            case_array_add(cases, node_copy(node));
    }
    return TRUE;
}

/* The probes show what is on the GPUs now, and whether they are healthy. */
static GPtrArray *probe_job_nodes(const Site *site, Cluster *cluster, StoreHandle *store,
                                  const GPtrArray *workloads, const JobsOptions *options)
{
    ExamineOptions examine = { .parts = PROBE_HEALTH, .show_progress = options->show_progress };
    GPtrArray *cases = case_array_new();
    g_autoptr(GError) error = NULL;

    if (options->no_probe || workloads->len == 0)
        return cases;
    if (!add_nodes(site, cluster, workloads, cases, &error)) {
        log_failure("%s", error->message);
        return cases;
    }
    check_load_history(site->settings, store, cases);
    if (!examine_cases(site, cluster, &examine, cases, &error) ||
        !examine_reached_any(cases, &error)) {
        log_failure("%s", error->message);
        return cases;
    }
    FOR_EACH (const Case, c, cases) {
        if (c->verdict->result == RESULT_UNKNOWN)
            log_problem("%s: %s", c->node->name, c->verdict->unknown);
    }
    return cases;
}

static void read_prometheus(const Settings *settings, const GPtrArray *cases,
                            const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Prometheus) prometheus = prometheus_new(&settings->prometheus, &error);

    if (!prometheus)
        log_failure("%s", error->message);
    workloads_read_prometheus(settings, prometheus, cases, workloads, now);
}

static JobList *run_for_slurm(const Site *site, StoreHandle *store, const Reminder *reminder,
                              const UsageFilter *filter, const JobsOptions *options)
{
    const Settings *settings = site->settings;
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);

    /* List the jobs, and probe their nodes. */
    if (!cluster_jobs(cluster))
        return NULL;
    if (store->mode == STORE_READ)
        store_handle_open(store, settings->misc.state_dir, STORE_READ);
    JobList *list = g_new0(JobList, 1);
    list->workloads = select_jobs(cluster->jobs, filter);
    g_autoptr(GPtrArray) cases = probe_job_nodes(site, cluster, store, list->workloads, options);

    /* Get the readings, and judge. */
    list->now = clock_now();
    list->source = g_strdup(settings->prometheus.url ? "Prometheus" : "the sweeps' samples");
    workloads_sample(&settings->idle, store, cases, list->workloads, list->now);
    if (settings->prometheus.url)
        read_prometheus(settings, cases, list->workloads, list->now);
    FOR_EACH (Workload, workload, list->workloads)
        idle_judge(workload, &settings->idle, list->now);

    /* Mail the owners. */
    if (reminder) {
        list->messages = reminder_queue(settings, store, reminder, list->workloads, list->now);
        send_pending_mail(settings, store, cluster, list->now);
    }
    return list;
}

/* Pods */

static Holding *holding_of(const Workload *workload)
{
    return workload->holdings->pdata[0];
}

/* Where labels name other pods, a new one may only be waiting for its first scrape. */
static GHashTable *nodes_to_probe(const GPtrArray *workloads, gboolean labelled, gint64 now)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const Workload, workload, workloads) {
        const Holding *holding = holding_of(workload);

        if (holding->gpus->len == 0 && (!labelled || now - workload->started > FIRST_SCRAPE_S))
            g_hash_table_add(names, holding->node);
    }
    return names;
}

static GPtrArray *probe_named_nodes(const Site *site, const Pods *pods, GHashTable *names,
                                    gboolean show_progress, GError **error)
{
    ExamineOptions examine = { .parts = PROBE_HEALTH | PROBE_PROCESSES | PROBE_CHECKPOINT,
                               .show_progress = show_progress };
    g_autoptr(GPtrArray) cases = pods_select_nodes(pods, site, NULL, error);

    if (!cases)
        return NULL;
    for (guint i = cases->len; i-- > 0;) {
        if (!g_hash_table_contains(names, ((const Case *)cases->pdata[i])->node->name))
            g_ptr_array_remove_index(cases, i);
    }
    if (!examine_cases(site, NULL, &examine, cases, error) || !examine_reached_any(cases, error))
        return NULL;
    FOR_EACH (const Case, c, cases) {
        if (c->snapshot->failure)
            log_problem("%s: %s", c->node->name, c->snapshot->failure);
        FOR_EACH (const char, problem, c->snapshot->trace_problems)
            log_problem("%s: %s", c->node->name, problem);
    }
    return g_steal_pointer(&cases);
}

/*
 * Probes the nodes of the pods that no series names. `labelled` says that some pod is named; only
 * if none is, so that none can be judged, does an error fail the run.
 */
static GPtrArray *probe_pod_nodes(const Site *site, const Pods *pods, const JobList *list,
                                  gboolean labelled, const JobsOptions *options)
{
    g_autoptr(GHashTable) names = nodes_to_probe(list->workloads, labelled, list->now);
    g_autoptr(GError) error = NULL;

    if (options->no_probe && !labelled)
        log_problem("no series names these pods; without --no-probe, their nodes would be probed");
    if (options->no_probe || g_hash_table_size(names) == 0)
        return case_array_new();
    GPtrArray *cases = probe_named_nodes(site, pods, names, options->show_progress, &error);
    if (cases)
        return cases;
    if (labelled)
        log_problem("no series names some of the pods, and the nodes cannot be probed: %s",
                    error->message);
    else
        log_failure("no series names these pods, and the nodes cannot be probed: %s",
                    error->message);
    return case_array_new();
}

static void find_gpus_on_nodes(const Pods *pods, const GPtrArray *cases, const GPtrArray *workloads)
{
    g_autoptr(GHashTable) index = workloads_index_cases(cases);

    FOR_EACH (Workload, workload, workloads) {
        const Case *c = g_hash_table_lookup(index, holding_of(workload)->node);

        if (c)
            pod_owners_by_node(workload, g_hash_table_lookup(pods->by_id, workload->id),
                               c->snapshot);
    }
}

/* A pod's GPUs are never guessed, and the reading of a whole GPU is not that of its MIG device. */
static void mark_unknown_gpus(const Pods *pods, const Workload *workload, UseReason doubt)
{
    const Pod *pod = g_hash_table_lookup(pods->by_id, workload->id);
    const Holding *holding = holding_of(workload);

    if (!holding->unused->doubt)
        holding->unused->doubt = doubt;
    g_array_set_size(holding->unused->points, 0);
    holding->unused->latest.percent = NAN;
    FOR_EACH (GpuUse, gpu, holding->gpus) {
        if (pod->mig && !gpu->doubt && gpu->gpu_instance < 0 &&
            !g_str_has_prefix(gpu->id.uuid, "MIG-"))
            gpu->doubt = WHY_MIG;
    }
}

static JobList *run_for_pods(const Site *site, StoreHandle *store, const Reminder *reminder,
                             const UsageFilter *filter, const JobsOptions *options)
{
    const Settings *settings = site->settings;
    g_autoptr(GError) error = NULL;
    g_autoptr(Pods) pods = pods_load(settings, filter, FALSE, &error);
    g_autoptr(Prometheus) server = NULL;
    g_autoptr(GPtrArray) gpus = NULL;
    g_autoptr(GPtrArray) cases = NULL;
    g_autoptr(GPtrArray) none = g_ptr_array_new();

    /* List the pods. For them, the store knows only who has been mailed. */
    if (!pods) {
        log_failure("%s", error->message);
        return NULL;
    }
    if (options->dry_run)
        store_handle_open(store, settings->misc.state_dir, STORE_READ);
    JobList *list = g_new0(JobList, 1);
    list->now = clock_now();
    list->workloads = pod_owners_workloads(pods, filter, list->now);

    /* Find their GPUs: by the labels of the series, or else on their nodes. */
    if (list->workloads->len > 0)
        server = pods_find_prometheus(pods, list->now, &gpus, &error);
    if (error)
        log_failure("%s", error->message);
    if (server) {
        gboolean labelled = pod_owners_by_label(list->workloads, gpus) > 0;

        cases = probe_pod_nodes(site, pods, list, labelled, options);
        find_gpus_on_nodes(pods, cases, list->workloads);
    }

    /* Get the readings, and judge. */
    list->source =
        server ? g_strconcat("Prometheus at ", server->name, NULL) : g_strdup("Prometheus");
    workloads_sample(&settings->idle, store, cases ? cases : none, list->workloads, list->now);
    if (server)
        workloads_read_prometheus(settings, server, cases, list->workloads, list->now);
    FOR_EACH (Workload, workload, list->workloads) {
        mark_unknown_gpus(pods, workload, server ? WHY_POD_NOT_NAMED : WHY_NO_METRICS);
        idle_judge(workload, &settings->idle, list->now);
    }

    /* Mail the owners. Recording drops the pods that have gone, since there may be no sweep. */
    if (reminder) {
        pods_find_recipients(pods, list->workloads);
        list->messages = reminder_queue(settings, store, reminder, list->workloads, list->now);
        workloads_record(&settings->idle, store, none, none, list->now);
        send_pending_mail(settings, store, NULL, list->now);
    }
    return list;
}

/* The command */

static Reminder *prepare_mail(const Settings *settings, StoreHandle *store, gboolean dry_run,
                              GError **error)
{
    if (dry_run)
        return reminder_new(&settings->idle, error);
    if (!settings->email.enabled)
        return error_set_null(error, "--notify needs enabled = true in [email]");
    log_open(&settings->logger);
    store_handle_open(store, settings->misc.state_dir, STORE_WRITE);
    if (!reminder_lock(settings, error))
        return NULL;
    return reminder_new(&settings->idle, error);
}

JobList *jobs_run(const Site *site, const UsageFilter *filter, const JobsOptions *options)
{
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(Reminder) reminder = NULL;
    g_autoptr(GError) error = NULL;

    g_return_val_if_fail(options->notify || !options->dry_run, NULL);
    if (options->notify) {
        reminder = prepare_mail(site->settings, &store, options->dry_run, &error);
        if (!reminder) {
            log_failure("%s", error->message);
            return NULL;
        }
    }
    if (filter->kubernetes)
        return run_for_pods(site, &store, reminder, filter, options);
    return run_for_slurm(site, &store, reminder, filter, options);
}

void jobs_list_free(JobList *list)
{
    g_ptr_array_unref(list->workloads);
    g_free(list->source);
    g_clear_pointer(&list->messages, g_ptr_array_unref);
    g_free(list);
}

GPtrArray *jobs_load_waste(const Settings *settings, const UsageFilter *filter, gint64 since,
                           GError **error)
{
    g_autoptr(Store) store = store_open(settings->misc.state_dir, STORE_READ, error);
    GPtrArray *sums = store ? store_load_waste(store, since, error) : NULL;

    if (!sums || !filter->users)
        return sums;
    for (guint i = sums->len; i-- > 0;) {
        if (!text_list_has(filter->users, ((const Waste *)sums->pdata[i])->user))
            g_ptr_array_remove_index(sums, i);
    }
    return sums;
}
