/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that only read the store: "status" and "history". */
#include "cmd/commands.h"

#include "model/job-line.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/span.h"
#include "util/text.h"

#define DEFAULT_SPAN "90d"

enum { WORST_DAYS = 90, WORST_ON_PAGE = 10, WORST_SHOWN = 20 };

/* Writes to standard output if `path` is NULL or "-". */
static int write_page(Store *store, const Status *status, const char *path)
{
    gint64 since = status->now - (gint64)WORST_DAYS * DAY_S;
    g_autoptr(GError) error = NULL;
    g_autoptr(Overview) overview = store_load_overview(store, &error);
    g_autoptr(GPtrArray) worst = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (overview)
        worst = store_load_worst(store, TRUE, since, status->now, WORST_ON_PAGE, &error);
    if (!worst)
        return cli_fail(error);
    page_render(&(Page){ status, overview, worst, WORST_DAYS }, hostlist_fold, out);
    if (!path || g_str_equal(path, "-"))
        cli_print(out->str);
    else if (!file_replace(path, out, FALSE, &error))
        return cli_fail(error);
    return STATUS_OK;
}

/* The list is the latest sweep's, and the settings may have changed since. */
static GPtrArray *load_overdue(Store *store, const Settings *settings, GError **error)
{
    GPtrArray *overdue = store_load_overdue(store, error);

    for (guint i = overdue ? overdue->len : 0; i-- > 0;) {
        const OverdueTest *one = overdue->pdata[i];
        const LoadTest *test = settings_find_test(settings, one->test);

        if (!test || !test->every_s)
            g_ptr_array_remove_index(overdue, i);
    }
    return overdue;
}

static int run_status(Cli *cli)
{
    gboolean html = FALSE;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { "html", 0, 0, G_OPTION_ARG_NONE, &html, "Write a page with every node, to FILE if given",
          NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) incidents = NULL;
    g_autoptr(GHashTable) silences = NULL;
    g_autoptr(GPtrArray) runs = NULL;
    g_autoptr(GPtrArray) overdue = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    Status current = { .now = clock_now() };

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (cli->operand_count > 0 && !html)
        return cli_misuse(cli, "unexpected argument '%s'", cli->operands[0]);
    if (html && json)
        return cli_misuse(cli, "give only one of --html and --json");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(Store) store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (store)
        current.incidents = incidents = store_load_open_incidents(store, &error);
    if (incidents)
        current.silences = silences = store_load_silences(store, current.now, &error);
    if (silences)
        current.open_runs = runs = store_load_open_runs(store, &error);
    if (runs)
        current.overdue = overdue = load_overdue(store, cli->settings, &error);
    if (overdue)
        current.undelivered = store_count_outbox(store, &error);
    if (error)
        return cli_fail(error);
    if (html)
        return write_page(store, &current, cli->operands[0]);
    if (json)
        cli_print_json(status_json(&current));
    else
        status_render(&current, cli_wants_colour(), hostlist_fold, out);
    cli_print(out->str);
    return STATUS_OK;
}

const Command command_status = {
    .name = "status",
    .operands = "[--html [FILE]]",
    .summary = "Show open incidents, silences and load tests, without probing",
    .description = "It reads only the store, so it shows the state after the last sweep.",
    .run = run_status,
};

static int show_evidence(Store *store, const char *subject, gint64 incident)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = store_load_evidence(store, subject, incident, &error);

    if (!text)
        return cli_fail(error);
    cli_print(text);
    return STATUS_OK;
}

static int show_events(Store *store, const char *subject, gint64 since, gboolean json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) events = store_load_events(store, subject, since, &error);
    g_autoptr(GPtrArray) placements = NULL;
    g_autoptr(GPtrArray) impacts = NULL;
    g_autoptr(GPtrArray) runs = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (events)
        placements = store_load_placements(store, subject, &error);
    if (placements)
        impacts = store_load_impacts(store, subject, since, &error);
    if (impacts)
        runs = store_load_test_history(store, subject, since, &error);
    if (!runs)
        return cli_fail(error);
    SubjectHistory found = { subject, events, impacts, placements, runs };
    if (json)
        cli_print_json(history_json(&found));
    else
        history_render(&found, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int show_job(Store *store, const char *job, int history_days, gboolean json)
{
    gint64 oldest = store_oldest_kept(history_days, clock_now());
    g_autoptr(GError) error = NULL;
    g_autoptr(JobHistory) found = store_load_job_history(store, job, oldest, &error);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!found)
        return cli_fail(error);
    if (json)
        cli_print_json(job_history_json(found));
    else
        job_history_render(found, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int show_worst(Store *store, gint64 since, gboolean json)
{
    gint64 now = clock_now();
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) nodes = store_load_worst(store, FALSE, since, now, WORST_SHOWN, &error);
    g_autoptr(GPtrArray) gpus = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    if (nodes)
        gpus = store_load_worst(store, TRUE, since, now, WORST_SHOWN, &error);
    if (!gpus)
        return cli_fail(error);
    if (json)
        cli_print_json(history_worst_json(nodes, gpus));
    else
        history_render_worst(nodes, gpus, out);
    cli_print(out->str);
    return STATUS_OK;
}

static int history(Cli *cli)
{
    g_autofree char *span = NULL;
    g_autofree char *job = NULL;
    gboolean evidence = FALSE;
    gboolean json = FALSE;
    gint64 incident = 0;
    const GOptionEntry entries[] = {
        { "since", 0, 0, G_OPTION_ARG_FILENAME, &span, "How far back (" DEFAULT_SPAN ")", "SPAN" },
        { "job", 'j', 0, G_OPTION_ARG_FILENAME, &job, "Show the hardware faults that hit this job",
          "ID" },
        { "evidence", 0, 0, G_OPTION_ARG_NONE, &evidence,
          "Print the saved evidence of the latest incident", NULL },
        { "incident", 0, 0, G_OPTION_ARG_INT64, &incident,
          "Print the saved evidence of this incident", "NUMBER" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    gint64 span_s = 0;

    if (!cli_parse(cli, entries, 0, 1))
        return STATUS_TROUBLE;
    if (!format_parse_span(span ? span : DEFAULT_SPAN, &span_s, &error))
        return cli_misuse(cli, "--since: %s", error->message);
    if (job && (span || evidence || incident || cli->operand_count > 0))
        return cli_misuse(
            cli, "--job cannot be combined with a node, a GPU, --since, --evidence or --incident");
    if (job && !job_name_parse(job, &(JobName){ 0 }))
        return cli_misuse(cli, "--job takes one job id, such as 88, 88_3 or 88+1");
    if (evidence && !incident && cli->operand_count == 0)
        return cli_misuse(cli, "--evidence needs a node, a GPU or --incident");
    if ((evidence || incident) && json)
        return cli_misuse(cli, "evidence has its own format, and cannot be printed as JSON");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(Store) store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (!store)
        return cli_fail(error);
    if (job)
        return show_job(store, job, cli->settings->misc.history_days, json);
    if (evidence || incident)
        return show_evidence(store, cli->operands[0], incident);
    if (cli->operand_count > 0)
        return show_events(store, cli->operands[0], clock_now() - span_s, json);
    return show_worst(store, clock_now() - span_s, json);
}

const Command command_history = {
    .name = "history",
    .operands = "[NODE|UUID|SERIAL]",
    .summary = "Show the history of a node, a GPU or a job, or rank the worst",
    .description = "A GPU's history covers every slot and node that it has been in.\n"
                   "A SPAN is a length of time, such as 12h, 90d or 2w.",
    .run = history,
};
