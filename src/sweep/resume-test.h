/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The site's test_command, which may take many minutes. A process of its own runs it and outlives
 * the sweep. It holds the lock on a file in state_dir while it runs, and leaves the result there.
 */
#pragma once

#include "check/run.h"

/* Sets the case's `test` and `test_output` from that file. */
void trial_look(const Run *run, Case *c);

gboolean trial_start(const Run *run, const Case *c, GError **error);
