/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/text.h"

#include <string.h>
#include <time.h>

#include "util/error.h"

static gboolean is_safe(gunichar c)
{
    switch (g_unichar_type(c)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return FALSE;
    default:
        return TRUE;
    }
}

/* Appends one character, or one escaped byte, and returns how many bytes that used. */
static gsize append_one(GString *out, const char *bytes, gsize length)
{
    static const char hex[] = "0123456789abcdef";
    guchar byte = (guchar)*bytes;

    if (g_ascii_isprint(*bytes)) {
        g_string_append_c(out, *bytes);
        return 1;
    }
    gunichar c = g_utf8_get_char_validated(bytes, (gssize)length);
    if (g_unichar_validate(c) && is_safe(c)) {
        g_string_append_unichar(out, c);
        return (gsize)(g_utf8_next_char(bytes) - bytes);
    }
    g_string_append_len(out, (char[]){ '\\', 'x', hex[byte >> 4], hex[byte & 15] }, 4);
    return 1;
}

void text_append_clean(GString *out, const char *bytes, gssize length)
{
    gsize size = length < 0 ? strlen(bytes) : (gsize)length;

    for (gsize at = 0; at < size;)
        at += append_one(out, bytes + at, size - at);
}

char *text_clean(const char *bytes, gsize limit)
{
    GString *out = g_string_new(NULL);
    gsize size = bytes ? strlen(bytes) : 0;
    gsize at = 0;

    while (at < size && out->len < limit)
        at += append_one(out, bytes + at, size - at);
    if (at < size)
        g_string_append(out, "...");
    return g_string_free(out, FALSE);
}

char **text_split(const char *text, const char *separators)
{
    char **words = g_strsplit_set(text_or_empty(text), separators, -1);
    guint kept = 0;

    for (guint i = 0; words[i]; i++) {
        if (*words[i])
            words[kept++] = words[i];
        else
            g_free(words[i]);
    }
    words[kept] = NULL;
    return words;
}

int text_index(const char *const *list, const char *word)
{
    for (int i = 0; list && word && list[i]; i++) {
        if (g_ascii_strcasecmp(list[i], word) == 0)
            return i;
    }
    return -1;
}

gboolean text_choose(const char *const *names, const char *word, guint *value)
{
    int index = text_index(names, word);

    if (index >= 0)
        *value = (guint)index;
    return index >= 0;
}

const char *text_or_empty(const char *text)
{
    return text ? text : "";
}

void text_set(char **field, const char *value)
{
    char *copy = g_strdup(value);

    g_free(*field);
    *field = copy;
}

char *text_replace(const char *text, const char *word, const char *value)
{
    g_auto(GStrv) parts = g_strsplit(text, word, -1);

    return g_strjoinv(value, parts);
}

const char *text_plural(gint64 count)
{
    return count == 1 ? "" : "s";
}

gboolean text_list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = list && word ? g_strsplit(list, ",", -1) : NULL;

    return words && g_strv_contains((const char *const *)words, word);
}

static const struct {
    char letter;
    gint64 seconds;
} units[] = { { 'w', 604800 }, { 'd', 86400 }, { 'h', 3600 }, { 'm', 60 }, { 's', 1 } };

enum { FIRST_SHOWN_UNIT = 1, MAX_DIGITS = 9 };
#define MAX_SPAN_S (G_GINT64_CONSTANT(100) * 366 * 86400)

static char *format_local(gint64 time, gboolean zoned)
{
    time_t seconds = (time_t)time;
    struct tm local;
    char text[64] = "?";

    if (localtime_r(&seconds, &local))
        strftime(text, sizeof text, zoned ? "%Y-%m-%d %H:%M %Z" : "%Y-%m-%d %H:%M", &local);
    return g_strdup(text);
}

char *format_time(gint64 time)
{
    return format_local(time, FALSE);
}

char *format_zoned(gint64 time)
{
    return format_local(time, TRUE);
}

char *format_zone(gint64 time)
{
    time_t seconds = (time_t)time;
    struct tm local;
    char text[64] = "?";

    if (localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Z (%z)", &local);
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
