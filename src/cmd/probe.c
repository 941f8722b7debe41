/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include "check/examine.h"
#include "check/select.h"
#include "probe/evidence-file.h"
#include "util/error.h"
#include "util/log.h"

static const Node *choose_node(const Cli *cli, Run *run, GError **error)
{
    if (cli->operand_count == 0) {
        select_local(run, -1);
    } else if (!run_load_cluster(run, error) || !select_named(run, cli->operands[0], -1, error)) {
        return NULL;
    } else if (run->cases->len > 1) {
        error_set(error, "probe takes one node, and '%s' names %u", cli->operands[0],
                  run->cases->len);
        return NULL;
    }
    return ((const Case *)run->cases->pdata[0])->node;
}

static int probe(Cli *cli)
{
    gboolean local = FALSE;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &local, "Probe this machine", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = NULL;
    g_autoptr(Evidence) evidence = NULL;
    g_autofree char *text = NULL;
    const Node *node = NULL;

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count != (local ? 0 : 1))
        return cli_misuse(cli, "probe needs either a NODE or --local");
    run = cli_start_run(cli, 0);
    if (!run)
        return STATUS_TROUBLE;
    node = choose_node(cli, run, &error);
    evidence = node ? examine_probe(run, node, 0, &error) : NULL;
    if (!evidence)
        return cli_fail(error);
    text = evidence_format(evidence);
    cli_print(text);
    if (evidence->failure)
        log_problem("%s: %s", node->name, evidence->failure);
    return evidence->failure ? STATUS_TROUBLE : STATUS_OK;
}

const Command command_probe = {
    .name = "probe",
    .operands = "NODE",
    .summary = "Print a node's raw evidence, for a bug report or a warranty claim",
    .description = "'gpu-checker check --from FILE' gives the same findings from it anywhere.",
    .run = probe,
};
