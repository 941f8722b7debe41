/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sweep, step by step. It also reports the hook's drains, and resumes the repaired nodes. */
#include "sweep/steps.h"

#include "notify/notify.h"
#include "usage/usage.h"
#include "util/clock.h"
#include "util/log.h"

static void log_unmatched(const Settings *settings, const Cluster *cluster)
{
    g_autoptr(GPtrArray) unmatched = unmatched_find(settings, cluster);

    FOR_EACH (const Unmatched, entry, unmatched)
        log_fault("%s", entry->sentence);
}

/* The steps have their own deadlines within sweep_timeout_s, so that the later ones still run. */
enum { PROBES_PERCENT = 70, SLURM_PERCENT = 85, NOTICES_PERCENT = 95 };

static gint64 deadline_at(const Settings *settings, const RunSummary *summary, int percent)
{
    return summary->started_ms + settings->misc.sweep_timeout_s * 10L * percent;
}

/* If Slurm does not answer, the plan uses the nodes as they were at the start of the sweep. */
static void reconcile(Run *run)
{
    g_autoptr(GError) error = NULL;

    if (act_needs_cluster(&run->policy, run->cases) && !act_reconcile(run, &error))
        log_failure("%s", error->message);
    remote_notes_read(run);
}

static void notify(const Run *run, const RunSummary *summary)
{
    const Settings *settings = run->site->settings;

    persist_sweep(settings, run->store, summary);
    reminder_expire(run->store, clock_now());
    outbox_send(settings, run->store, run->cluster, summary->cases,
                deadline_at(settings, summary, NOTICES_PERCENT));
}

/* This records the use of the GPUs too: after the notices have gone, which matter more. */
static void publish(const Run *run, RunSummary summary)
{
    const Settings *settings = run->site->settings;
    gint64 deadline_ms = deadline_at(settings, &summary, NOTICES_PERCENT);
    g_autoptr(GPtrArray) workloads = NULL;

    store_handle_check(run->store);
    if (summary.cases)
        workloads = workloads_record(settings, run->store, run->cluster, summary.cases,
                                     summary.judged, deadline_ms);
    if (workloads)
        publish_jobs(settings, run->store, workloads, summary.judged, deadline_ms);
    summary.workloads = workloads;
    store_handle_prune(run->store, settings->misc.history_days);
    publish_summary(settings, run->store, &summary);
    outbox_report_store(settings, run->store, summary.cases != NULL, deadline_ms);
}

/* A sweep that judged no node still sends the pending notices, and publishes its failure. */
static GPtrArray *end_early(const Run *run, RunSummary summary, const GError *error)
{
    log_failure("%s", error->message);
    summary.failure = error;
    if (run->store->mode == STORE_WRITE) {
        notify(run, &summary);
        publish(run, summary);
    }
    return NULL;
}

GPtrArray *sweep_run(const Site *site, SweepOptions options)
{
    g_return_val_if_fail(site, NULL);
    const Settings *settings = site->settings;
    RunSummary summary = { .started_ms = clock_ms() - options.waited_ms };
    g_autoptr(Cluster) cluster =
        cluster_new(settings->misc.slurm_timeout_s, deadline_at(settings, &summary, SLURM_PERCENT));
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(GError) error = NULL;
    Run run = {
        .site = site,
        .policy.settings = settings,
        .store = &store,
        .cluster = cluster,
        .examine = { .parts = PROBE_HEALTH | PROBE_CPU,
                     .new_keys = options.dry_run ? NEW_KEYS_FORGET : NEW_KEYS_KEEP,
                     .site_checks = TRUE,
                     .confirm = TRUE,
                     .compare = TRUE,
                     .show_progress = options.show_progress,
                     .give_up_ms = deadline_at(settings, &summary, PROBES_PERCENT) },
    };

    /* If the last sweeps never got as far as their notices, this one may not either. */
    store_handle_open(&store, settings->misc.state_dir, options.dry_run ? STORE_READ : STORE_WRITE);
    if (persist_sweep(settings, &store, NULL))
        outbox_send(settings, &store, cluster, NULL,
                    deadline_at(settings, &summary, PROBES_PERCENT));

    /* Load the nodes, and select. */
    if (!act_load_cluster(&run, &error))
        return end_early(&run, summary, error);
    log_unmatched(settings, cluster);
    g_autoptr(GPtrArray) cases = select_configured(site, cluster, NULL, &error);
    if (!cases)
        return end_early(&run, summary, error);
    run.cases = cases;
    persist_load(&run);
    tests_collect(&run);

    /* Probe, parse, judge, confirm. */
    if (!examine_cases(site, cluster, &run.examine, cases, &error))
        return end_early(&run, summary, error);
    if (!examine_reached_any(cases, &error))
        log_failure("%s", error->message);
    summary.judged = clock_now();
    summary.cases = cases;
    summary.failure = error;

    /* Reconcile with Slurm, and plan. */
    reconcile(&run);
    g_autoptr(GPtrArray) with_news = remote_notes_find_news(cases);
    act_plan(&run);
    if (options.dry_run)
        return g_steal_pointer(&cases);

    act_carry_out(&run);
    tests_start(&run);
    tests_follow_unselected(&run);
    publish_to_logs(cases);
    persist_unselected(&run.policy, &store, cluster, cases);
    impacts_record(settings, &store, cluster, cases);

    notify(&run, &summary);
    remote_notes_tell_drains(&run, with_news);
    publish(&run, summary);
    return g_steal_pointer(&cases);
}

GPtrArray *sweep_check(const Site *site, const char *list, int gpus, gboolean show_progress,
                       GError **error)
{
    const Settings *settings = site->settings;
    ExamineOptions options = {
        .parts = PROBE_HEALTH,
        .site_checks = TRUE,
        .compare = TRUE,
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
    select_pending_drains(settings, cases);
    if (!examine_cases(site, cluster, &options, cases, error))
        return NULL;
    return g_steal_pointer(&cases);
}
