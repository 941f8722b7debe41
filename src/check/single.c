/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks or probes a single node, for "check" and "probe". */
#include "check/check.h"

#include "probe/evidence-file.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"

GPtrArray *check_file(const Site *site, const char *path, int gpus, GError **error)
{
    g_autoptr(Evidence) evidence = evidence_load(path, error);

    if (!evidence)
        return NULL;
    GPtrArray *cases = case_array_new();
    Case *c = case_array_add(cases, node_new(evidence->node));
    site_overlay_saved(site, c->node, evidence->criteria);
    if (gpus >= 0) {
        evidence->criteria->gpus = gpus;
        g_clear_pointer(&evidence->criteria->gres_types, g_free);
    }
    examine_judge(c, evidence);
    return cases;
}

GPtrArray *check_local(const Site *site, int gpus, gboolean show_progress, GError **error)
{
    ExamineOptions options = { .parts = PROBE_HEALTH,
                               .site_checks = TRUE,
                               .show_progress = show_progress };
    g_autoptr(GPtrArray) cases = select_local(site, gpus);

    if (!examine_cases(site, NULL, &options, cases, error))
        return NULL;
    return g_steal_pointer(&cases);
}

/*
 * The evidence then holds what the sweep would judge it by. Any user may probe, so a store that
 * cannot be read is no failure.
 */
static void load_history_if_able(const Settings *settings, const GPtrArray *cases)
{
    g_autoptr(GError) error = NULL;
    g_auto(StoreHandle) store = { 0 };

    if (!store_exists(settings->misc.state_dir))
        return;
    store.store = store_open(settings->misc.state_dir, STORE_READ, &error);
    if (store.store)
        check_load_history(settings, &store, cases);
    else
        log_problem("%s; the evidence lacks the node's history", error->message);
}

Evidence *check_probe(const Site *site, const char *name, GError **error)
{
    g_autoptr(Cluster) cluster = cluster_new(site->settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_autoptr(GPtrArray) cases = NULL;

    if (!name)
        cases = select_local(site, -1);
    else if (cluster_load(cluster, error))
        cases = select_named(cluster, name, -1, error);
    if (!cases)
        return NULL;
    if (cases->len > 1)
        return error_set_null(error, "probe takes one node, and '%s' names %u", name, cases->len);
    g_autoptr(Prober) prober = prober_new(site->settings, NEW_KEYS_KEEP_IF_ABLE, error);
    if (!prober)
        return NULL;
    if (name)
        load_history_if_able(site->settings, cases);
    const Case *c = cases->pdata[0];
    g_autoptr(GPtrArray) checks = site_checks(site, c->node);
    Evidence *evidence = prober_run_one(
        prober, &(ProbeRequest){ .node = c->node, .parts = PROBE_HEALTH, .checks = checks });
    site_attach_criteria(site, c, evidence);
    return evidence;
}
