/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Joins what the calls of nvidia-smi say into one list of GPUs. -L has indexes and UUIDs, the XML
 * has addresses and UUIDs, and an error line has an address and perhaps an index.
 */
#pragma once

#include "model/snapshot.h"

/* Far more than a node can hold; it bounds the work that garbage can cause. */
#define ROSTER_MAX_GPUS 256

/* Appends a GPU of which nothing is known. NULL when the list is full, and so no count. */
Gpu *roster_add(Snapshot *snapshot);

/* Records an error line about a GPU that may be listed already. `index` may be -1. */
void roster_mark_unreachable(Snapshot *snapshot, int index, const char *pci, const char *words);

/*
 * Pairs each Gpu of `read` with one that is listed, and moves its readings there. Those that were
 * read before are passed over. What is left in `read` is only fit to be freed.
 */
void roster_merge(Snapshot *snapshot, GPtrArray *read);

/* Fills in what a GPU's id lacks from the kernel log's record of the same address. */
void roster_identify(Snapshot *snapshot, const GpuId *id);
