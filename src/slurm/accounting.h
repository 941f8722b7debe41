/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads past jobs from slurmdbd, in a child process with a deadline. */
#pragma once

#include "model/node.h"

/*
 * A Job for each run that was on a node that is a key of `nodes`, between `from` and `until`. Both
 * are seconds since the epoch, and both count. The caller owns the array, which owns the jobs.
 *
 * A job that was requeued or resized has several runs with the same id. `started` is the same as
 * `launched`, and `ended` is 0 until the run is over. slurmdbd has only the total of a job's GPUs,
 * which is spread over the nodes, each with a weight of 1; it is 0 unless AccountingStorageTRES has
 * gres/gpu. Of the other fields only the ids, `user`, `partition` and `state` are set. slurmdbd
 * hears of a start or an end some seconds late, and its PrivateData may hide other users' jobs.
 *
 * NULL with no error means that slurm.conf names no slurmdbd; no server was asked. The codes of
 * errors are those in controller.h.
 */
GPtrArray *accounting_load_jobs(GHashTable *nodes, gint64 from, gint64 until, gint64 deadline_ms,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;
