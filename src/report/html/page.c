/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster as one HTML page. */
#include "report/report.h"

#include <string.h>

#include "report/html/html.h"
#include "util/span.h"
#include "util/text.h"

/* The nodes. Each state has its own sign and shade, so nothing depends on colour. */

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

static void cell_clear(gpointer cell)
{
    g_free(((Cell *)cell)->detail);
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp(((const Cell *)a)->node->name, ((const Cell *)b)->node->name);
}

/* A node that is out for a fault must not look like a healthy one, or one that is only off. */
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
    if (incident && incident_was_drained(incident) && node->result == RESULT_OK)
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

/* Gives a Cell for each NodeOverview, sorted by name. */
static GArray *make_cells(const GPtrArray *nodes, const GPtrArray *incidents)
{
    g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(Cell));

    FOR_EACH (Incident, incident, incidents)
        g_hash_table_insert(open, incident->node, incident);
    g_array_set_clear_func(cells, cell_clear);
    FOR_EACH (const NodeOverview, node, nodes) {
        Cell cell = make_cell(node, g_hash_table_lookup(open, node->name));

        g_array_append_val(cells, cell);
    }
    g_array_sort(cells, by_name);
    assign_rows(cells);
    return cells;
}

static void render_sign(State state, GString *out)
{
    g_string_append_printf(out, "<b class=\"sign %s\">%s</b>", states[state].class,
                           states[state].sign);
}

/* This is also the legend of the signs. */
static void render_counts(const GArray *cells, GString *out)
{
    guint counts[STATE_KINDS] = { 0 };

    for (guint i = 0; i < cells->len; i++)
        counts[g_array_index(cells, Cell, i).state]++;
    g_string_append(out, "<ul id=counts>");
    for (State state = 0; state < STATE_KINDS; state++) {
        /* Drained nodes that still show their fault count as faulty, so a 0 here would mislead. */
        if (state == STATE_OUT && counts[state] == 0)
            continue;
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

static void render_grid(const GArray *cells, GString *out)
{
    gboolean named = cells->len <= MAX_NAMED;

    g_string_append_printf(out, "<div id=grid class=%s>\n", named ? "named" : "dense");
    for (guint i = 0; named && i < cells->len; i++)
        render_cell(&g_array_index(cells, Cell, i), TRUE, out);
    if (!named)
        render_blocks(cells, out);
    g_string_append(out, "</div>\n<p class=legend>Each small square is a GPU:");
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        g_string_append_printf(out, " <span><i class=%c></i> %s</span>", marks[i].mark,
                               marks[i].words);
    g_string_append(out, "</p>\n");
}

/* A long list wraps after its commas, and not inside a number. It copies without the breaks. */
static void render_hosts(const char *list, GString *out)
{
    g_auto(GStrv) parts = g_strsplit(list, ",", -1);

    g_string_append(out, "<td class=hosts>");
    for (char **part = parts; *part; part++) {
        html_text(out, *part);
        g_string_append(out, part[1] ? ",<wbr>" : "");
    }
    g_string_append(out, "</td>");
}

static void render_row(const GArray *cells, guint row, FoldFunc fold, GString *out)
{
    const Cell *first = &g_array_index(cells, Cell, row);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (guint i = row; i < cells->len; i++) {
        if (g_array_index(cells, Cell, i).row == row)
            g_ptr_array_add(names, g_array_index(cells, Cell, i).node->name);
    }
    g_autofree char *folded = fold(names);
    g_string_append_printf(out, "<tr id=row%u>", row);
    render_hosts(folded, out);
    g_string_append(out, "<td class=whole>");
    render_sign(first->state, out);
    g_string_append_printf(out, "%s</td><td>", states[first->state].words);
    render_gpus(first->node, out);
    g_string_append(out, "</td>");
    html_element(out, "td class=words", first->detail);
    html_element(out, "td", first->node->action);
    g_string_append(out, "</tr>\n");
}

/* A row for each set of nodes with the same problem or action, worst first. */
static void render_problems(const GArray *cells, FoldFunc fold, GString *out)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (State state = 0; state < STATE_KINDS; state++) {
        for (guint i = 0; i < cells->len; i++) {
            const Cell *cell = &g_array_index(cells, Cell, i);

            if (cell->state == state && cell->row == i && has_row(cell))
                render_row(cells, i, fold, rows);
        }
    }
    if (rows->len == 0) {
        html_element(out, "p", "Every node was checked, and is healthy.");
        return;
    }
    html_table(out, "Node\tResult\tGPUs\tDetail\tAction");
    g_string_append_printf(out, "%s</table>\n", rows->str);
}

/* The page, section by section */

extern const char embedded_page_css[];

static void render_age(const Page *page, GString *out)
{
    const GPtrArray *nodes = page->status->overview->nodes;
    gint64 now = page->status->now;
    gint64 oldest = G_MAXINT64;
    g_autofree char *written = format_zoned(now);

    if (nodes->len == 0) {
        html_elementf(out, "p id=age class=alarm",
                      "No sweep has completed yet, so nothing is known about the nodes. This page "
                      "was written at %s.",
                      written);
        return;
    }
    /* Standalone hooks that share a store each save only their own node. */
    FOR_EACH (const NodeOverview, node, nodes)
        oldest = MIN(oldest, node->checked);
    g_autofree char *swept = format_zoned(oldest);
    g_autofree char *age = format_span(now - oldest);
    html_elementf(out, now - oldest > STALE_S ? "p id=age class=alarm" : "p id=age",
                  "%s%u node%s as of %s, which was %s old when this page was written at %s.",
                  now - oldest > STALE_S ? "Out of date: " : "", nodes->len,
                  text_plural(nodes->len), swept, age, written);
}

static void render_alarms(const Page *page, GString *out)
{
    g_autofree char *tried = format_zoned(page->status->overview->ended);
    int undelivered = page->status->undelivered;

    if (page->status->overview->failure)
        html_elementf(out, "p class=alarm", "The latest sweep failed at %s: %s", tried,
                      page->status->overview->failure);
    if (undelivered > 0)
        html_elementf(out, "p class=alarm",
                      "%d notice%s not yet delivered; each sweep tries again.", undelivered,
                      text_plural(undelivered));
}

static void render_since(gint64 since, gint64 now, GString *out)
{
    g_autofree char *time = format_time(since);
    g_autofree char *span = format_span(now - since);

    html_element(out, "td class=whole", time);
    html_element(out, "td class=number", span);
}

static void render_fault(const Incident *incident, GString *out)
{
    g_string_append(out, "<td class=words>");
    html_text(out, incident->finding->message);
    FOR_EACH (const Note, note, incident->notes) {
        g_autofree char *time = format_time(note->time);

        g_string_append(out, "<p class=note>");
        html_element(out, "strong", note->text);
        html_elementf(out, "span", " (%s, %s)", note->by, time);
        g_string_append(out, "</p>");
    }
    g_string_append(out, "</td>");
}

static void render_incidents(const Status *status, GString *out)
{
    html_element(out, "h2", "Open incidents");
    if (status->incidents->len == 0) {
        html_element(out, "p", "None.");
        return;
    }
    html_table(out, "Node\t>Incident\tSince\t>For\tFault\tSerial\tState");
    FOR_EACH (const Incident, incident, status->incidents) {
        g_string_append(out, "<tr>");
        html_element(out, "td class=hosts", incident->node);
        html_elementf(out, "td class=number", "%" G_GINT64_FORMAT, incident->id);
        render_since(incident->opened, status->now, out);
        render_fault(incident, out);
        html_element(out, "td", incident->finding->gpu.serial);
        html_element(out, "td class=state", incident->last_action);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table>\n");
}

static void render_worst(const Page *page, GString *out)
{
    html_elementf(out, "h2", "Worst GPUs of the last %d days", page->worst_days);
    if (page->worst->len == 0) {
        html_element(out, "p", "No incident names a GPU.");
        return;
    }
    html_table(out, "Node\tAddress\tSerial\tUUID\t>Incidents\t>GPU-hours lost");
    FOR_EACH (const Offender, offender, page->worst) {
        g_string_append(out, "<tr>");
        html_element(out, "td class=hosts", offender->node);
        html_element(out, "td", offender->gpu.pci);
        html_element(out, "td", offender->gpu.serial);
        html_element(out, "td", offender->gpu.uuid);
        html_elementf(out, "td class=number", "%d", offender->faults);
        html_elementf(out, "td class=number", "%.1f", offender->gpu_hours_lost);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table>\n");
}

static void render_jobs(const Page *page, GString *out)
{
    const Overview *overview = page->status->overview;
    int idle = (int)overview->idle_jobs->len;

    html_element(out, "h2", "Idle jobs");
    if (overview->jobs < 0) {
        html_element(out, "p", "Not known: the sweep did not read the jobs.");
        return;
    }
    html_elementf(out, "p",
                  "%d job%s with GPUs: %d busy, %d idle, %d unknown, as of the latest sweep.",
                  overview->jobs, text_plural(overview->jobs),
                  overview->jobs - idle - overview->jobs_unknown, idle, overview->jobs_unknown);
    if (idle == 0)
        return;
    html_table(out, "Job\tUser\tNodes\tStarted\t>Running for\t>Idle GPUs");
    FOR_EACH (const IdleJob, job, overview->idle_jobs) {
        g_string_append(out, "<tr>");
        html_element(out, "td", job->id);
        html_element(out, "td", job->user);
        render_hosts(job->nodes, out);
        render_since(job->started, page->status->now, out);
        html_elementf(out, "td class=number", "%d of %d", job->gpus_idle, job->gpus_held);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table>\n");
}

void page_render(const Page *page, FoldFunc fold, GString *out)
{
    g_return_if_fail(page && fold && out);
    g_autoptr(GArray) cells = make_cells(page->status->overview->nodes, page->status->incidents);
    html_begin("GPU health", embedded_page_css, out);
    render_age(page, out);
    render_alarms(page, out);
    if (page->status->overview->nodes->len > 0) {
        render_counts(cells, out);
        g_string_append(out, "<nav><a href=#trouble>Nodes that need attention</a> <a "
                             "href=#incidents>Open incidents</a>"
                             " <a href=#worst>Worst GPUs</a> <a href=#jobs>Idle jobs</a></nav>\n");
        render_grid(cells, out);
        g_string_append(out, "<section id=trouble><h2>Nodes that need attention</h2>\n");
        render_problems(cells, fold, out);
        g_string_append(out, "</section>\n");
    }
    g_string_append(out, "<section id=incidents>");
    render_incidents(page->status, out);
    g_string_append(out, "</section>\n<section id=worst>");
    render_worst(page, out);
    g_string_append(out, "</section>\n<section id=jobs>");
    render_jobs(page, out);
    g_string_append(out, "</section>\n");
    html_end(out);
}
