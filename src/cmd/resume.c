/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "check/select.h"
#include "report/json.h"
#include "sweep/resume.h"
#include "sweep/sweep.h"
#include "util/log.h"

enum {
    SWEEP_WAIT_S = 300
};

static gboolean await_sweep(Run *run)
{
    if (sweep_lock(run, 0))
        return TRUE;
    log_problem("waiting for the running sweep to end");
    if (sweep_lock(run, SWEEP_WAIT_S))
        return TRUE;
    log_problem("the sweep is still running after %d s; nothing was resumed", SWEEP_WAIT_S);
    return FALSE;
}

static int resume(Cli *cli)
{
    gboolean force = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "force", 'f', 0, G_OPTION_ARG_NONE, &force, "Even if it would not pass", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(Run) run =
        cli_parse(cli, entries, 1, G_MAXUINT) ? cli_start_run(cli, CONFIG_REQUIRED) : NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *list = NULL;

    if (!run || !await_sweep(run))
        return STATUS_TROUBLE;
    list = cli_node_list(cli);
    log_open(&cli->settings->logger);
    if (!run_load_cluster(run, &error) || !select_named(run, list, -1, &error) ||
        !by_hand_resume(run, force, &error))
        return cli_fail(error);
    if (json)
        cli_print_json(json_results(run->cases, FALSE));
    else
        cli_print_results(cli, run, TRUE);
    return run->failed ? STATUS_TROUBLE : STATUS_OK;
}

const Command command_resume = {
    .name = "resume",
    .operands = "NODELIST",
    .summary = "Return nodes that we drained, if they pass a probe",
    .description =
        "Another's drain is never lifted. An Xid stays in the kernel log until a reboot,\n"
        "so after a GPU reset use --force: the lines seen so far then no longer count.",
    .run = resume,
};
