/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads and saves the cases' histories. When the store fails, the run says so and continues: it
 * still drains and reports, and resumes no node.
 */
#include "sweep/steps.h"

#include "model/handback.h"
#include "notify/notify.h"
#include "report/report.h"
#include "util/clock.h"

void persist_histories(Policy *policy, StoreHandle *store, Cluster *cluster, const GPtrArray *cases)
{
    g_autoptr(GError) error = NULL;

    store_handle_check(store);
    if (store_handle_can_write(store)) {
        outbox_write_notices(policy->settings, cluster, cases);
        if (!store_save_cases(store->store, cases, policy->now, &error))
            store_handle_fail(store, error);
    }
    if (store->failure)
        policy_lose_history(policy, cases);
}

void persist_cases(Policy *policy, StoreHandle *store, Cluster *cluster, const GPtrArray *cases)
{
    FOR_EACH (const Case, c, cases) {
        Incident *incident = c->history->incident;

        if (incident && (c->decision.action != ACTION_NONE || incident->unselected)) {
            incident->unselected = FALSE;
            g_free(incident->last_action);
            incident->last_action = results_action(c);
        }
    }
    persist_histories(policy, store, cluster, cases);
}

/* A handback that cannot be recorded would be due in every run, and put every line in doubt. */
static void check_handbacks(StoreHandle *store, const GPtrArray *cases)
{
    gboolean is_tested = FALSE;

    FOR_EACH (Case, c, cases) {
        g_autoptr(GError) error = NULL;

        if (c->skipped || !handback_is_due(c->history->memo))
            continue;
        if (!is_tested && store_handle_can_write(store) && !store_test_write(store->store, &error))
            store_handle_fail(store, error);
        is_tested = TRUE;
        if (store->failure)
            handback_cancel(&c->history->memo, NULL);
    }
}

void persist_load(Run *run)
{
    const Settings *settings = run->site->settings;

    run->policy.lacks_history = !check_load_history(settings, run->store, run->cases);
    if (!run->is_hook)
        select_own_drains(run->cases);
    resume_test_read_all(settings, run->cases);
    check_handbacks(run->store, run->cases);
    run->examine.daily = store_handle_works(run->store);
}

gboolean persist_sweep(const Settings *settings, StoreHandle *store, const RunSummary *ended)
{
    g_autoptr(GError) error = NULL;
    Streak failed = { 0 };
    Event *event = NULL;

    store_handle_check(store);
    if (!store_handle_can_write(store))
        return FALSE;
    if (store_load_failed_sweeps(store->store, &failed, &error))
        event = ended ? policy_sweep_ends(&failed, ended->failure ? ended->failure->message : NULL,
                                          clock_now())
                      : policy_sweep_begins(&failed, clock_now());
    gboolean has_notice = event != NULL;
    if (has_notice)
        outbox_write_notice(settings, event);
    if (error || !store_save_failed_sweeps(store->store, &failed, event, &error))
        store_handle_fail(store, error);
    event_free(event);
    return has_notice;
}

/* A case for each node that has an open incident, and no case among the selected ones. */
static GPtrArray *load_unselected(Store *store, const GPtrArray *selected, gint64 now,
                                  GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) open = store_load_open_incidents(store, error);
    g_autoptr(GPtrArray) cases = case_array_new();

    if (!open)
        return NULL;
    FOR_EACH (const Case, c, selected)
        g_hash_table_add(names, c->node->name);
    FOR_EACH (const Incident, incident, open) {
        if (!g_hash_table_contains(names, incident->node))
            case_array_add(cases, node_new(incident->node));
    }
    if (!store_load_cases(store, cases, now, error))
        return NULL;
    return g_steal_pointer(&cases);
}

static void mark_unselected(Incident *incident, const Node *node)
{
    g_autofree char *state = node_state_text(node->state);

    g_free(incident->last_action);
    incident->last_action =
        g_strdup_printf("not followed: the settings no longer select the node, which is %s", state);
    incident->unselected = TRUE;
}

/* Its incident would otherwise count as lost time without end, and keep its ticket open. */
static void follow_resume(const Policy *policy, Case *c, const Node *node)
{
    if (!incident_was_drained(c->history->incident) || node->state & NODE_OUT)
        return;
    node_free(c->node);
    c->node = node_copy(node);
    policy_reconcile(policy, c);
}

void persist_unselected(const Policy *policy, StoreHandle *store, Cluster *cluster,
                        const GPtrArray *cases)
{
    g_autoptr(GError) error = NULL;

    if (!store_handle_can_write(store))
        return;
    g_autoptr(GPtrArray) others = load_unselected(store->store, cases, policy->now, &error);
    if (!others) {
        store_handle_fail(store, error);
        return;
    }
    FOR_EACH (Case, c, others) {
        const Node *node = cluster_find(cluster, c->node->name);

        if (node)
            follow_resume(policy, c, node);
        if (c->history->incident && node)
            mark_unselected(c->history->incident, node);
        else if (c->history->incident)
            policy_forget(policy, c);
    }
    outbox_write_notices(policy->settings, cluster, others);
    if (others->len > 0 && !store_save_cases(store->store, others, policy->now, &error))
        store_handle_fail(store, error);
}
