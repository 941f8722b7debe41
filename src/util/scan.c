/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/scan.h"

#include <string.h>

#define MAX_IDENTIFIER 64
/* Cutting a line into words costs many times its size. */
#define MAX_LINE_BYTES 65536

Lines lines_of(const GString *text)
{
    return (Lines){ text->str, text->str + text->len, g_string_sized_new(255) };
}

void lines_clear(Lines *lines)
{
    g_string_free(lines->line, TRUE);
}

const char *lines_next(Lines *lines)
{
    GString *line = lines->line;

    if (lines->rest == lines->end)
        return NULL;
    const char *stop = memchr(lines->rest, '\n', lines->end - lines->rest);
    g_string_truncate(line, 0);
    g_string_append_len(line, lines->rest,
                        MIN((stop ? stop : lines->end) - lines->rest, MAX_LINE_BYTES));
    lines->rest = stop ? stop + 1 : lines->end;

    if (line->len > 0 && line->str[line->len - 1] == '\r')
        g_string_truncate(line, line->len - 1);
    for (gsize at = strlen(line->str); at < line->len; at += strlen(line->str + at))
        line->str[at] = '?';
    return line->str;
}

const char *scan_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

gboolean scan_literal(const char **at, const char *literal)
{
    gsize length = strlen(literal);

    if (strncmp(*at, literal, length) != 0)
        return FALSE;
    *at += length;
    return TRUE;
}

int scan_number(const char **at)
{
    char *end = NULL;

    if (!g_ascii_isdigit(**at))
        return -1;
    guint64 number = g_ascii_strtoull(*at, &end, 10);
    *at = end;
    return (int)MIN(number, G_MAXINT);
}

double scan_seconds(const char **at)
{
    gsize length = strspn(*at, SCAN_DIGITS ".");
    char *end = NULL;

    if (!g_ascii_isdigit(**at) || length > 24)
        return -1;
    double seconds = g_ascii_strtod(*at, &end);
    if (end != *at + length)
        return -1;
    *at = end;
    return seconds;
}

static gboolean scan_hex(const char **at, int max_digits, guint *value)
{
    int digits = 0;

    for (*value = 0; digits < max_digits && g_ascii_isxdigit(**at); digits++, (*at)++)
        *value = *value * 16 + g_ascii_xdigit_value(**at);
    return digits > 0 && !g_ascii_isxdigit(**at);
}

char *scan_pci(const char **at)
{
    const char *next = *at;
    guint domain = 0;
    guint bus = 0;
    guint device = 0;
    int function = 0;

    scan_literal(&next, "PCI:");
    if (!scan_hex(&next, 8, &domain) || !scan_literal(&next, ":") || !scan_hex(&next, 2, &bus) ||
        !scan_literal(&next, ":") || !scan_hex(&next, 2, &device))
        return NULL;
    if (next[0] == '.' && next[1] >= '0' && next[1] <= '7') {
        function = next[1] - '0';
        next += 2;
    }
    *at = next;
    return g_strdup_printf("%04x:%02x:%02x.%d", domain, bus, device, function);
}

static gsize identifier_length(const char *text)
{
    gsize length = 0;

    while (g_ascii_isalnum(text[length]) || text[length] == '-')
        length++;
    return length <= MAX_IDENTIFIER ? length : 0;
}

char *scan_uuid(const char *text)
{
    gsize length = identifier_length(text);

    return length > strlen("GPU-") && g_str_has_prefix(text, "GPU-") ? g_strndup(text, length)
                                                                     : NULL;
}

char *scan_serial(const char *text)
{
    /* Boards without a number show N/A or zeros, and must not count as one board. */
    if (text[identifier_length(text)] != '\0' || !strpbrk(text, "123456789"))
        return NULL;
    return g_strdup(text);
}
