/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spans of time, in seconds. */
#pragma once

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S, WEEK_S = 7 * DAY_S, YEAR_S = 365 * DAY_S };

/* What a sweep saw is out of date after this: six sweeps of the usual timer. */
enum { STALE_S = 1800 };
