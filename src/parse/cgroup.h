/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines of /proc/PID/cgroup. */
#pragma once

#include <glib.h>

/* The id of the Slurm job that the line puts its process in, or from 26.05 its SLUID; or NULL. */
char *cgroup_slurm_job(const char *line);
