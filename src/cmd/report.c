/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and the output of "report", which only reads the store. */
#include "cmd/commands.h"

#include <unistd.h>

#include "report/availability.h"
#include "store/availability.h"
#include "util/clock.h"

static Past *load_past(const char *state_dir, const Period *period, GError **error)
{
    g_autoptr(Store) store = store_open(state_dir, STORE_READ, error);

    if (store)
        return store_load_past(store, period, error);
    if (geteuid() != 0 && !store_is_readable(state_dir))
        g_prefix_error(error, "report needs the store, which ordinary users cannot read: ");
    return NULL;
}

static int run_report(Cli *cli)
{
    g_autofree char *since = NULL;
    g_autofree char *until = NULL;
    gboolean html = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &since,
          "Over this span (" CLOCK_DEFAULT_PERIOD "), or from a date", "SPAN" },
        { "until", 0, 0, G_OPTION_ARG_FILENAME, &until, "Up to the start of this date", "DATE" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { "html", 0, 0, G_OPTION_ARG_NONE, &html, "Write a page with charts, to FILE if given",
          NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    Period period = { .now = clock_now() };

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count > 0 && !html)
        return cli_misuse(cli, "unexpected argument '%s'", cli->operands[0]);
    if (html && json)
        return cli_misuse(cli, "give only one of --html and --json");
    if (!clock_parse_period(since, until, period.now, &period.since, &period.until, &error))
        return cli_misuse(cli, "%s", error->message);
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    period.oldest_kept = store_oldest_kept(cli->settings->misc.history_days, period.now);
    g_autoptr(Past) past = load_past(cli->settings->misc.state_dir, &period, &error);
    if (!past)
        return cli_fail(error);
    g_autoptr(Availability) sums = availability_new(past, &period);
    if (html) {
        availability_render_page(sums, out);
        return cli_write_page(out, cli->operands[0]);
    }
    if (json)
        cli_print_json(availability_json(sums));
    else
        availability_render(sums, out);
    cli_print(out->str);
    return STATUS_OK;
}

const Command command_report = {
    .name = "report",
    .operands = "[--html [FILE]]",
    .summary = "Show the GPUs' availability, and what faults cost in a period",
    .description = "Availability is the share of GPU-hours that were not under our drains.\n"
                   "It reads only the store. See gpu-checker-report(7).",
    .run = run_report,
};
