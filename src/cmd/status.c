/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "status" command, which only reads the store. */
#include "cmd/commands.h"

#include "util/clock.h"
#include "util/span.h"

enum { WORST_DAYS = 90, WORST_ON_PAGE = 10 };

static int write_page(Store *store, const Status *status, const char *path)
{
    gint64 since = status->now - (gint64)WORST_DAYS * DAY_S;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) worst =
        store_load_worst(store, TRUE, since, status->now, WORST_ON_PAGE, &error);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!worst)
        return cli_fail(error);
    page_render(&(Page){ status, worst, WORST_DAYS }, hostlist_fold, out);
    return cli_write_page(out, path);
}

/* The list is the latest sweep's, and the settings may have changed since. */
static GPtrArray *load_overdue(Store *store, const Settings *settings, GError **error)
{
    GPtrArray *overdue = store_load_overdue(store, error);

    for (guint i = overdue ? overdue->len : 0; i-- > 0;) {
        const OverdueTest *one = overdue->pdata[i];
        const LoadTest *test = settings_find_test(settings, one->test);

        if (!test || !test->every_s)
            g_ptr_array_remove_index(overdue, i);
    }
    return overdue;
}

static int run_status(Cli *cli)
{
    gboolean html = FALSE;
    gboolean json = FALSE;
    gboolean verbose = FALSE;
    const GOptionEntry entries[] = {
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "Give each node a row of its own", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { "html", 0, 0, G_OPTION_ARG_NONE, &html, "Write a page with every node, to FILE if given",
          NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) incidents = NULL;
    g_autoptr(GHashTable) silences = NULL;
    g_autoptr(GPtrArray) runs = NULL;
    g_autoptr(GPtrArray) overdue = NULL;
    g_autoptr(Overview) overview = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    Status current = { .now = clock_now() };

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count > 0 && !html)
        return cli_misuse(cli, "unexpected argument '%s'", cli->operands[0]);
    if (html && json)
        return cli_misuse(cli, "give only one of --html and --json");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(Store) store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (store)
        current.incidents = incidents = store_load_open_incidents(store, &error);
    if (incidents)
        current.silences = silences = store_load_silences(store, current.now, &error);
    if (silences)
        current.open_runs = runs = store_load_open_runs(store, &error);
    if (runs)
        current.overdue = overdue = load_overdue(store, cli->settings, &error);
    if (overdue)
        current.overview = overview = store_load_overview(store, &error);
    if (overview)
        current.undelivered = store_count_outbox(store, &error);
    if (error)
        return cli_fail(error);
    if (html)
        return write_page(store, &current, cli->operands[0]);
    if (json)
        cli_print_json(status_json(&current));
    else
        status_render(&current, verbose, cli_wants_colour(), hostlist_fold, out);
    cli_print(out->str);
    return STATUS_OK;
}

const Command command_status = {
    .name = "status",
    .operands = "[--html [FILE]]",
    .summary = "Show incidents, warnings, unknown nodes and silences, without probing",
    .description = "It reads only the store, so it shows the state after the last sweep.",
    .run = run_status,
};
