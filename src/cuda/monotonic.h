/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <time.h>

static inline double monotonic_s(void)
{
    struct timespec now = { 0 };

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
