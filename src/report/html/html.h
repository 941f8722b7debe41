/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way in which words get into the page. */
#pragma once

#include <glib.h>

/* Appends the text so that it stays text, in an element or a quoted attribute. NULL is "". */
void html_text(GString *out, const char *text);

/* <TAG>text</TAG>, where `tag` is ours and may go on with attributes. */
void html_element(GString *out, const char *tag, const char *text);
void html_elementf(GString *out, const char *tag, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Opens a table. Tabs separate the headings, and a ">" before one marks a column of numbers. */
void html_table(GString *out, const char *headings);
