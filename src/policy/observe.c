/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a probe adds to a node's history: faults to its incident, warnings and unknown results to
 * their streaks, and boards to their slots.
 */
#include "policy/private.h"

#include <string.h>

#include "health/health.h"
#include "model/test-memo.h"
#include "util/text.h"

enum { REPORT_WARNING_AFTER_SWEEPS = 2, REPORT_UNKNOWN_AFTER_SWEEPS = 3 };

/* Faults */

/* A bare code is a fault that was known before its GPU was, as from the hook's reason. */
static gboolean knows_fault(const Incident *incident, const Finding *finding)
{
    g_auto(GStrv) known = text_split(incident->codes, " ");
    g_autofree char *key = incident_fault_key(finding);
    g_autofree char *before_boot = g_strconcat("-", key, NULL);
    g_autofree char *placed = g_strconcat(" ", finding->code, "@", NULL);

    return g_strv_contains((const char **)known, key) ||
           g_strv_contains((const char **)known, before_boot) ||
           (g_strv_contains((const char **)known, finding->code) &&
            !strstr(incident->codes, placed));
}

const Finding *observe_find_new_fault(const Case *c, gboolean confirmed)
{
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (finding->severity == SEVERITY_FAULT && (!confirmed || case_confirms(c, finding)) &&
            !case_blames_outage(c, finding) && !knows_fault(c->history->incident, finding))
            return finding;
    }
    return NULL;
}

static void learn_fault(Incident *incident, const Finding *finding)
{
    g_auto(GStrv) known = text_split(incident->codes, " ");
    g_autofree char *key = incident_fault_key(finding);
    g_autofree char *more = g_strconcat(incident->codes, " ", key, NULL);

    if (finding->severity == SEVERITY_FAULT && !g_strv_contains((const char **)known, key))
        text_set(&incident->codes, more);
}

static void report_new_fault(const Policy *policy, Case *c, const Finding *finding)
{
    Event *event =
        incident_record(policy, c, EVENT_NEW_FAULT, "It is drained already, for %s. %s",
                        c->history->incident->finding->cause, recovery_outlook(policy, c));

    event_set_finding(event, finding);
}

static void observe_fault(const Policy *policy, Case *c)
{
    Incident *incident = c->history->incident;
    const Finding *same = verdict_find(c->verdict, incident->finding->code, SEVERITY_FAULT);
    const Finding *confirmed = case_confirmed_fault(c);
    const Finding *new_fault = c->silenced ? NULL : observe_find_new_fault(c, TRUE);
    gboolean needs_boot = FALSE;
    gboolean is_of_this_boot = FALSE;

    /* The event of an adopted drain lists every fault that the node has by then. */
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (incident->adopted || knows_fault(incident, finding) ||
            (case_confirms(c, finding) && !c->silenced && !case_blames_outage(c, finding)))
            learn_fault(incident, finding);
        if (finding->severity == SEVERITY_FAULT && finding->remedy == REMEDY_REPLACE &&
            !c->silenced && (incident_was_drained(incident) || case_confirms(c, finding)))
            proof_add_worn(c, &finding->gpu);
    }
    if (!incident_was_drained(incident) && confirmed) {
        incident_set_finding(incident, finding_copy(confirmed));
        if (new_fault)
            incident->reported = 0;
    } else if (same && !incident->boot_id && !incident->rebooted) {
        /* This is the hook's drain: until now, its reason was all that we knew. */
        incident_set_finding(incident, finding_copy(same));
    }
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (finding->severity != SEVERITY_FAULT)
            continue;
        needs_boot |= finding->needs_boot;
        /* A load test's fault goes on showing, whichever boot it was found in. */
        is_of_this_boot |= !rules_has_trait(finding->code, RULE_TESTED) || !incident->boot_id;
    }
    incident->finding->needs_boot |= needs_boot;
    /* A lesser fault after the reboot does not call for another. */
    if (is_of_this_boot && (needs_boot || !incident->finding->needs_boot))
        text_set(&incident->boot_id, c->snapshot ? c->snapshot->boot_id : NULL);
    /* After our reboot, a fault is reported as one that has outlived it. */
    if (new_fault && incident_has_our_drain(incident) && !incident->adopted &&
        !recovery_outlives_reboot(c, new_fault))
        report_new_fault(policy, c, new_fault);
}

/* For a fault that we never saw ourselves. Both Slurm and the node must show a reboot. */
static void assume_boot(const Policy *policy, const Case *c)
{
    Incident *incident = c->history->incident;
    /* Our clock may have been behind Slurm's, whose time holds until it adds to the reason. */
    gint64 stamped = g_strcmp0(c->node->reason, incident->reason) == 0 ? incident->reason_time : 0;
    gboolean rebooted = c->node->boot_time > MAX(incident->drained, stamped) &&
                        c->snapshot->uptime_s >= 0 &&
                        c->snapshot->uptime_s < (double)(policy->now - incident->drained);

    text_set(&incident->boot_id, rebooted ? "" : c->snapshot->boot_id);
}

/* Opens an incident for a confirmed fault, and keeps an open one up with the latest probe. */
static void observe_faults(const Policy *policy, Case *c)
{
    const Finding *confirmed = case_confirmed_fault(c);
    const Snapshot *snapshot = c->snapshot;

    if (confirmed && !c->history->incident && !c->silenced)
        incident_open(c, finding_copy(confirmed), policy->now);
    Incident *incident = c->history->incident;
    if (!incident)
        return;
    if (case_result(c) == RESULT_FAULTY)
        observe_fault(policy, c);
    if (!snapshot || !snapshot->boot_id)
        return;
    if (!incident->boot_id)
        assume_boot(policy, c);
    /* What is logged while people are at work is only put in doubt, by their handback. */
    if (!c->silenced && incident->phase != PHASE_HANDED_OVER)
        snapshot_mark_log_end(snapshot, &incident->seen);
}

/* Warnings and unknown results, which count only when they last */

void policy_add_history(const History *history, Criteria *criteria)
{
    g_return_if_fail(history && criteria);
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer streak = NULL;

    log_position_set(&criteria->acknowledged, history->acknowledged.boot_id,
                     history->acknowledged.uptime_s);
    text_set(&criteria->memo, history->memo);
    FOR_EACH (const GpuId, board, history->boards)
        gpu_id_array_add(criteria->boards, board);
    g_hash_table_iter_init(&iter, history->warnings);
    while (g_hash_table_iter_next(&iter, &key, &streak)) {
        if (((const Streak *)streak)->sweeps + 1 >= ESCALATE_AFTER_SWEEPS)
            g_ptr_array_add(criteria->lasting, g_strdup(key));
    }
}

/* A sweep with no answer ends a streak, but a reported warning is not reported again for that. */
static void end_streaks(const Case *c, GHashTable *seen)
{
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer value = NULL;

    g_hash_table_iter_init(&iter, c->history->warnings);
    while (g_hash_table_iter_next(&iter, &key, &value)) {
        g_autofree char *code = g_strndup(key, strcspn(key, " "));
        Streak *streak = value;

        if (g_hash_table_contains(seen, key))
            continue;
        if (!streak->reported ||
            (verdict_outcome(c->verdict, code) != OUTCOME_UNKNOWN && !c->verdict->unknown))
            g_hash_table_iter_remove(&iter);
        else if (streak->sweeps < ESCALATE_AFTER_SWEEPS)
            streak->sweeps = 0;
    }
}

static gboolean has_lasted(const Finding *finding, const Streak *streak)
{
    return streak->sweeps >= REPORT_WARNING_AFTER_SWEEPS ||
           rules_has_trait(finding->code, RULE_AT_ONCE);
}

static void observe_warnings(const Policy *policy, Case *c)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Finding *first = NULL;
    Flap flap = FLAP_NONE;

    FOR_EACH (const Finding, finding, c->verdict->findings) {
        g_autofree char *key = finding_key(finding);

        if ((finding->severity != SEVERITY_WARNING && !finding->escalates) ||
            !g_hash_table_add(seen, g_strdup(key)) || case_blames_outage(c, finding))
            continue;
        Streak *streak = history_streak(c->history, key);
        streak->sweeps = MIN(streak->sweeps + 1, ESCALATE_AFTER_SWEEPS);
        /* An incident's own notices list the node's warnings. */
        if (!has_lasted(finding, streak) || streak->reported || c->history->incident)
            continue;
        Flap own = flapping_count(policy, c, key);
        streak->reported = own != FLAP_MUTED;
        if (streak->reported && (!first || own > flap)) {
            first = finding;
            flap = own;
        }
    }
    end_streaks(c, seen);
    if (!first)
        return;
    Event *event = event_new(c->node->name, EVENT_WARNING, NULL, policy->now);
    event_set_finding(event, first);
    flapping_mark(event, flap);
    g_ptr_array_add(c->events, event);
}

/* A drained node with no fault counts as unknown while the rule that drained it is unknown. */
static char *why_unknown(const Case *c)
{
    const Incident *incident = c->history->incident;

    if (c->verdict->result == RESULT_UNKNOWN)
        return g_strdup(c->verdict->unknown);
    if (c->verdict->result == RESULT_FAULTY || !incident_has_our_drain(incident))
        return NULL;
    const char *code = proof_find_open_rule(c, incident);
    if (code && verdict_outcome(c->verdict, code) == OUTCOME_UNKNOWN)
        return g_strdup_printf("the rule %s, which drained it, cannot be checked", code);
    return c->verdict->unread ? g_strdup("it is drained, and not all its GPUs can be read") : NULL;
}

static void report_checked_again(const Policy *policy, Case *c)
{
    Event *event = event_new(c->node->name, EVENT_RECOVERED, "can be checked again", policy->now);

    flapping_mark(event, flapping_count(policy, c, result_names[RESULT_UNKNOWN]));
    g_ptr_array_add(c->events, event);
}

static void report_unknown(const Policy *policy, Case *c, const char *why)
{
    Flap flap = flapping_count(policy, c, result_names[RESULT_UNKNOWN]);

    if (flap == FLAP_MUTED)
        return;
    Event *event = event_new(c->node->name, EVENT_UNKNOWN, why, policy->now);
    event->note = g_strdup_printf("It could not be checked in %d consecutive sweeps, so nobody "
                                  "knows whether its GPUs work. This alone drains no node.",
                                  REPORT_UNKNOWN_AFTER_SWEEPS);
    flapping_mark(event, flap);
    g_ptr_array_add(c->events, event);
    c->history->unknown_reported = TRUE;
}

static void observe_unknown(const Policy *policy, Case *c)
{
    History *history = c->history;
    g_autofree char *why = why_unknown(c);

    if (!why) {
        if (history->unknown_reported && !history->incident && c->verdict->result != RESULT_FAULTY)
            report_checked_again(policy, c);
        history->unknown_sweeps = 0;
        history->unknown_reported = FALSE;
        return;
    }
    history->unknown_sweeps = MIN(history->unknown_sweeps + 1, REPORT_UNKNOWN_AFTER_SWEEPS);
    if (history->unknown_sweeps == REPORT_UNKNOWN_AFTER_SWEEPS && !history->unknown_reported &&
        !(c->node->state & NODE_DOWN))
        report_unknown(policy, c, why);
}

/* A refusal is reported at once. A call that was killed or ran out of time must be so again. */
static void observe_kernel_log(const Policy *policy, Case *c)
{
    const Call *call = &c->snapshot->kernel_log;
    History *history = c->history;
    gboolean refused = call_is_done(call) ? call->status < 128 : call->end == SECTION_ABSENT;

    if (call_is_done(call) && call->status == 0) {
        history->log_misses = 0;
        return;
    }
    if (!call->name || history->log_misses < 0 ||
        (++history->log_misses < REPORT_UNKNOWN_AFTER_SWEEPS && !refused))
        return;
    g_autofree char *why = call_describe("dmesg", call);
    Event *event =
        event_new(c->node->name, EVENT_LOG_UNREADABLE, "dmesg no longer works", policy->now);
    event->note =
        g_strdup_printf("No Xid is found until it works again. On %s, %s.", c->node->name, why);
    g_ptr_array_add(c->events, event);
    history->log_misses = -1;
}

void observe_streaks(const Policy *policy, Case *c)
{
    if (!c->verdict) {
        c->history->unknown_sweeps = 0;
        return;
    }
    observe_warnings(policy, c);
    observe_unknown(policy, c);
    observe_kernel_log(policy, c);
}

/* Boards, so that a finding can name one that no longer answers */

static void record_swap(const Policy *policy, Case *c, const GpuId *was, const GpuId *is)
{
    g_autofree char *cause =
        g_strdup_printf("%s: %s replaced by %s", is->pci, was->serial ? was->serial : was->uuid,
                        is->serial ? is->serial : is->uuid);
    Event *event = event_new(c->node->name, EVENT_BOARD_SWAPPED, cause, policy->now);

    gpu_id_copy(&event->gpu, was);
    g_ptr_array_add(c->events, event);
}

static void note_board(const Policy *policy, Case *c, const GpuId *id)
{
    History *history = c->history;
    GpuId *board = gpu_id_array_find(history->boards, id->pci);
    gboolean swapped = board && gpu_id_differs(board, id);

    if (!id->pci || !id->uuid || (board && !swapped && (board->serial || !id->serial)))
        return;
    if (swapped)
        record_swap(policy, c, board, id);
    /* That is another machine. With an incident, power_machine_gone() sees to this. */
    if (swapped && c->node->state & NODE_CLOUD && !history->incident)
        test_memo_forget_failures(&history->memo, FALSE);
    if (board)
        gpu_id_copy(board, id);
    else
        gpu_id_array_add(history->boards, id);
    history->boards_changed = TRUE;
}

/* A board is forgotten when the node is healthy without it, and no finding names it any more. */
static gboolean is_forgotten(const Case *c, const GpuId *board)
{
    Result result = case_result(c);

    if ((result != RESULT_OK && result != RESULT_WARNING) || c->verdict->unread ||
        judge_has_board(c->snapshot, board) ||
        verdict_find(c->verdict, CODE_GPU_MISSING, SEVERITY_NOTE))
        return FALSE;
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (g_str_equal(finding->code, CODE_GPU_GONE) && !g_strcmp0(finding->gpu.pci, board->pci))
            return FALSE;
    }
    return TRUE;
}

static void observe_boards(const Policy *policy, Case *c)
{
    History *history = c->history;

    if (!c->snapshot)
        return;
    FOR_EACH (const Gpu, gpu, c->snapshot->gpus)
        note_board(policy, c, &gpu->id);
    FOR_EACH (const Gpu, gpu, c->snapshot->ignored)
        note_board(policy, c, &gpu->id);
    for (guint i = history->boards->len; i-- > 0;) {
        if (is_forgotten(c, history->boards->pdata[i])) {
            g_ptr_array_remove_index(history->boards, i);
            history->boards_changed = TRUE;
        }
    }
}

void policy_observe(const Policy *policy, Case *c)
{
    g_return_if_fail(policy && c);
    Incident *incident = c->history->incident;

    people_judge_resume(c);
    if (incident) {
        proof_follow_boards(c, incident);
        proof_follow_tests(c, incident);
    }
    if (incident && c->test == TEST_FAILED && !incident->test_failed) {
        incident->test_failed = TRUE;
        incident->reported &= ~(1U << EVENT_TEST_FAILED);
    }
    observe_boards(policy, c);
    observe_faults(policy, c);
}
