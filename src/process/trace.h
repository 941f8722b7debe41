/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the node's kernel and container engines say of the processes in a snapshot. */
#pragma once

#include "model/process.h"

void trace_parse(Snapshot *snapshot, const Evidence *evidence);
