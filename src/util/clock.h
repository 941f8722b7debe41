/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two clocks: the calendar for records, and the monotonic one for deadlines. */
#pragma once

#include <glib.h>

/* A deadline that never comes. */
#define CLOCK_NEVER G_MAXINT64

/* Seconds since the epoch. */
gint64 clock_now(void);

/* Monotonic milliseconds. */
gint64 clock_ms(void);

/* The monotonic time that many seconds from now. */
gint64 clock_after_s(gint64 seconds);

/* The same, or that deadline if it comes first. */
gint64 clock_within_s(gint64 seconds, gint64 deadline_ms);

/* Milliseconds until then, as poll() wants them: never negative. */
int clock_left_ms(gint64 deadline_ms);

/* Reads a local time such as 2026-03-01 or "2026-03-01 14:00", or a span such as 7d before `now`.
 */
gboolean clock_parse(const char *text, gint64 now, gint64 *time,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;
