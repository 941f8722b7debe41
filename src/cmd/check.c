/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "check/examine.h"
#include "check/select.h"
#include "cmd/capture.h"
#include "probe/evidence-file.h"
#include "report/json.h"
#include "report/nagios.h"
#include "report/results.h"
#include "report/verbose.h"
#include "sweep/persist.h"
#include "util/clock.h"
#include "util/log.h"

enum {
    NOT_GIVEN = G_MININT
};

typedef struct {
    char *from;
    gboolean local;
    gboolean verbose;
    gboolean json;
    gboolean nagios;
    int gpus;
    int sources; /* how many of NODELIST, --local and --from were given */
} Options;

static gboolean judge_file(Run *run, const char *path, int gpus, GError **error)
{
    g_autoptr(Evidence) evidence = evidence_load(path, error);
    Case *c = evidence ? case_new(node_new(evidence->node)) : NULL;

    if (!c)
        return FALSE;
    g_ptr_array_add(run->cases, c);
    site_overlay_saved(run->site, c->node, evidence->criteria);
    if (gpus >= 0)
        evidence->criteria->gpus = gpus;
    examine_judge(c, evidence);
    return TRUE;
}

static gboolean judge_local(Run *run, int gpus, GError **error)
{
    select_local(run, gpus);
    return examine_cases(run, FALSE, error);
}

/* The history says which kernel log lines are settled, so that this agrees with the sweep. */
static gboolean judge_cluster(const Cli *cli, Run *run, int gpus, GError **error)
{
    g_autofree char *list = cli_node_list(cli);

    if (!run_load_cluster(run, error) || !(cli->operand_count ? select_named(run, list, gpus, error)
                                                              : select_configured(run, error)))
        return FALSE;
    memory_open(run);
    memory_recall(run);
    select_own_drains(run);
    return examine_cases(run, FALSE, error);
}

static int exit_status(const GPtrArray *cases)
{
    guint counts[RESULT_SKIPPED + 1] = { 0 };

    for (guint i = 0; i < cases->len; i++)
        counts[case_result(cases->pdata[i])]++;
    if (counts[RESULT_FAULTY])
        return STATUS_FAULTY;
    if (counts[RESULT_SKIPPED] == cases->len)
        log_problem("no node was checked");
    if (counts[RESULT_UNKNOWN] || counts[RESULT_SKIPPED] == cases->len)
        return STATUS_TROUBLE;
    return counts[RESULT_WARNING] ? STATUS_WARNING : STATUS_OK;
}

static void render_details(const GPtrArray *cases, gboolean colour, GString *out)
{
    for (guint i = 0; i < cases->len; i++) {
        verbose_render(cases->pdata[i], colour, out);
        g_string_append_c(out, '\n');
    }
}

static gboolean parse_options(Cli *cli, Options *options)
{
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &options->local, "Check this machine", NULL },
        { "from", 0, 0, G_OPTION_ARG_FILENAME, &options->from, "Judge saved evidence (- for stdin)",
          "FILE" },
        { "gpus", 0, 0, G_OPTION_ARG_INT, &options->gpus, "How many GPUs there should be", "N" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &options->verbose, "Show every GPU and every rule",
          NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print one JSON document", NULL },
        { "nagios", 0, 0, G_OPTION_ARG_NONE, &options->nagios,
          "Begin with a summary and performance data", NULL },
        { 0 },
    };

    if (!cli_parse(cli, entries, 0, G_MAXUINT))
        return FALSE;
    options->sources =
        (cli->operand_count > 0) + (options->from != NULL) + (options->local != FALSE);
    if (options->sources > 1)
        return !cli_misuse(cli, "give only one of NODELIST, --local and --from");
    if (options->gpus != NOT_GIVEN && (options->gpus < 0 || options->sources == 0))
        return !cli_misuse(cli,
                           "--gpus needs a count of 0 or more, and NODELIST, --local or --from");
    if (options->json && options->nagios)
        return !cli_misuse(cli, "give only one of --json and --nagios");
    return TRUE;
}

/* The run with its cases judged; or NULL, having said why. */
static Run *judge(Cli *cli, Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = parse_options(cli, options) ? cli_start_run(cli, 0) : NULL;

    if (!run)
        return NULL;
    run->read_only = TRUE;
    if (options->from    ? judge_file(run, options->from, options->gpus, &error)
        : options->local ? judge_local(run, options->gpus, &error)
                         : judge_cluster(cli, run, options->gpus, &error))
        return g_steal_pointer(&run);
    cli_fail(error);
    return NULL;
}

static int check_plainly(Cli *cli, Options *options)
{
    g_autoptr(Run) run = judge(cli, options);
    g_autoptr(GString) details = g_string_new(NULL);

    if (!run)
        return STATUS_TROUBLE;
    if (options->json) {
        cli_print_json(json_results(run->cases, options->verbose));
        return exit_status(run->cases);
    }
    if (options->verbose)
        render_details(run->cases, cli_wants_colour(), details);
    cli_print(details->str);
    cli_print_results(cli, run, options->sources > 0);
    return exit_status(run->cases);
}

/* Nagios drops standard error, and Icinga would take its first line for the summary. */
static int check_as_plugin(Cli *cli, Options *options)
{
    Capture capture = capture_begin();
    g_autoptr(Run) run = judge(cli, options);
    int status = run ? exit_status(run->cases) : STATUS_TROUBLE;
    g_autofree char *problems = capture_end(&capture);
    g_autoptr(GString) details = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);

    if (run)
        results_table(run->cases, options->sources > 0, FALSE, details);
    if (run && options->verbose)
        render_details(run->cases, FALSE, g_string_append_c(details, '\n'));
    nagios_render(&(PluginReport){ status, run ? run->cases : NULL, problems, details->str,
                                   (double)(clock_ms() - cli->started_ms) / 1000 },
                  out);
    cli_print(out->str);
    return status;
}

static int check(Cli *cli)
{
    Options options = { .gpus = NOT_GIVEN };
    /* Looked for before the options are parsed, since that too may fail. */
    gboolean plugin = g_strv_contains((const char *const *)cli->arguments, "--nagios");
    int status = plugin ? check_as_plugin(cli, &options) : check_plainly(cli, &options);

    g_free(options.from);
    return status;
}

const Command command_check = {
    .name = "check",
    .operands = "[NODELIST]",
    .summary = "Check nodes and change nothing",
    .description = "Named nodes are checked whatever their state; with none, those of a sweep.\n"
                   "--local and --from need no Slurm and no configuration. It exits 2 if any node\n"
                   "is faulty, else 3 if any is unknown, else 1 if any has a warning, else 0.",
    .run = check,
};
