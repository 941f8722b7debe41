/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times and spans as people write them. The caller frees each string. */
#pragma once

#include <glib.h>

/* Local time, as "2026-03-01 14:05". */
char *format_time(gint64 time) G_GNUC_WARN_UNUSED_RESULT;

/* The two largest units, as "45s", "12m" or "3d 4h". */
char *format_span(gint64 seconds) G_GNUC_WARN_UNUSED_RESULT;

/* Reads "90d", "4h", "1h30m" and the like, with units s, m, h, d and w. */
gboolean format_parse_span(const char *text, gint64 *seconds,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
