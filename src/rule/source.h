/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A source of evidence: its part of the probe, its parser, its rules, and what it means that it was
 * read. health/sources.c has the table of them. A source does no I/O and reads no clock.
 */
#pragma once

#include "model/case.h"
#include "model/request.h"
#include "rule/rule.h"

/* Why a source was not read. */
typedef enum {
    GAP_IN_JOB,       /* the probe ran in a job's cgroup */
    GAP_PROBE_FAILED, /* see the snapshot's failure */
    GAP_NO_PROGRAM,   /* the node lacks the program that the source runs */
    GAP_NO_ANSWER,    /* that program failed, or its output cannot be read */
} GapKind;

typedef struct {
    GapKind kind;
    const char *fix; /* static: what "doctor" advises. A failed probe has none. */
} Gap;

/*
 * A kind of kernel line. Both are extended regular expressions that any awk and GRegex read alike:
 * they have no counts in braces, and no backslash but before a slash or a bracket.
 */
typedef struct {
    /*
     * How its message starts. Some other messages start with a process's name of up to 15 bytes,
     * and go on with "[", " (" or ":" and later a file's name. This must match none of those.
     */
    const char *start;
    const char *subject; /* finds what the line is about, such as an address; may be NULL */
} LinePattern;

/* One of the nodes that a run compares. */
typedef struct {
    Case *c;
    gpointer readings; /* NULL if it was not judged */
    gboolean changed;  /* set it to have the node judged again */
} Peer;

/* Any member but the name may be NULL. */
typedef struct {
    const char *name;

    /* Appends its shell functions, and the calls that the request asks for. See probe/probe.sh. */
    void (*write_probe)(GString *script, const Settings *settings, const ProbeRequest *request);
    /* The seconds that those calls may take together, which the probe's budget then allows. */
    gint64 (*probe_time_s)(const Settings *settings, const ProbeRequest *request);
    /* The kernel lines that the node is to send, ended by an empty row. See kernel/kernel.h. */
    const LinePattern *lines;

    /*
     * Reads its sections, of which any may be missing or hold anything. It may add to the snapshot,
     * and returns the readings that only its own functions see. The evidence has its criteria.
     */
    gpointer (*parse)(Snapshot *snapshot, const Evidence *evidence);
    GDestroyNotify free_readings;

    /*
     * Writes into the judge's memo what later probes must know, before any rule runs. It is called
     * again for the same probe when that is judged again, and must then change nothing.
     */
    void (*update_memo)(const Judge *judge, gconstpointer readings);
    /*
     * For what depends on other nodes, or counts sweeps: runs once, after a run's last probe, and
     * may change the readings and the histories' memos. A hook without a store does not call it.
     */
    void (*compare)(Peer *peers, guint count, gint64 now);

    /* Faults, then warnings, then notes, and last a rule with no code. */
    const Rule *rules;
    /* Runs the rules that the settings define, with judge_rule(), after all built-in ones. */
    void (*judge_configured)(Judge *judge, gconstpointer readings);
    /*
     * Each cause that its rules can give, with '#' for a number, ended by NULL. They tell our drain
     * reasons from edited ones. Nodes stay drained across upgrades, so none is ever taken out.
     */
    const char *const *causes;
    /* What to restart for REMEDY_RESTART_SERVICE. */
    const char *service;

    /* Why it was not read, as a new string, which makes the node unknown; NULL if it was read. */
    char *(*find_gap)(gconstpointer readings, Gap *gap);
} Source;

/* For write_probe(): appends a line that ends with the value, quoted for the shell. */
void source_append_quoted(GString *script, const char *start, const char *value);

/* The same for a text that never changes, such as an awk program, which is quoted only once. */
void source_append_program(GString *script, const char *start, const char *program);

/* For write_probe(): runs a shell command on the node, and keeps the last lines of its output. */
void source_append_command(GString *script, const char *section, int limit_s, const char *line);

/* The same in a subshell of the probe, with no limit on the length of the code or its output. */
void source_append_code(GString *script, const char *section, int limit_s, const char *code);
