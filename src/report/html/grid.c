/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes on the page. Each state has its own sign and shade, so nothing depends on colour. */
#include "report/html/private.h"

#include <string.h>

enum {
    MAX_NAMED = 150, /* with more nodes than this, only each block of them has a name */
    BLOCK_NODES = 20
};

/* Worst first. */
typedef enum {
    STATE_FAULTY,
    STATE_OUT,
    STATE_WARNING,
    STATE_UNKNOWN,
    STATE_OK,
    STATE_SKIPPED,
    STATE_KINDS
} State;

static const struct {
    const char *class;
    const char *words;
    const char *sign;
} states[] = {
    [STATE_FAULTY] = { "faulty", "faulty", "&times;" },
    [STATE_OUT] = { "out", "out of service for a fault", "&darr;" },
    [STATE_WARNING] = { "warning", "warning", "!" },
    [STATE_UNKNOWN] = { "unknown", "unknown", "?" },
    [STATE_OK] = { "ok", "ok", "" },
    [STATE_SKIPPED] = { "skipped", "skipped", "&ndash;" },
};

static const struct {
    char mark;
    const char *words;
} marks[] = {
    { GPU_MARK_OK, "healthy" },       { GPU_MARK_FAULTY, "faulty" },
    { GPU_MARK_MISSING, "missing" },  { GPU_MARK_WARNING, "warning" },
    { GPU_MARK_UNKNOWN, "not read" }, { GPU_MARK_SKIPPED, "not checked" },
};

typedef struct {
    const NodeOverview *node;
    State state;
    char *detail;
    guint row; /* the index of the first cell with the same state and texts */
} Cell;

struct Grid {
    GArray *cells;
};

static void cell_clear(gpointer cell)
{
    g_free(((Cell *)cell)->detail);
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp(((const Cell *)a)->node->name, ((const Cell *)b)->node->name);
}

/* A sweep skips a node that it has drained, and that must not appear like one that is powered down.
 */
static Cell make_cell(const NodeOverview *node, const Incident *incident)
{
    static const State by_result[] = {
        [RESULT_OK] = STATE_OK,           [RESULT_WARNING] = STATE_WARNING,
        [RESULT_FAULTY] = STATE_FAULTY,   [RESULT_UNKNOWN] = STATE_UNKNOWN,
        [RESULT_SKIPPED] = STATE_SKIPPED,
    };

    if (incident && node->result == RESULT_SKIPPED)
        return (Cell){
            node, STATE_OUT,
            g_strdup_printf("%s; not checked now: %s", incident->finding->cause, node->detail), 0
        };
    if (incident_was_drained(incident) && node->result == RESULT_OK)
        return (Cell){
            node, STATE_OUT,
            g_strdup_printf("%s; the latest probe found no fault", incident->finding->cause), 0
        };
    return (Cell){ node, by_result[node->result], g_strdup(node->detail), 0 };
}

static void assign_rows(GArray *cells)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < cells->len; i++) {
        Cell *cell = &g_array_index(cells, Cell, i);
        g_autofree char *key = g_strdup_printf("%d\t%s\t%s\t%s", cell->state, cell->node->gpu_marks,
                                               cell->detail, cell->node->action);
        const Cell *first = g_hash_table_lookup(firsts, key);

        cell->row = first ? first->row : i;
        if (!first)
            g_hash_table_insert(firsts, g_steal_pointer(&key), cell);
    }
}

Grid *grid_new(const GPtrArray *nodes, const GPtrArray *incidents)
{
    g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
    Grid *grid = g_new(Grid, 1);

    for (guint i = 0; i < incidents->len; i++)
        g_hash_table_insert(open, ((Incident *)incidents->pdata[i])->node, incidents->pdata[i]);
    grid->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    g_array_set_clear_func(grid->cells, cell_clear);
    FOR_EACH (const NodeOverview, node, nodes) {
        Cell cell = make_cell(node, g_hash_table_lookup(open, node->name));

        g_array_append_val(grid->cells, cell);
    }
    g_array_sort(grid->cells, by_name);
    assign_rows(grid->cells);
    return grid;
}

void grid_free(Grid *grid)
{
    g_array_unref(grid->cells);
    g_free(grid);
}

static void render_sign(State state, GString *out)
{
    g_string_append_printf(out, "<b class=\"sign %s\">%s</b>", states[state].class,
                           states[state].sign);
}

void grid_render_counts(const Grid *grid, GString *out)
{
    guint counts[STATE_KINDS] = { 0 };

    for (guint i = 0; i < grid->cells->len; i++)
        counts[g_array_index(grid->cells, Cell, i).state]++;
    g_string_append(out, "<ul id=counts>");
    for (State state = 0; state < STATE_KINDS; state++) {
        g_string_append(out, counts[state] ? "<li>" : "<li class=none>");
        render_sign(state, out);
        g_string_append_printf(out, "<strong>%u</strong> %s</li>", counts[state],
                               states[state].words);
    }
    g_string_append(out, "</ul>\n");
}

static void render_gpus(const NodeOverview *node, GString *out)
{
    g_string_append(out, "<span class=gpus>");
    for (const char *mark = node->gpu_marks; *mark; mark++)
        g_string_append_printf(out, "<i class=%c></i>",
                               g_ascii_islower(*mark) ? *mark : GPU_MARK_UNKNOWN);
    g_string_append(out, "</span>");
}

static gboolean has_row(const Cell *cell)
{
    return cell->state != STATE_OK || *cell->node->action;
}

static void render_cell(const Cell *cell, gboolean named, GString *out)
{
    const NodeOverview *node = cell->node;
    g_autofree char *title = g_strdup_printf("%s %s: %s%s%s", node->name, states[cell->state].words,
                                             cell->detail, *node->action ? "; " : "", node->action);

    g_string_append_printf(out, "<a class=\"node %s\"", states[cell->state].class);
    if (has_row(cell))
        g_string_append_printf(out, " href=#row%u", cell->row);
    g_string_append(out, " title=\"");
    html_text(out, title);
    g_string_append(out, "\">");
    if (cell->state != STATE_OK)
        render_sign(cell->state, out);
    if (named)
        html_element(out, "span class=name", node->name);
    render_gpus(node, out);
    g_string_append(out, "</a>\n");
}

/* A block ends early where the letters before the first number change. */
static guint find_block_end(const GArray *cells, guint start)
{
    const char *first = g_array_index(cells, Cell, start).node->name;
    gsize stem = strcspn(first, G_CSET_DIGITS);
    guint end = start + 1;

    for (; end < MIN(cells->len, start + BLOCK_NODES); end++) {
        const char *name = g_array_index(cells, Cell, end).node->name;

        if (strcspn(name, G_CSET_DIGITS) != stem || strncmp(name, first, stem) != 0)
            break;
    }
    return end;
}

static void render_blocks(const GArray *cells, GString *out)
{
    for (guint i = 0; i < cells->len;) {
        guint end = find_block_end(cells, i);

        g_string_append(out, "<div class=block>");
        html_element(out, "span class=name", g_array_index(cells, Cell, i).node->name);
        for (; i < end; i++)
            render_cell(&g_array_index(cells, Cell, i), FALSE, out);
        g_string_append(out, "</div>\n");
    }
}

void grid_render(const Grid *grid, GString *out)
{
    gboolean named = grid->cells->len <= MAX_NAMED;

    g_string_append_printf(out, "<div id=grid class=%s>\n", named ? "named" : "dense");
    for (guint i = 0; named && i < grid->cells->len; i++)
        render_cell(&g_array_index(grid->cells, Cell, i), TRUE, out);
    if (!named)
        render_blocks(grid->cells, out);
    g_string_append(out, "</div>\n<p class=legend>Each small square is a GPU:");
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        g_string_append_printf(out, " <span><i class=%c></i> %s</span>", marks[i].mark,
                               marks[i].words);
    g_string_append(out, "</p>\n");
}

static void render_row(const GArray *cells, guint row, FoldFunc fold, GString *out)
{
    const Cell *first = &g_array_index(cells, Cell, row);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *folded = NULL;

    for (guint i = row; i < cells->len; i++) {
        if (g_array_index(cells, Cell, i).row == row)
            g_ptr_array_add(names, g_array_index(cells, Cell, i).node->name);
    }
    folded = fold(names);
    g_string_append_printf(out, "<tr id=row%u>", row);
    html_element(out, "td class=hosts", folded);
    g_string_append(out, "<td class=whole>");
    render_sign(first->state, out);
    g_string_append_printf(out, "%s</td><td>", states[first->state].words);
    render_gpus(first->node, out);
    g_string_append(out, "</td>");
    html_element(out, "td class=words", first->detail);
    html_element(out, "td", first->node->action);
    g_string_append(out, "</tr>\n");
}

void grid_render_problems(const Grid *grid, FoldFunc fold, GString *out)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (State state = 0; state < STATE_KINDS; state++) {
        for (guint i = 0; i < grid->cells->len; i++) {
            const Cell *cell = &g_array_index(grid->cells, Cell, i);

            if (cell->state == state && cell->row == i && has_row(cell))
                render_row(grid->cells, i, fold, rows);
        }
    }
    if (rows->len == 0) {
        html_element(out, "p", "Every node was checked, and is healthy.");
        return;
    }
    html_table(out, "Node\tResult\tGPUs\tDetail\tAction");
    g_string_append_printf(out, "%s</table>\n", rows->str);
}
