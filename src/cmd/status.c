/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "report/status.h"
#include "util/clock.h"

static int status(Cli *cli)
{
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = NULL;
    g_autoptr(GPtrArray) incidents = NULL;
    g_autoptr(GHashTable) silences = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    Status open = { .now = clock_now() };

    if (!cli_parse(cli, entries, 0, 0) || !cli_configure(cli, 0))
        return STATUS_TROUBLE;
    store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    open.incidents = incidents = store ? store_open_incidents(store, &error) : NULL;
    open.silences = silences = incidents ? store_load_silences(store, open.now, &error) : NULL;
    open.undelivered = silences ? store_count_outbox(store, &error) : -1;
    if (error)
        return cli_fail(error);
    if (json) {
        cli_print_json(status_json(&open));
    } else {
        status_render(&open, cli_wants_colour(), out);
        cli_print(out->str);
    }
    return STATUS_OK;
}

const Command command_status = {
    .name = "status",
    .summary = "Show open incidents and silences, without probing",
    .description = "It reads only the store, so it shows things as the last sweep left them.",
    .run = status,
};
