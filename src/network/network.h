/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source that checks InfiniBand and RoCE ports, and their adapters. */
#pragma once

#include "rule/source.h"

#define SECTION_ADAPTERS "adapters"
#define SECTION_PORTS "ports"

extern const Source network_source;
