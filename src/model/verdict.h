/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the rules made of one probe of one node. */
#pragma once

#include "model/finding.h"

typedef enum {
    RESULT_OK,
    RESULT_WARNING,
    RESULT_FAULTY,
    RESULT_UNKNOWN,
    RESULT_SKIPPED
} Result;

typedef enum {
    OUTCOME_UNKNOWN,
    OUTCOME_PASS,
    OUTCOME_FAIL
} Outcome;

/* Both strings are static or interned: there are dozens of these for each node. */
typedef struct {
    const char *code;
    Outcome outcome;
    const char *detail; /* why it is unknown, in our own words; else NULL */
} RuleOutcome;

typedef struct {
    Result result;
    char *unknown;       /* why the node could not be judged in full, cleaned; else NULL */
    int expected;        /* GPUs and MIG devices, as Slurm counts them; -1 if not stated */
    int found;           /* the same count from the node; -1 if not known */
    GPtrArray *findings; /* Finding, in the order of the rules */
    GArray *outcomes;    /* RuleOutcome, in the same order */
} Verdict;

const char *result_name(Result result);
const char *outcome_name(Outcome outcome);

Verdict *verdict_new(void);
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
