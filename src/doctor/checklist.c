/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Collects the results of the tests, and renders them as a table or as JSON. */
#include "doctor/private.h"

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

enum { MAX_TEXT_BYTES = 4096 };

static const struct {
    const char *name;
    const char *shown;
    Tint tint;
} grades[] = {
    [GRADE_OK] = { "ok", "ok", TINT_GOOD },
    [GRADE_WARNING] = { "warning", "warning", TINT_WARNING },
    [GRADE_FAILED] = { "failed", "FAILED", TINT_BAD },
    [GRADE_SKIPPED] = { "skipped", "skipped", TINT_FAINT },
};

static void item_free(gpointer data)
{
    ChecklistItem *item = data;

    g_free(item->message);
    g_free(item->fix);
    g_free(item);
}

Checklist *checklist_new(void)
{
    Checklist *list = g_new0(Checklist, 1);

    list->items = g_ptr_array_new_with_free_func(item_free);
    return list;
}

void checklist_free(Checklist *list)
{
    if (!list)
        return;
    g_ptr_array_unref(list->items);
    g_free(list);
}

static ChecklistItem *last_item(const Checklist *list)
{
    return list->items->pdata[list->items->len - 1];
}

G_GNUC_PRINTF(1, 0) static char *format_clean(const char *format, va_list args)
{
    g_autofree char *raw = g_strdup_vprintf(format, args);

    return text_clean(raw, MAX_TEXT_BYTES);
}

void checklist_add(Checklist *list, Grade grade, const char *format, ...)
{
    ChecklistItem *item = g_new(ChecklistItem, 1);
    va_list args;

    va_start(args, format);
    *item = (ChecklistItem){ list->name, grade, format_clean(format, args), NULL };
    va_end(args);
    g_ptr_array_add(list->items, item);
}

void checklist_fix(Checklist *list, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    last_item(list)->fix = format_clean(format, args);
    va_end(args);
}

void checklist_advise(Checklist *list, const Advice *table, CheckerError code)
{
    while (table->code != code && table->code != CHECKER_ERROR_FAILED)
        table++;
    checklist_fix(list, "%s", table->fix);
}

void checklist_add_error(Checklist *list, const GError *error, const Advice *table)
{
    checklist_add(list, GRADE_FAILED, "%s", error->message);
    checklist_advise(list, table, error_code(error));
}

void checklist_begin(Checklist *list, const char *name)
{
    list->name = name;
}

void checklist_reopen(Checklist *list, const char *name)
{
    list->name = name;
    for (guint i = list->items->len; i > 0; i--) {
        const ChecklistItem *item = list->items->pdata[i - 1];

        if (item->grade == GRADE_OK && g_str_equal(item->name, name))
            g_ptr_array_remove_index(list->items, i - 1);
    }
}

gboolean checklist_has_item(const Checklist *list)
{
    return list->items->len > 0 && g_str_equal(last_item(list)->name, list->name);
}

static guint checklist_count(const Checklist *list, Grade grade)
{
    guint count = 0;

    FOR_EACH (const ChecklistItem, item, list->items)
        count += item->grade == grade;
    return count;
}

gboolean checklist_has_failure(const Checklist *list)
{
    return checklist_count(list, GRADE_FAILED) > 0;
}

void checklist_render(const Checklist *list, gboolean colour, GString *out)
{
    g_autoptr(Table) table = table_new("CHECK\tRESULT\tDETAIL");
    guint warnings = checklist_count(list, GRADE_WARNING);

    FOR_EACH (const ChecklistItem, item, list->items) {
        table_add(table, item->name);
        table_add(table, grades[item->grade].shown);
        table_tint(table, grades[item->grade].tint);
        table_add(table, item->message);
        if (!item->fix)
            continue;
        table_add(table, NULL);
        table_add(table, NULL);
        table_addf(table, "fix: %s", item->fix);
    }
    table_render(table, colour, out);
    g_string_append_printf(out, "%u ok, %u warning%s, %u failed, %u skipped\n",
                           checklist_count(list, GRADE_OK), warnings, text_plural(warnings),
                           checklist_count(list, GRADE_FAILED),
                           checklist_count(list, GRADE_SKIPPED));
}

json_t *checklist_json(const Checklist *list)
{
    json_t *checks = json_array();

    FOR_EACH (const ChecklistItem, item, list->items)
        json_array_append_new(checks,
                              json_pack("{ss ss so so}", "name", item->name, "result",
                                        grades[item->grade].name, "message",
                                        json_text(item->message), "fix", json_text(item->fix)));
    return json_document("checks", checks);
}
