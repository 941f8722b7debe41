/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the probe failed to see, and whether the node can be judged without it. */
#pragma once

#include "health/judge.h"

/* The command behind one of the calls, for messages. */
const char *coverage_command(SmiCall which);

/* What became of a command, as a new phrase that starts with its name. */
char *coverage_describe(const char *command, const Call *call);

/* GPUs and MIG devices, as Slurm counts them; -1 without a list that can be trusted. */
int coverage_count(const Snapshot *snapshot);

/* Why the GPUs were not checked, as a new string; NULL if they were. */
char *coverage_gap(const Snapshot *snapshot);

/* Notes the optional readings that a node which was checked did not give. */
void rule_reading_missing(Judge *judge);
