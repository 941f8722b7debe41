/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The output of dmesg, as it is or as probe/kernel-log.awk condenses it. */
#pragma once

#include "model/snapshot.h"

/* Sets the snapshot's events and what it says of the log. Call it once the GPUs are known. */
void kernel_log_parse(Snapshot *snapshot, const GString *text);
