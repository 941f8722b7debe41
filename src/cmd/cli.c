/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands share: options, the configuration, output and exit statuses. */
#include "cmd/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "health/health.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/log.h"

void cli_clear(Cli *cli)
{
    log_close();
    g_strfreev(cli->arguments);
    g_free(cli->config);
    g_strfreev(cli->operands);
    g_free(cli->nodes);
    site_free(cli->site);
    g_clear_pointer(&cli->settings, config_free);
}

gboolean cli_parse(Cli *cli, const GOptionEntry *entries, guint min_operands, guint max_operands)
{
    const Command *command = cli->command;
    const GOptionEntry common[] = {
        { "config", 'c', 0, G_OPTION_ARG_FILENAME, &cli->config, "The configuration file", "FILE" },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cli->operands, NULL, NULL },
        { 0 },
    };
    g_autofree char *name = g_strconcat(PACKAGE_NAME " ", command->name, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autoptr(GError) error = NULL;

    g_set_prgname(name);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->description);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    if (!g_option_context_parse_strv(context, &cli->arguments, &error)) {
        cli_misuse(cli, "%s", error->message);
        return FALSE;
    }
    if (cli->operands)
        cli->nodes = g_strjoinv(",", cli->operands);
    else
        cli->operands = g_new0(char *, 1);
    cli->operand_count = g_strv_length(cli->operands);
    if (cli->operand_count < min_operands) {
        cli_misuse(cli, "%s needs %s", command->name, command->operands);
        return FALSE;
    }
    if (cli->operand_count > max_operands) {
        cli_misuse(cli, "unexpected argument '%s'", cli->operands[max_operands]);
        return FALSE;
    }
    return TRUE;
}

gboolean cli_configure(Cli *cli, ConfigFlags flags)
{
    g_autoptr(GError) error = NULL;

    cli->settings = config_load(cli->config, flags, rules_codes(), &error);
    if (!cli->settings) {
        if (error_code(error) == CHECKER_ERROR_DENIED)
            error_append(&error, "; to let users in, see SECRETS in " PACKAGE_NAME ".ini(5)");
        cli_fail(error);
        return FALSE;
    }
    controller_choose_conf(cli->settings->misc.slurm_conf);
    return TRUE;
}

static gboolean is_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

gboolean cli_load_site(Cli *cli, ConfigFlags flags)
{
    g_autoptr(GError) error = NULL;

    if (!cli_configure(cli, flags))
        return FALSE;
    cli->site = site_new(cli->settings, &error);
    if (!cli->site) {
        cli_fail(error);
        return FALSE;
    }
    return TRUE;
}

gboolean cli_wants_progress(void)
{
    return is_terminal(STDOUT_FILENO) && is_terminal(STDERR_FILENO);
}

int cli_status(void)
{
    return log_has_failures() ? STATUS_TROUBLE : STATUS_OK;
}

int cli_check_status(const GPtrArray *cases)
{
    ResultCounts counts = results_count(cases);

    if (counts.of[RESULT_FAULTY])
        return STATUS_FAULTY;
    if (counts.of[RESULT_SKIPPED] == cases->len)
        log_problem("no node was checked");
    if (counts.of[RESULT_UNKNOWN] || counts.of[RESULT_SKIPPED] == cases->len)
        return STATUS_TROUBLE;
    return counts.of[RESULT_WARNING] ? STATUS_WARNING : STATUS_OK;
}

int cli_fail(const GError *error)
{
    log_problem("%s", error->message);
    return STATUS_TROUBLE;
}

int cli_misuse(const Cli *cli, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    log_problem("%s; see '" PACKAGE_NAME " %s --help'", message, cli->command->name);
    return STATUS_TROUBLE;
}

gboolean cli_wants_colour(void)
{
    const char *no_colour = g_getenv("NO_COLOR");

    return is_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
}

void cli_print(const char *text)
{
    (void)fputs(text, stdout);
}

int cli_write_page(const GString *page, const char *path)
{
    g_autoptr(GError) error = NULL;

    if (!path || g_str_equal(path, "-"))
        cli_print(page->str);
    else if (!file_replace(path, page, FALSE, &error))
        return cli_fail(error);
    return STATUS_OK;
}

void cli_print_json(json_t *document)
{
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(document);
    cli_print("\n");
}

void cli_print_results(const Cli *cli, const GPtrArray *cases, gboolean all)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *summary = results_summary(cases);

    results_table(cases, all, cli_wants_colour(), hostlist_fold, out);
    g_string_append_printf(out, "%s (%.0f s)\n", summary,
                           (double)(clock_ms() - cli->started_ms) / 1000);
    cli_print(out->str);
}
