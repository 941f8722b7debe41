/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a rule is, and how it reports. The sources write their rules with this. */
#pragma once

#include "model/evidence.h"
#include "model/memo.h"
#include "model/snapshot.h"
#include "model/verdict.h"

#define CODE_GPU_MISSING "gpu-missing"
#define CODE_GPU_GONE "gpu-gone"

enum {
    /* The consecutive sweeps in which a warning with RULE_ESCALATES must show to become a fault. */
    ESCALATE_AFTER_SWEEPS = 3
};

typedef struct Judge Judge;

/* What a rule made of one GPU. */
typedef enum {
    GPU_JUDGED,     /* it passed, or a finding was reported */
    GPU_NO_READING, /* this matters unless the GPU's model has no such reading */
    GPU_EXEMPT,     /* the rule cannot apply to it */
} GpuAnswer;

typedef enum {
    RULE_BOOT_GRACE = 1 << 0, /* soon after boot its fault makes the node unknown */
    RULE_NEEDS_BOOT = 1 << 1, /* a clean reading proves no repair until the node has rebooted */
    RULE_ESCALATES = 1 << 2,  /* its warning becomes a fault when it lasts */
    RULE_BLINDS = 1 << 3,     /* its finding is the reason why other readings are missing */
    RULE_BY_CAUSE = 1 << 4,   /* its findings differ by their causes, and not by their GPUs */
    RULE_AT_ONCE = 1 << 5,    /* its warning is reported without waiting for a second sweep */
    RULE_LOGGED = 1 << 6,     /* its evidence is a kernel log line, which may leave the log */
    RULE_NO_BOARD = 1 << 7,   /* no new GPU would help, even if a reboot does not */
    RULE_NO_PROOF = 1 << 8,   /* no probe can prove its repair, so only a person ends its fault */
    RULE_OUTAGE = 1 << 9,     /* a switch can cause its finding, on many nodes at once */
    RULE_LEARNED = 1 << 10,   /* it passes unless the history knows the port that its cause names */
    RULE_NEEDS_PART = 1 << 11, /* a reboot clears its line, but its part must be back too */
    RULE_TESTED = 1 << 12,     /* a load test found it, and only that test can prove its repair */
    RULE_HEAT = 1 << 13, /* a load test can cause its finding, so it is not judged under one */
} RuleTraits;

/* A rule fails by reporting. It passes unless it does that or calls judge_unknown(). */
typedef struct {
    const char *code;
    Severity severity;
    Remedy remedy;
    unsigned traits;
    int variant; /* for a function that serves several rules */
    void (*judge_node)(Judge *judge);
    GpuAnswer (*judge_gpu)(Judge *judge, const Gpu *gpu); /* for each GPU that has readings */
    const char *advice;                                   /* NULL: the usual words for the remedy */
} Rule;

struct Judge {
    const Snapshot *snapshot;
    const Criteria *criteria;
    Verdict *verdict;
    GKeyFile *memo; /* the criteria's, as the sources have updated it for this probe */

    /* Of the rule at hand. */
    const Rule *rule;
    gconstpointer readings; /* what its source's parser returned */
    gboolean blinds;        /* a finding above a note explains why other readings are missing */
    gboolean failed;
    const char *unknown;
    int reported[SEVERITY_FAULT + 1];
};

/* What a rule saw. Only the cause is required. */
typedef struct {
    const char *cause;  /* our own words and checked numbers; the GPU's address is added */
    const GpuId *gpu;   /* the message then starts with the GPU's name */
    const GpuId *about; /* in place of that: the finding's GPU, which the texts do not start with */
    const Part *part;   /* or another part, whose name and address are used as a GPU's are */
    const char *evidence;
    LineTimes logged;    /* if kernel lines say when it happened */
    const char *setting; /* a key of the site's severities that overrides the rule's code */
    Remedy remedy;       /* with its usual advice, in place of the rule's */
    gboolean no_remedy;  /* the rule's would not help */
    const char *advice;  /* in place of any other */
    Severity severity; /* unless SEVERITY_IGNORE, in place of the rule's; the site's overrides it */
    Severity at_most;  /* unless SEVERITY_IGNORE, a limit on the severity */
} Sign;

/* Runs a rule on its source's readings, and adds its findings and its outcome to the verdict. */
void judge_rule(Judge *judge, const Rule *rule, gconstpointer readings);

/* Reports a finding with the severity that the site wants. The text says what happened. */
void judge_report(Judge *judge, const Sign *sign, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The rule cannot pass, for a reason that is a static string. */
void judge_unknown(Judge *judge, const char *why);

/* Whether the two are different GPUs of the same model. */
gboolean judge_are_twins(const Gpu *gpu, const Gpu *other);

/* Whether a board that was seen before is among the snapshot's GPUs, in any slot, or is ignored. */
gboolean judge_has_board(const Snapshot *snapshot, const GpuId *board);
