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
    JOB_SCRIPT_WAIT_S = 3, /* for one that holds the lock */
    FIRST_ANSWER_S = 15,   /* for Slurm, before the probe */
    AFTER_WAIT_MS = 7000,
    LONGEST_WAIT_MS = 8000,
};

gboolean hook_lock(const Settings *settings, const char *name, gint64 deadline_ms, int *fd)
{
    g_autofree char *path = state_dir_node_file(settings->misc.state_dir, "lock", name);
    g_autoptr(GError) error = NULL;

    *fd = state_dir_lock(path, deadline_ms, &error);
    if (*fd >= 0)
        return TRUE;
    log_problem("%s", error ? error->message : "the hook is already running for this node");
    return error != NULL;
}

void hook_begin(Hook *hook, const Site *site, const char *name, gint64 deadline_ms)
{
    const Settings *settings = site->settings;

    g_return_if_fail(settings->probe.transport == TRANSPORT_LOCAL);
    hook->name = name;
    hook->deadline_ms = deadline_ms;
    hook->summary = (RunSummary){ .started_ms = clock_ms(), .node = name };
    hook->notes = hook_notes_load(settings->misc.state_dir, name);
    hook->run = (Run){
        .site = site,
        .policy = { .settings = settings, .lacks_history = TRUE },
        .store = &hook->store,
        .cluster = cluster_new(settings->misc.slurm_timeout_s, deadline_ms),
        .examine = { .parts = PROBE_HEALTH,
                     .site_checks = TRUE,
                     .confirm = TRUE,
                     .compare = settings->hook.standalone,
                     .deadline_ms = deadline_ms - HOOK_AFTER_PROBES_MS,
                     /* Without a limit, no later run would call it a hang. */
                     .leave_calls = settings->misc.check_timeout_s > 0,
                     .unconfirmed = &hook->notes->unconfirmed },
        .is_hook = TRUE,
    };
}

void hook_clear(Hook *hook)
{
    cluster_free(hook->run.cluster);
    hook_notes_free(hook->notes);
    store_handle_clear(&hook->store);
    g_clear_pointer(&hook->cases, g_ptr_array_unref);
    g_clear_error(&hook->error);
}

static GPtrArray *select_own_node(const Hook *hook, int answer_s, GError **error)
{
    gint64 deadline_ms = clock_within_s(answer_s, cluster_deadline(hook->run.cluster));
    g_autoptr(Node) node = controller_load_node(hook->name, deadline_ms, error);

    /* What slurmctld has done matters only to a drain, and most nodes have none. */
    if (!node || ((node->state | hook->notes->last_out.state) & NODE_OUT &&
                  !controller_complete_node(node, deadline_ms, error)))
        return NULL;
    GPtrArray *cases = case_array_new();
    Case *c = case_array_add(cases, g_steal_pointer(&node));
    c->skipped = select_why_hook_skips(hook->run.site, c->node, hook->is_job_script);
    return cases;
}

static void copy_notes(const HookNotes *notes, History *history)
{
    log_position_advance(&history->acknowledged, &notes->acknowledged);
    history->last_out = notes->last_out;
    text_set(&history->memo, notes->memo);
    FOR_EACH (const GpuId, board, notes->boards)
        gpu_id_array_add(history->boards, board);
}

/* Most nodes have no store, and to read a missing one is to build an empty one. */
static Store *open_store_if_any(const Settings *settings)
{
    const char *state_dir = settings->misc.state_dir;

    return store_exists(state_dir) ? store_open(state_dir, STORE_READ, NULL) : NULL;
}

void hook_recall(const Hook *hook, const GPtrArray *cases)
{
    const Settings *settings = hook->run.site->settings;
    g_auto(StoreHandle) store = { .store = open_store_if_any(settings) };
    History *history = ((const Case *)cases->pdata[0])->history;
    g_autoptr(GError) error = NULL;

    if (!settings->hook.standalone) {
        copy_notes(hook->notes, history);
        check_load_silences(&store, cases);
        return;
    }
    if (store.store && !store_load_cases(store.store, cases, clock_now(), &error))
        log_problem("%s", error->message);
    log_position_advance(&history->acknowledged, &hook->notes->acknowledged);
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
    copy_notes(notes, c->history);
    store.store = open_store_if_any(settings);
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
    tests_collect(run);
    log_position_advance(&c->history->acknowledged, &notes->acknowledged);
}

gboolean hook_load(Hook *hook, int answer_s)
{
    const Settings *settings = hook->run.site->settings;
    Run *run = &hook->run;

    run->cases = hook->cases = select_own_node(hook, answer_s, &hook->error);
    if (!hook->cases)
        log_failure("%s", hook->error->message);
    if (settings->hook.standalone)
        store_handle_open(&hook->store, settings->misc.state_dir, STORE_WRITE);
    if (!hook->cases)
        return FALSE;
    if (settings->hook.standalone)
        load_history_from_store(run, hook->notes);
    else
        load_history_from_notes(settings, run->cases, hook->notes);
    run->policy.has_history = store_handle_can_write(run->store);
    return TRUE;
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

/* Slurm shrinks the GRES of a node that registers with too few GPUs. */
static void note_node(const Case *c, HookNotes *notes)
{
    g_clear_pointer(&notes->node, node_free);
    if (c->node->gpus > 0 && !(c->node->state & NODE_INVALID_REG))
        notes->node = node_copy(c->node);
    if (c->snapshot && c->snapshot->boot_id)
        text_set(&notes->node_boot_id, c->snapshot->boot_id);
}

static void save_notes(const Case *c, HookNotes *notes)
{
    g_autoptr(GError) error = NULL;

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

static void note_run(const Run *run, HookNotes *notes)
{
    const Case *c = run->cases->pdata[0];

    if (!run->site->settings->hook.standalone) {
        note_history(c, notes);
    } else if (store_handle_can_write(run->store) && c->decision.action != ACTION_FAILED) {
        log_position_set(&notes->seen, NULL, 0);
        log_position_set(&notes->acknowledged, NULL, 0);
    }
    notes->last_out = c->history->last_out;
    if (notes->last_out.state)
        notes->out_at = clock_now();
    note_node(c, notes);
    save_notes(c, notes);
}

void hook_note_clean(Hook *hook, Case *c, gboolean is_in_service)
{
    HookNotes *notes = hook->notes;

    g_clear_pointer(&notes->unconfirmed.suspects, g_strfreev);
    if (!hook->run.site->settings->hook.standalone) {
        policy_observe(&hook->run.policy, c);
        if (c->silence_ended && c->snapshot->log_end_s >= 0)
            handback_note_silence(&c->history->memo, c->silence_ended);
        text_set(&notes->memo, c->history->memo);
    }
    /*
     * A resume has no line to excuse now, and must not excuse those of a later fault. But under
     * someone else's drain, the work may begin only when this last job has ended.
     */
    if (c->snapshot->log_end_s >= 0 && (is_in_service || notes->seen.boot_id)) {
        log_position_set(&notes->seen, NULL, 0);
        notes->last_out = (Sighting){ 0 };
    }
    save_notes(c, notes);
}

void hook_check(Hook *hook)
{
    Run *run = &hook->run;
    const Case *c = run->cases->pdata[0];
    g_autoptr(GError) error = NULL;

    /* Probe, parse, judge, confirm. */
    if (!c->skipped && !examine_cases(run->site, NULL, &run->examine, run->cases, &error))
        log_failure("%s", error->message);

    if (reconcile(run)) {
        act_plan(run);
        act_carry_out(run);
        tests_start(run);
    }
    note_run(run, hook->notes);
    publish_to_logs(run->cases);
    hook->summary.cases = run->cases;
    hook->summary.judged = clock_now();
    hook->summary.node = c->node->name;
}

void hook_report(Hook *hook)
{
    const Settings *settings = hook->run.site->settings;
    const GPtrArray *cases = hook->cases;

    if (!settings->hook.standalone)
        return;
    if (cases)
        impacts_record(settings, &hook->store, hook->run.cluster, cases);
    outbox_send(settings, &hook->store, hook->run.cluster, cases, hook->deadline_ms);
    store_handle_prune(&hook->store, settings->misc.history_days);
    if (!cases || !examine_reached_any(cases, &hook->error))
        hook->summary.failure = hook->error;
    publish_summary(settings, &hook->store, &hook->summary);
    outbox_report_store(settings, &hook->store, cases != NULL, hook->deadline_ms);
}

GPtrArray *hook_run(const Site *site, const char *name, gint64 deadline_ms)
{
    g_auto(Hook) hook = { 0 };
    int lock = -1;

    if (!hook_lock(site->settings, name, clock_after_s(JOB_SCRIPT_WAIT_S), &lock))
        return NULL;
    hook_begin(&hook, site, name, deadline_ms);
    if (hook_load(&hook, FIRST_ANSWER_S))
        hook_check(&hook);
    hook_report(&hook);
    return g_steal_pointer(&hook.cases);
}
