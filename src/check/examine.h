/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a node to its verdict: probe, parse, judge, and probe again to confirm a fault. */
#pragma once

#include "check/run.h"

/*
 * Probes and judges every case that is not skipped, many at once. Of a skipped node that we
 * drained it reads just the kernel log, to know which lines are settled if a person resumes it.
 * Where Slurm says which jobs run, it also traces the processes to them.
 */
gboolean examine_cases(Run *run, gboolean confirm, GError **error);

/* One probe of one node, with its criteria. A budget of 0 leaves it to the settings. */
Evidence *examine_probe(const Run *run, const Node *node, int budget_s, GError **error);

/* Judges by the evidence's own criteria. A second call for a case confirms its fault, or doubts. */
void examine_judge(Case *c, const Evidence *evidence);

/* Judges the same snapshot once more is known. A fault that has gone is no longer confirmed. */
void examine_judge_again(const Run *run, Case *c);

/* FALSE, with an error that gives one node's cause, if nodes were probed and none was reached. */
gboolean examine_reached_any(const Run *run, GError **error);
