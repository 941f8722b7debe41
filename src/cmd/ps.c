/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "check/check.h"
#include "report/json.h"
#include "slurm/controller.h"
#include "usage/filter.h"
#include "usage/pods.h"
#include "usage/ps-report.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/format.h"
#include "util/log.h"
#include "util/text.h"

enum {
    LOCAL_SLURM_WAIT_S = 2,
    DEFAULT_INTERVAL_S = 5
};

typedef struct {
    gboolean local;
    gboolean verbose;
    gboolean json;
    gboolean watch;
    gboolean by_memory;
    gboolean without_slurm; /* found out by the first look at this machine */
    int interval_s;
    int count;
    char *users;
    char *jobs;
    PodOptions pods;
} Options;

/* Slurm is asked about this machine's jobs, but need not be there. */
static GPtrArray *choose_this_machine(Options *options)
{
    g_autofree char *name = select_own_name();
    g_autoptr(Node) known = NULL;
    GPtrArray *cases = case_array_new();

    if (!options->without_slurm)
        known = controller_load_node(name, clock_after_s(LOCAL_SLURM_WAIT_S), NULL);
    options->without_slurm = !known;
    g_ptr_array_add(cases, case_new(node_new(name)));
    return cases;
}

/* A drained node still runs jobs, so the states that a sweep checks do not matter here. */
static GPtrArray *choose_nodes(const Cli *cli, Cluster *cluster, GError **error)
{
    g_autofree char *list = cli_node_list(cli);
    g_autoptr(GPtrArray) nodes = NULL;
    GPtrArray *cases = NULL;
    guint with_gpus = 0;

    if (!cluster_load(cluster, error))
        return NULL;
    if (cli->operand_count > 0)
        return select_named(cluster, list, -1, error);
    nodes = select_scope(cli->site, cluster, &with_gpus, error);
    if (!nodes)
        return NULL;
    if (with_gpus == 0) {
        error_set(error, "no node with GPUs is selected");
        return NULL;
    }
    cases = case_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];

        if (!select_why_no_probe(node) && !(node->state & NODE_FUTURE))
            g_ptr_array_add(cases, case_new(node_copy(node)));
    }
    return cases;
}

/* This machine's logs name its pods, so the API server is asked only to select among them. */
static gboolean choose_pods(const Cli *cli, GPtrArray *cases, const Options *options, Pods **pods,
                            GError **error)
{
    g_autofree char *list = cli->operand_count > 0 ? cli_node_list(cli) : NULL;
    gboolean selects = options->pods.selector || options->jobs;

    if (options->local && !selects)
        return TRUE;
    *pods = pods_load(cli->settings, &options->pods, selects, error);
    return *pods && (options->local || pods_choose_nodes(*pods, cli->site, list, cases, error));
}

/* Why the node's list of processes may be short; NULL if it is whole. */
static const char *why_unlisted(const Case *c)
{
    const Finding *fault = verdict_first(c->verdict, SEVERITY_FAULT);

    if (c->snapshot->xml_whole && !c->snapshot->in_job)
        return NULL;
    if (c->verdict->unknown)
        return c->verdict->unknown;
    return fault ? fault->message : "nvidia-smi did not list the processes";
}

/* Says what is missing, and adds it to `problems`. FALSE if no node listed anything. */
static gboolean tell_problems(const GPtrArray *cases, json_t *problems)
{
    gboolean any_listed = cases->len == 0;

    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];
        const char *why = c->verdict ? why_unlisted(c) : c->skipped;
        g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

        any_listed |=
            !why || (c->verdict && (c->snapshot->xml_whole || c->snapshot->processes->len > 0));
        if (why)
            g_ptr_array_add(texts, g_strdup(why));
        if (c->verdict && c->snapshot->processes_left_out > 0)
            g_ptr_array_add(texts, g_strdup_printf("%d more processes are not listed",
                                                   c->snapshot->processes_left_out));
        for (guint j = 0; c->verdict && j < c->snapshot->trace_problems->len; j++)
            g_ptr_array_add(texts, g_strdup(c->snapshot->trace_problems->pdata[j]));
        for (guint j = 0; j < texts->len; j++) {
            log_problem("%s: %s", c->node->name, (const char *)texts->pdata[j]);
            json_array_append_new(problems, json_pack("{so so}", "node", json_text(c->node->name),
                                                      "message", json_text(texts->pdata[j])));
        }
    }
    return any_listed;
}

static gboolean is_wanted(const Process *process, const Options *options, const Pods *pods)
{
    g_autofree char *uid = process->user ? g_strdup_printf("%u", (guint)process->uid) : NULL;
    const char *person = process->container && process->uid == 0
                             ? container_likely_person(process->container)
                             : NULL;

    if (options->pods.enabled)
        return pods_want_process(pods, &options->pods, options->jobs, process);
    return (!options->jobs || filter_has(options->jobs, process->workload)) &&
           (!options->users || filter_has(options->users, process->user) ||
            filter_has(options->users, uid) || filter_has(options->users, person));
}

static int compare_memory(gconstpointer one, gconstpointer other)
{
    int first = ((const ProcessRow *)one)->process->memory_mib;
    int second = ((const ProcessRow *)other)->process->memory_mib;

    return (first < second) - (first > second);
}

static GArray *list_rows(const GPtrArray *cases, const Options *options, const Pods *pods)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(ProcessRow));

    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];

        for (guint j = 0; c->snapshot && j < c->snapshot->processes->len; j++) {
            ProcessRow row = { c->node->name, c->snapshot->processes->pdata[j] };

            if (is_wanted(row.process, options, pods))
                g_array_append_val(rows, row);
        }
    }
    if (options->by_memory)
        g_array_sort(rows, compare_memory);
    return rows;
}

static gboolean print(const GPtrArray *cases, const Options *options, const Pods *pods)
{
    g_autoptr(GArray) rows = list_rows(cases, options, pods);
    g_autoptr(GString) out = g_string_new(NULL);
    json_t *problems = json_array();
    gboolean listed = FALSE;

    if (options->watch) {
        g_autofree char *time = format_time(clock_now());

        cli_print(cli_wants_progress() ? "\033[H\033[J" : "");
        (void)fflush(stdout);
        g_string_append_printf(out, "%s, every %d s\n", time, options->interval_s);
        processes_render_gpus(cases, cli_wants_colour(), out);
        g_string_append_c(out, '\n');
    }
    listed = tell_problems(cases, problems);
    if (options->json) {
        json_t *document = processes_json(rows);

        json_object_set(document, "problems", problems);
        json_render(document, out);
    } else if (listed && options->pods.enabled) {
        processes_render_pods(rows, options->verbose, cli_wants_colour(), out);
    } else if (listed) {
        processes_render(rows, options->verbose, cli_wants_colour(), out);
    }
    json_decref(problems);
    cli_print(options->watch ? g_string_append_c(out, '\n')->str : out->str);
    return listed;
}

static gboolean look(const Cli *cli, Options *options)
{
    ExamineOptions examine = { .parts = PROBE_GPUS | PROBE_PROCESSES | PROBE_DETAILS |
                                        (options->pods.enabled ? PROBE_POD_LOGS : 0),
                               .new_keys = NEW_KEYS_KEEP_IF_ABLE,
                               .show_progress = cli_wants_progress() };
    g_autoptr(Cluster) cluster = cluster_new(cli->settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_autoptr(GPtrArray) cases = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(Pods) pods = NULL;

    if (options->local)
        cases = choose_this_machine(options);
    else if (options->pods.enabled)
        cases = case_array_new();
    else
        cases = choose_nodes(cli, cluster, &error);
    if (!cases || (options->pods.enabled && !choose_pods(cli, cases, options, &pods, &error)) ||
        !examine_cases(cli->site, options->without_slurm ? NULL : cluster, &examine, cases,
                       &error)) {
        log_problem("%s", error->message);
        return FALSE;
    }
    holders_identify(cases);
    if (options->pods.enabled)
        pods_name_processes(pods, cases);
    return print(cases, options, pods) &&
           (cluster->jobs || options->local || options->pods.enabled);
}

static int show(Cli *cli, Options *options)
{
    gboolean ok = FALSE;

    if (!cli_load_site(cli, 0))
        return STATUS_TROUBLE;
    if (options->local)
        cli->settings->probe.transport = TRANSPORT_LOCAL;
    ok = look(cli, options);
    /* A first look that fails is a mistake to mend; a later failure may pass. */
    if (!ok || !options->watch)
        return ok ? STATUS_OK : STATUS_TROUBLE;
    for (int left = options->count; left != 1 && fflush(stdout) == 0; left -= left > 0) {
        sleep(options->interval_s);
        ok = look(cli, options);
    }
    return ok ? STATUS_OK : STATUS_TROUBLE;
}

static int check_and_show(Cli *cli, Options *options, const char *order)
{
    int sort =
        text_index((const char *const[]){ "memory", "node", NULL }, order ? order : "memory");

    if (options->local && cli->operand_count > 0)
        return cli_misuse(cli, "give only one of NODELIST and --local");
    if (sort < 0)
        return cli_misuse(cli, "--sort takes memory or node");
    if (options->watch && options->json)
        return cli_misuse(cli, "--json prints one document, and so cannot go with --watch");
    if (options->interval_s < 1 || options->count < 0)
        return cli_misuse(cli, "--interval and --count need a number of 1 or more");
    if (pods_misuse(&options->pods, options->users))
        return cli_misuse(cli, "%s", pods_misuse(&options->pods, options->users));
    options->by_memory = sort == 0;
    options->without_slurm = options->pods.enabled;
    return show(cli, options);
}

static int ps(Cli *cli)
{
    Options options = { .interval_s = DEFAULT_INTERVAL_S };
    g_autofree char *order = NULL;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &options.local, "Look at this machine", NULL },
        { "user", 'u', 0, G_OPTION_ARG_FILENAME, &options.users, "Only these users", "USER,..." },
        { "job", 'j', 0, G_OPTION_ARG_FILENAME, &options.jobs, "Only these jobs", "ID,..." },
        POD_OPTION_ENTRIES(options.pods),
        { "sort", 0, 0, G_OPTION_ARG_FILENAME, &order, "By memory (the default) or node", "KEY" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &options.verbose,
          "Describe containers, and show whole command lines", NULL },
        { "watch", 'w', 0, G_OPTION_ARG_NONE, &options.watch,
          "Refresh, with each GPU's load and memory", NULL },
        { "interval", 0, 0, G_OPTION_ARG_INT, &options.interval_s, "Between refreshes (5)",
          "SECONDS" },
        { "count", 0, 0, G_OPTION_ARG_INT, &options.count, "Stop after so many refreshes", "N" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print one JSON document", NULL },
        { 0 },
    };
    int status = cli_parse(cli, entries, 0, G_MAXUINT) ? check_and_show(cli, &options, order)
                                                       : STATUS_TROUBLE;

    g_free(options.users);
    g_free(options.jobs);
    pods_clear_options(&options.pods);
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
