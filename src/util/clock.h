/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two clocks: the calendar for records, and the monotonic one for deadlines. */
#pragma once

#include <glib.h>

/* Seconds since the epoch. */
gint64 clock_now(void);

/* Monotonic milliseconds. */
gint64 clock_ms(void);

/* The monotonic time that many seconds from now. */
gint64 clock_after_s(gint64 seconds);

/* Milliseconds until then, as poll() wants them: never negative. */
int clock_left_ms(gint64 deadline_ms);
