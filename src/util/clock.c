/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/clock.h"

#include <string.h>

#include "util/error.h"
#include "util/text.h"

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

static gboolean parse_time(const char *text, gint64 now, gint64 *time, GError **error)
{
    static const char rest[] = "0000-00-00T00:00:00";
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    gint64 span_s = 0;

    if (format_parse_span(text, &span_s, NULL)) {
        *time = now - span_s;
        return TRUE;
    }
    g_autofree char *whole = g_strconcat(text, rest + MIN(strlen(text), strlen(rest)), NULL);
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(whole, zone);
    g_autofree char *shown = text_clean(text, 40);
    if (!date)
        return error_set(error,
                         "\"%s\" is not a span of time such as 4h or 90d, nor a date such as "
                         "2026-03-01",
                         shown);
    *time = g_date_time_to_unix(date);
    return TRUE;
}

gboolean clock_parse_period(const char *since_text, const char *until_text, gint64 now,
                            gint64 *since, gint64 *until, GError **error)
{
    *until = 0;
    if (until_text && !parse_time(until_text, now, until, error)) {
        g_prefix_error(error, "--until: ");
        return FALSE;
    }
    if (!parse_time(since_text ? since_text : CLOCK_DEFAULT_PERIOD,
                    since_text || !until_text ? now : *until, since, error)) {
        g_prefix_error(error, "--since: ");
        return FALSE;
    }
    if (until_text ? *until <= MAX(*since, 0) : *since > now)
        return error_set(error, "--since must be before %s; a date means the start of that day",
                         until_text ? "--until" : "now");
    return TRUE;
}
