/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "hook", which slurmd runs on a node. An alarm ends it before slurmd would. */
#include "cmd/commands.h"

#include <signal.h>
#include <unistd.h>

#include "report/json.h"
#include "sweep/sweep.h"
#include "util/log.h"

/* Ends a wait that has no deadline, such as for a configuration on a dead file server. */
static void give_up(G_GNUC_UNUSED int number)
{
    static const char message[] = PACKAGE_NAME ": the hook ran out of time\n";

    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);

    _exit(STATUS_TROUBLE);
}

static int hook(Cli *cli)
{
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autofree char *name = select_own_name();
    g_autoptr(GPtrArray) cases = NULL;

    (void)signal(SIGALRM, give_up);
    alarm(HOOK_BUDGET_S + 1);
    if (!cli_parse(cli, entries, 0, 0) ||
        !cli_load_site(cli, CONFIG_REQUIRED | CONFIG_NO_WORKING_DIR))
        return STATUS_TROUBLE;
    cli->settings->probe.transport = TRANSPORT_LOCAL;
    log_open(&cli->settings->logger);
    cases = hook_run(cli->site, name, cli->started_ms + HOOK_BUDGET_S * 1000L);
    if (cases && json)
        cli_print_json(json_results(cases, FALSE));
    else if (cases && cli->settings->logger.do_print)
        cli_print_results(cli, cases, TRUE);
    return cli_status();
}

const Command command_hook = {
    .name = "hook",
    .summary = "Check this node and drain it if faulty, as Slurm's HealthCheckProgram",
    .description =
        "Slurm passes no arguments, so slurm.conf names gpu-checker-hook, which runs this\n"
        "command. The node is $SLURMD_NODENAME, or else the short host name. The hook\n"
        "ends within 50 seconds. The sweep reports its drains and resumes the nodes,\n"
        "unless [hook] standalone is set.",
    .run = hook,
};
