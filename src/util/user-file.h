/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files that one user is to read, in a folder that is open as a descriptor. Each function gives
 * FALSE with errno set. `is_private` is cleared if the file had to be left readable by all.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* A reader sees the old text or the new. */
gboolean user_file_replace(int folder, const char *name, uid_t uid, const GString *text,
                           gboolean *is_private) G_GNUC_WARN_UNUSED_RESULT;

/* Makes the file if it is missing. */
gboolean user_file_append(int folder, const char *name, uid_t uid, const GString *text,
                          gboolean *is_private) G_GNUC_WARN_UNUSED_RESULT;
