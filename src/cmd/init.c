/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command "init": writes a first configuration. It works without Slurm too. */
#include "cmd/commands.h"

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum {
    SLURM_WAIT_S = 5
};

/* NULL prints the cause. */
static char *find_gpu_partitions(void)
{
    g_autoptr(Cluster) cluster = cluster_new(SLURM_WAIT_S, CLOCK_NEVER);
    g_autoptr(GError) error = NULL;
    char *partitions = NULL;

    if (cluster_load(cluster, &error))
        partitions = cluster_gpu_partitions(cluster);
    if (!partitions)
        log_problem("partitions_to_check is left out, which means every node with GPUs: %s",
                    error ? error->message : "no partition has a node with GPUs in its GRES");
    return partitions;
}

static const char *choose_path(const Cli *cli)
{
    const char *named = g_getenv("GPU_CHECKER_CONFIG");

    if (cli->operand_count > 0)
        return cli->operands[0];
    if (cli->config)
        return cli->config;
    return named && *named ? named : SYSCONFDIR "/gpu-checker.ini";
}

static int init(Cli *cli)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *partitions = NULL;
    g_autofree char *text = NULL;
    g_autofree char *shown = NULL;
    const char *path = NULL;

    if (!cli_parse(cli, NULL, 0, 1))
        return STATUS_TROUBLE;
    path = choose_path(cli);
    partitions = find_gpu_partitions();
    text = config_compose(partitions);
    if (g_str_equal(path, "-")) {
        cli_print(text);
        return STATUS_OK;
    }
    if (!config_write_new(path, text, &error))
        return cli_fail(error);
    shown = text_clean(path, G_MAXSIZE);
    g_print("Wrote %s. It only reports: nothing is drained and no mail is sent.\n"
            "Test it with \"" PACKAGE_NAME " doctor\"%s.\n",
            shown,
            g_str_equal(path, SYSCONFDIR "/gpu-checker.ini") ? "" : ", and name the file with -c");
    return STATUS_OK;
}

const Command command_init = {
    .name = "init",
    .operands = "[FILE]",
    .summary = "Write a commented configuration for this cluster",
    .description = "The file is FILE, -c, $GPU_CHECKER_CONFIG or " SYSCONFDIR "/gpu-checker.ini;\n"
                   "- prints it. An existing file is never replaced.",
    .run = init,
};
