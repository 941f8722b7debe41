/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/results.h"

#include <string.h>

#include "slurm/hostlist.h"
#include "util/text.h"

enum {
    DETAIL_LIMIT = 160
};

typedef struct {
    const Case *first;
    char *detail;
    char *action;
    GPtrArray *names;
} Row;

static char *describe_findings(const Verdict *verdict, Severity severity)
{
    const char *message = verdict_first(verdict, severity)->message;
    const char *advice = strstr(message, "; ");
    g_autofree char *what =
        advice ? g_strndup(message, (gsize)(advice - message)) : g_strdup(message);
    g_autofree char *shown = text_clean(what, DETAIL_LIMIT);
    int others = -1;

    for (guint i = 0; i < verdict->findings->len; i++)
        others += ((const Finding *)verdict->findings->pdata[i])->severity == severity;
    return others ? g_strdup_printf("%s (and %d more)", shown, others) : g_steal_pointer(&shown);
}

char *results_detail(const Case *c)
{
    const Verdict *verdict = c->verdict;
    Result result = case_result(c);

    if (result == RESULT_SKIPPED)
        return g_strdup(c->skipped);
    if (result == RESULT_FAULTY)
        return describe_findings(verdict, SEVERITY_FAULT);
    if (result == RESULT_UNKNOWN && c->doubt)
        return g_strdup_printf("%s, not confirmed: %s", c->doubt, verdict->unknown);
    if (result == RESULT_UNKNOWN)
        return g_strdup(verdict->unknown);
    if (result == RESULT_WARNING)
        return describe_findings(verdict, SEVERITY_WARNING);
    if (c->doubt)
        return g_strdup_printf("%s in the first probe, but not in the second", c->doubt);
    return g_strdup_printf("%d GPU%s found%s", verdict->found, text_plural(verdict->found),
                           verdict->expected < 0 ? ", and no count to hold that against" : "");
}

char *results_action(const Case *c)
{
    const char *name = action_name(c->decision.action);

    if (name && c->decision.why && c->decision.action == ACTION_FAILED)
        return g_strdup(c->decision.why);
    if (name && c->decision.why)
        return g_strdup_printf("%s: %s", name, c->decision.why);
    return g_strdup(name ? name : "");
}

char *results_summary(const GPtrArray *cases)
{
    GString *summary = g_string_new(NULL);
    guint counts[RESULT_SKIPPED + 1] = { 0 };

    for (guint i = 0; i < cases->len; i++)
        counts[case_result(cases->pdata[i])]++;
    g_string_printf(summary, "%u node%s", cases->len, text_plural(cases->len));
    for (Result result = RESULT_OK; result <= RESULT_SKIPPED; result++)
        g_string_append_printf(summary, "%s %u %s", result == RESULT_OK ? ":" : ",", counts[result],
                               result_name(result));
    return g_string_free(summary, FALSE);
}

Tint results_tint(Result result)
{
    static const Tint tints[] = {
        [RESULT_OK] = TINT_GOOD,       [RESULT_WARNING] = TINT_WARNING,
        [RESULT_FAULTY] = TINT_BAD,    [RESULT_UNKNOWN] = TINT_WARNING,
        [RESULT_SKIPPED] = TINT_FAINT,
    };

    return tints[result];
}

static void row_free(gpointer data)
{
    Row *row = data;

    g_free(row->detail);
    g_free(row->action);
    g_ptr_array_unref(row->names);
    g_free(row);
}

static GPtrArray *gather_rows(const GPtrArray *cases, gboolean all)
{
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);

    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];
        g_autofree char *detail = results_detail(c);
        g_autofree char *action = results_action(c);
        g_autofree char *key = g_strdup_printf("%d\t%s\t%s", case_result(c), detail, action);
        Row *row = g_hash_table_lookup(by_text, key);

        if (!all && case_result(c) == RESULT_OK && !*action && !c->doubt)
            continue;
        if (!row) {
            row = g_new(Row, 1);
            *row =
                (Row){ c, g_steal_pointer(&detail), g_steal_pointer(&action), g_ptr_array_new() };
            g_ptr_array_add(rows, row);
            g_hash_table_insert(by_text, g_steal_pointer(&key), row);
        }
        g_ptr_array_add(row->names, c->node->name);
    }
    return rows;
}

static void add_row(Table *table, const Row *row)
{
    g_autofree char *folded = hostlist_fold(row->names);
    g_autofree char *names = text_clean(folded, G_MAXSIZE);
    Result result = case_result(row->first);

    table_add(table, names);
    table_add(table, result == RESULT_FAULTY ? "FAULTY" : result_name(result));
    table_tint(table, results_tint(result));
    table_add(table, row->detail);
}

void results_table(const GPtrArray *cases, gboolean all, gboolean colour, GString *out)
{
    static const Result order[] = { RESULT_FAULTY, RESULT_WARNING, RESULT_UNKNOWN, RESULT_OK,
                                    RESULT_SKIPPED };
    g_autoptr(GPtrArray) rows = gather_rows(cases, all);
    g_autoptr(Table) table = NULL;
    gboolean acted = FALSE;

    for (guint i = 0; i < rows->len; i++)
        acted |= *((const Row *)rows->pdata[i])->action != '\0';
    table = table_new(acted ? "NODE\tRESULT\tDETAIL\tACTION" : "NODE\tRESULT\tDETAIL");
    for (gsize rank = 0; rank < G_N_ELEMENTS(order); rank++) {
        for (guint i = 0; i < rows->len; i++) {
            const Row *row = rows->pdata[i];

            if (case_result(row->first) != order[rank])
                continue;
            add_row(table, row);
            if (acted)
                table_add(table, row->action);
        }
    }
    table_render(table, colour, out);
}

void results_changes(const GPtrArray *cases, GString *out)
{
    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];

        for (guint j = 0; j < c->events->len && !c->silenced; j++) {
            const Event *event = c->events->pdata[j];

            g_string_append_printf(out, "%s %s: %s\n", event->node, event_kind_name(event->kind),
                                   event->cause);
        }
    }
}
