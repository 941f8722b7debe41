/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "report/report.h"
#include "slurm/hostlist.h"
#include "util/clock.h"
#include "util/file.h"

enum {
    WORST_DAYS = 90,
    WORST_SHOWN = 10,
    DAY_S = 86400
};

/* To standard output if `path` is NULL or "-". */
static gboolean write_page(Store *store, const Status *open, const char *path, GError **error)
{
    gint64 since = open->now - (gint64)WORST_DAYS * DAY_S;
    g_autoptr(Overview) overview = store_load_overview(store, error);
    g_autoptr(GPtrArray) worst =
        overview ? store_load_worst(store, TRUE, since, open->now, WORST_SHOWN, error) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (!worst)
        return FALSE;
    page_render(&(Page){ open, overview, worst, WORST_DAYS }, hostlist_fold, out);
    if (path && !g_str_equal(path, "-"))
        return file_replace(path, out, FALSE, error);
    cli_print(out->str);
    return TRUE;
}

static int status(Cli *cli)
{
    gboolean html = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { "html", 0, 0, G_OPTION_ARG_NONE, &html, "Write a page with every node, to FILE if given",
          NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = NULL;
    g_autoptr(GPtrArray) incidents = NULL;
    g_autoptr(GHashTable) silences = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    Status open = { .now = clock_now() };

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count > 0 && !html)
        return cli_misuse(cli, "unexpected argument '%s'", cli->operands[0]);
    if (html && json)
        return cli_misuse(cli, "give only one of --html and --json");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    open.incidents = incidents = store ? store_load_open_incidents(store, &error) : NULL;
    open.silences = silences = incidents ? store_load_silences(store, open.now, &error) : NULL;
    open.undelivered = silences ? store_count_outbox(store, &error) : -1;
    if (error)
        return cli_fail(error);
    if (html)
        return write_page(store, &open, cli->operands[0], &error) ? STATUS_OK : cli_fail(error);
    if (json) {
        cli_print_json(status_json(&open));
    } else {
        status_render(&open, cli_wants_colour(), hostlist_fold, out);
        cli_print(out->str);
    }
    return STATUS_OK;
}

const Command command_status = {
    .name = "status",
    .operands = "[--html [FILE]]",
    .summary = "Show open incidents and silences, without probing",
    .description = "It reads only the store, so it shows things as the last sweep left them.",
    .run = status,
};
