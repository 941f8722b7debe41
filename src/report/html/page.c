/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster as one HTML page, section by section. */
#include "report/html/private.h"

#include <time.h>

#include "util/format.h"
#include "util/text.h"

extern const char embedded_page_css[];

/* Six sweeps of the usual timer. */
enum {
    STALE_S = 1800
};

/* A page is read later and elsewhere, so its times say their zone. */
static char *format_zoned(gint64 time)
{
    g_autofree char *plain = format_time(time);
    time_t seconds = (time_t)time;
    struct tm local;
    char zone[64] = "";

    if (localtime_r(&seconds, &local))
        (void)strftime(zone, sizeof zone, " %Z", &local);
    return g_strconcat(plain, zone, NULL);
}

static void render_age(const Page *page, GString *out)
{
    const GPtrArray *nodes = page->overview->nodes;
    gint64 now = page->status->now;
    gint64 oldest = G_MAXINT64;
    g_autofree char *written = format_zoned(now);
    g_autofree char *swept = NULL;
    g_autofree char *age = NULL;

    if (nodes->len == 0) {
        html_elementf(out, "p id=age class=alarm",
                      "No sweep has completed yet, so nothing is known about the nodes. This page "
                      "was written at %s.",
                      written);
        return;
    }
    /* Standalone hooks that share a store each save only their own node. */
    for (guint i = 0; i < nodes->len; i++)
        oldest = MIN(oldest, ((const NodeOverview *)nodes->pdata[i])->checked);
    swept = format_zoned(oldest);
    age = format_span(now - oldest);
    html_elementf(out, now - oldest > STALE_S ? "p id=age class=alarm" : "p id=age",
                  "%s%u node%s as of %s, which was %s old when this page was written at %s.",
                  now - oldest > STALE_S ? "Out of date: " : "", nodes->len,
                  text_plural(nodes->len), swept, age, written);
}

static void render_alarms(const Page *page, GString *out)
{
    g_autofree char *tried = format_zoned(page->overview->ended);
    int undelivered = page->status->undelivered;

    if (page->overview->failure)
        html_elementf(out, "p class=alarm", "The latest sweep failed at %s: %s", tried,
                      page->overview->failure);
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
        html_element(out, "td class=words", incident->finding->message);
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
    const Overview *overview = page->overview;
    int idle = (int)overview->idle_jobs->len;

    html_element(out, "h2", "Idle jobs");
    if (overview->jobs < 0) {
        html_element(out, "p", "Not known: the sweep did not read the jobs.");
        return;
    }
    html_elementf(
        out, "p",
        "%d job%s with GPUs: %d busy, %d idle, %d unknown, according to the sweeps' samples.",
        overview->jobs, text_plural(overview->jobs), overview->jobs - idle - overview->jobs_unknown,
        idle, overview->jobs_unknown);
    if (idle == 0)
        return;
    html_table(out, "Job\tUser\tNodes\tStarted\t>Running for\t>Idle GPUs");
    FOR_EACH (const IdleJob, job, overview->idle_jobs) {
        g_string_append(out, "<tr>");
        html_element(out, "td", job->id);
        html_element(out, "td", job->user);
        html_element(out, "td class=hosts", job->nodes);
        render_since(job->started, page->status->now, out);
        html_elementf(out, "td class=number", "%d of %d", job->gpus_idle, job->gpus_held);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table>\n");
}

static void render_head(GString *out)
{
    g_string_append_printf(
        out,
        "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
        "<meta http-equiv=Content-Security-Policy"
        " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
        "<meta name=generator content=\"" PACKAGE_NAME " " PACKAGE_VERSION "\">\n"
        "<title>GPU health</title>\n<style>\n%s</style>\n</head>\n<body>\n<h1>GPU health</h1>\n",
        embedded_page_css);
}

void page_render(const Page *page, FoldFunc fold, GString *out)
{
    g_autoptr(Grid) grid = NULL;

    g_return_if_fail(page && fold && out);

    grid = grid_new(page->overview->nodes, page->status->incidents);
    render_head(out);
    render_age(page, out);
    render_alarms(page, out);
    if (page->overview->nodes->len > 0) {
        grid_render_counts(grid, out);
        g_string_append(out, "<nav><a href=#trouble>Nodes that need attention</a> <a "
                             "href=#incidents>Open incidents</a>"
                             " <a href=#worst>Worst GPUs</a> <a href=#jobs>Idle jobs</a></nav>\n");
        grid_render(grid, out);
        g_string_append(out, "<section id=trouble><h2>Nodes that need attention</h2>\n");
        grid_render_problems(grid, fold, out);
        g_string_append(out, "</section>\n");
    }
    g_string_append(out, "<section id=incidents>");
    render_incidents(page->status, out);
    g_string_append(out, "</section>\n<section id=worst>");
    render_worst(page, out);
    g_string_append(out, "</section>\n<section id=jobs>");
    render_jobs(page, out);
    g_string_append(out, "</section>\n</body>\n</html>\n");
}
