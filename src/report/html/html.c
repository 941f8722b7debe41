/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes text into HTML, cleaned and escaped. */
#include "report/html/private.h"

#include <string.h>

#include "util/text.h"

void html_text(GString *out, const char *text)
{
    g_autofree char *clean = text_clean(text, G_MAXSIZE);
    g_autofree char *escaped = g_markup_escape_text(clean, -1);

    g_string_append(out, escaped);
}

void html_element(GString *out, const char *tag, const char *text)
{
    g_string_append_printf(out, "<%s>", tag);
    html_text(out, text);
    g_string_append_printf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void html_elementf(GString *out, const char *tag, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    html_element(out, tag, text);
}

void html_table(GString *out, const char *headings)
{
    g_auto(GStrv) names = text_split(headings, "\t");

    g_string_append(out, "<table><thead><tr>");
    for (char **name = names; *name; name++)
        html_element(out, **name == '>' ? "th class=number" : "th", *name + (**name == '>'));
    g_string_append(out, "</tr></thead>\n");
}
