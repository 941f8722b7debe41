/* SPDX-License-Identifier: GPL-2.0-or-later */
/* File systems that have stopped answering, such as NFS without its server. */
#pragma once

#include <glib.h>

/*
 * Whether the file system of that path, which need not exist, answers within a few seconds. Ask
 * before each use that follows a wait: a recent answer is reused. FALSE sets CHECKER_ERROR_TIMEOUT,
 * and holds for the rest of the run, for the path and all below it.
 */
gboolean mount_answers(const char *path, GError **error);
