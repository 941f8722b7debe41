/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * People at work on a node: they drain it, silence it or reserve it for maintenance, and then hand
 * it back. That is their decision, whatever a probe would prove.
 */
#include "policy/private.h"

#include <string.h>

#include "model/handback.h"
#include "model/test-memo.h"
#include "util/text.h"

/* The memo's group for a notice that waits until a silence has ended. */
#define UNPROVEN "resumed unproven"

static guint state_of(const Case *c)
{
    return c->node->state | (c->silenced ? NODE_MAINTENANCE : 0);
}

/* A node that is DOWN because it reboots, is off or does not answer may come back by itself. */
static gboolean waits_for_person(guint state)
{
    return state & (NODE_DRAIN | NODE_FAIL) ||
           (state & NODE_DOWN && !(state & (NODE_NOT_RESPONDING | NODE_REBOOTING | NODE_OFF)));
}

/* Slurm itself sets DOWN after a crash, and ends the drain of "reboot ASAP". */
static gboolean was_drained_for_work(guint state)
{
    return state & (NODE_DRAIN | NODE_FAIL) && !(state & NODE_REBOOTING);
}

/* A resume of our own drain is noted as its incident closes. */
static void note_other_resume(History *history)
{
    handback_note_resume(&history->memo, RESUMED_OTHER);
    /* A drain for other work says nothing about a test that failed before it. */
    test_memo_forget_failures(&history->memo, TRUE);
    if (history->incident)
        proof_accept_repair(history->incident);
}

void people_follow(const Policy *policy, Case *c, Drop drop)
{
    History *history = c->history;
    guint was = history->last_out.state;
    guint is = state_of(c);
    gboolean is_back = was & NODE_OUT && !(is & NODE_OUT);
    /* A silence may begin and end between two runs. */
    gboolean silence_ended =
        c->silence_ended && handback_note_silence(&history->memo, c->silence_ended);

    if (is_back || was & ~is & NODE_MAINTENANCE)
        handback_note_return(&history->memo, policy->now);
    if (silence_ended || (was | is) & (NODE_OUT | NODE_MAINTENANCE))
        handback_note_work(&history->memo);
    if (is_back && !drop && was_drained_for_work(was) && c->closed->len == 0)
        note_other_resume(history);
    if (is_back && drop)
        handback_cancel(&history->memo, NULL);
    if (silence_ended || was & ~is & NODE_MAINTENANCE ||
        (is_back && !drop && waits_for_person(was)))
        handback_expect(&history->memo);
}

void people_note_sighting(Case *c)
{
    History *history = c->history;
    gint64 start = c->node->controller_start;

    c->has_new_controller |= history->last_out.state && start > history->last_out.controller_start;
    if (state_of(c) & (NODE_OUT | NODE_MAINTENANCE))
        history->last_out = (Sighting){ state_of(c), c->node->boot_time,
                                        start ? start : history->last_out.controller_start };
    else
        history->last_out = (Sighting){ 0 };
    /* While our drain stands, every new line counts in full. */
    if (incident_has_our_drain(history->incident))
        handback_cancel(&history->memo, history->incident->worn);
}

static Event *close_by_person(const Policy *policy, Case *c, const char *note)
{
    Event *event = incident_record(policy, c, EVENT_RESUMED_MANUALLY, "%s", note);

    log_position_advance(&c->history->acknowledged, &c->history->incident->seen);
    handback_note_resume(&c->history->memo, c->history->incident->phase == PHASE_HANDED_OVER
                                                ? RESUMED_OTHER
                                                : RESUMED_OURS);
    test_memo_forget_failures(&c->history->memo, FALSE);
    incident_close(policy, c);
    g_hash_table_remove_all(c->history->warnings);
    return event;
}

void people_resumed(const Policy *policy, Case *c)
{
    close_by_person(policy, c,
                    "Someone resumed it in Slurm, and the repair is not proven. That is taken as "
                    "their decision: it is drained again only if a probe finds a fault.");
}

static void hold_notice(History *history, const Event *event)
{
    g_autoptr(GKeyFile) memo = memo_load(history->memo);

    g_key_file_set_string(memo, UNPROVEN, "cause", event->cause);
    g_key_file_set_string(memo, UNPROVEN, "code", event->code);
    memo_save(memo, &history->memo);
}

void people_judge_resume(Case *c)
{
    for (guint i = c->events_saved; i < c->events->len; i++) {
        Event *event = c->events->pdata[i];

        if (event->kind != EVENT_RESUMED_MANUALLY)
            continue;
        Incident *incident = c->closed->pdata[0];
        proof_follow_boards(c, incident);
        if (proof_is_complete(c, incident) && c->resume_tests->len == 0) {
            event->is_quiet = TRUE;
            text_set(&event->note, "Someone resumed it in Slurm.");
        } else if (c->silenced) {
            hold_notice(c->history, event);
        }
    }
}

void people_report_held(const Policy *policy, Case *c)
{
    if (!c->history->memo || !strstr(c->history->memo, UNPROVEN))
        return;
    g_autoptr(GKeyFile) memo = memo_load(c->history->memo);
    g_autofree char *cause = memo_get_text(memo, UNPROVEN, "cause");
    g_autofree char *code = memo_get_text(memo, UNPROVEN, "code");

    g_key_file_remove_group(memo, UNPROVEN, NULL);
    memo_save(memo, &c->history->memo);
    if (!cause || c->node->state & NODE_OUT)
        return;
    Event *event = event_new(c->node->name, EVENT_BACK_UNPROVEN, cause, policy->now);
    event->code = g_steal_pointer(&code);
    event->note = g_strdup("Someone resumed it in Slurm during its silence or maintenance, and the "
                           "repair was not proven. That is taken as their decision.");
    g_ptr_array_add(c->events, event);
}

void policy_resumed_by_command(const Policy *policy, Case *c, const char *note)
{
    g_return_if_fail(c->history->incident);
    close_by_person(policy, c, note)->is_quiet = TRUE;
    c->node->state &= ~(guint)NODE_OUT;
    people_note_sighting(c);
    handback_note_return(&c->history->memo, policy->now);
    /* If the command has read the log, that was the first probe. */
    if (c->snapshot && c->snapshot->log_end_s >= 0)
        handback_cancel(&c->history->memo, NULL);
    else
        handback_expect(&c->history->memo);
}
