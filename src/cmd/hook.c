/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command that slurmd runs on a node: as its HealthCheckProgram, its Prolog or its Epilog. */
#include "cmd/commands.h"

#include "cmd/job-script.h"
#include "sweep/sweep.h"
#include "util/log.h"
#include "util/text.h"

G_STATIC_ASSERT(HOOK_BUDGET_S < JOB_SCRIPT_LIMIT_S && JOB_SCRIPT_FAILS == STATUS_FAULTY);

/* Prints the cause of a failure. */
static gboolean prepare(Cli *cli, gboolean *json)
{
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, json, "Print one JSON document", NULL },
        { 0 },
    };

    if (!cli_parse(cli, entries, 0, 0) ||
        !cli_load_site(cli, CONFIG_REQUIRED | CONFIG_NO_WORKING_DIR))
        return FALSE;
    if (cli->settings->hook.standalone && cli->hand_over) {
        cli->hand_over();
        return FALSE;
    }
    cli->settings->probe.transport = TRANSPORT_LOCAL;
    log_open_with_fallback(&cli->settings->logger);
    return TRUE;
}

static gint64 deadline_of(const Cli *cli)
{
    return cli->started_ms + HOOK_BUDGET_S * 1000L;
}

static void print_cases(const Cli *cli, const GPtrArray *cases, gboolean json)
{
    if (cases && json)
        cli_print_json(json_results(cases, FALSE));
    else if (cases && cli->settings->logger.do_print)
        cli_print_results(cli, cases, TRUE);
}

/* An alarm ends it before slurmd would. */
static int run_health_check(Cli *cli, const char *name)
{
    gboolean json = FALSE;

    program_end_after(HOOK_BUDGET_S + 1, STATUS_TROUBLE);
    if (!prepare(cli, &json))
        return STATUS_TROUBLE;
    g_autoptr(GPtrArray) cases = hook_run(cli->site, name, deadline_of(cli));
    print_cases(cli, cases, json);
    return cli_status();
}

static int run_job_script(Cli *cli, const char *name, const char *context)
{
    gboolean is_epilog = g_str_equal(context, "epilog_slurmd");
    gboolean must_fail = FALSE;
    gboolean json = FALSE;

    program_end_after(JOB_SCRIPT_LIMIT_S + 1, STATUS_OK);
    if (!is_epilog && !g_str_equal(context, "prolog_slurmd")) {
        log_problem("the hook does nothing as %s; only Prolog, Epilog and HealthCheckProgram may "
                    "name it",
                    context);
        return STATUS_OK;
    }
    if (!script_job_has_gpus() || !prepare(cli, &json))
        return STATUS_OK;
    g_autoptr(GPtrArray) cases =
        job_script_run(cli->site, name, is_epilog, deadline_of(cli), &must_fail);
    print_cases(cli, cases, json);
    return must_fail ? JOB_SCRIPT_FAILS : STATUS_OK;
}

static int hook(Cli *cli)
{
    const char *context = text_or_empty(g_getenv(JOB_SCRIPT_VARIABLE));
    g_autofree char *name = select_own_name();

    /* slurmd drops what a program that succeeds has printed, and the settings are not read yet. */
    log_open_with_fallback(&(LoggerSettings){ 0 });
    return *context ? run_job_script(cli, name, context) : run_health_check(cli, name);
}

const Command command_hook = {
    .name = "hook",
    .summary = "Check this node and drain it if faulty, as slurmd's health check or job script",
    .description =
        "Slurm passes no arguments, so slurm.conf names gpu-checker-hook, which runs this\n"
        "command as the HealthCheckProgram, the Prolog or the Epilog. The node is\n"
        "$SLURMD_NODENAME, or else the short host name. The hook ends within 55 seconds.\n"
        "The sweep reports its drains and resumes the nodes, unless [hook] standalone is\n"
        "set. See gpu-checker-hook(8).",
    .run = hook,
};
