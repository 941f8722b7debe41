/* SPDX-License-Identifier: GPL-2.0-or-later */
/* NVIDIA's GPUs as a source of evidence: nvidia-smi, and the driver's lines in the kernel log. */
#pragma once

#include "rule/source.h"

/* Its sections, in the order in which the probe sends them. */
#define SECTION_LIST "list"           /* nvidia-smi -L */
#define SECTION_XML "xml"             /* nvidia-smi -q -x, less what is never read */
#define SECTION_NVLINK "nvlink"       /* nvidia-smi nvlink -s */
#define SECTION_KERNEL "kernel"       /* dmesg, condensed */
#define SECTION_SURVIVORS "survivors" /* nvidia-smi -q -x -i N for each GPU, if -L failed */

extern const Source nvidia_source;
