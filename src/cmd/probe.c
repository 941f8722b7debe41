/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "probe": prints the evidence of one node, and does not judge it. */
#include "cmd/commands.h"

#include "probe/evidence-file.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"

static GPtrArray *select_node(const Cli *cli, GError **error)
{
    g_autoptr(Cluster) cluster = cluster_new(cli->settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_autoptr(GPtrArray) cases = NULL;

    if (cli->operand_count == 0)
        return select_local(cli->site, -1);
    if (!cluster_load(cluster, error))
        return NULL;
    cases = select_named(cluster, cli->operands[0], -1, error);
    if (cases && cases->len > 1) {
        error_set(error, "probe takes one node, and '%s' names %u", cli->operands[0], cases->len);
        return NULL;
    }
    return g_steal_pointer(&cases);
}

static int probe(Cli *cli)
{
    gboolean local = FALSE;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &local, "Probe this machine", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) cases = NULL;
    g_autoptr(Evidence) evidence = NULL;
    g_autofree char *text = NULL;

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count != (local ? 0 : 1))
        return cli_misuse(cli, "probe needs either a NODE or --local");
    if (!cli_load_site(cli, 0))
        return STATUS_TROUBLE;
    if (local)
        cli->settings->probe.transport = TRANSPORT_LOCAL;
    cases = select_node(cli, &error);
    if (cases)
        evidence = examine_probe(cli->site, cases->pdata[0], &error);
    if (!evidence)
        return cli_fail(error);
    text = evidence_format(evidence);
    cli_print(text);
    if (evidence->failure) {
        log_problem("%s: %s", evidence->node, evidence->failure);
        return STATUS_TROUBLE;
    }
    return STATUS_OK;
}

const Command command_probe = {
    .name = "probe",
    .operands = "NODE",
    .summary = "Print a node's raw evidence, for a bug report or a warranty claim",
    .description = "'gpu-checker check --from FILE' judges the saved output on any machine.",
    .run = probe,
};
