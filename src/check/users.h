/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The site's users, looked up in a child process, since a directory server can stall. */
#pragma once

#include "model/process.h"

/*
 * Gives each traced Process its user, and each mount of its container the owner of the home that
 * it lies in. A user with no name, or on failure every user, is the number.
 */
gboolean people_identify(const GPtrArray *processes, gint64 deadline_ms, GError **error);
