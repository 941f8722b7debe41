/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our drain reasons, "CAUSE [gpu-checker:CODE]". Slurm's copy is the record of whose a drain is. */
#pragma once

#include "model/finding.h"
#include "model/node.h"

/* The caller frees it. */
char *reason_format(const Finding *finding);

/*
 * The reason as we wrote it, less what Slurm appended, if the node bears our drain; else NULL.
 * A reason that a person edited is not ours. The caller frees it.
 */
char *reason_ours(const Node *node);

/* The fault that such a reason names, as far as it tells. The caller owns it. */
Finding *reason_finding(const char *reason);
