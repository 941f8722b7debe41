/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines of /proc/PID/cgroup. */
#pragma once

#include <glib.h>

/* The id of the Slurm job that the line puts its process in, or from 26.05 its SLUID; or NULL. */
char *cgroup_slurm_job(const char *line);

/* The SLUID as a cgroup's name spells it. The caller frees it. */
char *cgroup_spell_sluid(guint64 sluid);

/* The id of the innermost container on the line, and the static name of its engine; or NULL. */
char *cgroup_container(const char *line, const char **engine);
