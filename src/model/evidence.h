/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What one probe brought back from a node, as raw sections, and the criteria: all that the rules
 * need besides those. Both are saved together.
 */
#pragma once

#include "model/verdict.h"
#include "util/error.h"

/* What is not stated is -1 or NULL. */
typedef struct {
    int nvlinks; /* active links on each GPU */
    int pcie_width;
    int max_temperature_c;
    char *driver_version; /* accepted versions, separated by commas */
    char *vbios_version;  /* likewise */
    char *ignore_gpus;    /* addresses, UUIDs, serials and patterns of models, likewise */
    int ports;            /* fabric ports that are up */
    int port_rate_gbps;
    char *mounts; /* mount points, spelled as in /proc/mounts and separated by commas */
} Expectations;

#define EXPECTATIONS_NONE ((Expectations){ -1, -1, -1, NULL, NULL, NULL, -1, -1, NULL })

/* The kernel log lines that a person has dealt with: those of one boot up to a time stamp. */
typedef struct {
    char *boot_id; /* NULL when nothing is acknowledged */
    double uptime_s;
} LogPosition;

typedef struct {
    /* From the settings and the node's GRES */
    int gpus;         /* GPUs and MIG devices, as Slurm counts them; -1 if not stated */
    char *gres_types; /* those of them that have a type, as in "a100:2,v100:2"; or NULL */
    int boot_grace_s; /* -1 in the output of the standalone probe, which has no settings */
    Expectations expect;
    /* From a finding's code, or "xid.N", to its Severity. Site checks are here as "check-NAME". */
    GHashTable *severities;

    /* From Slurm */
    gboolean registration_refused;
    char *shortage; /* if that is for too few GPUs, the cause for a finding; else NULL */

    /* From the node's history */
    LogPosition acknowledged;
    GPtrArray *boards;  /* GpuId: the board last seen in each slot */
    GPtrArray *lasting; /* the finding_key() of each warning that is a fault if it shows again */
    char *memo;         /* see model/memo.h; may be NULL */
} Criteria;

/* Copies into `to` whatever `from` states. */
void expectations_overlay(Expectations *to, const Expectations *from);
void expectations_clear(Expectations *expect);

/* States nothing, and has no grace after boot. */
Criteria *criteria_new(void);
void criteria_free(Criteria *criteria);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Criteria, criteria_free)

void criteria_set_severity(Criteria *criteria, const char *key, Severity severity);

/* FALSE, leaving `severity` alone, if the site has not chosen one. */
gboolean criteria_get_severity(const Criteria *criteria, const char *key, Severity *severity);

void log_position_set(LogPosition *position, const char *boot_id, double uptime_s);

/* Moves `position` to `to`, unless that is unset, or earlier in the same boot. */
void log_position_advance(LogPosition *position, const LogPosition *to);

#define EVIDENCE_MAX_SECTIONS 1024

/* Sections that several folders read. Each source names its own. */
#define SECTION_HOST "host"           /* lines of uptime=SECONDS, boot_id=ID and cgroup=LINE */
#define SECTION_CHECK_PREFIX "check-" /* a site's check: the section's name is its code */
#define SECTION_COMMANDS "commands"   /* lines of PID COMMAND-LINE */

typedef enum {
    SECTION_DONE,    /* the command ended, with `status` */
    SECTION_TIMEOUT, /* the node says that it ran past its own time limit */
    SECTION_STUCK,   /* not started: an earlier probe's call is still there, past its limit */
    SECTION_CUT,     /* ended before its own limit, because the whole probe ran out of time */
    SECTION_ABSENT,  /* the node has no such program */
    SECTION_BROKEN,  /* its end never arrived; see the evidence's `failure` */
} SectionEnd;

typedef struct {
    char *name;
    SectionEnd end;
    int status; /* -1 unless done */
    int elapsed_ms;
    GString *text; /* both output streams; any bytes, NUL too */
} Section;

typedef struct {
    char *node;
    gint64 taken; /* when the probe ended, in seconds since the epoch */
    gint64 began; /* when it began and read the uptime, or 0; evidence files do not save it */
    /* Why the probe did not run, or did not run to its end; else NULL. Whole sections still hold.
     */
    char *failure;
    CheckerError failure_code; /* the cause of `failure`; evidence files do not save it */
    GPtrArray *sections;
    Criteria *criteria; /* what it was taken for, so that it is judged alike anywhere */
} Evidence;

extern const char *const section_end_names[];

/* With no sections, and criteria that state nothing. */
Evidence *evidence_new(const char *node);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

/* Appends an empty section that is broken until the caller says otherwise. */
Section *evidence_add(Evidence *evidence, const char *name);

/* NULL if the probe did not get to it, or had no reason to run it. */
Section *evidence_section(const Evidence *evidence, const char *name);
