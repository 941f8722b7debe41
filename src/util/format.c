/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/format.h"

#include <string.h>
#include <time.h>

#include "util/error.h"

static const struct {
    char letter;
    gint64 seconds;
} units[] = { { 'w', 604800 }, { 'd', 86400 }, { 'h', 3600 }, { 'm', 60 }, { 's', 1 } };

enum { FIRST_SHOWN_UNIT = 1, MAX_DIGITS = 9 };
#define MAX_SPAN_S (G_GINT64_CONSTANT(100) * 366 * 86400)

char *format_time(gint64 time)
{
    time_t seconds = (time_t)time;
    struct tm local;
    char text[64] = "?";

    if (localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local);
    return g_strdup(text);
}

char *format_span(gint64 seconds)
{
    gsize unit = FIRST_SHOWN_UNIT;
    GString *text = g_string_new(NULL);

    seconds = MAX(seconds, 0);
    while (units[unit].seconds > MAX(seconds, 1))
        unit++;
    g_string_printf(text, "%" G_GINT64_FORMAT "%c", seconds / units[unit].seconds,
                    units[unit].letter);
    gint64 rest = seconds % units[unit].seconds;
    if (rest > 0 && rest >= units[++unit].seconds)
        g_string_append_printf(text, " %" G_GINT64_FORMAT "%c", rest / units[unit].seconds,
                               units[unit].letter);
    return g_string_free(text, FALSE);
}

gboolean format_parse_span(const char *text, gint64 *seconds, GError **error)
{
    const char *at = text;

    g_return_val_if_fail(text && seconds, FALSE);
    *seconds = 0;
    do {
        gsize digits = strspn(at, G_CSET_DIGITS);
        gsize unit = 0;

        while (unit < G_N_ELEMENTS(units) && units[unit].letter != g_ascii_tolower(at[digits]))
            unit++;
        if (digits == 0 || digits > MAX_DIGITS || unit == G_N_ELEMENTS(units))
            return error_set(error, "\"%s\" is not a span of time such as 30m, 4h or 90d", text);
        *seconds += g_ascii_strtoll(at, NULL, 10) * units[unit].seconds;
        if (*seconds > MAX_SPAN_S)
            return error_set(error, "\"%s\" is more than a hundred years", text);
        at += digits + 1;
        at += strspn(at, " ");
    } while (*at);
    return TRUE;
}
