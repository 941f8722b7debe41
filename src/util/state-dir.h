/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state_dir folder, and the lock files in it. */
#pragma once

#include <glib.h>

gboolean state_dir_make(const char *dir, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The path of the file PREFIX-NODE, for any node name. The caller frees it. */
char *state_dir_node_file(const char *dir, const char *prefix,
                          const char *node) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Opens a file, created if it is missing, and locks it until the descriptor is closed. Returns
 * -1: with no error if another process still has the lock at the deadline, and otherwise with one.
 */
int state_dir_lock(const char *path, gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
