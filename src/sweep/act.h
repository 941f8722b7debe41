/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plans the run, records each intent, changes the nodes in Slurm, and records the results. */
#pragma once

#include "check/run.h"

/*
 * Reads the cluster again, since the cap is counted from Slurm and a probe may have taken minutes.
 * The cases that are about to be acted on get their nodes as they are now.
 */
gboolean act_recount(Run *run, GError **error);

/* Whether any case needs that. */
gboolean act_needs_cluster(const Run *run);

/* A read-only run only plans. */
void act_on_cases(Run *run);

/*
 * Does the case's decided act, if the node as it is at the last moment still allows it. Gives that
 * node, for the caller to free; NULL sets the error.
 */
Node *act_change_node(Run *run, const Case *c, gboolean *made, GError **error);
