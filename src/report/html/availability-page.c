/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sums of a period as one HTML page, section by section. Every bar has its number beside it. */
#include "report/availability.h"

#include <string.h>

#include "report/html/charts.h"
#include "report/html/html.h"
#include "util/array.h"
#include "util/span.h"
#include "util/text.h"

extern const char embedded_availability_css[];

static void begin_section(const char *id, const char *heading, GString *out)
{
    g_string_append_printf(out, "<section id=%s>", id);
    html_element(out, "h2", heading);
}

/* A paragraph for each line. It frees the text. */
static void take_paragraphs(char *text, GString *out)
{
    g_auto(GStrv) lines = text_split(text, "\n");

    for (char **line = lines; *line; line++)
        html_element(out, "p", *line);
    g_free(text);
}

/* As "1,234,567.8", since a large cluster has millions in a month. */
static char *format_hours(double seconds)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%.1f", seconds / HOUR_S);
    for (gssize place = (gssize)strcspn(text->str, ".") - 3; place > 0; place -= 3)
        g_string_insert_c(text, place, ',');
    return g_string_free(text, FALSE);
}

static void render_figure(const char *label, char *value, GString *out)
{
    g_string_append(out, "<li>");
    html_element(out, "strong", value);
    html_element(out, "span", label);
    g_string_append(out, "</li>");
    g_free(value);
}

static void render_figures(const Availability *sums, GString *out)
{
    g_autofree char *total = format_hours(sums->time.total);
    g_autofree char *of_total = g_strconcat("GPU-hours lost, of ", total, NULL);

    g_string_append(out, "<ul id=figures>");
    render_figure("of GPU-hours were not under our drains", availability_percent(sums->time), out);
    render_figure(of_total, format_hours(sums->time.lost), out);
    render_figure(sums->incidents == 1 ? "incident" : "incidents",
                  g_strdup_printf("%d", sums->incidents), out);
    render_figure("median time to repair",
                  sums->repairs.count ? format_span(sums->repairs.median_s) : g_strdup("-"), out);
    render_figure(sums->past->jobs->len == 1 ? "job hit" : "jobs hit",
                  g_strdup_printf("%u", sums->past->jobs->len), out);
    g_string_append(out, "</ul>\n");
    take_paragraphs(availability_describe_incidents(sums), out);
}

static void render_timeline(const Availability *sums, GString *out)
{
    const char *heading = "Availability by week";

    if (sums->step_s == HOUR_S)
        heading = "Availability by hour";
    else if (sums->step_s == DAY_S)
        heading = "Availability by day";
    begin_section("timeline", heading, out);
    chart_timeline(sums->steps, sums->step_s, out);
    g_string_append(out, "</section>\n");
}

static void render_cost(const Loss *loss, GString *out)
{
    g_autofree char *hours = format_hours(loss->time.lost);

    html_element(out, "td class=number", hours);
    html_elementf(out, "td class=number", "%d", loss->incidents);
}

/* These four fill a row. `most` is the loss that has the longest bar. */

static void render_cause(const Loss *loss, double most, GString *out)
{
    html_element(out, "td class=name", loss->latest->cause);
    chart_bar(loss->time.lost, most, "cost", out);
    render_cost(loss, out);
}

static void render_node(const Loss *loss, double most, GString *out)
{
    g_autofree char *percent = availability_percent(loss->time);

    html_element(out, "td class=name", loss->latest->node->name);
    chart_bar(loss->time.lost, most, "cost", out);
    render_cost(loss, out);
    html_element(out, "td class=number", percent);
}

static void render_repeat_node(const Loss *loss, G_GNUC_UNUSED double most, GString *out)
{
    html_element(out, "td class=name", loss->latest->node->name);
    html_element(out, "td", loss->latest->cause);
    render_cost(loss, out);
}

static void render_repeat_board(const Loss *loss, G_GNUC_UNUSED double most, GString *out)
{
    const GpuId *gpu = &loss->latest->gpu;

    html_element(out, "td class=name", gpu->serial ? gpu->serial : gpu->uuid);
    html_elementf(out, "td", "%s, in %s", loss->latest->cause, loss->latest->node->name);
    render_cost(loss, out);
}

/* Ends the section. In each of these tables, the cost is in the third and fourth columns. */
static void render_losses(const GPtrArray *losses, const char *headings,
                          void (*render_row)(const Loss *, double, GString *), GString *out)
{
    Loss rest = availability_rest(losses);

    if (losses->len == 0) {
        g_string_append(out, "<p>None.</p></section>\n");
        return;
    }
    const Loss *first = losses->pdata[0];
    html_table(out, headings);
    for (guint i = 0; i < MIN(losses->len, AVAILABILITY_ROWS); i++) {
        g_string_append(out, "<tr>");
        render_row(losses->pdata[i], first->time.lost, out);
        g_string_append(out, "</tr>\n");
    }
    if (rest.incidents > 0) {
        g_string_append_printf(out, "<tr class=rest><td>%u more</td><td></td>",
                               losses->len - AVAILABILITY_ROWS);
        render_cost(&rest, out);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table></section>\n");
}

static int find_most(const int *counts, int length)
{
    int most = 0;

    for (int i = 0; i < length; i++)
        most = MAX(most, counts[i]);
    return most;
}

static void render_count(const char *label, int count, int most, const char *class, GString *out)
{
    g_string_append(out, "<tr>");
    html_element(out, "td class=label", label);
    chart_bar(count, most, class, out);
    html_elementf(out, "td class=number", "%d", count);
    g_string_append(out, "</tr>\n");
}

static char *describe_length(int kind)
{
    g_autofree char *from = kind > 0 ? format_span(repair_limits_s[kind - 1]) : NULL;
    g_autofree char *to = kind < REPAIR_CLASSES - 1 ? format_span(repair_limits_s[kind]) : NULL;

    if (!from)
        return g_strconcat("under ", to, NULL);
    return to ? g_strconcat(from, " to ", to, NULL) : g_strconcat(from, " or more", NULL);
}

static void render_repairs(const Availability *sums, GString *out)
{
    const int *counts = sums->repairs.of_length;

    begin_section("repairs", "Time to repair", out);
    take_paragraphs(availability_describe_repairs(sums), out);
    if (sums->repairs.count > 0) {
        html_table(out, "From drain to return\t \t>Repairs");
        for (int kind = 0; kind < REPAIR_CLASSES; kind++) {
            g_autofree char *label = describe_length(kind);

            render_count(label, counts[kind], find_most(counts, REPAIR_CLASSES), "count", out);
        }
        g_string_append(out, "</table>");
    }
    g_string_append(out, "</section>\n");
}

static void render_endings(const Availability *sums, GString *out)
{
    int most = find_most(sums->endings, ENDING_KINDS);

    begin_section("endings", "Returned by itself", out);
    take_paragraphs(availability_describe_endings(sums), out);
    if (most > 0) {
        html_table(out, "Ended as\t \t>Incidents");
        for (Ending ending = 0; ending < ENDING_KINDS; ending++)
            render_count(availability_ending_label(ending), sums->endings[ending], most,
                         ending == ENDING_SWEEP || ending == ENDING_RECOVERED ? "kept" : "count",
                         out);
        g_string_append(out, "</table>");
    }
    g_string_append(out, "</section>\n");
}

static void render_jobs(const Availability *sums, GString *out)
{
    const GPtrArray *jobs = sums->past->jobs;

    begin_section("jobs", "Jobs hit", out);
    take_paragraphs(availability_describe_jobs(sums), out);
    if (jobs->len > 0)
        html_table(out, "Job\tUser\tHit\tNode\t>Incident\tFault\tWhen");
    for (guint i = 0; i < MIN(jobs->len, AVAILABILITY_ROWS); i++) {
        const JobHit *job = jobs->pdata[i];
        g_autofree char *time = format_time(job->time);

        g_string_append(out, "<tr>");
        html_element(out, "td class=name", job->handle);
        html_element(out, "td", job->user);
        html_element(out, "td", job->is_certain ? "yes" : "perhaps");
        html_element(out, "td", job->node);
        html_elementf(out, "td class=number", "%" G_GINT64_FORMAT, job->incident);
        html_element(out, "td", job->cause);
        html_element(out, "td class=whole", time);
        g_string_append(out, "</tr>\n");
    }
    if (jobs->len > 0)
        g_string_append(out, "</table>");
    if (jobs->len > AVAILABILITY_ROWS)
        html_elementf(out, "p", "These are the latest. report --json has the other %u too.",
                      jobs->len - AVAILABILITY_ROWS);
    g_string_append(out, "</section>\n");
}

static void render_details(const Availability *sums, GString *out)
{
    g_string_append(out, "<div class=pairs>\n");
    begin_section("causes", "GPU-hours lost by cause", out);
    render_losses(sums->by_cause, "Cause\t \t>GPU-hours\t>Incidents", render_cause, out);
    begin_section("nodes", "GPU-hours lost by node", out);
    render_losses(sums->by_node, "Node\t \t>GPU-hours\t>Incidents\t>Available", render_node, out);
    render_repairs(sums, out);
    render_endings(sums, out);
    begin_section("repeat-nodes", "Nodes with repeated faults", out);
    render_losses(sums->repeat_nodes, "Node\tLast fault\t>GPU-hours\t>Incidents",
                  render_repeat_node, out);
    begin_section("repeat-boards", "Boards with repeated faults", out);
    render_losses(sums->repeat_boards, "Serial\tLast fault\t>GPU-hours\t>Incidents",
                  render_repeat_board, out);
    g_string_append(out, "</div>\n");
}

void availability_render_page(const Availability *sums, GString *out)
{
    g_return_if_fail(sums && out);
    g_autofree char *scope = availability_scope(sums);
    g_autoptr(GPtrArray) limits = availability_limits(sums);

    html_begin("GPU availability", embedded_availability_css, out);
    html_element(out, sums->time.total > 0 ? "p id=age" : "p id=age class=alarm", scope);
    FOR_EACH (const char, limit, limits)
        html_element(out, "p class=limit", limit);
    if (sums->time.total > 0) {
        render_figures(sums, out);
        render_timeline(sums, out);
    }
    if (sums->incidents > 0)
        render_details(sums, out);
    if (sums->incidents > 0 || sums->past->jobs->len > 0)
        render_jobs(sums, out);
    html_end(out);
}
