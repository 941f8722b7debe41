/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cmd/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "slurm/controller.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum {
    SLURM_WAIT_S = 5
};

static gboolean has_gpus(const GPtrArray *nodes, const char *partition)
{
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];

        if (node->gpus > 0 && g_strv_contains((const char **)node->partitions, partition))
            return TRUE;
    }
    return FALSE;
}

/* As the setting's value, or NULL after saying why not. */
static char *find_gpu_partitions(void)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) partitions = NULL;
    g_autoptr(GPtrArray) nodes =
        controller_load_nodes(clock_after_s(SLURM_WAIT_S), &partitions, &error);
    g_autoptr(GString) list = g_string_new(NULL);

    for (char **name = partitions; name && *name; name++) {
        g_auto(GStrv) pieces = g_strsplit(*name, "%", -1);
        g_autofree char *escaped = g_strjoinv("%%", pieces);

        if (has_gpus(nodes, *name))
            g_string_append_printf(list, "%s%s", list->len ? "," : "", escaped);
    }
    if (list->len > 0)
        return g_strdup(list->str);
    log_problem("partitions_to_check is left out, which means every node with GPUs: %s",
                error ? error->message : "no partition has a node with GPUs in its GRES");
    return NULL;
}

static GString *compose(void)
{
    g_autofree char *partitions = find_gpu_partitions();
    const char *example = strstr(config_example, "\n#partitions_to_check");
    GString *text = g_string_new(config_example);

    if (partitions && example) {
        g_autofree char *line = g_strdup_printf(
            "\n# These had GPUs when the file was written.\npartitions_to_check = %s", partitions);

        g_string_insert(text, strchr(example + 1, '\n') - config_example, line);
    }
    return text;
}

static gboolean write_new_file(const char *path, const GString *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = -1;
    gboolean ok = FALSE;

    if (g_mkdir_with_parents(folder, 0755) < 0)
        return error_set_errno(error, "cannot make %s", folder);
    /* It may come to hold a password. */
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "%s exists already, and is left as it is", path);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", path);
    ok = child_write_all(fd, text->str, text->len) && fsync(fd) == 0;
    if (!ok) {
        error_set_errno(error, "cannot write %s", path);
        unlink(path);
    }
    close(fd);
    return ok;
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
    g_autoptr(GString) text = NULL;
    g_autofree char *shown = NULL;
    const char *path = NULL;

    if (!cli_parse(cli, NULL, 0, 1))
        return STATUS_TROUBLE;
    path = choose_path(cli);
    text = compose();
    if (g_str_equal(path, "-")) {
        cli_print(text->str);
        return STATUS_OK;
    }
    if (!write_new_file(path, text, &error))
        return cli_fail(error);
    shown = text_clean(path, G_MAXSIZE);
    g_print("Wrote %s. It only reports: nothing is drained and no mail is sent.\n"
            "Test it with \"" PACKAGE_NAME " doctor\"%s.\n",
            shown, g_str_equal(path, SYSCONFDIR "/gpu-checker.ini") ? "" : ", and -c to name it");
    return STATUS_OK;
}

const Command command_init = {
    .name = "init",
    .operands = "[FILE]",
    .summary = "Write a commented configuration for this cluster",
    .description = "The file is FILE, -c, $GPU_CHECKER_CONFIG or " SYSCONFDIR "/gpu-checker.ini;\n"
                   "- prints it. One that exists is never replaced.",
    .run = init,
};
