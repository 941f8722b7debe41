/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Slurm's host lists, such as gpu[01-04,07]. These do no I/O, and need no Slurm configuration or
 * controller. They are defined in cluster/hostlist.c, the one folder that sees libslurm's header.
 */
#pragma once

#include <glib.h>

#define HOSTLIST_MAX_NAMES 200000

/* The names, for the caller to free. Commas and white space separate; NULL text gives none. */
char **hostlist_expand(const char *text, GError **error);

/* The names (char *) as one sorted list, for the caller to free. */
char *hostlist_fold(const GPtrArray *names);
