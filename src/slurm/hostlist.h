/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's host lists, such as gpu[01-04,07]. These need no slurm.conf and no controller. */
#pragma once

#include <glib.h>

#define HOSTLIST_MAX_NAMES 200000

/*
 * The names, for the caller to free. Commas and white space separate them, and NULL text gives
 * none. NULL sets the error.
 */
char **hostlist_expand(const char *text, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The names (char *) as one sorted list, for the caller to free. */
char *hostlist_fold(const GPtrArray *names) G_GNUC_WARN_UNUSED_RESULT;
