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

/* The options with which both refresh. */
typedef struct {
    gboolean on;
    int interval_s;
    int count;
} Watch;

/* clang-format off */
#define WATCH_OPTION_ENTRIES(watch, help, interval_help) \
    { "watch", 'w', 0, G_OPTION_ARG_NONE, &(watch).on, help, NULL }, \
    { "interval", 0, 0, G_OPTION_ARG_INT, &(watch).interval_s, interval_help, "SECONDS" }, \
    { "count", 0, 0, G_OPTION_ARG_INT, &(watch).count, "Stop after this many refreshes", "N" }
/* clang-format on */

static const char *watch_find_misuse(const Watch *watch, gboolean json)
{
    if (watch->on && json)
        return "--json prints one document, and so cannot be used with --watch";
    if (watch->interval_s < 1 || watch->count < 0)
        return "--interval and --count need a number of 1 or more";
    return NULL;
}

static void watch_begin_screen(const Watch *watch)
{
    g_autofree char *time = format_time(clock_now());
    g_autofree char *heading = g_strdup_printf("%s, every %d s\n", time, watch->interval_s);

    cli_print(cli_wants_progress() ? "\033[H\033[J" : "");
    cli_print(heading);
    (void)fflush(stdout);
}

/* A failure at the start is a mistake to fix, but a later one may be temporary. */
static int watch_run(const Watch *watch, int (*show)(const Cli *, gpointer), const Cli *cli,
                     gpointer options)
{
    int status = show(cli, options);

    if (status != STATUS_OK || !watch->on)
        return status;
    for (int left = watch->count; left != 1 && fflush(stdout) == 0; left -= left > 0) {
        sleep(watch->interval_s);
        status = show(cli, options);
    }
    return status;
}

/* ps */

typedef struct {
    gboolean verbose;
    gboolean json;
    Watch watch;
    FilterOptions filter;
    PsOptions ps;
} PsArguments;

static void print_processes(const ProcessList *list, const PsArguments *options)
{
    g_autoptr(GString) out = g_string_new(NULL);

    if (options->watch.on) {
        watch_begin_screen(&options->watch);
        ps_report_gpus(list, cli_wants_colour(), out);
        g_string_append_c(out, '\n');
    }
    FOR_EACH (const ProcessProblem, problem, list->problems)
        log_problem("%s: %s", problem->node, problem->message);
    if (options->json)
        cli_print_json(ps_report_json(list));
    else if (list->any_listed)
        ps_report_table(list, options->verbose, cli_wants_colour(), out);
    if (options->watch.on)
        g_string_append_c(out, '\n');
    cli_print(out->str);
}

static int show_once(const Cli *cli, gpointer data)
{
    PsArguments *options = data;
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
    if (!cli_load_site(cli, 0))
        return STATUS_TROUBLE;
    if (options->ps.local)
        cli->settings->probe.transport = TRANSPORT_LOCAL;
    return watch_run(&options->watch, show_once, cli, options);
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
    if (!misuse)
        misuse = watch_find_misuse(&options->watch, options->json);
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
    PsArguments options = { .watch.interval_s = 5 };
    g_autofree char *order = NULL;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &options.ps.local, "Only this machine", NULL },
        FILTER_OPTION_ENTRIES(options.filter),
        { "sort", 0, 0, G_OPTION_ARG_FILENAME, &order, "By memory (the default) or node", "KEY" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &options.verbose,
          "Describe containers, and show whole command lines", NULL },
        WATCH_OPTION_ENTRIES(options.watch, "Refresh, with each GPU's load and memory",
                             "Between refreshes (5)"),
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

typedef struct {
    gboolean idle;
    gboolean waste;
    gboolean json;
    char *by;
    char *since;
    char *until;
    Watch watch;
    FilterOptions filter;
    JobsOptions jobs;
} JobsArguments;

static int show_jobs(const Cli *cli, gpointer data)
{
    const JobsArguments *options = data;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(JobList) list = jobs_run(cli->site, &options->filter.usage, &options->jobs);

    if (!list)
        return STATUS_TROUBLE;
    if (options->json) {
        cli_print_json(jobs_report_json(list, options->idle));
        return cli_status();
    }
    jobs_report_table(list, options->idle, cli_wants_colour(), out);
    if (options->jobs.dry_run)
        jobs_report_messages(list, out);
    if (options->watch.on) {
        watch_begin_screen(&options->watch);
        g_string_append_c(out, '\n');
    }
    cli_print(out->str);
    return cli_status();
}

static int show_waste(Cli *cli, const JobsArguments *options)
{
    const UsageFilter *filter = &options->filter.usage;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    guint by = WASTE_BY_USER;
    gint64 now = clock_now();
    gint64 since = 0;
    gint64 until = 0;

    if (options->by && !text_choose(waste_kinds, options->by, &by))
        return cli_misuse(cli, "--by takes user, account, partition or namespace");
    if (filter->kubernetes && by != WASTE_BY_NAMESPACE)
        return cli_misuse(cli,
                          "--waste by %s is for Slurm's jobs only; for pods, give --by namespace",
                          waste_kinds[by]);
    if (by == WASTE_BY_NAMESPACE && (filter->users || filter->selector))
        return cli_misuse(cli, "--by namespace cannot be used with --user or --selector");
    if (!clock_parse_period(options->since, options->until, now, &since, &until, &error))
        return cli_misuse(cli, "%s", error->message);
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(WasteReport) report =
        waste_load(cli->settings, filter, by, since, until, now, &error);
    if (!report)
        return cli_fail(error);
    if (options->json) {
        cli_print_json(waste_report_json(report));
        return STATUS_OK;
    }
    waste_report_table(report, out);
    cli_print(out->str);
    return STATUS_OK;
}

static const char *jobs_find_misuse(const JobsArguments *options)
{
    const JobsOptions *jobs = &options->jobs;
    const char *misuse = filter_find_misuse(&options->filter);

    if (options->waste && (options->idle || options->filter.usage.jobs || jobs->nodes ||
                           jobs->record || options->watch.on))
        return "--waste cannot be used with --idle, --notify, --job, --record, --watch or NODELIST";
    if (misuse)
        return misuse;
    if (!options->waste && (options->since || options->until || options->by))
        return "--since, --until or --by needs --waste";
    if (jobs->dry_run && !jobs->notify)
        return "--dry-run needs --notify";
    if (jobs->record && (!options->filter.usage.kubernetes || jobs->dry_run))
        return "--record needs --kubernetes, and cannot be used with --dry-run; the sweep records "
               "Slurm's jobs";
    if (options->watch.on && (jobs->notify || jobs->record))
        return "--watch cannot be used with --notify or --record";
    return watch_find_misuse(&options->watch, options->json);
}

static int check_and_show_jobs(Cli *cli, JobsArguments *options)
{
    options->idle |= options->jobs.notify;
    options->jobs.nodes = cli->nodes;
    options->jobs.show_progress = cli_wants_progress();
    const char *misuse = jobs_find_misuse(options);
    if (misuse)
        return cli_misuse(cli, "%s", misuse);
    if (options->waste)
        return show_waste(cli, options);
    if (!cli_load_site(cli, jobs_options_write(&options->jobs) ? CONFIG_REQUIRED : 0))
        return STATUS_TROUBLE;
    return watch_run(&options->watch, show_jobs, cli, options);
}

static int jobs(Cli *cli)
{
    JobsArguments options = { .watch.interval_s = 30 };
    const GOptionEntry entries[] = {
        FILTER_OPTION_ENTRIES(options.filter),
        { "idle", 0, 0, G_OPTION_ARG_NONE, &options.idle, "Only jobs with an idle GPU", NULL },
        { "notify", 0, 0, G_OPTION_ARG_NONE, &options.jobs.notify,
          "The same, and mail their owners", NULL },
        { "dry-run", 0, 0, G_OPTION_ARG_NONE, &options.jobs.dry_run,
          "Print that mail instead, and cancel nothing", NULL },
        { "no-probe", 0, 0, G_OPTION_ARG_NONE, &options.jobs.no_probe,
          "Probe no node; use the last sweep's samples", NULL },
        { "record", 0, 0, G_OPTION_ARG_NONE, &options.jobs.record,
          "Save the use of pods, as --notify does", NULL },
        WATCH_OPTION_ENTRIES(options.watch, "Refresh", "Between refreshes (30)"),
        { "waste", 0, 0, G_OPTION_ARG_NONE, &options.waste, "Rank users by idle GPU-hours", NULL },
        { "by", 0, 0, G_OPTION_ARG_FILENAME, &options.by, "Or by account, partition or namespace",
          "KIND" },
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &options.since,
          "Over this span (" CLOCK_DEFAULT_PERIOD "), or from a date", "SPAN" },
        { "until", 0, 0, G_OPTION_ARG_FILENAME, &options.until, "Up to the start of this date",
          "DATE" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print one JSON document", NULL },
        { 0 },
    };
    int status =
        cli_parse(cli, entries, 0, G_MAXUINT) ? check_and_show_jobs(cli, &options) : STATUS_TROUBLE;

    g_free(options.by);
    g_free(options.since);
    g_free(options.until);
    filter_clear(&options.filter);
    return status;
}

const Command command_jobs = {
    .name = "jobs",
    .operands = "[NODELIST]",
    .summary = "Show how well each job uses its GPUs, and mail the owners of idle ones",
    .description = "With --job, it also reports on the job's whole life, running or finished.\n"
                   "The readings are the sweeps' samples, and Prometheus's where [prometheus] url\n"
                   "is set. See gpu-checker-usage(7) and gpu-checker-kubernetes(7).",
    .run = jobs,
};
