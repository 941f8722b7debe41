/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a rule is, and how it reports. Private to the rules; others use rules.h. */
#pragma once

#include "model/criteria.h"
#include "model/snapshot.h"
#include "model/verdict.h"

typedef struct Judge Judge;

/* What a rule made of one GPU. */
typedef enum {
    GPU_JUDGED,     /* it passed, or a finding was reported */
    GPU_NO_READING, /* this matters unless the GPU's model has no such reading */
    GPU_EXEMPT,     /* the rule cannot apply to it */
} GpuAnswer;

typedef enum {
    RULE_BOOT_GRACE = 1 << 0, /* soon after boot its fault makes the node unknown */
    RULE_NEEDS_BOOT = 1 << 1,
    RULE_ESCALATES = 1 << 2,
    RULE_BLINDS = 1 << 3, /* its finding is the reason why other readings are missing */
} RuleTraits;

/* A rule fails by reporting. It passes unless it does that or calls judge_unknown(). */
typedef struct {
    const char *code;
    Severity severity;
    Remedy remedy;
    unsigned traits;
    void (*judge_node)(Judge *judge);
    GpuAnswer (*judge_gpu)(Judge *judge, const Gpu *gpu); /* for each GPU that has readings */
    const char *advice;                                   /* NULL: the usual words for the remedy */
} Rule;

struct Judge {
    const Snapshot *snapshot;
    const Criteria *criteria;
    const LogPosition *settled;
    Verdict *verdict;
    gboolean blinded; /* a finding above a note explains the missing readings */

    /* Of the rule at hand. */
    const Rule *rule;
    gboolean failed;
    const char *unknown;
    int reported[SEVERITY_FAULT + 1];
};

/* What a rule saw. Only the cause is required. */
typedef struct {
    const char *cause; /* our own words and checked numbers; the GPU's address is added */
    const GpuId *gpu;  /* the message then starts with the GPU's name */
    const char *evidence;
    const char *setting; /* a key of the site's severities that outranks the rule's code */
    Remedy remedy;       /* with its usual advice, in place of the rule's */
    const char *advice;  /* in place of any other */
    Severity at_most;    /* unless SEVERITY_IGNORE, a cap on the severity */
} Sign;

/* Runs the rule, and adds its findings and its outcome to the verdict. */
void judge_rule(Judge *judge, const Rule *rule);

/* Reports a finding with the severity that the site wants. The text says what happened. */
void judge_report(Judge *judge, const Sign *sign, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The rule cannot pass, for a reason that is a static string. */
void judge_unknown(Judge *judge, const char *why);

/* A whole rule for a reading that is bad when set. */
GpuAnswer judge_flag(Judge *judge, const Gpu *gpu, Flag flag, const char *cause,
                     const char *evidence, const char *what);

/* Whether the two are different GPUs of the same model. */
gboolean judge_are_twins(const Gpu *gpu, const Gpu *other);
