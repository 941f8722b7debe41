/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Child processes with deadlines. Resolvers, agents and libslurm can block past any timeout of
 * their own, and libslurm can call exit(), so such work is done where it can be killed.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * Like fork(), for a child that dies with us and keeps no descriptor above 2 but `keep_fd`, and
 * so no lock either. It must leave by _exit().
 */
pid_t child_fork(int keep_fd, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Kills the child and reaps it, unless it is stuck in the kernel. Returns the wait status. */
int child_kill(pid_t pid);

/* FALSE sets the error, unless a wait status says that the child exited with 0. */
gboolean child_check_status(int status, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* FALSE with errno set if not all the bytes were written. */
gboolean child_write_all(int fd, const void *bytes, gsize length) G_GNUC_WARN_UNUSED_RESULT;

/* Runs in the child. NULL sets the error, whose code and message reach the parent. */
typedef GVariant *(*ChildFunc)(gconstpointer data, GError **error);

/*
 * Calls `func` in a child, and returns its answer for the caller to unref. Past the deadline the
 * error is CHECKER_ERROR_TIMEOUT. What the child writes to standard error is added to any error.
 */
GVariant *child_call(ChildFunc func, gconstpointer data, gint64 deadline_ms,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Runs a program from the PATH with `input` (or nothing) on its standard input. TRUE if it exited
 * with 0, and then `output`, if wanted, gets what it printed. Otherwise the error quotes it.
 */
gboolean child_run(const char *const *argv, const char *input, gint64 deadline_ms, char **output,
                   GError **error) G_GNUC_WARN_UNUSED_RESULT;
