/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sweep, step by step. */
#pragma once

#include "check/run.h"

/*
 * Keeps other sweeps from acting until this process ends. FALSE if one still runs after that many
 * seconds. A lock that cannot be made marks the run as failed, and does not stop it.
 */
gboolean sweep_lock(Run *run, int wait_s);

/* Checks, acts and tells. FALSE, having said why, if it did not get as far as judging the nodes. */
gboolean sweep_run(Run *run);
