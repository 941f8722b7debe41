/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Squares the processes that the probes found with Slurm's jobs and the site's users. */
#pragma once

#include "check/run.h"
#include "model/process.h"

/* From a node's name to an array of its Jobs, which must outlive it. NULL gives NULL. */
GHashTable *holders_index(const GPtrArray *jobs);

/* Gives the case's processes their jobs. With no index, the jobs are not known. */
void holders_assign(const Case *c, GHashTable *index);

/*
 * A job may have started since the jobs were read, so this asks Slurm again about every leftover,
 * and names its user. Gives each Case that had any; the caller owns the array alone.
 */
GPtrArray *holders_recheck(Run *run);

/* Names the users of the processes of those cases. */
void holders_identify(const Run *run, const GPtrArray *cases);
