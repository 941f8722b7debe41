/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and the output of "ps". Its steps are in usage/ps.c. */
#include "cmd/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "cmd/filter.h"
#include "util/clock.h"
#include "util/format.h"
#include "util/log.h"
#include "util/text.h"

enum {
    DEFAULT_INTERVAL_S = 5
};

typedef struct {
    gboolean verbose;
    gboolean json;
    gboolean watch;
    int interval_s;
    int count;
    FilterOptions filter;
    PsOptions ps;
} Options;

static void print(const ProcessList *list, const Options *options)
{
    g_autoptr(GString) out = g_string_new(NULL);

    if (options->watch) {
        g_autofree char *time = format_time(clock_now());

        cli_print(cli_wants_progress() ? "\033[H\033[J" : "");
        (void)fflush(stdout);
        g_string_append_printf(out, "%s, every %d s\n", time, options->interval_s);
        ps_report_gpus(list, cli_wants_colour(), out);
        g_string_append_c(out, '\n');
    }
    for (guint i = 0; i < list->problems->len; i++) {
        const ProcessProblem *problem = &g_array_index(list->problems, ProcessProblem, i);

        log_problem("%s: %s", problem->node, problem->message);
    }
    if (options->json)
        cli_print_json(ps_report_json(list));
    else if (list->any_listed)
        ps_report_table(list, options->verbose, cli_wants_colour(), out);
    if (options->watch)
        g_string_append_c(out, '\n');
    cli_print(out->str);
}

static int show_once(const Cli *cli, Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessList) list = NULL;

    /* --local needs no Slurm. After one failure, later refreshes do not wait for it again. */
    if (options->ps.local && options->ps.use_slurm)
        options->ps.use_slurm = ps_is_on_slurm_node();
    list = ps_run(cli->site, &options->filter.usage, &options->ps, &error);
    if (!list)
        return cli_fail(error);
    print(list, options);
    return list->any_listed && !list->lacks_jobs ? STATUS_OK : STATUS_TROUBLE;
}

static int show(Cli *cli, Options *options)
{
    int status = STATUS_OK;

    if (!cli_load_site(cli, 0))
        return STATUS_TROUBLE;
    if (options->ps.local)
        cli->settings->probe.transport = TRANSPORT_LOCAL;
    status = show_once(cli, options);
    /* A failure at the start is a mistake to fix, but a later one may be temporary. */
    if (status != STATUS_OK || !options->watch)
        return status;
    for (int left = options->count; left != 1 && fflush(stdout) == 0; left -= left > 0) {
        sleep(options->interval_s);
        status = show_once(cli, options);
    }
    return status;
}

static int check_and_show(Cli *cli, Options *options, const char *order)
{
    int sort =
        text_index((const char *const[]){ "memory", "node", NULL }, order ? order : "memory");
    const char *misuse = filter_find_misuse(&options->filter);
    g_autofree char *nodes = cli->operand_count > 0 ? cli_node_list(cli) : NULL;

    if (options->ps.local && cli->operand_count > 0)
        return cli_misuse(cli, "give only one of NODELIST and --local");
    if (sort < 0)
        return cli_misuse(cli, "--sort takes memory or node");
    if (options->watch && options->json)
        return cli_misuse(cli, "--json prints one document, and so cannot be used with --watch");
    if (options->interval_s < 1 || options->count < 0)
        return cli_misuse(cli, "--interval and --count need a number of 1 or more");
    if (misuse)
        return cli_misuse(cli, "%s", misuse);
    options->ps.nodes = nodes;
    options->ps.by_memory = sort == 0;
    options->ps.use_slurm = !options->filter.usage.kubernetes;
    options->ps.show_progress = cli_wants_progress();
    return show(cli, options);
}

static int ps(Cli *cli)
{
    Options options = { .interval_s = DEFAULT_INTERVAL_S };
    g_autofree char *order = NULL;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &options.ps.local, "Only this machine", NULL },
        FILTER_OPTION_ENTRIES(options.filter),
        { "sort", 0, 0, G_OPTION_ARG_FILENAME, &order, "By memory (the default) or node", "KEY" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &options.verbose,
          "Describe containers, and show whole command lines", NULL },
        { "watch", 'w', 0, G_OPTION_ARG_NONE, &options.watch,
          "Refresh, with each GPU's load and memory", NULL },
        { "interval", 0, 0, G_OPTION_ARG_INT, &options.interval_s, "Between refreshes (5)",
          "SECONDS" },
        { "count", 0, 0, G_OPTION_ARG_INT, &options.count, "Stop after this many refreshes", "N" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print one JSON document", NULL },
        { 0 },
    };
    int status = cli_parse(cli, entries, 0, G_MAXUINT) ? check_and_show(cli, &options, order)
                                                       : STATUS_TROUBLE;

    filter_clear(&options.filter);
    return status;
}

const Command command_ps = {
    .name = "ps",
    .operands = "[NODELIST]",
    .summary = "List the processes on the GPUs, and whose they are",
    .description =
        "--local needs no Slurm and no configuration. A leftover is a compute process of\n"
        "no running job. Nothing is ever killed. See gpu-checker-usage(7) and\n"
        "gpu-checker-kubernetes(7).",
    .run = ps,
};
