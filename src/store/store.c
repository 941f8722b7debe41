/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens, checks, migrates and prunes the store. */
#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/mount.h"
#include "util/text.h"

/* Statements */

static void sql_set_error(Store *store, GError **error)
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
    if (value->type == SQL_BLOB && value->blob->len == 0)
        return sqlite3_bind_zeroblob(statement, place, 0);
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    if (value->type == SQL_BLOB)
        return sqlite3_bind_blob(statement, place, value->blob->data, (int)value->blob->len,
                                 SQLITE_TRANSIENT);
    return sqlite3_bind_text(statement, place, value->text, -1, SQLITE_TRANSIENT);
    /* NOLINTEND(performance-no-int-to-ptr) */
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

const guint8 *sql_blob(Row *row, gsize *size)
{
    const guint8 *bytes = sqlite3_column_blob(row->statement, row->column);

    *size = sqlite3_column_bytes(row->statement, row->column++);
    return bytes;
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

/* The file */

#define FILE_NAME "gpu-checker.db"
#define APPLICATION_ID 1196446531 /* marks the file as ours */

enum { BUSY_WAIT_MS = 10000, SMALLEST_DATABASE_BYTES = 512, LARGE_BYTES = 8 << 20 };

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

static gboolean open_database(Store *store, const char *name, int flags, GError **error)
{
    if (sqlite3_open_v2(name, &store->db, flags, NULL) != SQLITE_OK) {
        errno = sqlite3_system_errno(store->db);
        return error_set_errno(error, "cannot open %s", store->path);
    }
    sqlite3_busy_timeout(store->db, BUSY_WAIT_MS);
    return TRUE;
}

/* Gives -1 with the error set if the file is not one that we may use. */
static int read_version(Store *store, GError **error)
{
    sql_script(store, "BEGIN");
    gint64 id = sql_number(store, "PRAGMA application_id", NULL);
    gint64 version = sql_number(store, "PRAGMA user_version", NULL);
    gint64 tables = sql_number(store, "SELECT count(*) FROM sqlite_master", NULL);
    if (!sql_check(store, error))
        return -1;
    if (version > schema_version()) {
        error_set_code(error, CHECKER_ERROR_VERSION,
                       "%s has schema version %d, from a newer gpu-checker; this one supports %d",
                       store->path, (int)version, schema_version());
        return -1;
    }
    if (tables == 0 && version == 0)
        return 0;
    if (tables == 0 || id != APPLICATION_ID || version < 1) {
        error_set(error, "%s is not a gpu-checker store", store->path);
        return -1;
    }
    return (int)version;
}

gboolean store_check_integrity(Store *store, GError **error)
{
    g_autofree char *answer = NULL;

    for (Row row = sql_query(store, "PRAGMA quick_check(1)", NULL); sql_next(&row);) {
        g_free(answer);
        answer = text_clean(sql_peek(&row), 200);
    }
    if (!sql_check(store, error))
        return FALSE;
    if (g_strcmp0(answer, "ok") != 0)
        return error_set(error, "%s is corrupt: %s", store->path, answer);
    return TRUE;
}

static gboolean migrate(Store *store, GError **error)
{
    keep_failure(store, packing_define_functions(store->db));
    sql_begin(store);
    /* Another run may have done it since the version was read. */
    int version = (int)sql_number(store, "PRAGMA user_version", NULL);
    if (version < schema_version()) {
        sql_script(store, "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID));
        for (; version < schema_version(); version++)
            sql_script(store, schema_step(version));
        g_autofree char *stamp = g_strdup_printf("PRAGMA user_version = %d", version);
        sql_script(store, stamp);
    }
    return sql_check(store, error);
}

/* A year of jobs takes seconds to read, so a large file is read whole once a day. */
static gboolean check_if_due(Store *store, GError **error)
{
    gint64 now = clock_now();
    gint64 size =
        sql_number(store, "PRAGMA page_count", NULL) * sql_number(store, "PRAGMA page_size", NULL);

    if (size < LARGE_BYTES)
        return store_check_integrity(store, error);
    gint64 checked = sql_number(store, "SELECT checked FROM sweep", NULL);
    if (checked > now || now - checked >= DAY_S) {
        if (!store_check_integrity(store, error))
            return FALSE;
        sql_run(store, "UPDATE sweep SET checked = ?", VALUES(INTEGER(now)));
        /* A store that takes no writes can still be read, and its first real write says why. */
        g_clear_error(&store->failure);
    }
    return sql_check(store, error);
}

static gboolean open_to_write(Store *store, const char *state_dir, GError **error)
{
    if (!state_dir_make(state_dir, error))
        return FALSE;
    /* Other users may not read it: a reader can hold a lock that blocks the sweep. */
    int fd = open(store->path, O_RDWR | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        fd = state_dir_open(store->path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (fd < 0)
        return error_set_errno(error, "cannot open %s", store->path);
    close(fd);
    if (!open_database(store, store->path, SQLITE_OPEN_READWRITE, error))
        return FALSE;
    int version = read_version(store, error);
    if (version < 0)
        return FALSE;
    if (version < schema_version())
        return store_check_integrity(store, error) && migrate(store, error);
    return check_if_due(store, error);
}

/* A reader leaves an older or missing file as it is, and migrates a copy that SQLite discards. */
static gboolean switch_to_copy(Store *store, GError **error)
{
    sqlite3 *original = g_steal_pointer(&store->db);

    g_hash_table_remove_all(store->statements);
    gboolean ok = open_database(store, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (ok && original) {
        sqlite3_backup *backup = sqlite3_backup_init(store->db, "main", original, "main");

        ok = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
        sqlite3_backup_finish(backup);
        if (!ok)
            sql_set_error(store, error);
    }
    sqlite3_close(original);
    return ok && migrate(store, error);
}

static gboolean open_to_read(Store *store, GError **error)
{
    if (access(store->path, F_OK) < 0 && errno == ENOENT)
        return switch_to_copy(store, error);
    /* Writable if it can be, since only then does SQLite roll back what a killed run left. */
    if (!open_database(store, store->path, SQLITE_OPEN_READWRITE, error))
        return FALSE;
    sql_script(store, "PRAGMA query_only = 1");
    int version = read_version(store, error);
    if (version < 0)
        return FALSE;
    if (version < schema_version())
        return switch_to_copy(store, error);
    return TRUE;
}

gboolean store_exists(const char *state_dir)
{
    g_autofree char *path = g_build_filename(state_dir, FILE_NAME, NULL);

    return state_dir_answers(state_dir, NULL) && mount_answers(path, NULL) &&
           access(path, F_OK) == 0;
}

gboolean store_is_readable(const char *state_dir)
{
    g_autofree char *path = g_build_filename(state_dir, FILE_NAME, NULL);

    return store_exists(state_dir) && access(path, R_OK) == 0;
}

gboolean store_answers(const Store *store, GError **error)
{
    if (mount_answers(store->path, error))
        return TRUE;
    g_prefix_error(error, "%s: ", store->path);
    return FALSE;
}

gboolean store_test_write(Store *store, GError **error)
{
    sql_begin(store);
    sql_script(store, "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID));
    return sql_check(store, error);
}

Store *store_open(const char *state_dir, StoreMode mode, GError **error)
{
    g_return_val_if_fail(state_dir, NULL);
    gboolean opened = FALSE;
    struct stat info;

    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_build_filename(state_dir, FILE_NAME, NULL);
    store->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (!state_dir_answers(state_dir, error) || !store_answers(store, error))
        return NULL;
    /* SQLite takes some truncated files for an empty database, and overwrites them. */
    if (stat(store->path, &info) == 0 && info.st_size > 0 && info.st_size < SMALLEST_DATABASE_BYTES)
        return error_set_null(error, "%s is corrupt: too short for a database", store->path);
    if (mode == STORE_WRITE)
        opened = open_to_write(store, state_dir, error);
    else
        opened = open_to_read(store, error);
    return opened ? g_steal_pointer(&store) : NULL;
}

void store_close(Store *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_free(store->path);
    g_free(store);
}

/*
 * The latest result says when a test is due again, which every_s may put a year later. The runs of
 * an open incident say which tests its node has still to pass.
 */
#define EXPIRED_RUNS                                                                               \
    "(SELECT id FROM test_runs AS old WHERE ended BETWEEN 1 AND ?1"                                \
    " AND NOT (is_latest AND result <> 'unknown' AND ended >= ?2)"                                 \
    " AND NOT EXISTS (SELECT 1 FROM incidents"                                                     \
    "  WHERE node = old.node AND closed = 0 AND opened <= old.ended))"

static void prune_test_runs(Store *store, gint64 before)
{
    const SqlValue *times = VALUES(INTEGER(before), INTEGER(clock_now() - YEAR_S - WEEK_S));

    sql_run(store, "DELETE FROM tested_gpus WHERE run IN " EXPIRED_RUNS, times);
    sql_run(store, "DELETE FROM test_runs WHERE id IN " EXPIRED_RUNS, times);
}

gboolean store_prune(Store *store, gint64 before, GError **error)
{
    static const char *const deletions[] = {
        ("DELETE FROM evidence WHERE incident IN"
         " (SELECT id FROM incidents WHERE closed BETWEEN 1 AND ?1)"),
        ("DELETE FROM hits WHERE impact IN (SELECT id FROM impacts WHERE incident IN"
         " (SELECT id FROM incidents WHERE closed BETWEEN 1 AND ?1))"),
        ("DELETE FROM impacts WHERE incident IN"
         " (SELECT id FROM incidents WHERE closed BETWEEN 1 AND ?1)"),
        ("DELETE FROM notes WHERE incident IN"
         " (SELECT id FROM incidents WHERE closed BETWEEN 1 AND ?1)"),
        ("DELETE FROM announced WHERE incident IN"
         " (SELECT id FROM incidents WHERE closed BETWEEN 1 AND ?1)"),
        "DELETE FROM gaps WHERE until <= ?1",
        "DELETE FROM incidents WHERE closed BETWEEN 1 AND ?1",
        ("DELETE FROM events WHERE time <= ?1 AND text IS NULL"
         " AND incident NOT IN (SELECT id FROM incidents)"),
        ("DELETE FROM makes WHERE uuid IN (SELECT uuid FROM placements WHERE until BETWEEN 1 AND "
         "?1)"
         " AND NOT EXISTS (SELECT 1 FROM placements WHERE uuid = makes.uuid AND until NOT BETWEEN "
         "1 AND ?1)"),
        "DELETE FROM placements WHERE until BETWEEN 1 AND ?1",
        "DELETE FROM silences WHERE until <= ?1",
        "DELETE FROM waste WHERE hour < ?1 / 86400 * 24",
        "DELETE FROM records WHERE finished > 0 AND finished IN (1, 2) AND seen <= ?1",
        ("DELETE FROM holders WHERE until < ?1 - 86400 AND id NOT IN (SELECT holder FROM records"
         " WHERE number IN (SELECT record FROM workloads))"),
        "DELETE FROM owners WHERE max(mailed, low_mailed) <= ?1",
    };

    sql_begin(store);
    for (gsize i = 0; i < G_N_ELEMENTS(deletions); i++)
        sql_run(store, deletions[i], VALUES(INTEGER(before)));
    prune_test_runs(store, before);
    return sql_check(store, error);
}
