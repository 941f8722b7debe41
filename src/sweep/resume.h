/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Returns our own drains to service at a person's word. */
#pragma once

#include "check/run.h"

/* For the run's cases. A node that stays out marks the run as failed, and its action says why. */
gboolean by_hand_resume(Run *run, gboolean force, GError **error);
