/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that examine nodes and change nothing: "check" and "probe". */
#include "cmd/commands.h"

#include <fcntl.h>
#include <unistd.h>

#include "probe/evidence-file.h"
#include "sweep/sweep.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum { NOT_GIVEN = G_MININT, PIPE_BYTES = 65536 };

typedef struct {
    char *from;
    gboolean local;
    gboolean verbose;
    gboolean json;
    gboolean nagios;
    int gpus;
    int sources; /* how many of NODELIST, --local and --from were given */
} Options;

static gboolean parse_options(Cli *cli, Options *options)
{
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &options->local, "Check this machine", NULL },
        { "from", 0, 0, G_OPTION_ARG_FILENAME, &options->from, "Judge saved evidence (- for stdin)",
          "FILE" },
        { "gpus", 0, 0, G_OPTION_ARG_INT, &options->gpus, "How many GPUs there should be", "N" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &options->verbose, "Show every GPU, port and rule",
          NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print one JSON document", NULL },
        { "nagios", 0, 0, G_OPTION_ARG_NONE, &options->nagios, "Print as a Nagios or Icinga plugin",
          NULL },
        { 0 },
    };

    if (!cli_parse(cli, entries, 0, G_MAXUINT))
        return FALSE;
    options->sources =
        (cli->operand_count > 0) + (options->from != NULL) + (options->local != FALSE);
    if (options->sources > 1) {
        cli_misuse(cli, "give only one of NODELIST, --local and --from");
        return FALSE;
    }
    if (options->gpus != NOT_GIVEN && (options->gpus < 0 || options->sources == 0)) {
        cli_misuse(cli, "--gpus needs a count of 0 or more, and NODELIST, --local or --from");
        return FALSE;
    }
    if (options->json && options->nagios) {
        cli_misuse(cli, "give only one of --json and --nagios");
        return FALSE;
    }
    return TRUE;
}

/* Gives the cases with their verdicts. NULL prints the cause. */
static GPtrArray *judge(Cli *cli, Options *options)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *cases = NULL;

    if (!parse_options(cli, options) || !cli_load_site(cli, 0))
        return NULL;
    if (options->local)
        cli->settings->probe.transport = TRANSPORT_LOCAL;
    if (options->from)
        cases = check_file(cli->site, options->from, options->gpus, &error);
    else if (options->local)
        cases = check_local(cli->site, options->gpus, cli_wants_progress(), &error);
    else
        cases = sweep_check(cli->site, cli->nodes, options->gpus, cli_wants_progress(), &error);
    if (!cases)
        cli_fail(error);
    return cases;
}

static int check_plainly(Cli *cli, Options *options)
{
    g_autoptr(GPtrArray) cases = judge(cli, options);
    g_autoptr(GString) details = g_string_new(NULL);

    if (!cases)
        return STATUS_TROUBLE;
    if (options->json) {
        cli_print_json(json_results(cases, options->verbose));
        return cli_check_status(cases);
    }
    if (options->verbose)
        verbose_render(cases, cli_wants_colour(), details);
    cli_print(details->str);
    cli_print_results(cli, cases, options->sources > 0);
    return cli_check_status(cases);
}

/* Standard error while it goes into a pipe. Both are -1 if it could not be redirected. */
typedef struct {
    int original;
    int pipe;
} Capture;

/*
 * This redirects the descriptor, because libraries and child processes write to it too. The pipe
 * never blocks a writer: text that does not fit is lost.
 */
static Capture capture_begin(void)
{
    int ends[2] = { -1, -1 };
    int original = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

    if (original < 0)
        return (Capture){ -1, -1 };
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
        close(original);
        return (Capture){ -1, -1 };
    }
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    return (Capture){ original, ends[0] };
}

/* Restores standard error, and gives what was written as cleaned lines. The caller frees them. */
static char *capture_end(Capture capture)
{
    g_autofree char *bytes = g_malloc0(PIPE_BYTES + 1);
    g_auto(GStrv) lines = NULL;
    GString *text = g_string_new(NULL);

    if (capture.original >= 0) {
        if (read(capture.pipe, bytes, PIPE_BYTES) > 0)
            lines = text_split(bytes, "\n");
        dup2(capture.original, STDERR_FILENO);
        close(capture.original);
        close(capture.pipe);
    }
    for (char **line = lines; line && *line; line++) {
        text_append_clean(text, *line, -1);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

/* Nagios drops standard error, and Icinga would take its first line for the summary. */
static int check_as_plugin(Cli *cli, Options *options)
{
    Capture capture = capture_begin();
    g_autoptr(GPtrArray) cases = judge(cli, options);
    int status = cases ? cli_check_status(cases) : STATUS_TROUBLE;
    g_autofree char *problems = capture_end(capture);
    g_autoptr(GString) details = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);

    if (cases)
        results_table(cases, options->sources > 0, FALSE, hostlist_fold, details);
    if (cases && options->verbose)
        verbose_render(cases, FALSE, g_string_append_c(details, '\n'));
    nagios_render(&(NagiosReport){ status, cases, problems, details->str,
                                   (double)(clock_ms() - cli->started_ms) / 1000 },
                  hostlist_fold, out);
    cli_print(out->str);
    return status;
}

static int check(Cli *cli)
{
    Options options = { .gpus = NOT_GIVEN };
    /* This comes before the parser, since Nagios must get its errors too. */
    gboolean plugin = g_strv_contains((const char *const *)cli->arguments, "--nagios");
    int status = plugin ? check_as_plugin(cli, &options) : check_plainly(cli, &options);

    g_free(options.from);
    return status;
}

const Command command_check = {
    .name = "check",
    .operands = "[NODELIST]",
    .summary = "Check nodes and change nothing",
    .description =
        "Named nodes are checked in any state. Without NODELIST, it checks the nodes that\n"
        "a sweep would check. --local and --from need no Slurm and no configuration.\n"
        "It exits 2 if any node is faulty, else 3 if any is unknown, else 1 if any has\n"
        "a warning, else 0.",
    .run = check,
};

static int print_script(Cli *cli)
{
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autofree char *script = script_build_standalone(cli->settings);
    cli_print(script);
    return STATUS_OK;
}

static int probe(Cli *cli)
{
    gboolean local = FALSE;
    gboolean script = FALSE;
    const GOptionEntry entries[] = {
        { "local", 0, 0, G_OPTION_ARG_NONE, &local, "Probe this machine", NULL },
        { "script", 0, 0, G_OPTION_ARG_NONE, &script, "Print the probe, to run with sh anywhere",
          NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count + (local != FALSE) + (script != FALSE) != 1)
        return cli_misuse(cli, "probe needs either a NODE or --local, or else --script");
    if (script)
        return print_script(cli);
    if (!cli_load_site(cli, 0))
        return STATUS_TROUBLE;
    if (local)
        cli->settings->probe.transport = TRANSPORT_LOCAL;
    g_autoptr(Evidence) evidence = check_probe(cli->site, cli->nodes, &error);
    if (!evidence)
        return cli_fail(error);
    g_autofree char *text = evidence_format(evidence);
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
    .description =
        "'gpu-checker check --from FILE' judges the saved output on any machine, and also\n"
        "the output of the script that --script prints.",
    .run = probe,
};
