/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "report/report.h"
#include "util/clock.h"
#include "util/format.h"

#define DEFAULT_SPAN "90d"

enum {
    WORST_SHOWN = 20
};

static gboolean show_evidence(Store *store, const char *subject, gint64 incident, GError **error)
{
    g_autofree char *text = store_load_evidence(store, subject, incident, error);

    if (text)
        cli_print(text);
    return text != NULL;
}

static gboolean show_record(Store *store, const char *subject, gint64 since, gboolean json,
                            GError **error)
{
    g_autoptr(GPtrArray) events = store_load_events(store, subject, since, error);
    g_autoptr(GPtrArray) placements = events ? store_load_placements(store, subject, error) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (!placements)
        return FALSE;
    if (json) {
        cli_print_json(history_json(events, placements));
    } else {
        history_render(events, placements, out);
        cli_print(out->str);
    }
    return TRUE;
}

static gboolean show_worst(Store *store, gint64 since, gboolean json, GError **error)
{
    gint64 now = clock_now();
    g_autoptr(GPtrArray) nodes = store_load_worst(store, FALSE, since, now, WORST_SHOWN, error);
    g_autoptr(GPtrArray) gpus =
        nodes ? store_load_worst(store, TRUE, since, now, WORST_SHOWN, error) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (!gpus)
        return FALSE;
    if (json) {
        cli_print_json(history_worst_json(nodes, gpus));
    } else {
        history_render_worst(nodes, gpus, out);
        cli_print(out->str);
    }
    return TRUE;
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
        { "incident", 0, 0, G_OPTION_ARG_INT64, &incident, "Or that of this incident", "NUMBER" },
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
        return cli_misuse(cli, "evidence has a format of its own, and no JSON");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (store && (evidence || incident))
        show_evidence(store, cli->operands[0], incident, &error);
    else if (store && cli->operand_count > 0)
        show_record(store, cli->operands[0], clock_now() - span_s, json, &error);
    else if (store)
        show_worst(store, clock_now() - span_s, json, &error);
    return error ? cli_fail(error) : STATUS_OK;
}

const Command command_history = {
    .name = "history",
    .operands = "[NODE|UUID|SERIAL]",
    .summary = "Show the record of a node or a GPU, or rank the worst",
    .description = "A GPU is followed across slots and nodes. A span is like 12h, 90d or 2w.",
    .run = history,
};
