/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "probe/evidence-file.h"
#include "report/json.h"
#include "report/verbose.h"
#include "run/examine.h"
#include "run/memory.h"
#include "run/select.h"
#include "util/log.h"

enum {
    NOT_GIVEN = G_MININT
};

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

static void print_details(const GPtrArray *cases)
{
    for (guint i = 0; i < cases->len; i++) {
        g_autoptr(GString) out = g_string_new(NULL);

        verbose_render(cases->pdata[i], cli_wants_colour(), out);
        cli_print(g_string_append_c(out, '\n')->str);
    }
}

static int check(Cli *cli)
{
    g_autofree char *from = NULL;
    gboolean local = FALSE;
    gboolean verbose = FALSE;
    gboolean json = FALSE;
    int gpus = NOT_GIVEN;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &local, "Check this machine", NULL },
        { "from", 0, 0, G_OPTION_ARG_FILENAME, &from, "Judge saved evidence (- for stdin)",
          "FILE" },
        { "gpus", 0, 0, G_OPTION_ARG_INT, &gpus, "How many GPUs there should be", "N" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "Show every GPU and every rule", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = NULL;
    int sources = 0;

    if (!cli_parse(cli, entries, 0, G_MAXUINT))
        return STATUS_TROUBLE;
    sources = (cli->operand_count > 0) + (from != NULL) + (local != FALSE);
    if (sources > 1)
        return cli_misuse(cli, "give only one of NODELIST, --local and --from");
    if (gpus != NOT_GIVEN && (gpus < 0 || sources == 0))
        return cli_misuse(cli,
                          "--gpus needs a count of 0 or more, and NODELIST, --local or --from");
    run = cli_start_run(cli, 0);
    if (!run)
        return STATUS_TROUBLE;
    run->read_only = TRUE;
    if (from    ? !judge_file(run, from, gpus, &error)
        : local ? !judge_local(run, gpus, &error)
                : !judge_cluster(cli, run, gpus, &error))
        return cli_fail(error);
    if (verbose && !json)
        print_details(run->cases);
    if (json)
        cli_print_json(json_results(run->cases, verbose));
    else
        cli_print_results(cli, run, sources > 0);
    return exit_status(run->cases);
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
