/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two clocks: the calendar for records, and the monotonic one for deadlines. */
#pragma once

#include <glib.h>

/* A deadline that never comes. */
#define CLOCK_NEVER G_MAXINT64

#define CLOCK_DEFAULT_PERIOD "30d"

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

/*
 * Reads the values of --since and --until, either of which may be NULL. Each is a local time such
 * as 2026-03-01 or "2026-03-01 14:00", or a span such as 7d before `now`. Without --since, the
 * period is CLOCK_DEFAULT_PERIOD long. Without --until, `until` is 0. The error names the option.
 */
gboolean clock_parse_period(const char *since_text, const char *until_text, gint64 now,
                            gint64 *since, gint64 *until, GError **error) G_GNUC_WARN_UNUSED_RESULT;
