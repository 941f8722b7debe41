/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/clock.h"

gint64 clock_now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

gint64 clock_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

gint64 clock_after_s(gint64 seconds)
{
    return clock_ms() + seconds * 1000;
}

gint64 clock_within_s(gint64 seconds, gint64 deadline_ms)
{
    gint64 wanted_ms = clock_after_s(seconds);

    return MIN(wanted_ms, deadline_ms);
}

int clock_left_ms(gint64 deadline_ms)
{
    gint64 left = deadline_ms - clock_ms();

    return (int)CLAMP(left, 0, G_MAXINT);
}
