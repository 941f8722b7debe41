/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/sql.h"

#include "util/error.h"
#include "util/text.h"

void sql_set_error(Store *store, GError **error)
{
    g_autofree char *cause = text_clean(sqlite3_errmsg(store->db), 200);
    int code = sqlite3_errcode(store->db);
    gboolean locked = code == SQLITE_BUSY || code == SQLITE_LOCKED;

    error_set_code(error, locked ? CHECKER_ERROR_LOCKED : CHECKER_ERROR_FAILED, "%s: %s",
                   store->path, cause);
}

/* Keeps the first failure. FALSE if there has been one. */
static gboolean keep_failure(Store *store, int code)
{
    if (code != SQLITE_OK && !store->failure)
        sql_set_error(store, &store->failure);
    return !store->failure;
}

static int bind_value(sqlite3_stmt *statement, int place, const SqlValue *value)
{
    if (value->type == SQL_INTEGER)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->type == SQL_REAL)
        return sqlite3_bind_double(statement, place, value->real);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return sqlite3_bind_text(statement, place, value->text, -1, SQLITE_TRANSIENT);
}

Row sql_query(Store *store, const char *sql, const SqlValue *values)
{
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);

    if (store->failure)
        return (Row){ store, NULL, 0 };
    if (!statement && keep_failure(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL)))
        g_hash_table_insert(store->statements, (char *)sql, statement);
    for (int i = 0; statement && values && values[i].type != SQL_END; i++)
        keep_failure(store, bind_value(statement, i + 1, &values[i]));
    return (Row){ store, statement, 0 };
}

gboolean sql_next(Row *row)
{
    int code = row->store->failure ? SQLITE_DONE : sqlite3_step(row->statement);

    row->column = 0;
    if (code == SQLITE_ROW)
        return TRUE;
    if (code != SQLITE_DONE)
        keep_failure(row->store, code);
    sqlite3_reset(row->statement);
    return FALSE;
}

gint64 sql_integer(Row *row)
{
    return sqlite3_column_int64(row->statement, row->column++);
}

double sql_real(Row *row)
{
    return sqlite3_column_double(row->statement, row->column++);
}

const char *sql_peek(Row *row)
{
    return (const char *)sqlite3_column_text(row->statement, row->column++);
}

char *sql_text(Row *row)
{
    return g_strdup(sql_peek(row));
}

void sql_gpu_id(Row *row, GpuId *id)
{
    id->index = -1;
    text_set(&id->pci, sql_peek(row));
    text_set(&id->uuid, sql_peek(row));
    text_set(&id->serial, sql_peek(row));
}

gint64 sql_number(Store *store, const char *sql, const SqlValue *values)
{
    gint64 number = 0;

    for (Row row = sql_query(store, sql, values); sql_next(&row);)
        number = sql_integer(&row);
    return number;
}

void sql_run(Store *store, const char *sql, const SqlValue *values)
{
    sql_number(store, sql, values);
}

void sql_script(Store *store, const char *sql)
{
    if (!store->failure)
        keep_failure(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

void sql_begin(Store *store)
{
    sql_script(store, "BEGIN IMMEDIATE");
}

gboolean sql_check(Store *store, GError **error)
{
    if (!sqlite3_get_autocommit(store->db))
        sql_script(store, "COMMIT");
    if (!store->failure)
        return TRUE;
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&store->failure));
    return FALSE;
}

GPtrArray *sql_check_rows(Store *store, GPtrArray *rows, GError **error)
{
    if (sql_check(store, error))
        return rows;
    g_ptr_array_unref(rows);
    return NULL;
}
