/* SPDX-License-Identifier: GPL-2.0-or-later */
/* NVIDIA's GPUs as a source of evidence: the PCI bus, nvidia-smi and the kernel log. */
#pragma once

#include "kernel/kernel.h"

/* Its sections, in the order in which the probe sends them. SECTION_KERNEL is before the last. */
#define SECTION_BUS "bus"             /* GPUs and NVSwitches in sysfs, and their services */
#define SECTION_LIST "list"           /* nvidia-smi -L */
#define SECTION_XML "xml"             /* nvidia-smi -q -x, less what is never read */
#define SECTION_NVLINK "nvlink"       /* nvidia-smi nvlink -s */
#define SECTION_SURVIVORS "survivors" /* nvidia-smi -q -x -i N for each GPU, if one is lost */
#define SECTION_TABLE "table"         /* the warnings of a plain nvidia-smi, once a day */

extern const Source nvidia_source;
