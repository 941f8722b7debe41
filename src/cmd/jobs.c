/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and the output of "jobs". Its steps are in usage/jobs.c. */
#include "cmd/commands.h"

#include "cmd/filter.h"
#include "util/clock.h"
#include "util/format.h"

#define DEFAULT_SPAN "30d"

typedef struct {
    gboolean idle;
    gboolean waste;
    gboolean json;
    char *since;
    FilterOptions filter;
    JobsOptions jobs;
} Options;

static int show_jobs(Cli *cli, const Options *options)
{
    g_autoptr(JobList) list = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (!cli_load_site(cli, options->jobs.notify && !options->jobs.dry_run ? CONFIG_REQUIRED : 0))
        return STATUS_TROUBLE;
    list = jobs_run(cli->site, &options->filter.usage, &options->jobs);
    if (!list)
        return STATUS_TROUBLE;
    if (options->json) {
        cli_print_json(jobs_report_json(list, options->idle));
        return cli_status();
    }
    jobs_report_table(list, options->idle, cli->settings->idle.window_s, cli_wants_colour(), out);
    if (options->jobs.dry_run)
        jobs_report_messages(list, out);
    cli_print(out->str);
    return cli_status();
}

static int show_waste(Cli *cli, const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) sums = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    gint64 span_s = 0;

    if (!format_parse_span(options->since ? options->since : DEFAULT_SPAN, &span_s, &error))
        return cli_misuse(cli, "--since: %s", error->message);
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    sums = jobs_load_waste(cli->settings, &options->filter.usage, clock_now() - span_s, &error);
    if (!sums)
        return cli_fail(error);
    if (options->json) {
        cli_print_json(jobs_report_waste_json(sums));
        return STATUS_OK;
    }
    jobs_report_waste(sums, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int check_and_show(Cli *cli, Options *options)
{
    const char *misuse = filter_find_misuse(&options->filter);

    options->idle |= options->jobs.notify;
    options->jobs.show_progress = cli_wants_progress();
    if (options->waste && (options->idle || options->filter.usage.jobs))
        return cli_misuse(cli, "--waste cannot be used with --idle, --notify or --job");
    if (options->waste && options->filter.usage.kubernetes)
        return cli_misuse(cli, "--waste is counted by the sweep, for Slurm's jobs only");
    if (misuse)
        return cli_misuse(cli, "%s", misuse);
    if (options->since && !options->waste)
        return cli_misuse(cli, "--since needs --waste");
    if (options->jobs.dry_run && !options->jobs.notify)
        return cli_misuse(cli, "--dry-run needs --notify");
    return options->waste ? show_waste(cli, options) : show_jobs(cli, options);
}

static int jobs(Cli *cli)
{
    Options options = { 0 };
    const GOptionEntry entries[] = {
        FILTER_OPTION_ENTRIES(options.filter),
        { "idle", 0, 0, G_OPTION_ARG_NONE, &options.idle, "Only jobs with an idle GPU", NULL },
        { "notify", 0, 0, G_OPTION_ARG_NONE, &options.jobs.notify,
          "The same, and mail their owners", NULL },
        { "dry-run", 0, 0, G_OPTION_ARG_NONE, &options.jobs.dry_run, "Print that mail instead",
          NULL },
        { "no-probe", 0, 0, G_OPTION_ARG_NONE, &options.jobs.no_probe,
          "Probe no node; use the last sweep's samples", NULL },
        { "waste", 0, 0, G_OPTION_ARG_NONE, &options.waste, "Rank users by idle GPU-hours", NULL },
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &options.since, "Over this span (" DEFAULT_SPAN ")",
          "SPAN" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print one JSON document", NULL },
        { 0 },
    };
    int status = cli_parse(cli, entries, 0, 0) ? check_and_show(cli, &options) : STATUS_TROUBLE;

    g_free(options.since);
    filter_clear(&options.filter);
    return status;
}

const Command command_jobs = {
    .name = "jobs",
    .summary = "Show how well each job uses its GPUs, and mail the owners of idle ones",
    .description = "The readings are the samples that each sweep stores, or come from Prometheus\n"
                   "where [prometheus] url is set. See gpu-checker-usage(7) and\n"
                   "gpu-checker-kubernetes(7).",
    .run = jobs,
};
