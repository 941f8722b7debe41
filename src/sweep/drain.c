/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The drain command, step by step: a person has looked at nodes that the cap holds back, and wants
 * them drained. That decision stands for the cap, do_drain_nodes and the wait for an outage's end.
 * It does not stand for the evidence: each fault is confirmed as in a sweep.
 */
#include "sweep/steps.h"

#include "notify/notify.h"
#include "report/report.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum { NOTICES_S = 120 };

/* No sweep would follow our drain on a node that the settings do not select. */
static const char *why_skipped(const Run *run, GPtrArray *scope, const Case *c)
{
    if (select_why_no_probe(c->node))
        return select_why_no_probe(c->node);
    if (!g_ptr_array_find(scope, cluster_find(run->cluster, c->node->name), NULL))
        return "the settings do not select it";
    return NULL;
}

static GPtrArray *select_cases(const Run *run, const char *list, GError **error)
{
    g_autoptr(GPtrArray) scope = select_scope(run->site, run->cluster, NULL, error);
    GPtrArray *cases = scope ? select_named(run->cluster, list, -1, error) : NULL;

    if (!cases)
        return NULL;
    FOR_EACH (Case, c, cases)
        text_set(&c->skipped, why_skipped(run, scope, c));
    return cases;
}

/* Gives the cases that are to be drained, and adds the probes of the others to their histories. */
static GPtrArray *find_faulty(const Run *run)
{
    GPtrArray *faulty = g_ptr_array_new();

    FOR_EACH (Case, c, run->cases) {
        const Incident *incident = c->history->incident;

        if (case_confirmed_fault(c) && (!incident_was_drained(incident) || incident->dropped))
            g_ptr_array_add(faulty, c);
        else
            policy_observe(&run->policy, c);
    }
    return faulty;
}

/* A node that may be faulty, and is still in service, is a failure of the command. */
static void explain(Case *c)
{
    Result result = case_result(c);

    if (c->decision.action == ACTION_DRAINED || c->decision.action == ACTION_FAILED)
        return;
    if (c->node->state & NODE_OUT) {
        if (c->decision.action == ACTION_NONE)
            case_set_action(c, ACTION_LEFT_ALONE, "it is out of service already");
        return;
    }
    if (result == RESULT_OK || result == RESULT_WARNING) {
        case_set_action(c, ACTION_LEFT_ALONE, "it is not faulty");
        return;
    }
    g_autofree char *why = c->decision.why ? g_strdup(c->decision.why) : results_detail(c);
    if (c->silenced && result == RESULT_FAULTY) {
        case_set_action(c, ACTION_SILENCED, NULL);
        text_set(&why, "it is silenced, or reserved for maintenance");
    }
    log_failure("%s is not drained: %s", c->node->name, why);
}

GPtrArray *drain_run(const Site *site, const char *list, gboolean show_progress, GError **error)
{
    g_return_val_if_fail(site && list, NULL);
    const Settings *settings = site->settings;
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_autofree char *user = text_clean(g_get_user_name(), G_MAXSIZE);
    g_auto(StoreHandle) store = { 0 };
    Run run = {
        .site = site,
        .policy = { .settings = settings, .drainer = user },
        .store = &store,
        .cluster = cluster,
        .examine = { .parts = PROBE_HEALTH,
                     .site_checks = TRUE,
                     .confirm = TRUE,
                     .show_progress = show_progress },
    };

    /* Load the nodes, and select. */
    if (!act_load_cluster(&run, error))
        return NULL;
    g_autoptr(GPtrArray) cases = select_cases(&run, list, error);
    if (!cases)
        return NULL;
    run.cases = cases;
    store_handle_open(&store, settings->misc.state_dir, STORE_WRITE);
    persist_load(&run);

    /* Probe, parse, judge, confirm. */
    if (!examine_cases(site, cluster, &run.examine, cases, error))
        return NULL;

    /* Plan, act, record and notify. */
    g_autoptr(GPtrArray) faulty = find_faulty(&run);
    act_on_faulty(&run, faulty);
    persist_histories(&run.policy, &store, cluster, cases);
    outbox_send(settings, &store, cluster, cases, clock_after_s(NOTICES_S));
    FOR_EACH (Case, c, cases)
        explain(c);
    return g_steal_pointer(&cases);
}
