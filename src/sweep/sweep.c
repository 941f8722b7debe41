/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sweep, step by step. It also reports the hook's drains, and resumes the repaired nodes. */
#include "sweep/steps.h"

#include "notify/notify.h"
#include "usage/usage.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"

gboolean sweep_lock(const Settings *settings, int wait_s)
{
    g_autofree char *path = g_build_filename(settings->misc.state_dir, "sweep.lock", NULL);
    g_autoptr(GError) error = NULL;

    if (state_dir_lock(path, clock_after_s(wait_s), &error) >= 0)
        return TRUE;
    if (error)
        log_failure("%s", error->message);
    return error != NULL;
}

static void log_unmatched(const Settings *settings, const Cluster *cluster)
{
    g_autoptr(GPtrArray) unmatched = unmatched_find(settings, cluster);

    FOR_EACH (const char, sentence, unmatched)
        log_fault("%s", sentence);
}

/* Probes, parses, judges and confirms. */
static gboolean examine(const Site *site, Cluster *cluster, const GPtrArray *cases,
                        SweepOptions sweep, gboolean has_history, GError **error)
{
    ExamineOptions options = {
        .parts = PROBE_HEALTH,
        .new_keys = sweep.dry_run ? NEW_KEYS_FORGET : NEW_KEYS_KEEP,
        .site_checks = TRUE,
        .daily = has_history,
        .confirm = TRUE,
        .watch_drains = !sweep.dry_run,
        .show_progress = sweep.show_progress,
    };

    select_own_drains(site->settings, cases);
    return examine_cases(site, cluster, &options, cases, error);
}

/* If Slurm does not answer, the plan uses the nodes as they were at the start of the sweep. */
static void reconcile(const Site *site, Policy *policy, Cluster *cluster, const GPtrArray *cases)
{
    g_autoptr(GError) error = NULL;

    if (act_needs_cluster(policy, cases) && !act_reconcile(policy, cluster, cases, &error))
        log_failure("%s", error->message);
    hook_notes_acknowledge(site, cluster, cases);
}

static void notify(const Settings *settings, StoreHandle *store, Cluster *cluster,
                   const GPtrArray *cases)
{
    reminder_expire(store, clock_now());
    outbox_send(settings, store, cluster, cases, CLOCK_NEVER);
}

/* This records the use of the GPUs too: after the notices have gone, which matter more. */
static void publish(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                    RunSummary summary)
{
    g_autoptr(GPtrArray) workloads = NULL;

    if (summary.cases && cluster->jobs) {
        workloads = workloads_from_jobs(cluster->jobs);
        workloads_record(&settings->idle, store, summary.cases, workloads, summary.judged);
    }
    summary.workloads = workloads;
    persist_prune(settings, store);
    publish_summary(settings, store, &summary);
}

/* A sweep that judged no node still sends the pending notices, and publishes its failure. */
static GPtrArray *end_early(const Settings *settings, StoreHandle *store, Cluster *cluster,
                            SweepOptions options, gint64 started_ms, const GError *error)
{
    log_failure("%s", error->message);
    if (!options.dry_run) {
        notify(settings, store, cluster, NULL);
        publish(settings, store, cluster,
                (RunSummary){ .started_ms = started_ms, .failure = error });
    }
    return NULL;
}

GPtrArray *sweep_run(const Site *site, SweepOptions options)
{
    g_return_val_if_fail(site, NULL);
    const Settings *settings = site->settings;
    StoreMode mode = options.dry_run ? STORE_READ : STORE_WRITE;
    RunSummary summary = { .started_ms = clock_ms() };
    Policy policy = { .settings = settings };
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(GError) error = NULL;

    /* Load the nodes. */
    if (!cluster_load(cluster, &error)) {
        store_handle_open(&store, settings->misc.state_dir, mode);
        return end_early(settings, &store, cluster, options, summary.started_ms, error);
    }

    /* Select. A mistake in the settings leaves the store untouched. */
    log_unmatched(settings, cluster);
    g_autoptr(GPtrArray) cases = select_configured(site, cluster, &policy.nodes_in_scope, &error);
    if (!cases)
        return end_early(settings, &store, cluster, options, summary.started_ms, error);
    store_handle_open(&store, settings->misc.state_dir, mode);
    check_load_history(settings, &store, cases);
    policy.has_history = store.store != NULL;

    /* Probe, parse, judge, confirm. */
    if (!examine(site, cluster, cases, options, policy.has_history, &error))
        return end_early(settings, &store, cluster, options, summary.started_ms, error);
    if (!examine_reached_any(cases, &error))
        log_failure("%s", error->message);
    summary.judged = clock_now();
    summary.cases = cases;
    summary.failure = error;

    /* Reconcile with Slurm, and plan. */
    reconcile(site, &policy, cluster, cases);
    act_plan(&policy, &store, cluster, cases);
    if (options.dry_run)
        return g_steal_pointer(&cases);

    /* Record the intent, act, record the result. A resume test that passes at once plans more. */
    do {
        persist_cases(&policy, &store, cluster, cases);
        if (act_on_nodes(&policy, cluster, cases))
            persist_cases(&policy, &store, cluster, cases);
    } while (act_run_tests(&policy, cases, CLOCK_NEVER));
    publish_to_logs(cases);
    persist_unselected(&policy, &store, cluster, cases);

    notify(settings, &store, cluster, cases);
    publish(settings, &store, cluster, summary);
    return g_steal_pointer(&cases);
}

GPtrArray *sweep_check(const Site *site, const char *list, int gpus, gboolean show_progress,
                       GError **error)
{
    const Settings *settings = site->settings;
    ExamineOptions options = {
        .parts = PROBE_HEALTH,
        .site_checks = TRUE,
        .show_progress = show_progress,
    };
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(GPtrArray) cases = NULL;

    if (!cluster_load(cluster, error))
        return NULL;
    if (list)
        cases = select_named(cluster, list, gpus, error);
    else
        cases = select_configured(site, cluster, NULL, error);
    if (!cases)
        return NULL;
    /* The history says which kernel log lines are acknowledged, so this agrees with the sweep. */
    store_handle_open(&store, settings->misc.state_dir, STORE_READ);
    check_load_history(settings, &store, cases);
    select_own_drains(settings, cases);
    if (!examine_cases(site, cluster, &options, cases, error))
        return NULL;
    return g_steal_pointer(&cases);
}
