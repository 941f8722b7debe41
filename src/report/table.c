/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/table.h"

#include "util/text.h"

/* A cell that is wider than WIDEST_COLUMN shifts the rest of its own row, and no other row. */
enum { WIDEST_COLUMN = 100, GAP = 2 };

typedef struct {
    char *text;
    Tint tint;
} Cell;

struct Table {
    char **headings;
    guint columns;
    GArray *cells; /* Cell, the headings first */
};

static void cell_clear(gpointer cell)
{
    g_free(((Cell *)cell)->text);
}

Table *table_new(const char *headings)
{
    Table *table = g_new(Table, 1);

    table->headings = g_strsplit(headings, "\t", -1);
    table->columns = g_strv_length(table->headings);
    table->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    g_array_set_clear_func(table->cells, cell_clear);
    for (char **heading = table->headings; *heading; heading++)
        table_add(table, *heading + (**heading == '>'));
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_strfreev(table->headings);
    g_array_unref(table->cells);
    g_free(table);
}

void table_take(Table *table, char *text)
{
    g_return_if_fail(table && text);
    g_array_append_vals(table->cells, &(Cell){ text, TINT_NONE }, 1);
}

void table_add(Table *table, const char *text)
{
    table_take(table, g_strdup(text_or_empty(text)));
}

void table_add_or_dash(Table *table, const char *text)
{
    table_add(table, text ? text : "-");
}

void table_addf(Table *table, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    table_take(table, g_strdup_vprintf(format, args));
    va_end(args);
}

void table_tint(Table *table, Tint tint)
{
    g_array_index(table->cells, Cell, table->cells->len - 1).tint = tint;
}

gboolean table_is_empty(const Table *table)
{
    return table->cells->len <= table->columns;
}

static int width_of(const Cell *cell)
{
    int width = 0;

    for (const char *at = cell->text; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);

        width += g_unichar_iswide(letter) ? 2 : !g_unichar_iszerowidth(letter);
    }
    return width;
}

static void append_cell(GString *out, int spaces, const Cell *cell, gboolean colour)
{
    static const char *const codes[] = {
        [TINT_GOOD] = "32", [TINT_WARNING] = "33", [TINT_BAD] = "1;31", [TINT_FAINT] = "2"
    };

    if (colour && cell->tint != TINT_NONE)
        g_string_append_printf(out, "%*s\033[%sm%s\033[0m", spaces, "", codes[cell->tint],
                               cell->text);
    else
        g_string_append_printf(out, "%*s%s", spaces, "", cell->text);
}

void table_render(const Table *table, gboolean colour, GString *out)
{
    g_autofree int *widths = g_new0(int, table->columns);
    int pending = 0; /* spaces, written only if something follows them */

    if (table_is_empty(table))
        return;
    for (guint i = 0; i < table->cells->len; i++) {
        int width = width_of(&g_array_index(table->cells, Cell, i));

        if (width <= WIDEST_COLUMN)
            widths[i % table->columns] = MAX(widths[i % table->columns], width);
    }
    for (guint i = 0; i < table->cells->len; i++) {
        const Cell *cell = &g_array_index(table->cells, Cell, i);
        guint column = i % table->columns;
        int padding = MAX(widths[column] - width_of(cell), 0);
        int before = *table->headings[column] == '>' ? padding : 0;

        pending += before;
        if (*cell->text) {
            append_cell(out, pending, cell, colour);
            pending = 0;
        }
        pending += padding - before + GAP;
        if (column == table->columns - 1) {
            g_string_append_c(out, '\n');
            pending = 0;
        }
    }
}

void table_render_below(const Table *table, gboolean colour, GString *out)
{
    if (!table_is_empty(table))
        g_string_append_c(out, '\n');
    table_render(table, colour, out);
}
