/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The little that the hook remembers from one run to the next, in a file for each node. */
#pragma once

#include "model/criteria.h"

typedef struct {
    char *path;
    char *text; /* as it was read */

    char *boot_id;    /* of the last run, which the next two are about */
    gboolean cut;     /* the budget cut an nvidia-smi call short */
    gboolean fault;   /* it saw a fault, and had no time to confirm it */
    LogPosition seen; /* how far the kernel log went while the node bore our drain */
    LogPosition settled;
} HookNotes;

/* A file that is missing or damaged says nothing. */
HookNotes *hook_notes_load(const char *state_dir, const char *node);

/* Writes only if something has changed. */
gboolean hook_notes_save(const HookNotes *notes, GError **error);

void hook_notes_free(HookNotes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HookNotes, hook_notes_free)
