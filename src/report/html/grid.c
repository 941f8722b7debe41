/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/html/grid.h"

#include <string.h>

#include "report/html/html.h"
#include "slurm/hostlist.h"

enum {
    MOST_NAMED = 150, /* with more nodes than this, only each block of them has a name */
    BLOCK_NODES = 20
};

/* Worst first. */
typedef enum {
    LOOK_FAULTY,
    LOOK_OUT,
    LOOK_WARNING,
    LOOK_UNKNOWN,
    LOOK_OK,
    LOOK_SKIPPED,
    LOOKS
} Look;

static const struct {
    const char *class;
    const char *words;
    const char *sign;
} looks[] = {
    [LOOK_FAULTY] = { "faulty", "faulty", "&times;" },
    [LOOK_OUT] = { "out", "out for a fault", "&darr;" },
    [LOOK_WARNING] = { "warning", "warning", "!" },
    [LOOK_UNKNOWN] = { "unknown", "unknown", "?" },
    [LOOK_OK] = { "ok", "ok", "" },
    [LOOK_SKIPPED] = { "skipped", "skipped", "&ndash;" },
};

static const struct {
    char mark;
    const char *words;
} marks[] = {
    { GPU_MARK_OK, "nothing wrong" }, { GPU_MARK_FAULTY, "faulty" },
    { GPU_MARK_MISSING, "missing" },  { GPU_MARK_WARNING, "warning" },
    { GPU_MARK_UNKNOWN, "not read" }, { GPU_MARK_SKIPPED, "not checked" },
};

typedef struct {
    const NodeOverview *node;
    Look look;
    char *detail;
    guint row; /* the place of the first node that fared alike */
} Spot;

struct Grid {
    GArray *spots;
};

static void spot_clear(gpointer spot)
{
    g_free(((Spot *)spot)->detail);
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp(((const Spot *)a)->node->name, ((const Spot *)b)->node->name);
}

/* A sweep skips a node that it has drained, and that must not look like one that is asleep. */
static Spot place(const NodeOverview *node, const Incident *incident)
{
    static const Look by_result[] = {
        [RESULT_OK] = LOOK_OK,           [RESULT_WARNING] = LOOK_WARNING,
        [RESULT_FAULTY] = LOOK_FAULTY,   [RESULT_UNKNOWN] = LOOK_UNKNOWN,
        [RESULT_SKIPPED] = LOOK_SKIPPED,
    };

    if (incident && node->result == RESULT_SKIPPED)
        return (Spot){
            node, LOOK_OUT,
            g_strdup_printf("%s; not checked now: %s", incident->finding->cause, node->detail), 0
        };
    if (incident && incident->drained && node->result == RESULT_OK)
        return (Spot){ node, LOOK_OUT,
                       g_strdup_printf("%s; it now reads clean", incident->finding->cause), 0 };
    return (Spot){ node, by_result[node->result], g_strdup(node->detail), 0 };
}

static void assign_rows(GArray *spots)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < spots->len; i++) {
        Spot *spot = &g_array_index(spots, Spot, i);
        g_autofree char *key = g_strdup_printf("%d\t%s\t%s\t%s", spot->look, spot->node->gpu_marks,
                                               spot->detail, spot->node->action);
        const Spot *first = g_hash_table_lookup(firsts, key);

        spot->row = first ? first->row : i;
        if (!first)
            g_hash_table_insert(firsts, g_steal_pointer(&key), spot);
    }
}

Grid *grid_new(const GPtrArray *nodes, const GPtrArray *incidents)
{
    g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
    Grid *grid = g_new(Grid, 1);

    for (guint i = 0; i < incidents->len; i++)
        g_hash_table_insert(open, ((Incident *)incidents->pdata[i])->node, incidents->pdata[i]);
    grid->spots = g_array_new(FALSE, FALSE, sizeof(Spot));
    g_array_set_clear_func(grid->spots, spot_clear);
    for (guint i = 0; i < nodes->len; i++) {
        const NodeOverview *node = nodes->pdata[i];
        Spot spot = place(node, g_hash_table_lookup(open, node->name));

        g_array_append_val(grid->spots, spot);
    }
    g_array_sort(grid->spots, by_name);
    assign_rows(grid->spots);
    return grid;
}

void grid_free(Grid *grid)
{
    g_array_unref(grid->spots);
    g_free(grid);
}

static void render_sign(Look look, GString *out)
{
    g_string_append_printf(out, "<b class=\"sign %s\">%s</b>", looks[look].class, looks[look].sign);
}

void grid_render_counts(const Grid *grid, GString *out)
{
    guint counts[LOOKS] = { 0 };

    for (guint i = 0; i < grid->spots->len; i++)
        counts[g_array_index(grid->spots, Spot, i).look]++;
    g_string_append(out, "<ul id=counts>");
    for (Look look = 0; look < LOOKS; look++) {
        g_string_append(out, counts[look] ? "<li>" : "<li class=none>");
        render_sign(look, out);
        g_string_append_printf(out, "<strong>%u</strong> %s</li>", counts[look], looks[look].words);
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

static gboolean has_row(const Spot *spot)
{
    return spot->look != LOOK_OK || *spot->node->action;
}

static void render_spot(const Spot *spot, gboolean named, GString *out)
{
    const NodeOverview *node = spot->node;
    g_autofree char *title = g_strdup_printf("%s %s: %s%s%s", node->name, looks[spot->look].words,
                                             spot->detail, *node->action ? "; " : "", node->action);

    g_string_append_printf(out, "<a class=\"node %s\"", looks[spot->look].class);
    if (has_row(spot))
        g_string_append_printf(out, " href=#row%u", spot->row);
    g_string_append(out, " title=\"");
    html_text(out, title);
    g_string_append(out, "\">");
    if (spot->look != LOOK_OK)
        render_sign(spot->look, out);
    if (named)
        html_element(out, "span class=name", node->name);
    render_gpus(node, out);
    g_string_append(out, "</a>\n");
}

/* A block ends early where the letters before the first number change. */
static guint find_block_end(const GArray *spots, guint start)
{
    const char *first = g_array_index(spots, Spot, start).node->name;
    gsize stem = strcspn(first, G_CSET_DIGITS);
    guint end = start + 1;

    for (; end < MIN(spots->len, start + BLOCK_NODES); end++) {
        const char *name = g_array_index(spots, Spot, end).node->name;

        if (strcspn(name, G_CSET_DIGITS) != stem || strncmp(name, first, stem) != 0)
            break;
    }
    return end;
}

static void render_blocks(const GArray *spots, GString *out)
{
    for (guint i = 0; i < spots->len;) {
        guint end = find_block_end(spots, i);

        g_string_append(out, "<div class=block>");
        html_element(out, "span class=name", g_array_index(spots, Spot, i).node->name);
        for (; i < end; i++)
            render_spot(&g_array_index(spots, Spot, i), FALSE, out);
        g_string_append(out, "</div>\n");
    }
}

void grid_render(const Grid *grid, GString *out)
{
    gboolean named = grid->spots->len <= MOST_NAMED;

    g_string_append_printf(out, "<div id=grid class=%s>\n", named ? "named" : "dense");
    for (guint i = 0; named && i < grid->spots->len; i++)
        render_spot(&g_array_index(grid->spots, Spot, i), TRUE, out);
    if (!named)
        render_blocks(grid->spots, out);
    g_string_append(out, "</div>\n<p class=legend>Each small square is a GPU:");
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        g_string_append_printf(out, " <span><i class=%c></i> %s</span>", marks[i].mark,
                               marks[i].words);
    g_string_append(out, "</p>\n");
}

static void render_row(const GArray *spots, guint row, GString *out)
{
    const Spot *first = &g_array_index(spots, Spot, row);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *folded = NULL;

    for (guint i = row; i < spots->len; i++) {
        if (g_array_index(spots, Spot, i).row == row)
            g_ptr_array_add(names, g_array_index(spots, Spot, i).node->name);
    }
    folded = hostlist_fold(names);
    g_string_append_printf(out, "<tr id=row%u>", row);
    html_element(out, "td class=hosts", folded);
    g_string_append(out, "<td class=whole>");
    render_sign(first->look, out);
    g_string_append_printf(out, "%s</td><td>", looks[first->look].words);
    render_gpus(first->node, out);
    g_string_append(out, "</td>");
    html_element(out, "td class=words", first->detail);
    html_element(out, "td", first->node->action);
    g_string_append(out, "</tr>\n");
}

void grid_render_trouble(const Grid *grid, GString *out)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (Look look = 0; look < LOOKS; look++) {
        for (guint i = 0; i < grid->spots->len; i++) {
            const Spot *spot = &g_array_index(grid->spots, Spot, i);

            if (spot->look == look && spot->row == i && has_row(spot))
                render_row(grid->spots, i, rows);
        }
    }
    if (rows->len == 0) {
        html_element(out, "p", "Every node was checked, and is well.");
        return;
    }
    html_table(out, "Node\tResult\tGPUs\tDetail\tAction");
    g_string_append_printf(out, "%s</table>\n", rows->str);
}
