/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's GRES strings. */
#pragma once

#include <glib.h>

/* How many GPUs and MIG devices a node's GRES string names; NULL names none. */
int gres_count_gpus(const char *gres);

/* Reads the reason that Slurm gives a node which registered with too few GPUs. */
gboolean gres_parse_shortage(const char *reason, int *reported, int *configured);
