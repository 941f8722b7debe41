/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libslurm's header, and what hides the differences between 21.08 and 26.05. For this folder only.
 */
#pragma once

#define SLURM_BACKWARD_COMPAT
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <glib.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
typedef hostlist_t *SlurmHostlist;
#else
typedef hostlist_t SlurmHostlist;
#endif

/* Reads slurm.conf. Only for a child process: libslurm exits if the file has an error. */
gboolean controller_begin(GError **error);

/* Sets the error from the errno of a failed call, and returns NULL. */
GVariant *controller_fail(GError **error);

/* libslurm leaves a string that is not set NULL. */
static inline const char *controller_text(const char *text)
{
    return text ? text : "";
}
