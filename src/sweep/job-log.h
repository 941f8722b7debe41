/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The job log: a file on the node with a line from each Prolog and Epilog. It knows the jobs that
 * came and went between two sweeps. A full log replaces the one before it, so it stays small.
 */
#pragma once

#include "model/case.h"

/*
 * Adds the line of the job in Slurm's environment. `began` is when the script did, in seconds since
 * the epoch. `c` is the case that the script's own probe judged, or NULL. The caller holds the
 * node's hook lock, and knows from that that state_dir answers.
 */
gboolean job_log_add(const char *state_dir, const char *node, gboolean is_epilog, gint64 began,
                     const Case *c, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * A shell command for the node, which prints the lines about that period for job_lines_parse().
 * With `since_clean`, the period starts anew at each clean probe in it. The caller frees it.
 */
char *job_log_read_command(const char *state_dir, const char *node, gint64 since, gint64 until,
                           gboolean since_clean) G_GNUC_WARN_UNUSED_RESULT;
