/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The check that slurmd runs on its own node, step by step. It drains and logs. It uses the store
 * and sends notices only with [hook] standalone; otherwise the next sweep does that for it.
 */
#include "sweep/steps.h"

#include <math.h>

#include "notify/notify.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

enum {
    FIRST_ANSWER_S = 15,    /* for Slurm, before the probe */
    AFTER_PROBES_MS = 8000, /* kept for Slurm and the notices */
    AFTER_WAIT_MS = 5000,
    LONGEST_WAIT_MS = 8000,
};

/* A node with no room for the lock is still checked. */
static gboolean take_lock(const Settings *settings, const char *name)
{
    g_autofree char *path = state_dir_node_file(settings->misc.state_dir, "lock", name);
    g_autoptr(GError) error = NULL;

    if (state_dir_lock(path, clock_ms(), &error) >= 0)
        return TRUE;
    log_problem("%s", error ? error->message : "the hook is already running for this node");
    return error != NULL;
}

static GPtrArray *select_own_node(const Site *site, const Cluster *cluster, const char *name,
                                  GError **error)
{
    Node *node = controller_load_node(
        name, clock_within_s(FIRST_ANSWER_S, cluster_deadline(cluster)), error);

    if (!node)
        return NULL;
    GPtrArray *cases = case_array_new();
    Case *c = case_array_add(cases, node);
    c->skipped = select_why_hook_skips(site, node);
    return cases;
}

/* The notes take the history's place. A store on the node, or a shared one, may silence it. */
static void load_history_from_notes(const Settings *settings, const GPtrArray *cases,
                                    HookNotes *notes)
{
    g_auto(StoreHandle) store = { 0 };
    Case *c = cases->pdata[0];

    /* Most nodes have no store, and to read a missing one is to build an empty one. */
    if (store_exists(settings->misc.state_dir))
        store.store = store_open(settings->misc.state_dir, STORE_READ, NULL);
    check_load_silences(&store, cases);
    policy_reconcile(&(Policy){ .settings = settings, .now = clock_now() }, c);
    /* The node had our drain and is back in service, so a person has dealt with those lines. */
    if (notes->seen.boot_id && !(c->node->state & NODE_OUT)) {
        log_position_set(&notes->acknowledged, notes->seen.boot_id, notes->seen.uptime_s);
        log_position_set(&notes->seen, NULL, 0);
    }
    log_position_set(&c->history->acknowledged, notes->acknowledged.boot_id,
                     notes->acknowledged.uptime_s);
    text_set(&c->history->memo, notes->memo);
    FOR_EACH (const GpuId, board, notes->boards)
        gpu_id_array_add(c->history->boards, board);
}

/* Probes, parses, judges and confirms. */
static void examine(const Site *site, const GPtrArray *cases, HookNotes *notes,
                    gboolean has_history, gint64 deadline_ms)
{
    ExamineOptions options = {
        .parts = PROBE_HEALTH,
        .site_checks = TRUE,
        .daily = has_history,
        .confirm = TRUE,
        .deadline_ms = deadline_ms - AFTER_PROBES_MS,
        /* Without a limit, no later run would call it a hang. */
        .leave_calls = site->settings->misc.check_timeout_s > 0,
        .unconfirmed = &notes->unconfirmed,
    };
    g_autoptr(GError) error = NULL;

    if (!examine_cases(site, NULL, &options, cases, &error))
        log_failure("%s", error->message);
}

/*
 * slurmd starts the hook on all nodes at once, and each would ask for every node and find the cap
 * unused. Multiples of the golden ratio spread any run of node numbers evenly over the wait.
 */
static void wait_for_turn(const char *name, gint64 deadline_ms)
{
    const double golden = 0.6180339887;
    g_autofree char *letters = g_strdelimit(g_strdup(name), "0123456789", '0');
    guint place = g_str_hash(letters) % 1000;
    guint number = 0;
    int longest_ms = clock_left_ms(deadline_ms) - AFTER_WAIT_MS;

    for (const char *at = name; *at; at++) {
        if (g_ascii_isdigit(*at))
            number = number * 10 + (guint)(*at - '0');
    }
    longest_ms = CLAMP(longest_ms, 0, LONGEST_WAIT_MS);
    g_usleep((gulong)(fmod((place + number) * golden, 1) * longest_ms) * 1000);
}

/* Reads the other nodes only for an act. FALSE, with the action set, if the hook may not act. */
static gboolean reconcile(const Site *site, Policy *policy, Cluster *cluster,
                          const GPtrArray *cases)
{
    Case *c = cases->pdata[0];
    g_autoptr(GPtrArray) scope = NULL;
    g_autoptr(GError) error = NULL;

    if (!act_needs_cluster(policy, cases))
        return TRUE;
    wait_for_turn(c->node->name, cluster->deadline_ms);
    if (act_reconcile(policy, cluster, cases, &error))
        scope = select_scope(site, cluster, &policy->nodes_in_scope, &error);
    if (!scope) {
        case_set_action(c, ACTION_FAILED, "%s", error->message);
        log_failure("%s", error->message);
        return FALSE;
    }
    if (g_ptr_array_find(scope, cluster_find(cluster, c->node->name), NULL))
        return TRUE;
    case_set_action(c, ACTION_LEFT_ALONE, "it is not in partitions_to_check");
    return FALSE;
}

static void save_notes(const Settings *settings, const Case *c, HookNotes *notes)
{
    const Incident *incident = c->history->incident;
    g_autoptr(GError) error = NULL;

    if (!settings->hook.standalone && (incident_was_drained(incident) || notes->seen.boot_id))
        snapshot_mark_log_end(c->snapshot, &notes->seen);
    if (!settings->hook.standalone) {
        text_set(&notes->memo, c->history->memo);
        g_ptr_array_unref(notes->boards);
        notes->boards = g_ptr_array_ref(c->history->boards);
    }
    if (hook_notes_save(notes, &error))
        return;
    /* Until a node has had a fault, the hook can check it without them. */
    if (notes->seen.boot_id || (notes->unconfirmed.suspects && *notes->unconfirmed.suspects))
        log_failure("%s", error->message);
    else
        log_problem("%s", error->message);
}

static void check_and_act(const Site *site, StoreHandle *store, Cluster *cluster,
                          const GPtrArray *cases)
{
    const Settings *settings = site->settings;
    const Case *c = cases->pdata[0];
    g_autoptr(HookNotes) notes = hook_notes_load(settings->misc.state_dir, c->node->name);
    Policy policy = { .settings = settings };

    if (settings->hook.standalone)
        check_load_history(settings, store, cases);
    else
        load_history_from_notes(settings, cases, notes);
    policy.has_history = store->store != NULL;

    if (!c->skipped)
        examine(site, cases, notes, policy.has_history, cluster->deadline_ms);

    if (reconcile(site, &policy, cluster, cases)) {
        act_plan(&policy, store, cluster, cases);
        /* Record the intent, act, record the result. */
        do {
            persist_cases(&policy, store, cluster, cases);
            if (act_on_nodes(&policy, cluster, cases))
                persist_cases(&policy, store, cluster, cases);
        } while (act_run_tests(&policy, cases, cluster->deadline_ms));
    }
    save_notes(settings, c, notes);
    publish_to_logs(cases);
}

GPtrArray *hook_run(const Site *site, const char *name, gint64 deadline_ms)
{
    const Settings *settings = site->settings;
    RunSummary summary = { .started_ms = clock_ms(), .node = name };
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, deadline_ms);
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(GError) error = NULL;

    g_return_val_if_fail(settings->probe.transport == TRANSPORT_LOCAL, NULL);
    if (!take_lock(settings, name))
        return NULL;
    GPtrArray *cases = select_own_node(site, cluster, name, &error);
    if (!cases)
        log_failure("%s", error->message);
    if (settings->hook.standalone)
        store_handle_open(&store, settings->misc.state_dir, STORE_WRITE);
    if (cases) {
        check_and_act(site, &store, cluster, cases);
        summary.judged = clock_now();
        summary.cases = cases;
        summary.node = ((const Case *)cases->pdata[0])->node->name;
    }
    if (!settings->hook.standalone)
        return cases;

    outbox_send(settings, &store, cases ? cluster : NULL, cases, deadline_ms);
    persist_prune(settings, &store);
    if (!cases || !examine_reached_any(cases, &error))
        summary.failure = error;
    publish_summary(settings, &store, &summary);
    return cases;
}
