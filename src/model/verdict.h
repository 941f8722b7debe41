/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the rules made of one probe of one node: its findings, and its result. */
#pragma once

#include "util/array.h"

typedef enum { SEVERITY_IGNORE, SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_FAULT } Severity;

typedef enum {
    REMEDY_NONE,
    REMEDY_RESET,
    REMEDY_REBOOT,
    REMEDY_REPLACE,
    REMEDY_RESTART_SERVICE,
} Remedy;

/* Which GPU. What is not known is NULL, or -1 for the index. */
typedef struct {
    int index;
    char *pci; /* spelled 0000:3b:00.0 */
    char *uuid;
    char *serial;
} GpuId;

/* Which other part of a node, such as a port or a memory module. Either may be NULL. */
typedef struct {
    char *name; /* as the node's own tools show it, cleaned */
    char *pci;
} Part;

/* When the kernel lines behind a finding were logged, in seconds since the boot. */
typedef struct {
    gint64 count;   /* 0 if there are none, or if they have no time stamps */
    double first_s; /* -1 if the probe has left that line out */
    double last_s;
} LineTimes;

typedef struct {
    char *code; /* lower-case letters, digits and dashes */
    Severity severity;
    Remedy remedy;
    GpuId gpu;
    Part part;
    char *cause;      /* a few of our own words and numbers, fit for a drain reason or a subject */
    char *message;    /* what happened and what to do, as one line that text_clean() leaves alone */
    char *summary;    /* the message without its advice; NULL if only the message was stored */
    char *evidence;   /* the cleaned lines or readings behind it, or NULL */
    LineTimes logged; /* not stored */
    gboolean needs_boot;    /* a clean reading proves no repair until the node has rebooted */
    gboolean escalates;     /* a warning that becomes a fault when it lasts */
    gboolean is_doubted;    /* it would be more severe, but its evidence may be out of date */
    gboolean by_cause;      /* its code covers many causes, which are different findings */
    gboolean may_be_outage; /* the same on many nodes at once would not be their fault */
} Finding;

/* The names of each enum, as JSON and the files spell them. NULL ends those that are also read. */
extern const char *const severity_names[];
extern const char *const remedy_names[];

/* Replaces what `to` holds with a copy of `from`. */
void gpu_id_copy(GpuId *to, const GpuId *from);
void gpu_id_clear(GpuId *id);
gboolean gpu_id_is_known(const GpuId *id);

/* By the first of the address, the UUID and the index that both have. */
gboolean gpu_id_matches(const GpuId *a, const GpuId *b);

/* Whether a UUID or a serial number shows that these are two boards. */
gboolean gpu_id_differs(const GpuId *a, const GpuId *b);

/* Copies the address, UUID and serial that `id` lacks, unless `known` is NULL or another board. */
void gpu_id_fill_in(GpuId *id, const GpuId *known);

/* An empty array that owns its GpuIds. */
GPtrArray *gpu_id_array_new(void) G_GNUC_WARN_UNUSED_RESULT;

/* Adds a copy. */
void gpu_id_array_add(GPtrArray *ids, const GpuId *id);

/* The one at that address, which may be NULL; or NULL. */
GpuId *gpu_id_array_find(const GPtrArray *ids, const char *pci);

/* Boards, which have an address and a UUID, as a group of a key file. FALSE if it is damaged. */
void gpu_id_array_write(const GPtrArray *boards, GKeyFile *file);
gboolean gpu_id_array_read(GPtrArray *boards, GKeyFile *file);

void part_copy(Part *to, const Part *from);
void part_clear(Part *part);

/* As in "mlx5_3 port 1 (0000:1a:00.0)", for the caller to free; NULL if there is no name. */
char *part_describe(const Part *part) G_GNUC_WARN_UNUSED_RESULT;

void line_times_add(LineTimes *to, LineTimes more);

/* A finding about no GPU in particular, with its texts still NULL. */
Finding *finding_new(const char *code, Severity severity, Remedy remedy);

/* Where it is, as one word that may be empty: an address if it has one. The caller frees it. */
char *finding_place(const Finding *finding) G_GNUC_WARN_UNUSED_RESULT;

/* What makes it the same finding from one sweep to the next. The caller frees it. */
char *finding_key(const Finding *finding) G_GNUC_WARN_UNUSED_RESULT;

Finding *finding_copy(const Finding *finding);
void finding_free(Finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_free)

typedef enum { RESULT_OK, RESULT_WARNING, RESULT_FAULTY, RESULT_UNKNOWN, RESULT_SKIPPED } Result;

typedef enum { OUTCOME_UNKNOWN, OUTCOME_PASS, OUTCOME_FAIL } Outcome;

/* Both strings are static or interned: there are dozens of these for each node. */
typedef struct {
    const char *code;
    Outcome outcome;
    const char *detail; /* why it is unknown, in our own words; else NULL */
} RuleOutcome;

typedef struct {
    Result result;
    char *unknown;       /* why the node could not be judged in full, cleaned; else NULL */
    gboolean unread;     /* some GPU was not read, even if a lowered severity leaves a warning */
    int expected;        /* GPUs and MIG devices, as Slurm counts them; -1 if not stated */
    int found;           /* the same count from the node; -1 if not known */
    GPtrArray *findings; /* Finding, in the order of the rules */
    GArray *outcomes;    /* RuleOutcome, in the same order */
    char *memo;          /* for the node's next probe; see model/memo.h */
    GPtrArray *resets;   /* the address of each GPU whose reset this probe is the first to prove */
} Verdict;

extern const char *const result_names[];
extern const char *const outcome_names[];

Verdict *verdict_new(int expected, int found);
void verdict_free(Verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdict, verdict_free)

/* Sets the result from the findings and `unknown`: faulty, else unknown, else warning, else ok. */
void verdict_conclude(Verdict *verdict);

/* The first finding of that severity, or NULL. */
Finding *verdict_first(const Verdict *verdict, Severity severity);

/* The first finding with that code and at least that severity, or NULL. */
Finding *verdict_find(const Verdict *verdict, const char *code, Severity at_least);

/* Unknown too for a rule that was not run. */
Outcome verdict_outcome(const Verdict *verdict, const char *code);
