/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The runs of load tests, their GPUs, and the tests that are overdue. Runs are in the order of
 * their ids, since a clock can jump. "is_latest" marks, for each node and test, the last run that
 * passed or failed and the last that is unknown, so that no sweep has to read the older ones.
 */
#include "store/sql.h"

#include "util/text.h"

#define RUN_COLUMNS                                                                                \
    "token, node, test, origin, uid, job, started, limit_s, has_folder, result, ended, detail, "   \
    "setup"
#define SELECT_RUNS "SELECT id, " RUN_COLUMNS " FROM test_runs"
#define GPU_COLUMNS                                                                                \
    "pci, uuid, serial, gpu_index, model, ignored, tested, compute, to_gpu, from_gpu, peer, bus"
G_STATIC_ASSERT(MEASURE_COUNT == 5);

/* SQLite uses the index test_runs_open only for the very words of its condition. */
#define IS_OPEN "(result = 'running' OR has_folder)"

/* Reading */

static TestRun *row_run(Row *row)
{
    TestRun *run = test_run_new();

    run->token = sql_text(row);
    run->node = sql_text(row);
    run->test = sql_text(row);
    text_choose(test_origin_names, sql_peek(row), &run->origin);
    run->uid = sql_integer(row);
    run->job = (guint32)sql_integer(row);
    run->started = sql_integer(row);
    run->limit_s = (int)sql_integer(row);
    run->has_folder = sql_integer(row) != 0;
    if (!text_choose(run_result_names, sql_peek(row), &run->result))
        run->result = RUN_UNKNOWN;
    run->ended = sql_integer(row);
    run->detail = sql_text(row);
    run->setup = sql_text(row);
    return run;
}

static double row_speed(Row *row)
{
    gboolean is_null = sqlite3_column_type(row->statement, row->column) == SQLITE_NULL;
    double speed = sql_real(row);

    return is_null ? -1 : speed;
}

static void row_gpu(Row *row, TestRun *run)
{
    TestedGpu *gpu = tested_gpus_add(run->gpus, &(GpuId){ 0 }, NULL);

    sql_gpu_id(row, &gpu->id);
    gpu->id.index = (int)sql_integer(row);
    gpu->model = sql_text(row);
    gpu->ignored = sql_integer(row) != 0;
    gpu->tested = sql_integer(row) != 0;
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        gpu->speeds[measure] = row_speed(row);
}

static void load_gpus(Store *store, gint64 id, TestRun *run)
{
    Row row =
        sql_query(store, "SELECT " GPU_COLUMNS " FROM tested_gpus WHERE run = ? ORDER BY place",
                  VALUES(INTEGER(id)));

    while (sql_next(&row))
        row_gpu(&row, run);
}

/* For a query that starts with SELECT_RUNS. */
static TestRun *row_run_with_gpus(Row *row)
{
    gint64 id = sql_integer(row);
    TestRun *run = row_run(row);

    load_gpus(row->store, id, run);
    return run;
}

static Row query_history(Store *store, const History *history)
{
    if (history->incident)
        return sql_query(store,
                         SELECT_RUNS " WHERE node = ? AND (" IS_OPEN " OR ended >= ?) ORDER BY id",
                         VALUES(TEXT(history->node), INTEGER(history->incident->opened)));
    return sql_query(
        store, SELECT_RUNS " INDEXED BY test_runs_open WHERE node = ? AND " IS_OPEN " ORDER BY id",
        VALUES(TEXT(history->node)));
}

void test_runs_load(Store *store, History *history)
{
    for (Row row = query_history(store, history); sql_next(&row);)
        g_ptr_array_add(history->runs, row_run_with_gpus(&row));
}

GPtrArray *store_load_open_runs(Store *store, GError **error)
{
    GPtrArray *runs = test_runs_new();
    Row row = sql_query(store,
                        "SELECT " RUN_COLUMNS " FROM test_runs INDEXED BY test_runs_open"
                        " WHERE " IS_OPEN " ORDER BY id",
                        NULL);

    while (sql_next(&row))
        g_ptr_array_add(runs, row_run(&row));
    return sql_check_rows(store, runs, error);
}

TestRun *store_load_run(Store *store, const char *token, GError **error)
{
    TestRun *run = NULL;
    Row row = sql_query(store, SELECT_RUNS " WHERE token = ?", VALUES(TEXT(token)));

    while (sql_next(&row))
        run = row_run_with_gpus(&row);
    if (!sql_check(store, error))
        g_clear_pointer(&run, test_run_free);
    return run;
}

GPtrArray *store_load_latest_runs(Store *store, GError **error)
{
    GPtrArray *runs = test_runs_new();
    Row row = sql_query(
        store, SELECT_RUNS " INDEXED BY test_runs_latest WHERE is_latest ORDER BY id", NULL);

    while (sql_next(&row)) {
        gint64 id = sql_integer(&row);
        TestRun *run = row_run(&row);

        if (run->result != RUN_UNKNOWN)
            load_gpus(store, id, run);
        g_ptr_array_add(runs, run);
    }
    return sql_check_rows(store, runs, error);
}

/* The serials that the subject in ?1 stands for. A tested GPU need not have a placement. */
#define SERIALS                                                                                    \
    "(SELECT ?1 UNION SELECT serial FROM placements WHERE uuid = ?1"                               \
    " UNION SELECT serial FROM tested_gpus WHERE uuid = ?1)"

static void load_board_history(Store *store, const SqlValue *subject_since, GPtrArray *runs)
{
    Row row = sql_query(store,
                        "SELECT id, " GPU_COLUMNS " FROM tested_gpus CROSS JOIN test_runs"
                        " ON id = run WHERE result <> 'running' AND ended >= ?2"
                        " AND (serial IN " SERIALS " OR uuid IN " UUIDS
                        "  OR uuid IN (SELECT uuid FROM tested_gpus WHERE serial IN " SERIALS "))"
                        " ORDER BY +run, place",
                        subject_since);
    TestRun *run = NULL;

    for (gint64 last = 0; sql_next(&row);) {
        gint64 id = sql_integer(&row);

        if (id != last) {
            Row its = sql_query(store, "SELECT " RUN_COLUMNS " FROM test_runs WHERE id = ?",
                                VALUES(INTEGER(id)));

            while (sql_next(&its)) {
                run = row_run(&its);
                g_ptr_array_add(runs, run);
            }
        }
        if (run)
            row_gpu(&row, run);
        last = id;
    }
}

GPtrArray *store_load_test_history(Store *store, const char *subject, gint64 since, GError **error)
{
    const SqlValue *subject_since = VALUES(TEXT(subject), INTEGER(since));
    GPtrArray *runs = test_runs_new();
    Row row = sql_query(
        store, SELECT_RUNS " WHERE node = ? AND result <> 'running' AND +ended >= ? ORDER BY id",
        subject_since);

    while (sql_next(&row))
        g_ptr_array_add(runs, row_run_with_gpus(&row));
    if (runs->len == 0)
        load_board_history(store, subject_since, runs);
    return sql_check_rows(store, runs, error);
}

/* Writing */

static SqlValue speed_value(const TestedGpu *gpu, Measure measure)
{
    return gpu->speeds[measure] >= 0 ? REAL(gpu->speeds[measure]) : TEXT(NULL);
}

static void save_gpus(Store *store, const TestRun *run)
{
    gint64 id =
        sql_number(store, "SELECT id FROM test_runs WHERE token = ?", VALUES(TEXT(run->token)));
    int place = 0;

    sql_run(store, "DELETE FROM tested_gpus WHERE run = ?", VALUES(INTEGER(id)));
    FOR_EACH (const TestedGpu, gpu, run->gpus)
        sql_run(store,
                "INSERT INTO tested_gpus (run, place, " GPU_COLUMNS ")"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(INTEGER(id), INTEGER(place++), GPU_ID(&gpu->id), INTEGER(gpu->id.index),
                       TEXT(gpu->model), INTEGER(gpu->ignored), INTEGER(gpu->tested),
                       speed_value(gpu, MEASURE_COMPUTE), speed_value(gpu, MEASURE_TO_GPU),
                       speed_value(gpu, MEASURE_FROM_GPU), speed_value(gpu, MEASURE_PEER),
                       speed_value(gpu, MEASURE_BUS)));
}

static void mark_latest(Store *store, const TestRun *run)
{
    const SqlValue *node_test = VALUES(TEXT(run->node), TEXT(run->test));

    sql_run(store,
            "UPDATE test_runs INDEXED BY test_runs_latest SET is_latest = 0"
            " WHERE node = ? AND test = ? AND is_latest",
            node_test);
    sql_run(store,
            "UPDATE test_runs SET is_latest = 1 WHERE id IN (SELECT max(id) FROM test_runs"
            " WHERE node = ?1 AND test = ?2 AND result IN ('passed', 'failed', 'unknown')"
            " GROUP BY result = 'unknown')",
            node_test);
}

/* Another program may have ended the run since this one read it. */
static void save_run(Store *store, const TestRun *run)
{
    sql_run(store,
            "INSERT INTO test_runs (" RUN_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (token) DO UPDATE SET origin = ?4, uid = ?5, job = ?6, started = ?7,"
            " limit_s = ?8, has_folder = ?9, result = ?10, ended = ?11, detail = ?12, setup = ?13"
            " WHERE result = 'running' OR ?10 <> 'running'",
            VALUES(TEXT(run->token), TEXT(run->node), TEXT(run->test),
                   TEXT(test_origin_names[run->origin]), INTEGER(run->uid), INTEGER(run->job),
                   INTEGER(run->started), INTEGER(run->limit_s), INTEGER(run->has_folder),
                   TEXT(run_result_names[run->result]), INTEGER(run->ended), TEXT(run->detail),
                   TEXT(run->setup)));
    if (sqlite3_changes(store->db) == 0)
        return;
    /* A run that was read without its GPUs keeps them. */
    if (run->gpus->len > 0)
        save_gpus(store, run);
    if (run->result != RUN_RUNNING)
        mark_latest(store, run);
}

void test_runs_save(Store *store, const History *history)
{
    FOR_EACH (const TestRun, run, history->runs) {
        if (run->changed)
            save_run(store, run);
    }
}

/* Overdue tests */

gboolean store_save_overdue(Store *store, const GPtrArray *overdue, GError **error)
{
    g_return_val_if_fail(store && overdue, FALSE);
    sql_begin(store);
    /* Without a condition, SQLite writes to the file even if the table is empty. */
    sql_run(store, "DELETE FROM overdue_tests WHERE rowid > 0", NULL);
    FOR_EACH (const OverdueTest, one, overdue)
        sql_run(store, "INSERT INTO overdue_tests VALUES (?, ?, ?)",
                VALUES(TEXT(one->node), TEXT(one->test), INTEGER(one->last)));
    return sql_check(store, error);
}

GPtrArray *store_load_overdue(Store *store, GError **error)
{
    GPtrArray *overdue = overdue_tests_new();
    Row row = sql_query(store, "SELECT node, test, last FROM overdue_tests ORDER BY rowid", NULL);

    while (sql_next(&row)) {
        const char *node = sql_peek(&row);
        const char *test = sql_peek(&row);

        overdue_tests_add(overdue, node, test, sql_integer(&row));
    }
    return sql_check_rows(store, overdue, error);
}
