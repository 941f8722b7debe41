/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads and replaces whole files, and keeps the state_dir folder and the lock files in it. */
#pragma once

#include <sys/types.h>

#include "util/clock.h"

/*
 * Reads to the end of a descriptor, and leaves it open. NULL sets an error that gives the cause
 * but no file name: more than `limit` bytes, no end by the deadline, or a failed read.
 */
GString *file_read_fd(int fd, gsize limit, gint64 deadline_ms,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a path, without a deadline. The error starts with the path. */
GString *file_read(const char *path, gsize limit, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The first line of a file that holds a password or a token, for the caller to free. NULL sets
 * CHECKER_ERROR_SECRET_FILE, also for an empty line, or a FIFO that gives no line in 30 s. The
 * error starts with the path.
 */
char *file_read_secret(const char *path, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Replaces a regular file, so that a reader sees the old text or the new. With `for_all`, everyone
 * may read it, whatever the umask.
 */
gboolean file_replace(const char *path, const GString *text, gboolean for_all,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * As openat() with O_NOFOLLOW. If root makes the file, it belongs to the folder's owner, so that a
 * run by hand does not lock out a service that runs as that user.
 */
int file_open_in(int folder, const char *name, int flags, mode_t mode) G_GNUC_WARN_UNUSED_RESULT;

/* The same for a path. */
int state_dir_open(const char *path, int flags, mode_t mode) G_GNUC_WARN_UNUSED_RESULT;

/* As file_replace(), with the same owner. Everyone may read the file. */
gboolean state_dir_replace(const char *path, const GString *text,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether the folder's file system answers. */
gboolean state_dir_answers(const char *dir, GError **error) G_GNUC_WARN_UNUSED_RESULT;

gboolean state_dir_make(const char *dir, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The path of the file PREFIX-NODE, for any node name. The caller frees it. */
char *state_dir_node_file(const char *dir, const char *prefix,
                          const char *node) G_GNUC_WARN_UNUSED_RESULT;

/* The same, quoted for a shell. */
char *state_dir_quote_node_file(const char *dir, const char *prefix,
                                const char *node) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Opens a file, created if it is missing, and locks it until the descriptor is closed. Returns
 * -1: with no error if another process still has the lock at the deadline, and otherwise with one.
 */
int state_dir_lock(const char *path, gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
