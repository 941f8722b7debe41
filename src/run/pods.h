/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kubernetes as a source of nodes and workloads, in Slurm's place. */
#pragma once

#include "model/settings.h"

/* Whether the file states anything in [kubernetes]. */
gboolean pods_are_configured(const Settings *settings);

/* Tries what ps and jobs ask of the cluster, and appends a line's worth on what it found. */
gboolean pods_check_access(const Settings *settings, GString *summary, GError **error);
