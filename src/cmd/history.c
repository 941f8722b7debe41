/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "history" command, which only reads the store. */
#include "cmd/commands.h"

#include "model/job-line.h"
#include "util/clock.h"
#include "util/text.h"

#define DEFAULT_SPAN "90d"

enum { WORST_SHOWN = 20 };

static int show_evidence(Store *store, const char *subject, gint64 incident)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = store_load_evidence(store, subject, incident, &error);

    if (!text)
        return cli_fail(error);
    cli_print(text);
    return STATUS_OK;
}

static int show_events(Store *store, const char *subject, gint64 since, gboolean json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) events = store_load_events(store, subject, since, &error);
    g_autoptr(GPtrArray) placements = NULL;
    g_autoptr(GPtrArray) impacts = NULL;
    g_autoptr(GPtrArray) runs = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (events)
        placements = store_load_placements(store, subject, &error);
    if (placements)
        impacts = store_load_impacts(store, subject, since, &error);
    if (impacts)
        runs = store_load_test_history(store, subject, since, &error);
    if (!runs)
        return cli_fail(error);
    SubjectHistory found = { subject, events, impacts, placements, runs };
    if (json)
        cli_print_json(history_json(&found));
    else
        history_render(&found, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int show_job(Store *store, const char *job, int history_days, gboolean json)
{
    gint64 oldest = store_oldest_kept(history_days, clock_now());
    g_autoptr(GError) error = NULL;
    g_autoptr(JobHistory) found = store_load_job_history(store, job, oldest, &error);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!found)
        return cli_fail(error);
    if (json)
        cli_print_json(job_history_json(found));
    else
        job_history_render(found, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int show_worst(Store *store, gint64 since, gboolean json)
{
    gint64 now = clock_now();
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) nodes = store_load_worst(store, FALSE, since, now, WORST_SHOWN, &error);
    g_autoptr(GPtrArray) gpus = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (nodes)
        gpus = store_load_worst(store, TRUE, since, now, WORST_SHOWN, &error);
    if (!gpus)
        return cli_fail(error);
    if (json)
        cli_print_json(history_worst_json(nodes, gpus));
    else
        history_render_worst(nodes, gpus, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int history(Cli *cli)
{
    g_autofree char *span = NULL;
    g_autofree char *job = NULL;
    gboolean evidence = FALSE;
    gboolean json = FALSE;
    gint64 incident = 0;
    const GOptionEntry entries[] = {
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &span, "How far back (" DEFAULT_SPAN ")", "SPAN" },
        { "job", 'j', 0, G_OPTION_ARG_FILENAME, &job, "Show the hardware faults that hit this job",
          "ID" },
        { "evidence", 0, 0, G_OPTION_ARG_NONE, &evidence,
          "Print the saved evidence of the latest incident", NULL },
        { "incident", 0, 0, G_OPTION_ARG_INT64, &incident,
          "Print the saved evidence of this incident", "NUMBER" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    gint64 span_s = 0;

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (!format_parse_span(span ? span : DEFAULT_SPAN, &span_s, &error))
        return cli_misuse(cli, "--since: %s", error->message);
    if (job && (span || evidence || incident || cli->operand_count > 0))
        return cli_misuse(
            cli, "--job cannot be combined with a node, a GPU, --since, --evidence or --incident");
    if (job && !job_name_parse(job, &(JobName){ 0 }))
        return cli_misuse(cli, "--job takes one job id, such as 88, 88_3 or 88+1");
    if (evidence && !incident && cli->operand_count == 0)
        return cli_misuse(cli, "--evidence needs a node, a GPU or --incident");
    if ((evidence || incident) && json)
        return cli_misuse(cli, "evidence has its own format, and cannot be printed as JSON");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(Store) store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (!store)
        return cli_fail(error);
    if (job)
        return show_job(store, job, cli->settings->misc.history_days, json);
    if (evidence || incident)
        return show_evidence(store, cli->operands[0], incident);
    if (cli->operand_count > 0)
        return show_events(store, cli->operands[0], clock_now() - span_s, json);
    return show_worst(store, clock_now() - span_s, json);
}

const Command command_history = {
    .name = "history",
    .operands = "[NODE|UUID|SERIAL]",
    .summary = "Show the history of a node, a GPU or a job, or rank the worst",
    .description = "A GPU's history covers every slot and node that it has been in.\n"
                   "A SPAN is a length of time, such as 12h, 90d or 2w.",
    .run = history,
};
