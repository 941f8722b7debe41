/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node's memo: what the sources write down at one probe, for the rules to know at the next. It is
 * a key file, which the store, the hook's notes and saved evidence all keep as text. Those can be
 * damaged, so a reader treats each value as it would a node's words. Names are never reused.
 */
#pragma once

#include <glib.h>

/* The group that is emptied when the node has rebooted. */
#define MEMO_BOOT "boot"

/* Never NULL. NULL or damaged text gives an empty memo. */
GKeyFile *memo_load(const char *text) G_GNUC_WARN_UNUSED_RESULT;

gboolean memo_is_of_boot(GKeyFile *memo, const char *boot_id);

/* Forgets what was known of another boot. A NULL id changes nothing. */
void memo_enter_boot(GKeyFile *memo, const char *boot_id);

/* The text, for the caller to free; NULL if the memo is empty. */
char *memo_format(GKeyFile *memo) G_GNUC_WARN_UNUSED_RESULT;

/* Replaces `text` with that of the memo. */
void memo_save(GKeyFile *memo, char **text);

/* A time stamp of this boot's kernel log, under a name and a GPU's address; -1 stands for none. */
double memo_get_stamp(GKeyFile *memo, const char *name, const char *pci);
void memo_set_stamp(GKeyFile *memo, const char *name, const char *pci, double stamp_s);

/* A value, cleaned, for the caller to free; NULL if there is none. */
char *memo_get_text(GKeyFile *memo, const char *group, const char *key) G_GNUC_WARN_UNUSED_RESULT;

/* Whether the key holds a time that is less than `span_s` from `now`, either way. */
gboolean memo_is_recent(GKeyFile *memo, const char *group, const char *key, gint64 now,
                        gint64 span_s);

/* Notes that the probe has made its daily calls, and asks whether they are due again. */
void memo_note_daily(GKeyFile *memo, gint64 now);
gboolean memo_is_daily_due(const char *text, gint64 now);
