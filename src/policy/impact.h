/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides when each new fault happened, and which jobs it hit. */
#pragma once

#include "model/case.h"
#include "model/impact.h"
#include "model/job-line.h"

/* How far a kernel line's time may be off, by the rounding of the clocks that it is found from. */
#define IMPACT_SLACK_S 3

/* When (impact-times.c) */

/*
 * An Impact, without hits, for each fault of the case's incident that the `known` ones lack, and
 * for each of those that the kernel has logged again, or whose job log can now be read. The caller
 * owns them. `probed` is when a probe last showed no other fault, or 0; then `since` may be 0 until
 * impact_narrow().
 */
GPtrArray *impacts_find(const Case *c, const GPtrArray *known,
                        gint64 probed) G_GNUC_WARN_UNUSED_RESULT;

/* Narrows the period by the probes of Prologs and Epilogs. `lines` holds JobLine. */
void impact_narrow(Impact *impact, const GArray *lines);

/* Which jobs (impact-jobs.c). `runs` holds each NodeRun of one node, with no run twice. */

/*
 * Adds what Slurm said at the time `now` of a job, in whose nodes this one has that place. Only
 * slurmctld `is_current`: slurmdbd may have missed the job's end, and need not count GPUs.
 */
void node_runs_add_job(GPtrArray *runs, const Job *job, guint place, gboolean is_current,
                       gint64 now);

/* Adds the node's job log. This comes after Slurm's jobs, since a line may lack the job's start. */
void node_runs_add_lines(GPtrArray *runs, const GArray *lines);

/* Notes the GPUs on which the probe saw the running jobs. */
void node_runs_add_processes(GPtrArray *runs, const Snapshot *snapshot);

/*
 * Fills in the hits of the case's new `impacts`. For those since `mail_since`, a mail is due for
 * each run that the `known` ones have not hit.
 */
void impacts_match(const GPtrArray *impacts, const GPtrArray *known, const GPtrArray *runs,
                   int node_gpus, gint64 mail_since);
