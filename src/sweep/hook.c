/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/hook.h"

#include <math.h>
#include <string.h>

#include "check/examine.h"
#include "check/select.h"
#include "slurm/controller.h"
#include "sweep/act.h"
#include "sweep/hook-notes.h"
#include "sweep/notify.h"
#include "sweep/persist.h"
#include "sweep/publish.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/state-dir.h"
#include "util/text.h"

enum {
    FIRST_ANSWER_S = 15, /* for Slurm, before the probe */
    AFTER_PROBES_S = 8,  /* kept for Slurm and the notices */
    AFTER_WAIT_S = 5,
    SHORTEST_PROBE_S = 3,
    LONGEST_WAIT_MS = 8000,
    /* A call that was cut sooner than this may just have started late. */
    TELLING_CUT_MS = 15000,
};

static int probe_time_left_s(const Run *run)
{
    return clock_left_ms(run->deadline_ms) / 1000 - AFTER_PROBES_S;
}

static Section *find_cut_call(const Evidence *evidence)
{
    static const char *const calls[] = { SECTION_LIST, SECTION_XML, SECTION_NVLINK };

    for (gsize i = 0; i < G_N_ELEMENTS(calls); i++) {
        Section *section = evidence_section(evidence, calls[i]);

        if (section && section->end == SECTION_CUT && section->elapsed_ms >= TELLING_CUT_MS)
            return section;
    }
    return NULL;
}

static void confirm(const Run *run, Case *c)
{
    int delay_s = run->settings->drain.confirm_delay_s;
    g_autoptr(Evidence) evidence = NULL;

    if (probe_time_left_s(run) - delay_s < SHORTEST_PROBE_S)
        return;
    g_usleep((gulong)delay_s * G_USEC_PER_SEC);
    evidence = examine_probe(run, c->node, probe_time_left_s(run), NULL);
    examine_judge(c, evidence);
}

/* Where one run has no time for two probes, the run before it stands for the first. */
static void examine(const Run *run, Case *c, HookNotes *notes)
{
    g_autoptr(Evidence) evidence = examine_probe(run, c->node, probe_time_left_s(run), NULL);
    Section *cut = find_cut_call(evidence);
    gboolean same_boot = FALSE;

    examine_judge(c, evidence);
    same_boot = g_strcmp0(notes->boot_id, c->snapshot->boot_id) == 0;
    if (cut && notes->cut && same_boot) {
        cut->end = SECTION_TIMEOUT;
        g_clear_pointer(&c->verdict, verdict_free);
        examine_judge(c, evidence);
    }
    c->confirmed =
        case_result(c) == RESULT_FAULTY && same_boot && (notes->fault || (cut && notes->cut));
    if (!c->confirmed && policy_wants_confirmation(c))
        confirm(run, c);
    text_set(&notes->boot_id, c->snapshot->boot_id);
    notes->cut = cut != NULL;
    notes->fault = !c->confirmed &&
                   (policy_wants_confirmation(c) || (c->doubt && case_result(c) == RESULT_UNKNOWN));
}

/*
 * slurmd starts the hook on all nodes at once, and each would ask for every node and find the cap
 * unspent. Multiples of the golden ratio spread any run of node numbers evenly over the wait.
 */
static void await_turn(const Run *run, const char *name)
{
    const double golden = 0.6180339887;
    g_autofree char *letters = g_strdelimit(g_strdup(name), "0123456789", '0');
    guint place = g_str_hash(letters) % 1000;
    guint number = 0;
    int longest_ms = clock_left_ms(run->deadline_ms) - AFTER_WAIT_S * 1000;

    for (const char *at = name; *at; at++)
        number = g_ascii_isdigit(*at) ? number * 10 + (guint)(*at - '0') : number;
    longest_ms = CLAMP(longest_ms, 0, LONGEST_WAIT_MS);
    g_usleep((gulong)(fmod((place + number) * golden, 1) * longest_ms) * 1000);
}

static gboolean prepare_to_act(Run *run, Case *c, GError **error)
{
    g_autoptr(GPtrArray) scope = NULL;

    await_turn(run, c->node->name);
    scope = act_recount(run, error) ? select_scope(run, error) : NULL;
    for (guint i = 0; scope && i < scope->len; i++) {
        if (g_str_equal(((const Node *)scope->pdata[i])->name, c->node->name))
            return TRUE;
    }
    case_set_action(c, scope ? ACTION_LEFT_ALONE : ACTION_FAILED, "%s",
                    scope ? "it is not in partitions_to_check" : (*error)->message);
    return FALSE;
}

/* A store on the node, or one shared with the head node, may silence it. */
static void recall(Run *run, Case *c, HookNotes *notes)
{
    if (run->settings->hook.standalone) {
        memory_open(run);
        memory_recall(run);
        return;
    }
    /* Most nodes have none, and to read a missing store is to build an empty one. */
    if (store_exists(run->settings->misc.state_dir))
        run->store = store_open(run->settings->misc.state_dir, STORE_READ, NULL);
    memory_read_silences(run);
    g_clear_pointer(&run->store, store_close);
    policy_reconcile(&run->policy, c);
    if (notes->seen.boot_id && !(c->node->state & NODE_OUT)) {
        log_position_set(&notes->settled, notes->seen.boot_id, notes->seen.uptime_s);
        log_position_set(&notes->seen, NULL, 0);
    }
    log_position_set(&c->history->settled, notes->settled.boot_id, notes->settled.uptime_s);
}

static void note_log_position(const Case *c, HookNotes *notes)
{
    const Incident *incident = c->history->incident;

    if ((incident && incident->drained) || notes->seen.boot_id)
        snapshot_mark_log_end(c->snapshot, &notes->seen);
}

static void handle(Run *run, Case *c)
{
    g_autoptr(HookNotes) notes = hook_notes_load(run->settings->misc.state_dir, c->node->name);
    g_autoptr(GError) error = NULL;

    recall(run, c, notes);
    if (!c->skipped)
        examine(run, c, notes);
    if (!act_needs_cluster(run) || prepare_to_act(run, c, &error))
        act_on_cases(run);
    if (error)
        run_fail(run, error);
    g_clear_error(&error);
    if (!run->settings->hook.standalone)
        note_log_position(c, notes);
    if (!hook_notes_save(notes, &error))
        run_fail(run, error);
    tell_logs(run);
}

/* A node with no room for the lock is still checked. */
static gboolean take_lock(Run *run, const char *name)
{
    g_autofree char *path = state_dir_node_file(run->settings->misc.state_dir, "lock", name);
    g_autoptr(GError) error = NULL;

    if (state_dir_lock(path, clock_ms(), &error) >= 0)
        return TRUE;
    log_problem("%s", error ? error->message : "the hook is already running for this node");
    return error != NULL;
}

gboolean hook_run(Run *run, const char *name)
{
    Ending ending = { .started_ms = clock_ms(), .node = name };
    g_autoptr(GError) error = NULL;
    Node *node = NULL;

    run->transport = TRANSPORT_LOCAL;
    if (!take_lock(run, name))
        return FALSE;
    node = cluster_load_node(name, MIN(run_slurm_deadline(run), clock_after_s(FIRST_ANSWER_S)),
                             &error);
    if (node) {
        Case *c = case_new(node);

        c->skipped = select_why_hook_skips(run, node);
        g_ptr_array_add(run->cases, c);
        handle(run, c);
        ending.taken = clock_now();
        ending.node = c->node->name;
    } else {
        run->slurm_silent = TRUE;
        run_fail(run, error);
    }
    if (run->settings->hook.standalone) {
        if (!node)
            memory_open(run);
        tell_people(run);
        memory_prune(run);
        if (node)
            examine_reached_any(run, &error);
        ending.failure = error;
        publish_run(run, &ending);
    }
    return node != NULL;
}
