/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Warnings and unknown results count only when they last, and are then told once. */
#include "policy/parts.h"

#include <string.h>

#include "rule/rule.h"

enum {
    WARNING_TOLD_AFTER = 2,
    UNKNOWN_TOLD_AFTER = 3
};

void policy_add_history(const History *history, Criteria *criteria)
{
    GHashTableIter iter;
    gpointer key = NULL;
    gpointer streak = NULL;

    g_return_if_fail(history && criteria);

    log_position_set(&criteria->acknowledged, history->acknowledged.boot_id,
                     history->acknowledged.uptime_s);
    for (guint i = 0; i < history->gpus->len; i++)
        gpu_id_array_add(criteria->boards, history->gpus->pdata[i]);
    g_hash_table_iter_init(&iter, history->warnings);
    while (g_hash_table_iter_next(&iter, &key, &streak)) {
        if (((const Streak *)streak)->sweeps + 1 >= ESCALATE_AFTER_SWEEPS)
            g_ptr_array_add(criteria->lasting, g_strdup(key));
    }
}

/* A sweep that could not tell breaks a run, but does not make a told warning news again. */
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
        if (!streak->told ||
            (verdict_outcome(c->verdict, code) != OUTCOME_UNKNOWN && !c->verdict->unknown))
            g_hash_table_iter_remove(&iter);
        else if (streak->sweeps < ESCALATE_AFTER_SWEEPS)
            streak->sweeps = 0;
    }
}

static void observe_warnings(const Policy *policy, Case *c)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Finding *news = NULL;
    Event *event = NULL;

    for (guint i = 0; i < c->verdict->findings->len; i++) {
        const Finding *finding = c->verdict->findings->pdata[i];
        g_autofree char *key = finding_key(finding);
        Streak *streak = NULL;

        if ((finding->severity != SEVERITY_WARNING && !finding->escalates) ||
            !g_hash_table_add(seen, g_strdup(key)))
            continue;
        streak = history_streak(c->history, key);
        streak->sweeps = MIN(streak->sweeps + 1, ESCALATE_AFTER_SWEEPS);
        /* An incident's own notices list the node's warnings. */
        if (streak->sweeps >= WARNING_TOLD_AFTER && !streak->told && !c->history->incident) {
            streak->told = TRUE;
            news = news ? news : finding;
        }
    }
    end_streaks(c, seen);
    if (!news)
        return;
    event = event_new(c->node->name, EVENT_WARNING, news->cause, policy->now);
    event->code = g_strdup(news->code);
    gpu_id_copy(&event->gpu, &news->gpu);
    g_ptr_array_add(c->events, event);
}

/* A drained node that reads clean is no better known if the rule that drained it has no answer. */
static char *why_unknown(const Case *c)
{
    const Incident *incident = c->history->incident;

    if (c->verdict->result == RESULT_UNKNOWN)
        return g_strdup(c->verdict->unknown);
    if (c->verdict->result != RESULT_FAULTY && incident && incident->reason &&
        verdict_outcome(c->verdict, incident->finding->code) == OUTCOME_UNKNOWN)
        return g_strdup_printf("the rule %s, which drained it, has no answer",
                               incident->finding->code);
    return NULL;
}

static void observe_unknown(const Policy *policy, Case *c)
{
    History *history = c->history;
    g_autofree char *why = why_unknown(c);
    Event *event = NULL;

    if (!why) {
        if (history->unknown_told && !history->incident && c->verdict->result != RESULT_FAULTY)
            event = event_new(c->node->name, EVENT_RECOVERED, "can be checked again", policy->now);
        history->unknown_sweeps = 0;
        history->unknown_told = FALSE;
    } else {
        history->unknown_sweeps = MIN(history->unknown_sweeps + 1, UNKNOWN_TOLD_AFTER);
        if (history->unknown_sweeps == UNKNOWN_TOLD_AFTER && !history->unknown_told &&
            !(c->node->state & NODE_DOWN)) {
            history->unknown_told = TRUE;
            event = event_new(c->node->name, EVENT_UNKNOWN, why, policy->now);
            event->note = g_strdup_printf("It could not be checked in %d sweeps running, so nobody "
                                          "knows whether its GPUs work. That drains no node.",
                                          UNKNOWN_TOLD_AFTER);
        }
    }
    if (event)
        g_ptr_array_add(c->events, event);
}

void streaks_observe(const Policy *policy, Case *c)
{
    if (!c->verdict) {
        c->history->unknown_sweeps = 0;
        return;
    }
    observe_warnings(policy, c);
    observe_unknown(policy, c);
}
