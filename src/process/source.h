/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes on the GPUs, as a source of evidence. */
#pragma once

#include "rule/source.h"

#define CODE_LEFTOVER "leftover-process"

extern const Source process_source;
