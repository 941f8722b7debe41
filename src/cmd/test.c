/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command that runs load tests: "test". */
#include "cmd/commands.h"

#include <signal.h>
#include <stdio.h>

#include "sweep/sweep.h"
#include "util/log.h"
#include "util/text.h"

static volatile sig_atomic_t interrupted;

static void interrupt(G_GNUC_UNUSED int number)
{
    interrupted = TRUE;
}

/* A second signal ends the command, and leaves its tests to the sweep. */
static void catch_interrupts(void)
{
    struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART | SA_RESETHAND };

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* FALSE prints the cause. Without a name, `test` stays NULL. */
static gboolean choose_test(const Settings *settings, const char *name, const LoadTest **test)
{
    if (settings->tests->len == 0) {
        log_problem("%s has no [test NAME] section; see gpu-checker-tests(7)", settings->path);
        return FALSE;
    }
    if (!name || (*test = settings_find_test(settings, name)))
        return TRUE;
    g_autofree char *hint = config_hint_test(settings, name);
    log_problem("%s has no section [test %s]; %s", settings->path, name, hint);
    return FALSE;
}

static void print_json(const GPtrArray *cases, const GPtrArray *runs)
{
    json_t *document = json_results(cases, FALSE);
    json_t *tests = json_array();

    FOR_EACH (const TestRun, run, runs)
        json_array_append_new(tests, json_test_run(run));
    json_object_set_new(document, "tests", tests);
    cli_print_json(document);
}

static void print_tables(const Cli *cli, const GPtrArray *cases, const GPtrArray *runs)
{
    g_autoptr(GString) out = g_string_new(NULL);

    if (runs->len > 0) {
        test_runs_table(runs, cli_wants_colour(), out);
        g_string_append_c(out, '\n');
    }
    cli_print(out->str);
    cli_print_results(cli, cases, TRUE);
}

static int test(Cli *cli)
{
    g_autofree char *name = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "name", 0, 0, G_OPTION_ARG_FILENAME, &name, "Run only the test of [test NAME]", "NAME" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    TestOptions options = { .has_terminal = cli_wants_progress(), .interrupted = &interrupted };
    g_autoptr(GPtrArray) runs = test_runs_new();
    g_autoptr(GError) error = NULL;

    if (!cli_parse(cli, entries, 1, G_MAXUINT) || !cli_load_site(cli, CONFIG_REQUIRED) ||
        !choose_test(cli->settings, name, &options.test))
        return STATUS_TROUBLE;
    log_open(&cli->settings->logger);
    catch_interrupts();
    g_autoptr(GPtrArray) cases = test_nodes(cli->site, cli->nodes, &options, runs, &error);
    if (options.has_terminal)
        (void)fputs("\033[K", stderr);
    if (!cases)
        return cli_fail(error);
    if (json)
        print_json(cases, runs);
    else
        print_tables(cli, cases, runs);
    return cli_check_status(cases);
}

const Command command_test = {
    .name = "test",
    .operands = "NODELIST",
    .summary = "Run load tests on nodes now, and wait for the results",
    .description =
        "It runs each [test NAME] that applies: by a Slurm job on a node in service, and\n"
        "directly on a drained one. A node that fails is drained as by a sweep, and its\n"
        "fault ends when the same test passes here. Ctrl-C stops the tests. The exit\n"
        "status is as for check. See gpu-checker-tests(7).",
    .run = test,
};
