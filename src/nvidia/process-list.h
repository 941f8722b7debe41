/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes that nvidia-smi -q -x lists. */
#pragma once

#include "model/process.h"

/* Adds the processes of the GPUs that the snapshot already has. */
void process_list_parse(Snapshot *snapshot, const GString *xml);
