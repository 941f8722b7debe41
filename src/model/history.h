/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is stored of a node from one sweep to the next: its events, its incident, its streaks and
 * its boards. Times are seconds since the epoch.
 */
#pragma once

#include "model/evidence.h"
#include "model/load-test.h"
#include "model/node.h"
#include "model/verdict.h"

/* In the order of a digest. The store keeps the names, so the order may change. */
typedef enum {
    EVENT_OVER_CAP,
    EVENT_OUTAGE,        /* ports of several nodes went down or flapped in one sweep */
    EVENT_SWEEP_FAILING, /* these two kinds are about no node; see EVENT_SUBJECT_SWEEP */
    EVENT_SWEEP_WORKS,
    EVENT_DRAIN_FAILED,
    EVENT_DRAINED,
    EVENT_DRAINED_AGAIN, /* Slurm had dropped our drain */
    EVENT_WOULD_DRAIN,
    EVENT_LEFT_ALONE, /* faulty, under a drain set by someone else */
    EVENT_NEW_FAULT,  /* on a node that has our drain already */
    EVENT_REPLACE,    /* a hardware fault outlived its reboot */
    EVENT_OUTLIVED,   /* any other fault did */
    EVENT_TEST_FAILED,
    EVENT_REBOOT_FAILED,
    EVENT_RESUME_FAILED,
    EVENT_HANDED_OVER, /* someone edited our reason */
    EVENT_UNKNOWN,
    EVENT_LOG_UNREADABLE, /* the kernel log was read before, and cannot be now */
    EVENT_WARNING,
    EVENT_POWERED_DOWN,  /* with our drain, so it cannot be probed */
    EVENT_UNPROVEN,      /* the fault no longer shows, and that proves no repair */
    EVENT_BACK_UNPROVEN, /* after a silence, in which a person resumed it without proof */
    EVENT_REPAIRED,      /* our drain passes, but only a person may resume it */
    EVENT_RECOVERED,
    EVENT_RESUMED,
    EVENT_MACHINE_GONE, /* a CLOUD node was powered down */
    EVENT_RESUMED_MANUALLY,
    /* The rest are for the history alone. */
    EVENT_REBOOTED,
    EVENT_POWERED_UP,
    EVENT_BOARD_SWAPPED,
    EVENT_REMOVED, /* Slurm no longer has the node */
    EVENT_KINDS,
} EventKind;

/* What stands in the node's place in an event about the sweep itself. */
#define EVENT_SUBJECT_SWEEP "sweep"

/* What a person has attached to an incident, such as a ticket's number. Its texts are cleaned. */
typedef struct {
    gint64 time;
    gint64 incident;
    char *node;
    char *by;
    char *text;
} Note;

/* An empty array that owns its notes. */
GPtrArray *note_array_new(void);

/* A change on a node: a line of its history, and mostly a notice too. Its texts are cleaned. */
typedef struct {
    gint64 time;
    gint64 incident; /* its id, or 0 */
    gint64 since;    /* when that began, or 0; stored with the incident */
    char *node;
    EventKind kind;
    char *code;  /* may be NULL */
    char *cause; /* a few words */
    char *note;  /* one sentence on what was done and why; may be NULL */
    char *text;  /* the paragraph for a digest; NULL if it is not reported */
    GpuId gpu;
    Part part;
    GPtrArray *notes;  /* Note: those of its incident, while its digest is written; else NULL */
    gboolean is_quiet; /* it gets no notice; not stored, like the next */
    gboolean is_muted; /* that is for flapping, so "sweep --quiet" leaves it out too */
} Event;

/* As the store and the JSON spell it. */
extern const char *const event_kind_names[];

/* As notices and tables show it. */
const char *event_kind_label(EventKind kind);

/* Whether its incident closes with it. */
gboolean event_kind_closes(EventKind kind);

/* Whether its cause is a fault that has gone: "resumed: GPU lost" would read like a new one. */
gboolean event_cause_is_past(const Event *event);

/* What stands between its label and its cause: ": ", or ", was: " if that is past. */
const char *event_separator(const Event *event);

/* As in "gpu017 drained: GPU lost". The caller frees it. */
char *event_headline(const Event *event) G_GNUC_WARN_UNUSED_RESULT;

Event *event_new(const char *node, EventKind kind, const char *cause, gint64 now);
void event_free(Event *event);

/* Gives it the finding's code, cause, GPU and part. */
void event_set_finding(Event *event, const Finding *finding);

/* An empty array that owns its events. */
GPtrArray *event_array_new(void);

/* Something to do to a node. The store keeps these numbers. */
typedef enum {
    ACT_NONE = 0,
    ACT_DRAIN = 1,
    ACT_UNDRAIN = 2,
    ACT_RESUME = 3, /* the wider change that a DOWN node needs */
    ACT_REBOOT = 4,
    ACT_TEST = 5,
    ACT_PUT_BACK = 6, /* our drain, which Slurm dropped */
    ACT_POWER_UP = 7,
} Act;

/* How Slurm came to drop a drain, or its reason. The store keeps these numbers. */
typedef enum {
    DROP_NONE = 0,
    DROP_RESTART = 1,
    DROP_POWER = 2,
    DROP_REBOOT = 3,
    DROP_OUR_POWER_UP = 4,
    DROP_SLOW_BOOT = 5,
} Drop;

/*
 * Where an incident stands. gpu-checker(8) has the diagram, and only policy/incident.c changes it.
 * The store keeps the names.
 */
typedef enum {
    /* The node does not have our drain. */
    PHASE_OPEN,
    PHASE_OVER_CAP,
    /* It has our drain. */
    PHASE_DRAINED,
    PHASE_REBOOTING,
    PHASE_PROVING, /* it reads clean, and its passes are counted */
    PHASE_TESTING, /* the latest run of test_command counts */
    PHASE_WAITING, /* the sweep may not resume it */
    PHASE_NEEDS_REPLACEMENT,
    /* It had our drain, and someone has changed the reason. */
    PHASE_HANDED_OVER,
    PHASE_COUNT
} Phase;

/* One period of trouble on a node, from its first confirmed fault until the node is back. */
typedef struct {
    gint64 id; /* 0 until it is stored */
    char *node;
    int gpus; /* on the node: what a drain takes out of service */
    Phase phase;
    gint64 opened;
    gint64 closed;
    gboolean unselected; /* the settings no longer select the node, so no sweep checks it */

    /* The fault */
    Finding *finding; /* the one that names the incident */
    char *codes;   /* its faults as CODE@PLACE, between spaces; with "-" first if a boot ended it */
    char *boot_id; /* in which a fault was last seen; "" for an earlier boot, NULL if not known */
    LogPosition seen; /* how far the kernel log went when we last judged the node */
    GPtrArray *worn;  /* GpuId: the boards to replace; one without an address stands for any */

    /* Our drain */
    gint64 drained;     /* when; 0 if the node never had it */
    char *reason;       /* NULL unless the node has it */
    gint64 reason_time; /* Slurm's for that reason, by its own clock; 0 if not yet known */
    gboolean adopted;   /* it was found in Slurm, and is not yet in the history's events */
    Drop dropped;       /* unless DROP_NONE, the node lacks it until it is put back */
    gboolean was_put_back;
    gboolean was_handed_over; /* and Slurm dropped that drain, so only a person may resume it */

    /* Recorded before acting, and cleared with the result */
    Act intent;
    gint64 intended;

    /* Recovery */
    gint64 rebooted;     /* when we asked for its one reboot, or 0 */
    char *reboot_from;   /* the boot that was to end then */
    gboolean outlived;   /* a fault that is not the hardware's was still there after that reboot */
    gboolean powered_up; /* we have asked for its one power-up */
    int passes;
    gint64 passing_since;
    int tests; /* started so far */
    gboolean test_failed;
    gboolean over_limit; /* the node had reached max_per_week, so a person must resume it */

    /* For people. These keep a notice from repeating, and decide nothing else. */
    guint reported;      /* 1 << EventKind */
    gint64 cap_reported; /* when its latest notice of the cap was written */
    char *last_action;   /* what the last sweep did or waited for, in words */
    GPtrArray *notes;    /* Note, oldest first; only read, and never saved with the incident */
} Incident;

/* A warning that has shown in the latest sweeps, or their own failure. */
typedef struct {
    int sweeps;
    gboolean reported;
} Streak;

typedef struct {
    char *node;
    Incident *incident; /* the open one, or NULL */
    int unknown_sweeps;
    gboolean unknown_reported;
    int log_misses;       /* sweeps since the kernel log was read; -1 if never, or once reported */
    GHashTable *warnings; /* from a finding_key() to a Streak */
    LogPosition acknowledged;
    Sighting last_out;
    int resumes;             /* by us, in the last week */
    GPtrArray *boards;       /* GpuId: the board last seen in each slot */
    gboolean boards_changed; /* since they were read from the store */
    char *memo;              /* see model/memo.h; may be NULL */
    /* TestRun, oldest first: those that are running or have a folder, or ended in the incident. */
    GPtrArray *runs;
} History;

/* Planned work on a node. */
typedef struct {
    char *node;
    gint64 until;
    char *reason; /* may be NULL */
    char *by;
} Silence;

/* A time during which a board sat in a slot. */
typedef struct {
    char *node;
    GpuId gpu;
    gint64 since;
    gint64 until; /* 0 while it is there */
} Placement;

/* A node, or a GPU and its latest node, with what it has cost. */
typedef struct {
    char *node;
    GpuId gpu;
    int faults;
    double gpu_hours_lost;
} Offender;

/* Takes the finding. */
Incident *incident_new(const char *node, Finding *finding, gint64 now);
void incident_free(Incident *incident);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Incident, incident_free)

/* Whether the node has the incident's drain, or is to get it back. FALSE for NULL, as the next. */
gboolean incident_has_our_drain(const Incident *incident);

/* Whether it has or had. */
gboolean incident_was_drained(const Incident *incident);

extern const char *const phase_names[];

History *history_new(const char *node);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* The streak under that key, which starts at nothing if there was none. */
Streak *history_streak(History *history, const char *key);

void silence_free(Silence *silence);
void placement_free(Placement *placement);
void offender_free(Offender *offender);
