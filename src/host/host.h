/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The source that checks the PCI bus, host memory, NVMe drives and mounts. */
#pragma once

#include "rule/source.h"

#define SECTION_HARDWARE "hardware"

extern const Source host_source;
