/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The transport that starts a program here: a site's own command, or a shell for this machine. */
#pragma once

#include "probe/worker.h"

/* A TransportFunc. `arguments` is the command as a list, or NULL to probe this machine. */
void command_transport(gconstpointer arguments, const WorkerTask *task, GError **end);
