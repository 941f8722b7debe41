/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The results of a sweep or a check in words, for a terminal or a log. */
#include "report/report.h"

#include "report/table.h"
#include "util/text.h"

enum {
    DETAIL_LIMIT = 160
};

/* The nodes that have the same result, detail and action. */
typedef struct {
    Result result;
    char *detail;
    char *action;
    GPtrArray *names;
} Row;

static char *describe_findings(const Verdict *verdict, Severity severity)
{
    const Finding *first = verdict_first(verdict, severity);
    g_autofree char *shown =
        text_clean(first->summary ? first->summary : first->message, DETAIL_LIMIT);
    int others = -1;

    for (guint i = 0; i < verdict->findings->len; i++)
        others += ((const Finding *)verdict->findings->pdata[i])->severity == severity;
    return others ? g_strdup_printf("%s (and %d more)", shown, others) : g_steal_pointer(&shown);
}

char *results_detail(const Case *c)
{
    g_return_val_if_fail(c, NULL);

    switch (case_result(c)) {
    case RESULT_SKIPPED:
        return g_strdup(c->skipped);
    case RESULT_FAULTY:
        return describe_findings(c->verdict, SEVERITY_FAULT);
    case RESULT_WARNING:
        return describe_findings(c->verdict, SEVERITY_WARNING);
    case RESULT_UNKNOWN:
        if (c->doubt)
            return g_strdup_printf("%s, not confirmed: %s", c->doubt, c->verdict->unknown);
        return g_strdup(c->verdict->unknown);
    case RESULT_OK:
        break;
    }
    if (c->doubt)
        return g_strdup_printf("%s in the first probe, but not in the second", c->doubt);
    return g_strdup_printf("%d GPU%s found%s", c->verdict->found, text_plural(c->verdict->found),
                           c->verdict->expected < 0 ? ", and the expected count is not known" : "");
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

ResultCounts results_count(const GPtrArray *cases)
{
    ResultCounts counts = { 0 };

    g_return_val_if_fail(cases, counts);

    for (guint i = 0; i < cases->len; i++)
        counts.of[case_result(cases->pdata[i])]++;
    return counts;
}

char *results_summary(const GPtrArray *cases)
{
    ResultCounts counts = results_count(cases);

    g_return_val_if_fail(cases, NULL);

    return g_strdup_printf("%u node%s: %u ok, %u warning, %u faulty, %u unknown, %u skipped",
                           cases->len, text_plural(cases->len), counts.of[RESULT_OK],
                           counts.of[RESULT_WARNING], counts.of[RESULT_FAULTY],
                           counts.of[RESULT_UNKNOWN], counts.of[RESULT_SKIPPED]);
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

    FOR_EACH (const Case, c, cases) {
        g_autofree char *detail = results_detail(c);
        g_autofree char *action = results_action(c);
        g_autofree char *key = g_strdup_printf("%d\t%s\t%s", case_result(c), detail, action);
        Row *row = g_hash_table_lookup(by_text, key);

        if (!all && case_result(c) == RESULT_OK && !*action && !c->doubt)
            continue;
        if (!row) {
            row = g_new(Row, 1);
            *row = (Row){ case_result(c), g_steal_pointer(&detail), g_steal_pointer(&action),
                          g_ptr_array_new() };
            g_ptr_array_add(rows, row);
            g_hash_table_insert(by_text, g_steal_pointer(&key), row);
        }
        g_ptr_array_add(row->names, c->node->name);
    }
    return rows;
}

void results_table(const GPtrArray *cases, gboolean all, gboolean colour, FoldFunc fold,
                   GString *out)
{
    static const struct {
        const char *name;
        Result result;
        Tint tint;
    } worst_first[] = {
        { "FAULTY", RESULT_FAULTY, TINT_BAD },       { "warning", RESULT_WARNING, TINT_WARNING },
        { "unknown", RESULT_UNKNOWN, TINT_WARNING }, { "ok", RESULT_OK, TINT_GOOD },
        { "skipped", RESULT_SKIPPED, TINT_FAINT },
    };
    g_autoptr(GPtrArray) rows = NULL;
    g_autoptr(Table) table = NULL;
    gboolean acted = FALSE;

    g_return_if_fail(cases && fold && out);

    rows = gather_rows(cases, all);
    for (guint i = 0; i < rows->len; i++)
        acted |= *((const Row *)rows->pdata[i])->action != '\0';
    table = table_new(acted ? "NODE\tRESULT\tDETAIL\tACTION" : "NODE\tRESULT\tDETAIL");
    for (gsize rank = 0; rank < G_N_ELEMENTS(worst_first); rank++) {
        FOR_EACH (const Row, row, rows) {
            g_autofree char *folded = NULL;

            if (row->result != worst_first[rank].result)
                continue;
            folded = fold(row->names);
            table_take(table, text_clean(folded, G_MAXSIZE));
            table_add(table, worst_first[rank].name);
            table_tint(table, worst_first[rank].tint);
            table_add(table, row->detail);
            if (acted)
                table_add(table, row->action);
        }
    }
    table_render(table, colour, out);
}

void results_changes(const GPtrArray *cases, GString *out)
{
    g_return_if_fail(cases && out);

    FOR_EACH (const Case, c, cases) {
        for (guint j = 0; j < c->events->len && !c->silenced; j++) {
            const Event *event = c->events->pdata[j];

            g_string_append_printf(out, "%s %s: %s\n", event->node, event_kind_label(event->kind),
                                   event->cause);
        }
    }
}
