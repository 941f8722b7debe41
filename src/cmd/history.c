/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "history": reads the store, and changes nothing. */
#include "cmd/commands.h"

#include "report/json.h"
#include "report/report.h"
#include "util/clock.h"
#include "util/format.h"

#define DEFAULT_SPAN "90d"

enum {
    WORST_SHOWN = 20
};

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
    g_autoptr(GString) out = g_string_new(NULL);

    if (events)
        placements = store_load_placements(store, subject, &error);
    if (!placements)
        return cli_fail(error);
    if (json)
        json_render(history_json(events, placements), out);
    else
        history_render(events, placements, out);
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
        json_render(history_worst_json(nodes, gpus), out);
    else
        history_render_worst(nodes, gpus, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int history(Cli *cli)
{
    g_autofree char *span = NULL;
    gboolean evidence = FALSE;
    gboolean json = FALSE;
    gint64 incident = 0;
    const GOptionEntry entries[] = {
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &span, "How far back (" DEFAULT_SPAN ")", "SPAN" },
        { "evidence", 0, 0, G_OPTION_ARG_NONE, &evidence,
          "Print the saved evidence of the latest incident", NULL },
        { "incident", 0, 0, G_OPTION_ARG_INT64, &incident,
          "Print the saved evidence of this incident", "NUMBER" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = NULL;
    gint64 span_s = 0;

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (!format_parse_span(span ? span : DEFAULT_SPAN, &span_s, &error))
        return cli_misuse(cli, "--since: %s", error->message);
    if (evidence && !incident && cli->operand_count == 0)
        return cli_misuse(cli, "--evidence needs a node, a GPU or --incident");
    if ((evidence || incident) && json)
        return cli_misuse(cli, "evidence has its own format, and cannot be printed as JSON");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (!store)
        return cli_fail(error);
    if (evidence || incident)
        return show_evidence(store, cli->operands[0], incident);
    if (cli->operand_count > 0)
        return show_events(store, cli->operands[0], clock_now() - span_s, json);
    return show_worst(store, clock_now() - span_s, json);
}

const Command command_history = {
    .name = "history",
    .operands = "[NODE|UUID|SERIAL]",
    .summary = "Show the history of a node or a GPU, or rank the worst",
    .description = "A GPU's history covers every slot and node that it has been in.\n"
                   "A SPAN is a length of time, such as 12h, 90d or 2w.",
    .run = history,
};
