/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/html/charts.h"

#include <math.h>

#include "report/availability.h"
#include "report/html/html.h"
#include "util/span.h"
#include "util/text.h"

/* In pixels, apart from the counts. availability.css leaves room for the labels. */
enum { PLOT_HEIGHT = 200, TICKS = 4, MOST_LABELS = 10 };

void chart_bar(double value, double most, const char *class, GString *out)
{
    g_string_append(out, "<td class=bar><svg aria-hidden=true>");
    /* Anything at all gets a bar that can be seen. */
    if (value > 0 && most > 0)
        g_string_append_printf(out, "<rect class=%s width=\"%.2f%%\" height=\"100%%\" />", class,
                               CLAMP(100 * value / most, 0.5, 100));
    g_string_append(out, "</svg></td>");
}

/* How far the axis reaches below 100%: the least that holds every step and has round ticks. */
static double find_depth(const GArray *steps)
{
    static const double depths[] = { 0.2, 0.4, 1, 2, 4, 8, 20, 40, 60, 100 };
    gsize chosen = 0;

    for (guint i = 0; i < steps->len; i++) {
        double percent = gpu_time_percent(g_array_index(steps, Step, i).time);

        while (chosen + 1 < G_N_ELEMENTS(depths) && 100 - percent > depths[chosen])
            chosen++;
    }
    return depths[chosen];
}

static void render_axis(double depth, GString *out)
{
    for (int tick = 0; tick <= TICKS; tick++) {
        int y = PLOT_HEIGHT * tick / TICKS;

        g_string_append_printf(out,
                               "<line x2=\"100%%\" y1=%d y2=%d />"
                               "<text class=tick x=-8 y=%d>%g%%</text>\n",
                               y, y, y + 4, 100 - depth * tick / TICKS);
    }
}

static void render_column(const Step *step, double x, double width, double depth, GString *out)
{
    g_autofree char *since = format_time(step->since);
    g_autofree char *until = format_time(step->until);
    g_autofree char *percent = availability_percent(step->time);
    double lost = (100 - gpu_time_percent(step->time)) / depth * PLOT_HEIGHT;

    if (isnan(lost))
        return;
    g_string_append(out, "<g class=step>");
    html_elementf(out, "title", "%s to %s: %s available, %.1f GPU-hours lost", since, until,
                  percent, step->time.lost / HOUR_S);
    g_string_append_printf(out, "<rect class=kept x=\"%.3f%%\" width=\"%.3f%%\" height=%d />", x,
                           width, PLOT_HEIGHT);
    if (lost > 0)
        g_string_append_printf(out, "<rect class=lost x=\"%.3f%%\" width=\"%.3f%%\" height=%.1f />",
                               x, width, MAX(lost, 1));
    g_string_append(out, "</g>\n");
}

/* The date, and under it the time of an hour. A narrow window shows one label in three. */
static void render_label(const Step *step, gint64 step_s, double x, gboolean is_minor, GString *out)
{
    g_autofree char *time = format_time(step->since);
    g_auto(GStrv) parts = text_split(time, " ");

    for (int line = 0; parts[line] && (line == 0 || step_s < DAY_S); line++)
        g_string_append_printf(out, "<text class=\"date%s\" x=\"%.3f%%\" y=%d>%s</text>\n",
                               is_minor ? " minor" : "", x, PLOT_HEIGHT + 18 + 15 * line,
                               parts[line]);
}

void chart_timeline(const GArray *steps, gint64 step_s, GString *out)
{
    if (steps->len == 0)
        return;
    double depth = find_depth(steps);
    double pitch = 100.0 / steps->len;
    double gap = MIN(pitch / 8, 0.4);
    guint every = (steps->len + MOST_LABELS - 1) / MOST_LABELS;

    g_string_append(out, "<p class=key><i class=kept></i> available "
                         "<i class=lost></i> under our drains");
    if (depth < 100)
        html_elementf(out, "span", "The axis begins at %g%%.", 100 - depth);
    g_string_append_printf(out,
                           "</p>\n<div class=timeline><svg height=%d role=img"
                           " aria-label=\"Availability over time\">\n",
                           PLOT_HEIGHT);
    for (guint i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);

        render_column(step, i * pitch + gap / 2, pitch - gap, depth, out);
        if (i % every == 0)
            render_label(step, step_s, (i + 0.5) * pitch, i / every % 3 != 0, out);
    }
    render_axis(depth, out);
    g_string_append(out, "</svg></div>\n");
}
