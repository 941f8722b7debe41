/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A handback: people have worked on a node, and given it back. What they did may have left lines in
 * the kernel log, so those up to the next probe are in doubt. This is that part of the memo. The
 * policy makes a handback due, and the first probe that reads the log turns it into a stamp.
 */
#pragma once

#include "model/memo.h"
#include "model/snapshot.h"

/* For the policy. These take the memo's text, and may replace it. */

void handback_expect(char **text);

/* Takes a due handback away. The next one also covers the boards in `worn`, which may be NULL. */
void handback_cancel(char **text, const GPtrArray *worn);

/* TRUE the first time that it is given the time at which a silence has ended. */
gboolean handback_note_silence(char **text, gint64 ended);

/* When the node last came back from a drain, a silence or maintenance that was known; or 0. */
void handback_note_return(char **text, gint64 now);
gint64 handback_get_return(const char *text);

gboolean handback_is_due(const char *text);

/* Notes that the node is out of service or silenced, or has been since the last run. */
void handback_note_work(char **text);

typedef enum {
    RESUMED_NOT,
    RESUMED_OURS,  /* it had our incident, so the last sweep saw what the person has accepted */
    RESUMED_OTHER, /* it may not have been probed since it was drained */
} Resumed;

/* Notes that a person has resumed the node. */
void handback_note_resume(char **text, Resumed how);

/* For the rules */

/* What those two have noted since a source last marked it as known, in its group of the memo. */
gboolean handback_find_work(GKeyFile *memo, const char *group);
Resumed handback_find_resume(GKeyFile *memo, const char *group);
void handback_mark_known(GKeyFile *memo, const char *group);

/* Gives a due handback its stamp, if the snapshot has the log. */
void handback_update_memo(GKeyFile *memo, const Snapshot *snapshot);

/* The stamp of the last line in doubt, or -1. */
double handback_get_end(GKeyFile *memo);
void handback_set_end(GKeyFile *memo, double stamp_s);

/* The same for the lines that call for a new board at that address, which need more than that. */
double handback_get_end_for_board(GKeyFile *memo, const char *pci);
void handback_set_end_for_board(GKeyFile *memo, const char *pci, double stamp_s);
