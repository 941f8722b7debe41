/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads all the sections of a probe. */
#pragma once

#include "model/evidence.h"
#include "model/snapshot.h"

/* Never NULL: what cannot be read is marked as such. The result does not point into `evidence`. */
Snapshot *snapshot_parse(const Evidence *evidence);
