/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A change on a node: a line of its history and, for most kinds, a notice to people. */
#pragma once

#include "model/finding.h"

/* In the order of a digest. The store keeps the names, so the order may change. */
typedef enum {
    EVENT_OVER_CAP,
    EVENT_DRAIN_FAILED,
    EVENT_DRAINED,
    EVENT_WOULD_DRAIN,
    EVENT_LEFT_ALONE, /* faulty, under a drain set by someone else */
    EVENT_NEW_FAULT,  /* on a node that has our drain already */
    EVENT_REPLACE,    /* the fault outlived its reboot */
    EVENT_TEST_FAILED,
    EVENT_REBOOT_FAILED,
    EVENT_RESUME_FAILED,
    EVENT_HANDED_OVER, /* someone edited our reason */
    EVENT_UNKNOWN,
    EVENT_WARNING,
    EVENT_REPAIRED, /* our drain passes, but only a person may resume it */
    EVENT_RECOVERED,
    EVENT_RESUMED,
    /* The rest are for the history alone. */
    EVENT_RESUMED_MANUALLY,
    EVENT_REBOOTED,
    EVENT_BOARD_SWAPPED,
    EVENT_REMOVED, /* Slurm no longer has the node */
    EVENT_KINDS,
} EventKind;

/* All its texts are cleaned. */
typedef struct {
    gint64 time;
    gint64 incident; /* its id, or 0 */
    gint64 since;    /* when that began, or 0; not stored */
    char *node;
    EventKind kind;
    char *code;  /* may be NULL */
    char *cause; /* a few words */
    char *note;  /* one sentence on what was done and why; may be NULL */
    char *text;  /* the paragraph for a digest; NULL if it is not reported */
    GpuId gpu;
} Event;

/* As the store and the JSON spell it. */
const char *event_kind_name(EventKind kind);

/* As notices and tables show it. */
const char *event_kind_label(EventKind kind);

gboolean event_kind_parse(const char *name, EventKind *kind);

/* Whether it gets a notice, besides its line in the history. */
gboolean event_kind_is_reported(EventKind kind);

Event *event_new(const char *node, EventKind kind, const char *cause, gint64 now);
void event_free(Event *event);

/* An empty array that owns its events. */
GPtrArray *event_array_new(void);
