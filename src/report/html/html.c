/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/html/html.h"

#include <string.h>

#include "util/text.h"

extern const char embedded_frame_css[];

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
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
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

void html_begin(const char *title, const char *style, GString *out)
{
    g_string_append(out,
                    "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
                    "<meta http-equiv=Content-Security-Policy"
                    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                    "<meta name=generator content=\"" PACKAGE_NAME " " PACKAGE_VERSION "\">\n");
    html_element(out, "title", title);
    g_string_append_printf(out, "\n<style>\n%s%s</style>\n</head>\n<body>\n", embedded_frame_css,
                           style);
    html_element(out, "h1", title);
    g_string_append_c(out, '\n');
}

void html_end(GString *out)
{
    g_string_append(out, "</body>\n</html>\n");
}
