/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "doctor/results.h"

#include <string.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

enum {
    MAX_TEXT_BYTES = 4096
};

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

static void remark_free(gpointer data)
{
    Remark *remark = data;

    g_free(remark->message);
    g_free(remark->fix);
    g_free(remark);
}

Chart *chart_new(void)
{
    Chart *chart = g_new0(Chart, 1);

    chart->remarks = g_ptr_array_new_with_free_func(remark_free);
    return chart;
}

void chart_free(Chart *chart)
{
    if (!chart)
        return;
    g_ptr_array_unref(chart->remarks);
    g_free(chart);
}

static Remark *last_remark(const Chart *chart)
{
    return chart->remarks->pdata[chart->remarks->len - 1];
}

G_GNUC_PRINTF(1, 0) static char *format_clean(const char *format, va_list args)
{
    g_autofree char *raw = g_strdup_vprintf(format, args);

    return text_clean(raw, MAX_TEXT_BYTES);
}

void chart_add(Chart *chart, Grade grade, const char *format, ...)
{
    Remark *remark = g_new(Remark, 1);
    va_list args;

    va_start(args, format);
    *remark = (Remark){ chart->topic, grade, format_clean(format, args), NULL };
    va_end(args);
    g_ptr_array_add(chart->remarks, remark);
}

void chart_fix(Chart *chart, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    last_remark(chart)->fix = format_clean(format, args);
    va_end(args);
}

void chart_advise(Chart *chart, const Advice *advice)
{
    while (!strstr(last_remark(chart)->message, advice->sign))
        advice++;
    chart_fix(chart, "%s", advice->fix);
}

void chart_reopen(Chart *chart, const char *topic)
{
    chart->topic = topic;
    for (guint i = chart->remarks->len; i > 0; i--) {
        const Remark *remark = chart->remarks->pdata[i - 1];

        if (remark->grade == GRADE_OK && g_str_equal(remark->topic, topic))
            g_ptr_array_remove_index(chart->remarks, i - 1);
    }
}

gboolean chart_is_silent(const Chart *chart)
{
    return chart->remarks->len == 0 || !g_str_equal(last_remark(chart)->topic, chart->topic);
}

guint chart_count(const Chart *chart, Grade grade)
{
    guint count = 0;

    for (guint i = 0; i < chart->remarks->len; i++)
        count += ((const Remark *)chart->remarks->pdata[i])->grade == grade;
    return count;
}

void chart_render(const Chart *chart, gboolean colour, GString *out)
{
    g_autoptr(Table) table = table_new("CHECK\tRESULT\tDETAIL");
    guint warnings = chart_count(chart, GRADE_WARNING);

    for (guint i = 0; i < chart->remarks->len; i++) {
        const Remark *remark = chart->remarks->pdata[i];

        table_add(table, remark->topic);
        table_add(table, grades[remark->grade].shown);
        table_tint(table, grades[remark->grade].tint);
        table_add(table, remark->message);
        if (!remark->fix)
            continue;
        table_add(table, NULL);
        table_add(table, NULL);
        table_addf(table, "fix: %s", remark->fix);
    }
    table_render(table, colour, out);
    g_string_append_printf(out, "%u ok, %u warning%s, %u failed, %u skipped\n",
                           chart_count(chart, GRADE_OK), warnings, text_plural(warnings),
                           chart_count(chart, GRADE_FAILED), chart_count(chart, GRADE_SKIPPED));
}

json_t *chart_json(const Chart *chart)
{
    json_t *list = json_array();

    for (guint i = 0; i < chart->remarks->len; i++) {
        const Remark *remark = chart->remarks->pdata[i];

        json_array_append_new(list,
                              json_pack("{ss ss so so}", "name", remark->topic, "result",
                                        grades[remark->grade].name, "message",
                                        json_text(remark->message), "fix", json_text(remark->fix)));
    }
    return json_document("checks", list);
}
