/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs that slurmctld remembers, for the search for those that a fault hit. */
#pragma once

#include "model/node.h"

/* As controller_load_jobs(), but with the jobs that have ended and held no GRES too. */
GPtrArray *controller_load_all_jobs(gint64 deadline_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;
