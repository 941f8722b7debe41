/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Moves the cases' histories from and to the store. When the store fails, the run says so and goes
 * on without it: it still drains and tells, and brings no node back.
 */
#pragma once

#include "check/run.h"

void memory_open(Run *run);

/* Gives up the store, and all that was planned on its word. */
void memory_lose(Run *run, const GError *error);

/* Fills in the histories, and squares them with what Slurm says. */
void memory_recall(Run *run);

/* Marks the silenced cases. A person may add a silence while the nodes are probed. */
void memory_read_silences(Run *run);

/* Writes the paragraph for each unsaved event that people are to hear of. */
void memory_describe_events(Run *run);

/* Saves the histories and the new events, in one transaction. */
void memory_save(Run *run);

/* The same for a run that is no sweep: what "status" says of each incident stays as it is. */
void memory_save_facts(Run *run);

/* Closes the incidents of nodes that have left the cluster, and marks those no longer selected. */
void memory_review_passed_by(Run *run);

void memory_prune(Run *run);
