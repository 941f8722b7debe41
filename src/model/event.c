/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/event.h"

#include "util/text.h"

static const char *const kind_names[EVENT_KINDS + 1] = {
    [EVENT_OVER_CAP] = "held by the cap",
    [EVENT_DRAIN_FAILED] = "drain failed",
    [EVENT_DRAINED] = "drained",
    [EVENT_WOULD_DRAIN] = "would drain",
    [EVENT_LEFT_ALONE] = "faulty",
    [EVENT_NEW_FAULT] = "new fault",
    [EVENT_REPLACE] = "needs replacement",
    [EVENT_TEST_FAILED] = "test failed",
    [EVENT_REBOOT_FAILED] = "reboot failed",
    [EVENT_RESUME_FAILED] = "resume failed",
    [EVENT_HANDED_OVER] = "left alone",
    [EVENT_UNKNOWN] = "unknown",
    [EVENT_WARNING] = "warning",
    [EVENT_REPAIRED] = "recovered, held for a person",
    [EVENT_RECOVERED] = "recovered",
    [EVENT_RESUMED] = "resumed",
    [EVENT_RESUMED_MANUALLY] = "resumed by hand",
    [EVENT_REBOOTED] = "reboot requested",
    [EVENT_BOARD_SWAPPED] = "board swapped",
    [EVENT_REMOVED] = "removed from Slurm",
};

const char *event_kind_name(EventKind kind)
{
    return kind_names[kind];
}

const char *event_kind_label(EventKind kind)
{
    if (kind == EVENT_OVER_CAP)
        return "over the cap";
    if (kind == EVENT_REPAIRED)
        return "recovered, waits for a person";
    return kind_names[kind];
}

gboolean event_kind_parse(const char *name, EventKind *kind)
{
    int index = text_index(kind_names, name);

    if (index >= 0)
        *kind = (EventKind)index;
    return index >= 0;
}

gboolean event_kind_is_reported(EventKind kind)
{
    return kind < EVENT_RESUMED_MANUALLY;
}

Event *event_new(const char *node, EventKind kind, const char *cause, gint64 now)
{
    Event *event = g_new0(Event, 1);

    event->time = now;
    event->node = g_strdup(node);
    event->kind = kind;
    event->cause = g_strdup(cause);
    event->gpu.index = -1;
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
    g_free(event);
}

GPtrArray *event_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
}
