/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster as one HTML page, which runs no script and loads nothing. */
#pragma once

#include "model/overview.h"
#include "report/status.h"

typedef struct {
    const Status *status;
    const Overview *overview;
    const GPtrArray *worst; /* Offender, by GPU */
    int worst_days;
} Page;

void page_render(const Page *page, GString *out);
