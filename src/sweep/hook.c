/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The check that slurmd runs on its own node, step by step. It drains and logs. It uses the store
 * and sends notices only with [hook] standalone; otherwise the next sweep does that for it.
 */
#include "sweep/steps.h"

#include <math.h>

#include "model/handback.h"
#include "notify/notify.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

enum {
    FIRST_ANSWER_S = 15,     /* for Slurm, before the probe */
    AFTER_PROBES_MS = 10000, /* kept for Slurm, the second count and the notices */
    AFTER_WAIT_MS = 7000,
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

static GPtrArray *select_own_node(const Run *run, const char *name, const HookNotes *notes,
                                  GError **error)
{
    gint64 deadline_ms = clock_within_s(FIRST_ANSWER_S, cluster_deadline(run->cluster));
    g_autoptr(Node) node = controller_load_node(name, deadline_ms, error);

    /* What slurmctld has done matters only to a drain, and most nodes have none. */
    if (!node || ((node->state | notes->last_out.state) & NODE_OUT &&
                  !controller_complete_node(node, deadline_ms, error)))
        return NULL;
    GPtrArray *cases = case_array_new();
    Case *c = case_array_add(cases, g_steal_pointer(&node));
    c->skipped = select_why_hook_skips(run->site, c->node);
    return cases;
}

/* The notes take the history's place. A store on the node, or a shared one, may silence it. */
static void load_history_from_notes(const Settings *settings, const GPtrArray *cases,
                                    HookNotes *notes)
{
    g_auto(StoreHandle) store = { 0 };
    Case *c = cases->pdata[0];

    /* If a person has lifted our drain, they have dealt with what was seen under it. */
    if (!(c->node->state & NODE_OUT)) {
        if (notes->seen.boot_id && !policy_find_drop(&notes->last_out, c->node)) {
            log_position_advance(&notes->acknowledged, &notes->seen);
            handback_note_resume(&notes->memo, RESUMED_OTHER);
        }
        log_position_set(&notes->seen, NULL, 0);
    }
    log_position_advance(&c->history->acknowledged, &notes->acknowledged);
    c->history->last_out = notes->last_out;
    text_set(&c->history->memo, notes->memo);
    FOR_EACH (const GpuId, board, notes->boards)
        gpu_id_array_add(c->history->boards, board);
    /* Most nodes have no store, and to read a missing one is to build an empty one. */
    if (store_exists(settings->misc.state_dir))
        store.store = store_open(settings->misc.state_dir, STORE_READ, NULL);
    check_load_silences(&store, cases);
    policy_reconcile(&(Policy){ .settings = settings, .now = clock_now() }, c);
    /* As in persist_load(), a handback counts only if it can be recorded. */
    if (handback_is_due(c->history->memo) && !hook_notes_save(notes, TRUE, NULL))
        handback_cancel(&c->history->memo, NULL);
}

/* The notes then have only what "resume --force" has added on the head node. */
static void load_history_from_store(Run *run, const HookNotes *notes)
{
    const Case *c = run->cases->pdata[0];

    persist_load(run);
    log_position_advance(&c->history->acknowledged, &notes->acknowledged);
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
static gboolean reconcile(Run *run)
{
    Case *c = run->cases->pdata[0];
    g_autoptr(GPtrArray) scope = NULL;
    g_autoptr(GError) error = NULL;

    if (!act_needs_cluster(&run->policy, run->cases))
        return TRUE;
    wait_for_turn(c->node->name, run->cluster->deadline_ms);
    if (act_reconcile(run, &error))
        scope = select_scope(run->site, run->cluster, NULL, &error);
    if (!scope) {
        case_set_action(c, ACTION_FAILED, "%s", error->message);
        log_failure("%s", error->message);
        return FALSE;
    }
    if (g_ptr_array_find(scope, cluster_find(run->cluster, c->node->name), NULL))
        return TRUE;
    case_set_action(c, ACTION_LEFT_ALONE, "it is not in partitions_to_check");
    return FALSE;
}

static void note_history(const Case *c, HookNotes *notes)
{
    g_autoptr(GKeyFile) memo = memo_load(c->history->memo);

    if (incident_has_our_drain(c->history->incident) && !c->silenced)
        snapshot_mark_log_end(c->snapshot, &notes->seen);
    if (c->handed_back)
        log_position_set(&notes->handed_back, c->snapshot->boot_id, handback_get_end(memo));
    text_set(&notes->memo, c->history->memo);
}

static void save_notes(const Run *run, HookNotes *notes)
{
    const Case *c = run->cases->pdata[0];
    g_autoptr(GError) error = NULL;

    if (!run->site->settings->hook.standalone) {
        note_history(c, notes);
    } else if (store_handle_can_write(run->store) && c->decision.action != ACTION_FAILED) {
        log_position_set(&notes->seen, NULL, 0);
        log_position_set(&notes->acknowledged, NULL, 0);
    }
    notes->last_out = c->history->last_out;
    if (notes->last_out.state)
        notes->out_at = clock_now();
    g_ptr_array_unref(notes->boards);
    notes->boards = g_ptr_array_ref(c->history->boards);
    if (hook_notes_save(notes, FALSE, &error))
        return;
    /* Until a node has had a fault, the hook can check it without them. */
    if (notes->seen.boot_id || (notes->unconfirmed.suspects && *notes->unconfirmed.suspects))
        log_failure("%s", error->message);
    else
        log_problem("%s", error->message);
}

static void check_and_act(Run *run, HookNotes *notes)
{
    const Case *c = run->cases->pdata[0];
    g_autoptr(GError) error = NULL;

    if (run->site->settings->hook.standalone)
        load_history_from_store(run, notes);
    else
        load_history_from_notes(run->site->settings, run->cases, notes);
    run->policy.has_history = store_handle_can_write(run->store);

    /* Probe, parse, judge, confirm. */
    if (!c->skipped && !examine_cases(run->site, NULL, &run->examine, run->cases, &error))
        log_failure("%s", error->message);

    if (reconcile(run)) {
        act_plan(run);
        act_carry_out(run);
    }
    save_notes(run, notes);
    publish_to_logs(run->cases);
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
    g_autoptr(HookNotes) notes = hook_notes_load(settings->misc.state_dir, name);
    Run run = {
        .site = site,
        .policy = { .settings = settings, .lacks_history = TRUE },
        .store = &store,
        .cluster = cluster,
        .examine = { .parts = PROBE_HEALTH,
                     .site_checks = TRUE,
                     .confirm = TRUE,
                     .compare = settings->hook.standalone,
                     .deadline_ms = deadline_ms - AFTER_PROBES_MS,
                     /* Without a limit, no later run would call it a hang. */
                     .leave_calls = settings->misc.check_timeout_s > 0,
                     .unconfirmed = &notes->unconfirmed },
        .is_hook = TRUE,
    };
    GPtrArray *cases = select_own_node(&run, name, notes, &error);
    if (!cases)
        log_failure("%s", error->message);
    if (settings->hook.standalone)
        store_handle_open(&store, settings->misc.state_dir, STORE_WRITE);
    if (cases) {
        run.cases = summary.cases = cases;
        check_and_act(&run, notes);
        summary.judged = clock_now();
        summary.node = ((const Case *)cases->pdata[0])->node->name;
    }
    if (!settings->hook.standalone)
        return cases;

    outbox_send(settings, &store, cases ? cluster : NULL, cases, deadline_ms);
    store_handle_prune(&store, settings->misc.history_days);
    if (!cases || !examine_reached_any(cases, &error))
        summary.failure = error;
    publish_summary(settings, &store, &summary);
    outbox_report_store(settings, &store, cases != NULL, deadline_ms);
    return cases;
}
