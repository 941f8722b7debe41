/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Columns for people. Cells must be clean text already. */
#pragma once

#include <glib.h>

typedef enum {
    TINT_NONE,
    TINT_GOOD,
    TINT_WARNING,
    TINT_BAD,
    TINT_FAINT
} Tint;

typedef struct Table Table;

/* The headings are separated by tabs. One that starts with '>' is set to the right. */
Table *table_new(const char *headings);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Fills the next cell, row by row. NULL leaves it empty. */
void table_add(Table *table, const char *text);
void table_addf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Colours the cell that was filled last. */
void table_tint(Table *table, Tint tint);

gboolean table_is_empty(const Table *table);

/* Appends nothing, not even the headings, if there are no rows. */
void table_render(const Table *table, gboolean colour, GString *out);
