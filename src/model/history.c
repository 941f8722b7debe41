/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/history.h"

#include "util/text.h"

const char *const event_kind_names[EVENT_KINDS + 1] = {
    [EVENT_OVER_CAP] = "held by the cap",
    [EVENT_OUTAGE] = "network outage",
    [EVENT_SWEEP_FAILING] = "is failing",
    [EVENT_SWEEP_WORKS] = "works again",
    [EVENT_DRAIN_FAILED] = "drain failed",
    [EVENT_DRAINED] = "drained",
    [EVENT_DRAINED_AGAIN] = "drained again",
    [EVENT_WOULD_DRAIN] = "would drain",
    [EVENT_LEFT_ALONE] = "faulty",
    [EVENT_NEW_FAULT] = "new fault",
    [EVENT_REPLACE] = "needs replacement",
    [EVENT_OUTLIVED] = "still faulty, waits for a person",
    [EVENT_TEST_FAILED] = "test failed",
    [EVENT_REBOOT_FAILED] = "reboot failed",
    [EVENT_RESUME_FAILED] = "resume failed",
    [EVENT_HANDED_OVER] = "left alone",
    [EVENT_UNKNOWN] = "unknown",
    [EVENT_LOG_UNREADABLE] = "kernel log unreadable",
    [EVENT_WARNING] = "warning",
    [EVENT_POWERED_DOWN] = "powered down, waits for a person",
    [EVENT_UNPROVEN] = "repair not proven, waits for a person",
    [EVENT_BACK_UNPROVEN] = "in service, repair not proven",
    [EVENT_REPAIRED] = "recovered, held for a person",
    [EVENT_RECOVERED] = "recovered",
    [EVENT_RESUMED] = "resumed",
    [EVENT_MACHINE_GONE] = "incident closed",
    [EVENT_RESUMED_MANUALLY] = "resumed by hand",
    [EVENT_REBOOTED] = "reboot requested",
    [EVENT_POWERED_UP] = "power-up requested",
    [EVENT_BOARD_SWAPPED] = "board swapped",
    [EVENT_REMOVED] = "removed from Slurm",
};
G_STATIC_ASSERT(EVENT_KINDS <= 32); /* for an incident's `reported` */

const char *event_kind_label(EventKind kind)
{
    /* To people, "held" means only that the cap keeps a node from being drained. */
    return kind == EVENT_REPAIRED ? "recovered, waits for a person" : event_kind_names[kind];
}

gboolean event_kind_closes(EventKind kind)
{
    return kind == EVENT_RECOVERED || kind == EVENT_RESUMED || kind == EVENT_MACHINE_GONE ||
           kind == EVENT_RESUMED_MANUALLY || kind == EVENT_REMOVED;
}

gboolean event_cause_is_past(const Event *event)
{
    return event->code && (event_kind_closes(event->kind) || event->kind == EVENT_BACK_UNPROVEN ||
                           event->kind == EVENT_REPAIRED);
}

const char *event_separator(const Event *event)
{
    return event_cause_is_past(event) ? ", was: " : ": ";
}

char *event_headline(const Event *event)
{
    return g_strconcat(event->node, " ", event_kind_label(event->kind), event_separator(event),
                       event->cause, NULL);
}

static void note_free(gpointer data)
{
    Note *note = data;

    g_free(note->node);
    g_free(note->by);
    g_free(note->text);
    g_free(note);
}

GPtrArray *note_array_new(void)
{
    return g_ptr_array_new_with_free_func(note_free);
}

Event *event_new(const char *node, EventKind kind, const char *cause, gint64 now)
{
    Event *event = g_new0(Event, 1);

    event->time = now;
    event->node = g_strdup(node);
    event->kind = kind;
    event->cause = g_strdup(cause);
    event->gpu.index = -1;
    event->is_quiet = kind >= EVENT_REBOOTED;
    return event;
}

void event_free(Event *event)
{
    if (!event)
        return;
    g_free(event->node);
    g_free(event->code);
    g_free(event->cause);
    g_free(event->note);
    g_free(event->text);
    gpu_id_clear(&event->gpu);
    part_clear(&event->part);
    g_clear_pointer(&event->notes, g_ptr_array_unref);
    g_free(event);
}

void event_set_finding(Event *event, const Finding *finding)
{
    text_set(&event->code, finding->code);
    text_set(&event->cause, finding->cause);
    gpu_id_copy(&event->gpu, &finding->gpu);
    part_copy(&event->part, &finding->part);
}

GPtrArray *event_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
}

const char *const phase_names[PHASE_COUNT + 1] = {
    [PHASE_OPEN] = "open",
    [PHASE_OVER_CAP] = "over the cap",
    [PHASE_DRAINED] = "drained",
    [PHASE_REBOOTING] = "rebooting",
    [PHASE_PROVING] = "proving",
    [PHASE_TESTING] = "testing",
    [PHASE_WAITING] = "waiting for a person",
    [PHASE_NEEDS_REPLACEMENT] = "needs replacement",
    [PHASE_HANDED_OVER] = "handed over",
};

Incident *incident_new(const char *node, Finding *finding, gint64 now)
{
    Incident *incident = g_new0(Incident, 1);

    incident->node = g_strdup(node);
    incident->finding = finding;
    incident->codes = g_strdup(finding->code);
    incident->worn = gpu_id_array_new();
    incident->notes = note_array_new();
    incident->opened = now;
    return incident;
}

void incident_free(Incident *incident)
{
    if (!incident)
        return;
    g_free(incident->node);
    finding_free(incident->finding);
    g_free(incident->codes);
    g_free(incident->reason);
    g_free(incident->last_action);
    g_free(incident->boot_id);
    g_free(incident->seen.boot_id);
    g_ptr_array_unref(incident->worn);
    g_ptr_array_unref(incident->notes);
    g_free(incident->reboot_from);
    g_free(incident);
}

gboolean incident_has_our_drain(const Incident *incident)
{
    return incident_was_drained(incident) && incident->phase != PHASE_HANDED_OVER;
}

gboolean incident_was_drained(const Incident *incident)
{
    return incident && incident->phase != PHASE_OPEN && incident->phase != PHASE_OVER_CAP;
}

History *history_new(const char *node)
{
    History *history = g_new0(History, 1);

    history->node = g_strdup(node);
    history->log_misses = -1;
    history->warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    history->boards = gpu_id_array_new();
    history->runs = test_runs_new();
    return history;
}

void history_free(History *history)
{
    if (!history)
        return;
    g_free(history->node);
    incident_free(history->incident);
    g_hash_table_unref(history->warnings);
    g_free(history->acknowledged.boot_id);
    g_ptr_array_unref(history->boards);
    g_free(history->memo);
    g_ptr_array_unref(history->runs);
    g_free(history);
}

Streak *history_streak(History *history, const char *key)
{
    Streak *streak = g_hash_table_lookup(history->warnings, key);

    if (!streak) {
        streak = g_new0(Streak, 1);
        g_hash_table_insert(history->warnings, g_strdup(key), streak);
    }
    return streak;
}

void silence_free(Silence *silence)
{
    g_free(silence->node);
    g_free(silence->reason);
    g_free(silence->by);
    g_free(silence);
}

void placement_free(Placement *placement)
{
    g_free(placement->node);
    gpu_id_clear(&placement->gpu);
    g_free(placement);
}

void offender_free(Offender *offender)
{
    g_free(offender->node);
    gpu_id_clear(&offender->gpu);
    g_free(offender);
}
