/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that set a site up: "init", which works without Slurm too, and "doctor". */
#include "cmd/commands.h"

#include "doctor/doctor.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum { SLURM_WAIT_S = 5 };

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

/* Gives NULL without SLURM_CONF. Otherwise NULL prints the cause. */
static char *find_slurm_conf(void)
{
    const char *named = controller_conf_variable();
    g_autoptr(GError) error = NULL;
    char *path = NULL;

    if (!named)
        return NULL;
    if (!controller_conf_is_missing(named))
        path = config_spell_path(named, &error);
    if (!path)
        log_problem("slurm_conf is left out: %s",
                    error ? error->message : "SLURM_CONF names a missing file");
    return path;
}

static const char *choose_path(const Cli *cli)
{
    const char *named = g_getenv("GPU_CHECKER_CONFIG");

    if (cli->operand_count > 0)
        return cli->operands[0];
    if (cli->config)
        return cli->config;
    return named && *named ? named : CONFIG_SYSTEM_FILE;
}

static int init(Cli *cli)
{
    g_autoptr(GError) error = NULL;

    if (!cli_parse(cli, NULL, 0, 1))
        return STATUS_TROUBLE;
    const char *path = choose_path(cli);
    controller_choose_conf(NULL);
    g_autofree char *partitions = find_gpu_partitions();
    g_autofree char *slurm_conf = find_slurm_conf();
    g_autofree char *text = config_compose(partitions, slurm_conf);
    if (g_str_equal(path, "-")) {
        cli_print(text);
        return STATUS_OK;
    }
    if (!config_write_new(path, text, &error))
        return cli_fail(error);
    g_autofree char *shown = text_clean(path, G_MAXSIZE);
    g_print("Wrote %s. It only reports: nothing is drained and no mail is sent.\n"
            "Test it with \"" PACKAGE_NAME " doctor\"%s.\n",
            shown, g_str_equal(path, CONFIG_SYSTEM_FILE) ? "" : ", and name the file with -c");
    return STATUS_OK;
}

const Command command_init = {
    .name = "init",
    .operands = "[FILE]",
    .summary = "Write a commented configuration for this cluster",
    .description = "The file is FILE, -c, $GPU_CHECKER_CONFIG or " SYSCONFDIR "/gpu-checker.ini;\n"
                   "- prints it. An existing file is never replaced. Every user can read the\n"
                   "new file, so keep passwords and tokens in files of their own.",
    .run = init,
};

static int doctor(Cli *cli)
{
    gboolean json = FALSE;
    gboolean send_test = FALSE;
    const GOptionEntry entries[] = {
        { "send-test", 0, 0, G_OPTION_ARG_NONE, &send_test,
          "Send a test by mail, webhook and command", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GString) out = g_string_new(NULL);

    if (!cli_parse(cli, entries, 0, G_MAXUINT))
        return STATUS_TROUBLE;
    g_autoptr(Checklist) checklist = doctor_run(cli->config, cli->nodes, send_test);
    if (json) {
        cli_print_json(checklist_json(checklist));
    } else {
        checklist_render(checklist, cli_wants_colour(), out);
        cli_print(out->str);
    }
    return checklist_has_failure(checklist) ? STATUS_TROUBLE : STATUS_OK;
}

const Command command_doctor = {
    .name = "doctor",
    .operands = "[NODELIST]",
    .summary = "Test the whole set-up, and say how to fix each problem",
    .description = "Run it as the user who runs the sweep. It probes the named nodes, or else a\n"
                   "few. It changes nothing, and sends nothing without --send-test. It exits 3\n"
                   "if a test failed, and 0 if there are only warnings.",
    .run = doctor,
};
