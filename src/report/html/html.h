/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the pages share: their frame, and escaping. All text from a node, a user or the store gets
 * into a page through these functions. A page runs no script and loads nothing.
 */
#pragma once

#include <glib.h>

/* Appends the text so that it stays text, in an element or a quoted attribute. NULL is "". */
void html_text(GString *out, const char *text);

/* <TAG>text</TAG>, where `tag` is ours and may include attributes. */
void html_element(GString *out, const char *tag, const char *text);
void html_elementf(GString *out, const char *tag, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Opens a table. Tabs separate the headings, and a ">" before one marks a column of numbers. */
void html_table(GString *out, const char *headings);

/* All up to and including the page's heading. `style` is ours, and follows frame.css. */
void html_begin(const char *title, const char *style, GString *out);
void html_end(GString *out);
