/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule about what runs on the GPUs. */
#pragma once

#include "health/judge.h"

void rule_leftover_process(Judge *judge);
