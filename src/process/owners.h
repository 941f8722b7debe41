/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which Slurm job a process is part of, and which processes are part of none. */
#pragma once

#include "model/node.h"
#include "model/process.h"

/*
 * Gives a job to each process that has none yet, or marks it as a leftover. `jobs` holds each Job
 * on the node. If it is NULL they are not known: only cgroups count, and nothing is a leftover.
 */
void owners_assign(const Snapshot *snapshot, const GPtrArray *jobs);

gboolean owners_has_leftovers(const Snapshot *snapshot);
