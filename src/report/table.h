/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns for people. Cells must be clean text already. */
#pragma once

#include <glib.h>

typedef enum { TINT_NONE, TINT_GOOD, TINT_WARNING, TINT_BAD, TINT_FAINT } Tint;

typedef struct Table Table;

/* The headings are separated by tabs. One that starts with '>' is aligned to the right. */
Table *table_new(const char *headings) G_GNUC_WARN_UNUSED_RESULT;
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* These fill the next cell, row by row. NULL leaves it empty, or shows as a dash. */
void table_add(Table *table, const char *text);
void table_add_or_dash(Table *table, const char *text);
void table_addf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Like table_add(), but the table takes the string and frees it. */
void table_take(Table *table, char *text);

/* Colours the cell that was filled last. */
void table_tint(Table *table, Tint tint);

gboolean table_is_empty(const Table *table);

/* Appends nothing, not even the headings, if there are no rows. */
void table_render(const Table *table, gboolean colour, GString *out);

/* The same after an empty line, which is left out too if there are no rows. */
void table_render_below(const Table *table, gboolean colour, GString *out);
