/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which nodes a run is about, and which of those it skips. */
#pragma once

#include "check/run.h"

/*
 * The cluster's nodes that the configuration selects, whatever their state. It also counts them
 * for the cap. The caller owns the array, and not its items. NULL sets the error.
 */
GPtrArray *select_scope(Run *run, GError **error);

/* Gives each of those a case, skipped or not. It is an error if the settings leave none to check.
 */
gboolean select_configured(Run *run, GError **error);

/*
 * Gives each node of a host list a case, whatever its state. `gpus`, unless it is negative,
 * stands for each node's GRES.
 */
gboolean select_named(Run *run, const char *list, int gpus, GError **error);

/*
 * Gives this machine a case, to be probed without SSH. Slurm is asked for its features and, if
 * `gpus` is negative, its count, but need not be there.
 */
void select_local(Run *run, int gpus);

/* Once the history is known: our own drains that need a probe, whatever the state filter says. */
void select_own_drains(const Run *run);

/* Why there is nothing to learn from the node now, or NULL. */
const char *select_find_bar(const Node *node);

/* Why the hook leaves its node alone, or NULL. The caller frees it. */
char *select_why_hook_skips(const Run *run, const Node *node);

/* What this machine is called in Slurm, as far as can be told without it. The caller frees it. */
char *select_own_name(void);
