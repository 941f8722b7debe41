/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The runs of load tests, as "test", "history" and "status" show them. */
#include "report/report.h"

#include <string.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

/* A run that is this far past its time limit has ended, though no sweep has seen that. */
enum { COLLECT_MARGIN_S = 600 };

/* Speeds */

/* Which measures have a column. */
typedef struct {
    gboolean has[MEASURE_COUNT];
} Columns;

static Columns find_columns(const GPtrArray *runs)
{
    Columns columns = { 0 };

    FOR_EACH (const TestRun, run, runs) {
        FOR_EACH (const TestedGpu, gpu, run->gpus) {
            for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
                columns.has[measure] |= gpu->speeds[measure] >= 0;
        }
    }
    return columns;
}

/* The speeds come after `first`, and the detail is last. */
static Table *speed_table_new(const char *first, const Columns *columns)
{
    g_autoptr(GString) headings = g_string_new(first);

    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        g_autofree char *name = g_ascii_strup(measures[measure].name, -1);

        if (columns->has[measure])
            g_string_append_printf(headings, "\t>%s %s", g_strdelimit(name, "_", ' '),
                                   measures[measure].unit);
    }
    return table_new(g_string_append(headings, "\tDETAIL")->str);
}

static char *format_speed(double speed)
{
    if (speed < 0)
        return g_strdup("-");
    return g_strdup_printf("%.*f", speed < 1000 ? 1 : 0, speed);
}

static char *format_range(const TestRun *run, Measure measure)
{
    double slowest = -1;
    double fastest = -1;

    FOR_EACH (const TestedGpu, gpu, run->gpus) {
        double speed = gpu->speeds[measure];

        if (speed >= 0 && (slowest < 0 || speed < slowest))
            slowest = speed;
        fastest = MAX(fastest, speed);
    }
    g_autofree char *lowest = format_speed(slowest);
    g_autofree char *highest = format_speed(fastest);
    if (g_str_equal(lowest, highest))
        return g_steal_pointer(&lowest);
    return g_strconcat(lowest, "-", highest, NULL);
}

/* Tables of runs */

static void add_outcome(Table *table, const TestRun *run)
{
    static const Tint tints[] = {
        [RUN_RUNNING] = TINT_NONE,    [RUN_PASSED] = TINT_GOOD,    [RUN_FAILED] = TINT_BAD,
        [RUN_UNKNOWN] = TINT_WARNING, [RUN_GAVE_WAY] = TINT_FAINT,
    };

    table_add(table, run->test);
    table_add(table, run_result_names[run->result]);
    table_tint(table, tints[run->result]);
}

static void add_run(Table *table, const TestRun *run, const Columns *columns)
{
    guint tested = 0;

    FOR_EACH (const TestedGpu, gpu, run->gpus)
        tested += gpu->tested != FALSE;
    add_outcome(table, run);
    if (run->gpus->len > 0)
        table_addf(table, "%u of %u", tested, run->gpus->len);
    else
        table_add(table, "-");
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (columns->has[measure])
            table_take(table, format_range(run, measure));
    }
    table_add(table, run->detail);
}

void test_runs_table(const GPtrArray *runs, gboolean colour, GString *out)
{
    g_return_if_fail(runs && out);
    Columns columns = find_columns(runs);
    g_autoptr(Table) table = speed_table_new("NODE\tTEST\tRESULT\t>GPUS TESTED", &columns);

    FOR_EACH (const TestRun, run, runs) {
        table_add(table, run->node);
        add_run(table, run, &columns);
    }
    table_render(table, colour, out);
}

static Table *node_history_table(const GPtrArray *runs, gboolean with_names)
{
    Columns columns = find_columns(runs);
    Table *table = speed_table_new(with_names ? "TESTED\tNODE\tTEST\tRESULT\t>GPUS TESTED"
                                              : "TESTED\tTEST\tRESULT\t>GPUS TESTED",
                                   &columns);

    FOR_EACH (const TestRun, run, runs) {
        table_take(table, format_time(run->ended));
        if (with_names)
            table_add(table, run->node);
        add_run(table, run, &columns);
    }
    return table;
}

static Table *board_history_table(const GPtrArray *runs)
{
    Columns columns = find_columns(runs);
    Table *table = speed_table_new("TESTED\tNODE\tSLOT\tTEST\tNODE'S RESULT\tGPU TESTED", &columns);

    FOR_EACH (const TestRun, run, runs) {
        FOR_EACH (const TestedGpu, gpu, run->gpus) {
            table_take(table, format_time(run->ended));
            table_add(table, run->node);
            table_add_or_dash(table, gpu->id.pci);
            add_outcome(table, run);
            table_add(table, gpu->tested ? "yes" : "no");
            for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
                if (columns.has[measure])
                    table_take(table, format_speed(gpu->speeds[measure]));
            }
            table_add(table, run->detail);
        }
    }
    return table;
}

void test_runs_render_history(const GPtrArray *runs, const char *subject, GString *out)
{
    g_return_if_fail(runs && out);
    if (runs->len == 0)
        return;
    const TestRun *first = runs->pdata[0];
    gboolean is_node = !subject || g_ascii_strcasecmp(first->node, subject) == 0;
    g_autoptr(Table) table =
        is_node ? node_history_table(runs, !subject) : board_history_table(runs);
    table_render_below(table, FALSE, out);
}

/* What is running, and what is overdue */

static gboolean is_uncollected(const TestRun *run, gint64 now)
{
    return now > run->started + run->limit_s + COLLECT_MARGIN_S;
}

static void render_running(const Status *status, GString *out)
{
    g_autoptr(Table) table = table_new("UNDER TEST\tTEST\tORIGIN\t>JOB\tSINCE\tFOR\tSTATE");

    FOR_EACH (const TestRun, run, status->open_runs) {
        if (run->result != RUN_RUNNING)
            continue;
        table_add(table, run->node);
        table_add(table, run->test);
        table_add(table, test_origin_names[run->origin]);
        if (run->job)
            table_addf(table, "%u", run->job);
        else
            table_add(table, "-");
        table_take(table, format_time(run->started));
        table_take(table, format_span(status->now - run->started));
        table_add(table, is_uncollected(run, status->now) ? "waiting to be collected" : "running");
    }
    table_render_below(table, FALSE, out);
}

static gboolean share_a_row(const OverdueTest *a, const OverdueTest *b)
{
    return g_str_equal(a->test, b->test) && (a->last == 0) == (b->last == 0);
}

static int by_test_then_age(gconstpointer a, gconstpointer b)
{
    const OverdueTest *left = a;
    const OverdueTest *right = b;
    int order = strcmp(left->test, right->test);

    return order ? order : (left->last > right->last) - (left->last < right->last);
}

static void render_overdue(const Status *status, FoldFunc fold, GString *out)
{
    g_autoptr(Table) table = table_new("OVERDUE\tTEST\tUNTESTED FOR");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GList) sorted = NULL;
    gint64 oldest = 0;

    FOR_EACH (OverdueTest, one, status->overdue)
        sorted = g_list_prepend(sorted, one);
    sorted = g_list_sort(g_list_reverse(sorted), by_test_then_age);
    for (const GList *link = sorted; link; link = link->next) {
        const OverdueTest *one = link->data;

        if (names->len == 0)
            oldest = one->last;
        g_ptr_array_add(names, one->node);
        if (link->next && share_a_row(one, link->next->data))
            continue;
        g_autofree char *span = format_span(status->now - oldest);
        table_take(table, fold(names));
        table_add(table, one->test);
        if (oldest)
            table_addf(table, "%s%s", names->len > 1 ? "up to " : "", span);
        else
            table_add(table, "never tested");
        g_ptr_array_set_size(names, 0);
    }
    table_render_below(table, FALSE, out);
}

void test_runs_render_status(const Status *status, FoldFunc fold, GString *out)
{
    g_return_if_fail(status && fold && out);
    render_running(status, out);
    render_overdue(status, fold, out);
}

/* JSON */

static json_t *json_tested_gpu(const TestedGpu *gpu)
{
    json_t *entry = json_gpu_fields(&gpu->id);
    json_t *speeds = json_object();

    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        double speed = gpu->speeds[measure];

        json_object_set_new(speeds, measures[measure].name,
                            speed >= 0 ? json_real(speed) : json_null());
    }
    json_object_set_new(entry, "model", json_text(gpu->model));
    json_object_set_new(entry, "tested", json_boolean(gpu->tested));
    json_object_set_new(entry, "speeds", speeds);
    return entry;
}

static json_t *json_run_start(const TestRun *run)
{
    return json_pack("{so so ss so so}", "node", json_text(run->node), "test", json_text(run->test),
                     "origin", test_origin_names[run->origin], "job",
                     run->job ? json_integer(run->job) : json_null(), "started",
                     json_time(run->started));
}

json_t *json_test_run(const TestRun *run)
{
    g_return_val_if_fail(run, NULL);
    json_t *entry = json_run_start(run);
    json_t *gpus = json_array();

    FOR_EACH (const TestedGpu, gpu, run->gpus)
        json_array_append_new(gpus, json_tested_gpu(gpu));
    json_object_set_new(entry, "ended", json_time(run->ended));
    json_object_set_new(entry, "result", json_string(run_result_names[run->result]));
    json_object_set_new(entry, "detail", json_text(run->detail));
    json_object_set_new(entry, "gpus", gpus);
    return entry;
}

json_t *json_tests_running(const GPtrArray *open_runs, gint64 now)
{
    json_t *list = json_array();

    FOR_EACH (const TestRun, run, open_runs) {
        if (run->result != RUN_RUNNING)
            continue;
        json_t *entry = json_run_start(run);
        json_object_set_new(entry, "uncollected", json_boolean(is_uncollected(run, now)));
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *json_tests_overdue(const GPtrArray *overdue)
{
    json_t *list = json_array();

    FOR_EACH (const OverdueTest, one, overdue)
        json_array_append_new(list, json_pack("{so so so}", "node", json_text(one->node), "test",
                                              json_text(one->test), "last", json_time(one->last)));
    return list;
}
