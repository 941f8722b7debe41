/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is known of one node: every GPU, finding and rule. */
#pragma once

#include "model/case.h"

void verbose_render(const Case *c, gboolean colour, GString *out);

/* "serial S, GPU-UUID" as far as they are known; "" for neither. The caller frees it. */
char *verbose_identity(const GpuId *gpu);

/* The finding's message, its GPU and its evidence, on lines indented by two. */
void verbose_finding(const Finding *finding, GString *out);
