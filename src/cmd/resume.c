/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "resume": waits for a running sweep to end, then resumes the named nodes. */
#include "cmd/commands.h"

#include "report/json.h"
#include "sweep/sweep.h"
#include "util/log.h"

enum {
    SWEEP_WAIT_S = 300
};

static gboolean wait_for_sweep(const Settings *settings)
{
    if (sweep_lock(settings, 0))
        return TRUE;
    log_problem("waiting for the running sweep to end");
    if (sweep_lock(settings, SWEEP_WAIT_S))
        return TRUE;
    log_problem("the sweep is still running after %d s; nothing was resumed", SWEEP_WAIT_S);
    return FALSE;
}

static int resume(Cli *cli)
{
    gboolean force = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "force", 'f', 0, G_OPTION_ARG_NONE, &force, "Resume even if a fault remains", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GPtrArray) cases = NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *list = NULL;

    if (!cli_parse(cli, entries, 1, G_MAXUINT) || !cli_load_site(cli, CONFIG_REQUIRED) ||
        !wait_for_sweep(cli->settings))
        return STATUS_TROUBLE;
    list = cli_node_list(cli);
    log_open(&cli->settings->logger);
    cases = resume_run(cli->site, list, force, cli_wants_progress(), &error);
    if (!cases)
        return cli_fail(error);
    if (json)
        cli_print_json(json_results(cases, FALSE));
    else
        cli_print_results(cli, cases, TRUE);
    return cli_status();
}

const Command command_resume = {
    .name = "resume",
    .operands = "NODELIST",
    .summary = "Resume nodes that gpu-checker drained, if they pass a probe",
    .description =
        "A drain set by someone else is never removed. An Xid stays in the kernel log\n"
        "until a reboot, so use --force after a GPU reset: it acknowledges the lines that\n"
        "are in the log now, and they no longer count.",
    .run = resume,
};
