/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "history" command, which only reads the store. */
#include "cmd/commands.h"

#include <string.h>

#include "model/job-line.h"
#include "probe/evidence-file.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

#define DEFAULT_SPAN "90d"

enum { WORST_SHOWN = 20 };

static int show_evidence(Store *store, const char *subject, gint64 incident)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Warranty) claim = check_warranty(store, subject, incident, &error);
    g_autoptr(GString) summary = g_string_new(NULL);

    if (!claim)
        return cli_fail(error);
    warranty_render(claim, summary);
    g_autofree char *text = evidence_add_summary(claim->evidence, summary);
    cli_print(text);
    return STATUS_OK;
}

static void subject_history_clear(SubjectHistory *history)
{
    g_clear_pointer(&history->events, g_ptr_array_unref);
    g_clear_pointer(&history->notes, g_ptr_array_unref);
    g_clear_pointer(&history->placements, g_ptr_array_unref);
    g_clear_pointer(&history->impacts, g_ptr_array_unref);
    g_clear_pointer(&history->runs, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SubjectHistory, subject_history_clear)

/* Takes `more`, and moves its items to the end of `all`. FALSE if it is NULL. */
static gboolean gather(GPtrArray **all, GPtrArray *more)
{
    if (!more)
        return FALSE;
    if (!*all) {
        *all = more;
        return TRUE;
    }
    for (guint i = 0; i < more->len; i++)
        g_ptr_array_add(*all, more->pdata[i]);
    g_ptr_array_set_free_func(more, NULL);
    g_ptr_array_unref(more);
    return TRUE;
}

static gboolean load_subject(Store *store, const char *subject, gint64 since, SubjectHistory *found,
                             GError **error)
{
    return gather(&found->events, store_load_events(store, subject, since, error)) &&
           gather(&found->notes, store_load_notes(store, subject, since, error)) &&
           gather(&found->placements, store_load_placements(store, subject, error)) &&
           gather(&found->impacts, store_load_impacts(store, subject, since, error)) &&
           gather(&found->runs, store_load_test_history(store, subject, since, error));
}

/* For g_ptr_array_sort_with_data(), which is stable, with the offset of each item's time. */
static int by_time(gconstpointer a, gconstpointer b, gpointer offset)
{
    gint64 left = G_STRUCT_MEMBER(gint64, *(void *const *)a, *(const glong *)offset);
    gint64 right = G_STRUCT_MEMBER(gint64, *(void *const *)b, *(const glong *)offset);

    return (left > right) - (left < right);
}

static void sort_by_time(GPtrArray *items, glong offset)
{
    g_ptr_array_sort_with_data(items, by_time, &offset);
}

static int show_events(Store *store, const GPtrArray *subjects, gint64 since, gboolean json)
{
    g_auto(SubjectHistory) found = { .subject = subjects->len == 1 ? subjects->pdata[0] : NULL };
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    FOR_EACH (const char, subject, subjects) {
        if (!load_subject(store, subject, since, &found, &error))
            return cli_fail(error);
    }
    if (subjects->len > 1) {
        sort_by_time(found.events, G_STRUCT_OFFSET(Event, time));
        sort_by_time(found.notes, G_STRUCT_OFFSET(Note, time));
        sort_by_time(found.impacts, G_STRUCT_OFFSET(Impact, until));
        sort_by_time(found.runs, G_STRUCT_OFFSET(TestRun, ended));
    }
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

/* Each name of the host list once, or none for NULL. A single name may be any UUID or serial. */
static GPtrArray *list_subjects(const char *list, GError **error)
{
    gboolean is_single = list && !strpbrk(list, "[,");
    g_auto(GStrv) names = is_single ? g_strsplit(list, ",", 1) : hostlist_expand(list, error);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!names)
        return NULL;
    if (list && !*names)
        return error_set_null(error, "the list of nodes is empty");
    GPtrArray *subjects = g_ptr_array_new_with_free_func(g_free);
    for (char **name = names; *name; name++) {
        if (g_hash_table_add(seen, g_ascii_strdown(*name, -1)))
            g_ptr_array_add(subjects, g_strdup(*name));
    }
    return subjects;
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
          "Print the latest incident's evidence, under a summary for a warranty claim", NULL },
        { "incident", 0, 0, G_OPTION_ARG_INT64, &incident, "The same for this incident", "NUMBER" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON document", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    gint64 span_s = 0;

    if (!cli_parse(cli, entries, 0, G_MAXUINT))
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
    g_autoptr(GPtrArray) subjects = list_subjects(cli->nodes, &error);
    if (!subjects)
        return cli_fail(error);
    if ((evidence || incident) && subjects->len > 1)
        return cli_misuse(cli, "evidence is of one incident, so name one node or GPU");
    if (!cli_configure(cli, 0))
        return STATUS_TROUBLE;
    g_autoptr(Store) store = store_open(cli->settings->misc.state_dir, STORE_READ, &error);
    if (!store)
        return cli_fail(error);
    if (job)
        return show_job(store, job, cli->settings->misc.history_days, json);
    if (evidence || incident)
        return show_evidence(store, subjects->len > 0 ? subjects->pdata[0] : NULL, incident);
    if (subjects->len > 0)
        return show_events(store, subjects, clock_now() - span_s, json);
    return show_worst(store, clock_now() - span_s, json);
}

const Command command_history = {
    .name = "history",
    .operands = "[NODELIST|UUID|SERIAL]",
    .summary = "Show the history of nodes, a GPU or a job, or rank the worst",
    .description = "A GPU's history covers every slot and node that it has been in.\n"
                   "A SPAN is a length of time, such as 12h, 90d or 2w.",
    .run = history,
};
