/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and the output of "ps" and "jobs". Their steps are in usage/ps.c and usage/jobs.c. */
#include "cmd/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "usage/usage.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* The options with which both select jobs and pods. */
typedef struct {
    UsageFilter usage;
    gboolean all_namespaces; /* the default, accepted as kubectl does */
} FilterOptions;

/* clang-format off */
#define FILTER_OPTION_ENTRIES(filter) \
    { "user", 'u', 0, G_OPTION_ARG_FILENAME, &(filter).usage.users, "Only these users", "USER,..." }, \
    { "job", 'j', 0, G_OPTION_ARG_FILENAME, &(filter).usage.jobs, "Only these jobs", "ID,..." }, \
    { "kubernetes", 0, 0, G_OPTION_ARG_NONE, &(filter).usage.kubernetes, "Show pods instead of Slurm's jobs", NULL }, \
    { "kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &(filter).usage.kubeconfig, "Use this kubeconfig", "FILE" }, \
    { "context", 0, 0, G_OPTION_ARG_FILENAME, &(filter).usage.context, "Use this context", "NAME" }, \
    { "namespace", 'n', 0, G_OPTION_ARG_FILENAME, &(filter).usage.ns, "Only this namespace's pods", "NAME" }, \
    { "all-namespaces", 'A', 0, G_OPTION_ARG_NONE, &(filter).all_namespaces, "All namespaces (the default)", NULL }, \
    { "selector", 'l', 0, G_OPTION_ARG_FILENAME, &(filter).usage.selector, "Only pods with these labels", "SELECTOR" }
/* clang-format on */

/* What is wrong with the options, or NULL. */
static const char *filter_find_misuse(const FilterOptions *options)
{
    const UsageFilter *filter = &options->usage;

    if (!filter->kubernetes && (filter->kubeconfig || filter->context || filter->ns ||
                                options->all_namespaces || filter->selector))
        return "--kubeconfig, --context, -n, -A and -l need --kubernetes";
    if (filter->kubernetes && filter->users)
        return "pods have no user; select them with -n, -l or --job";
    if (filter->ns && options->all_namespaces)
        return "give only one of -n and -A";
    if (filter->ns && !g_regex_match_simple("^[a-z0-9][a-z0-9-]*\\z", filter->ns, G_REGEX_RAW, 0))
        return "-n takes the name of a namespace";
    return NULL;
}

static void filter_clear(FilterOptions *options)
{
    g_free(options->usage.users);
    g_free(options->usage.jobs);
    g_free(options->usage.kubeconfig);
    g_free(options->usage.context);
    g_free(options->usage.ns);
    g_free(options->usage.selector);
}

/* ps */

enum { DEFAULT_INTERVAL_S = 5 };

typedef struct {
    gboolean verbose;
    gboolean json;
    gboolean watch;
    int interval_s;
    int count;
    FilterOptions filter;
    PsOptions ps;
} PsArguments;

static void print_processes(const ProcessList *list, const PsArguments *options)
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
    FOR_EACH (const ProcessProblem, problem, list->problems)
        log_problem("%s: %s", problem->node, problem->message);
    if (options->json)
        cli_print_json(ps_report_json(list));
    else if (list->any_listed)
        ps_report_table(list, options->verbose, cli_wants_colour(), out);
    if (options->watch)
        g_string_append_c(out, '\n');
    cli_print(out->str);
}

static int show_once(const Cli *cli, PsArguments *options)
{
    g_autoptr(GError) error = NULL;

    /* --local needs no Slurm. After one failure, later refreshes do not wait for it again. */
    if (options->ps.local && options->ps.use_slurm)
        options->ps.use_slurm = ps_is_on_slurm_node();
    g_autoptr(ProcessList) list = ps_run(cli->site, &options->filter.usage, &options->ps, &error);
    if (!list)
        return cli_fail(error);
    print_processes(list, options);
    return list->any_listed && !list->lacks_jobs ? STATUS_OK : STATUS_TROUBLE;
}

static int show_processes(Cli *cli, PsArguments *options)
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

static int check_and_show_ps(Cli *cli, PsArguments *options, const char *order)
{
    int sort =
        text_index((const char *const[]){ "memory", "node", NULL }, order ? order : "memory");
    const char *misuse = filter_find_misuse(&options->filter);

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
    options->ps.nodes = cli->nodes;
    options->ps.by_memory = sort == 0;
    options->ps.use_slurm = !options->filter.usage.kubernetes;
    options->ps.show_progress = cli_wants_progress();
    return show_processes(cli, options);
}

static int ps(Cli *cli)
{
    PsArguments options = { .interval_s = DEFAULT_INTERVAL_S };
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
    int status = cli_parse(cli, entries, 0, G_MAXUINT) ? check_and_show_ps(cli, &options, order)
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

/* jobs */

#define DEFAULT_SPAN "30d"

typedef struct {
    gboolean idle;
    gboolean waste;
    gboolean json;
    char *since;
    FilterOptions filter;
    JobsOptions jobs;
} JobsArguments;

static int show_jobs(Cli *cli, const JobsArguments *options)
{
    g_autoptr(GString) out = g_string_new(NULL);

    if (!cli_load_site(cli, options->jobs.notify && !options->jobs.dry_run ? CONFIG_REQUIRED : 0))
        return STATUS_TROUBLE;
    g_autoptr(JobList) list = jobs_run(cli->site, &options->filter.usage, &options->jobs);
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

static int show_waste(Cli *cli, const JobsArguments *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    gint64 span_s = 0;

    if (!format_parse_span(options->since ? options->since : DEFAULT_SPAN, &span_s, &error))
        return cli_misuse(cli, "--since: %s", error->message);
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(GPtrArray) sums =
        jobs_load_waste(cli->settings, &options->filter.usage, clock_now() - span_s, &error);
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

static int check_and_show_jobs(Cli *cli, JobsArguments *options)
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
    JobsArguments options = { 0 };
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
    int status =
        cli_parse(cli, entries, 0, 0) ? check_and_show_jobs(cli, &options) : STATUS_TROUBLE;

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
