/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that change nodes or their history: "sweep", "drain", "resume", "silence". */
#include "cmd/commands.h"

#include "sweep/sweep.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

enum {
    SWEEP_WAIT_S = 300, /* how long "drain" and "resume" wait for a running sweep */
    REASON_LIMIT = 500
};

static int sweep(Cli *cli)
{
    gboolean dry_run = FALSE;
    gboolean quiet = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run,
          "Show what a sweep would do, and change nothing", NULL },
        { "quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print only changes and errors", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GString) changes = g_string_new(NULL);

    if (!cli_parse(cli, entries, 0, 0) || !cli_load_site(cli, CONFIG_REQUIRED))
        return STATUS_TROUBLE;
    gint64 started_ms = clock_ms();
    program_end_after(cli->settings->misc.sweep_timeout_s, STATUS_TROUBLE);
    if (!dry_run)
        log_open(&cli->settings->logger);
    if (!dry_run && !sweep_lock_after_turn(cli->settings)) {
        log_problem("another sweep is already running, so this one does nothing");
        if (json)
            cli_print_json(json_document("nodes", json_array()));
        return STATUS_OK;
    }
    SweepOptions options = { dry_run, !quiet && cli_wants_progress(), clock_ms() - started_ms };
    g_autoptr(GPtrArray) cases = sweep_run(cli->site, options);
    if (!cases)
        return STATUS_TROUBLE;
    if (json)
        cli_print_json(json_results(cases, FALSE));
    else if (quiet)
        results_changes(cases, changes);
    else if (cli->settings->logger.do_print || dry_run)
        cli_print_results(cli, cases, FALSE);
    cli_print(changes->str);
    return cli_status();
}

const Command command_sweep = {
    .name = "sweep",
    .summary = "Check the cluster, drain faulty nodes, report, and resume nodes",
    .description =
        "The timer runs this. It drains only with do_drain_nodes, and resumes only with\n"
        "[resume] enabled. It exits 0 when it did all of its work, even if it found\n"
        "faults, and 3 when it could not.",
    .run = sweep,
};

static gboolean wait_for_sweep(const Settings *settings)
{
    if (sweep_lock(settings, 0))
        return TRUE;
    log_problem("waiting for the running sweep to end");
    if (sweep_lock(settings, SWEEP_WAIT_S))
        return TRUE;
    log_problem("the sweep is still running after %d s; no node was changed", SWEEP_WAIT_S);
    return FALSE;
}

/* Takes the cases of a command that a person ran on named nodes, or NULL with its error. */
static int print_outcome(const Cli *cli, GPtrArray *taken, gboolean json, const GError *error)
{
    g_autoptr(GPtrArray) cases = taken;

    if (!cases)
        return cli_fail(error);
    if (json)
        cli_print_json(json_results(cases, FALSE));
    else
        cli_print_results(cli, cases, TRUE);
    return cli_status();
}

static int drain(Cli *cli)
{
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;

    if (!cli_parse(cli, entries, 1, G_MAXUINT) || !cli_load_site(cli, CONFIG_REQUIRED) ||
        !wait_for_sweep(cli->settings))
        return STATUS_TROUBLE;
    log_open(&cli->settings->logger);
    GPtrArray *cases = drain_run(cli->site, cli->nodes, cli_wants_progress(), &error);
    return print_outcome(cli, cases, json, error);
}

const Command command_drain = {
    .name = "drain",
    .operands = "NODELIST",
    .summary = "Probe nodes, and drain the faulty ones, even past the cap",
    .description = "These are our drains, so they end as those of a sweep do. It drains even if\n"
                   "do_drain_nodes is off, but never a healthy or a silenced node.",
    .run = drain,
};

static int resume(Cli *cli)
{
    gboolean force = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "force", 'f', 0, G_OPTION_ARG_NONE, &force, "Resume even if a fault remains", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;

    if (!cli_parse(cli, entries, 1, G_MAXUINT) || !cli_load_site(cli, CONFIG_REQUIRED) ||
        !wait_for_sweep(cli->settings))
        return STATUS_TROUBLE;
    log_open(&cli->settings->logger);
    GPtrArray *cases = resume_run(cli->site, cli->nodes, force, cli_wants_progress(), &error);
    return print_outcome(cli, cases, json, error);
}

const Command command_resume = {
    .name = "resume",
    .operands = "NODELIST",
    .summary = "Resume nodes that gpu-checker drained, if they pass a probe",
    .description =
        "A drain set by someone else is never removed. An Xid stays in the kernel log\n"
        "until a reboot, so use --force after a GPU reset that the driver did not ask for:\n"
        "it acknowledges the lines that are in the log now, and they no longer count. A\n"
        "failed test and a board that needs replacement need --force too.",
    .run = resume,
};

static char *fold_clean(const GPtrArray *names)
{
    g_autofree char *list = hostlist_fold(names);

    return text_clean(list, G_MAXSIZE);
}

/* NULL lifts the silence. */
static int set_silence(const Cli *cli, const Silence *silence)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) changed = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) unchanged = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *until = silence ? format_time(silence->until) : NULL;
    g_autofree char *what =
        silence ? g_strconcat("silenced until ", until, NULL) : g_strdup("silence lifted");

    if (!silence_run(cli->settings, cli->nodes, silence, changed, unchanged, &error))
        return cli_fail(error);
    if (changed->len > 0) {
        g_autofree char *list = fold_clean(changed);

        log_open(&cli->settings->logger);
        log_info("%s: %s, by %s", list, what, g_get_user_name());
        g_print("%s: %s\n", list, what);
    }
    if (unchanged->len > 0) {
        g_autofree char *list = fold_clean(unchanged);

        g_print("%s: had no silence to lift\n", list);
    }
    return STATUS_OK;
}

static int silence(Cli *cli)
{
    g_autofree char *span = NULL;
    g_autofree char *reason = NULL;
    gboolean lift = FALSE;
    const GOptionEntry entries[] = {
        { "for", 0, 0, G_OPTION_ARG_FILENAME, &span, "How long, such as 30m, 4h or 2d", "SPAN" },
        { "reason", 0, 0, G_OPTION_ARG_FILENAME, &reason, "The reason, which 'status' shows",
          "TEXT" },
        { "lift", 0, 0, G_OPTION_ARG_NONE, &lift, "End the silence now", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *why = NULL;
    g_autofree char *by = text_clean(g_get_user_name(), REASON_LIMIT);
    gint64 span_s = 0;

    if (!cli_parse(cli, entries, 1, G_MAXUINT))
        return STATUS_TROUBLE;
    if (lift == (span != NULL))
        return cli_misuse(cli, "silence needs either --for or --lift");
    if (span && !format_parse_span(span, &span_s, &error))
        return cli_misuse(cli, "--for: %s", error->message);
    if (!cli_load_site(cli, CONFIG_REQUIRED))
        return STATUS_TROUBLE;
    if (lift)
        return set_silence(cli, NULL);
    if (reason)
        why = text_clean(reason, REASON_LIMIT);
    return set_silence(cli, &(Silence){ .until = clock_now() + span_s, .reason = why, .by = by });
}

const Command command_silence = {
    .name = "silence",
    .operands = "NODELIST",
    .summary = "Stop draining and reporting nodes for a time",
    .description = "Use it for planned work. The sweep still checks the nodes. The hook reads its\n"
                   "own state_dir, so to silence it too, run the same command on the node.",
    .run = silence,
};
