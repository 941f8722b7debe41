/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the sweep learns from the notes that the hook keeps on a node. */
#pragma once

#include "check/run.h"

/*
 * The hook may drain a node, and a person resume it, between two sweeps. Only the hook's notes then
 * say which kernel log lines are settled. This reads them on each node that is about to be drained
 * with such lines, and judges that node again.
 */
void settle_by_hook_notes(Run *run);
