/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps that bring the record of each workload up to date, for the sweep and "jobs" alike:
 * load, sample, read Prometheus (series.c), count, judge, and save.
 */
#include "usage/private.h"

#include "config/config.h"
#include "model/job-queue.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

static gboolean applies(const IdleGroup *group, const char *partition, const char *qos,
                        gboolean interactive)
{
    const IdleSettings *where = &group->values;

    return (!where->partitions || text_list_has(where->partitions, partition)) &&
           (!where->qos || text_list_has(where->qos, qos)) &&
           (!group->by_interactive || !where->interactive == !interactive);
}

IdleSettings workloads_find_rules(const Settings *settings, const char *partition, const char *qos,
                                  gboolean interactive)
{
    IdleSettings rules = settings->idle;

    FOR_EACH (const IdleGroup, group, settings->idle_groups) {
        if (applies(group, partition, qos, interactive))
            config_override_idle(&rules, group);
    }
    return rules;
}

static WorkloadState state_of(const Job *job)
{
    if (job_is_over(job))
        return WORKLOAD_FINISHED;
    return job->state == JOB_IS_RUNNING ? WORKLOAD_RUNNING : WORKLOAD_SUSPENDED;
}

Workload *workloads_describe_job(const Job *job)
{
    g_autofree char *id = g_strdup_printf("%u", job->id);
    g_autofree char *launch = g_strdup_printf("%" G_GINT64_FORMAT, job->launched);
    Workload *workload = workload_new(WORKLOAD_SLURM_JOB, id, launch);

    workload->handle = g_strdup(job->handle);
    workload->parent = job->parent ? g_strdup_printf("%u", job->parent) : NULL;
    workload->is_component = job_is_component(job);
    workload->name = g_strdup(job->name);
    workload->user = g_strdup(job->user);
    workload->uid = job->uid;
    workload->account = g_strdup(job->account);
    workload->qos = g_strdup(job->qos);
    workload->partition = g_strdup(job->partition);
    workload->interactive = job->interactive;
    workload->shares = job->shares;
    workload->state = state_of(job);
    workload->launched = job->launched;
    workload->started = job->started;
    workload->ended = job_is_over(job) ? job->ended : 0;
    return workload;
}

static int count_cpu_siblings(const GPtrArray *jobs, const Job *component)
{
    int count = 0;

    FOR_EACH (const Job, job, jobs)
        count += job->parent == component->parent && !job_has_gpus(job) && !job_is_over(job);
    return count;
}

void workloads_add_jobs(const Settings *settings, const GPtrArray *jobs, GPtrArray *workloads)
{
    FOR_EACH (const Job, job, jobs) {
        if (!job_has_gpus(job) || job_is_load_test(job, settings))
            continue;
        Workload *workload = workloads_describe_job(job);
        guint nodes = g_strv_length(job->nodes);
        for (guint i = 0; i < nodes; i++) {
            Holding *holding =
                job->gpus[i] ? workload_add_holding(workload, job->nodes[i], job->gpus[i]) : NULL;

            if (holding && !job->shares)
                holding->weight = job->weights[i];
        }
        workload->cpus = (int)((guint64)job->cpus * workload->holdings->len / MAX(nodes, 1));
        workload->cpu_siblings = workload->is_component ? count_cpu_siblings(jobs, job) : 0;
        workload->rules =
            workloads_find_rules(settings, job->partition, job->qos, job->interactive);
        workload->has_prometheus = settings->prometheus.url != NULL;
        g_ptr_array_add(workloads, workload);
    }
}

static GPtrArray *list_running(const GPtrArray *workloads)
{
    GPtrArray *running = g_ptr_array_new();

    FOR_EACH (Workload, workload, workloads) {
        if (workload->state == WORKLOAD_RUNNING)
            g_ptr_array_add(running, workload);
    }
    return running;
}

GHashTable *workloads_index_cases(const GPtrArray *cases)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (Case, c, cases) {
        if (c->verdict && c->reached)
            g_hash_table_insert(index, c->node->name, c);
    }
    return index;
}

void workloads_load(StoreHandle *store, const GPtrArray *workloads)
{
    g_autoptr(GError) error = NULL;

    if (store->store && !store_load_workloads(store->store, workloads, &error))
        store_handle_fail(store, error);
}

void workloads_sample(const GPtrArray *cases, const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GHashTable) by_node =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);

    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (Holding, holding, workload->holdings) {
            if (!g_hash_table_contains(by_node, holding->node))
                g_hash_table_insert(by_node, holding->node, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(by_node, holding->node), holding);
        }
    }
    FOR_EACH (const Case, c, cases) {
        const GPtrArray *holdings = g_hash_table_lookup(by_node, c->node->name);

        if (holdings && c->verdict && c->reached)
            sample_node(holdings, c->snapshot, c->verdict, now);
    }
}

void workloads_conclude(const GPtrArray *workloads, gint64 now)
{
    FOR_EACH (Workload, workload, workloads) {
        account_count(workload, now);
        idle_judge(workload, workload->state == WORKLOAD_FINISHED ? workload->counted : now);
        idle_trim(workload, now);
        workload->advice = account_advise(workload);
    }
}

void workloads_reset_warnings(StoreHandle *store, const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GPtrArray) working = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    FOR_EACH (Workload, workload, workloads) {
        gint64 notified = workload->warnings.notified;

        if (!notified || !idle_may_have_worked(workload, notified, now))
            continue;
        workload->warnings = (Warnings){ .notified = workload->use == USE_BUSY ? 0 : notified };
        g_ptr_array_add(working, workload);
    }
    if (working->len > 0 && store_handle_can_write(store) &&
        !store_reset_warnings(store->store, working, &error))
        store_handle_fail(store, error);
}

void workloads_save(StoreHandle *store, const GPtrArray *workloads, gint64 now)
{
    g_autoptr(GError) error = NULL;

    if (store_handle_can_write(store) &&
        !store_save_workloads(store->store, workloads, now, &error))
        store_handle_fail(store, error);
}

static void finish_absent(StoreHandle *store, const char *kind, GHashTable *present, gint64 since)
{
    g_autoptr(GError) error = NULL;

    if (store_handle_can_write(store) &&
        !store_finish_absent(store->store, kind, present, since, clock_now(), &error))
        store_handle_fail(store, error);
}

static void add_keys(GHashTable *keys, const GPtrArray *jobs)
{
    FOR_EACH (const Job, job, jobs) {
        g_autoptr(Workload) workload = workloads_describe_job(job);

        g_hash_table_add(keys, g_steal_pointer(&workload->key));
    }
}

void workloads_finish_jobs(StoreHandle *store, const Cluster *cluster)
{
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    add_keys(present, cluster->jobs);
    add_keys(present, cluster->ended);
    finish_absent(store, WORKLOAD_SLURM_JOB, present, cluster->jobs_read);
}

/* A run may have been about some of the pods, or about another cluster. */
void workloads_finish_pods(StoreHandle *store, const GPtrArray *pods, gint64 now)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const Workload, pod, pods)
        g_hash_table_add(present, pod->key);
    finish_absent(store, WORKLOAD_POD, present, now - 2L * DAY_S);
}

/* Slurm remembers a job for some minutes, which gives its end, and the jobs between two sweeps. */
static void record_ended(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                         gint64 now)
{
    g_autoptr(GPtrArray) ended = workload_array_new();

    if (cluster->ended->len == 0 || !store_handle_can_write(store))
        return;
    gint64 last_sweep = store_load_last_complete(store->store, NULL, NULL);
    workloads_add_jobs(settings, cluster->ended, ended);
    workloads_load(store, ended);
    for (guint i = ended->len; i-- > 0;) {
        const Workload *workload = ended->pdata[i];

        if (!workload->record &&
            (workload->counted || last_sweep <= 0 || workload->ended < last_sweep))
            g_ptr_array_remove_index(ended, i);
    }
    workloads_conclude(ended, now);
    workloads_save(store, ended, now);
}

GPtrArray *workloads_record(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                            const GPtrArray *cases, gint64 now, gint64 deadline_ms)
{
    g_return_val_if_fail(settings && store && cluster && cases, NULL);
    if (!cluster->jobs || !store_handle_can_write(store))
        return NULL;
    g_autoptr(GPtrArray) all = workload_array_new();
    workloads_add_jobs(settings, cluster->jobs, all);
    g_autoptr(GPtrArray) running = list_running(all);
    workloads_load(store, running);
    workloads_sample(cases, running, now);
    /* To a sweep, a Prometheus that fails is no failure: the nodes have been checked. */
    g_autoptr(GError) error = NULL;
    if (settings->prometheus.url && running->len > 0 &&
        !series_read_configured(settings, running, FALSE, now, deadline_ms, &error))
        log_problem("%s", error->message);
    workloads_conclude(running, now);
    workloads_save(store, running, now);
    workloads_reset_warnings(store, running, now);
    record_ended(settings, store, cluster, now);
    workloads_finish_jobs(store, cluster);
    return store_handle_can_write(store) ? g_steal_pointer(&all) : NULL;
}
