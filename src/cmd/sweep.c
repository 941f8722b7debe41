/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "sweep", which the timer runs. Only one sweep acts at a time. */
#include "cmd/commands.h"

#include "report/json.h"
#include "report/report.h"
#include "sweep/sweep.h"
#include "util/log.h"

static void print_changes(const GPtrArray *cases)
{
    g_autoptr(GString) out = g_string_new(NULL);

    results_changes(cases, out);
    cli_print(out->str);
}

static int sweep(Cli *cli)
{
    gboolean dry_run = FALSE;
    gboolean quiet = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run,
          "Show what a sweep would do, and change nothing", NULL },
        { "quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print only changes and errors", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GPtrArray) cases = NULL;

    if (!cli_parse(cli, entries, 0, 0) || !cli_load_site(cli, CONFIG_REQUIRED))
        return STATUS_TROUBLE;
    if (!dry_run)
        log_open(&cli->settings->logger);
    if (!dry_run && !sweep_lock(cli->settings, 0)) {
        log_problem("another sweep is already running, so this one does nothing");
        cases = case_array_new();
        if (json)
            cli_print_json(json_results(cases, FALSE));
        return STATUS_OK;
    }
    cases = sweep_run(cli->site, (SweepOptions){ dry_run, !quiet && cli_wants_progress() });
    if (!cases)
        return STATUS_TROUBLE;
    if (json)
        cli_print_json(json_results(cases, FALSE));
    else if (quiet)
        print_changes(cases);
    else if (cli->settings->logger.do_print || dry_run)
        cli_print_results(cli, cases, FALSE);
    return cli_status();
}

const Command command_sweep = {
    .name = "sweep",
    .summary = "Check the cluster, drain faulty nodes, report, and resume nodes",
    .description =
        "The timer runs this. It drains only with do_drain_nodes, and resumes only with\n"
        "[resume] enabled. It exits 0 when it did all of its work, even if it found\n"
        "faults, and 3 when it could not.",
    .run = sweep,
};
