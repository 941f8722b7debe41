/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The folder that holds what we remember, and the locks in it. */
#pragma once

#include <glib.h>

gboolean state_dir_make(const char *dir, GError **error);

/* The path of the file PREFIX-NODE, for any node name. The caller frees it. */
char *state_dir_node_file(const char *dir, const char *prefix, const char *node);

/*
 * Opens a file, made if need be, and locks it until the descriptor is closed. Gives -1 when
 * another process still has it at the deadline, or with the error set when it cannot be opened.
 */
int state_dir_lock(const char *path, gint64 deadline_ms, GError **error);
