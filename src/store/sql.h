/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Statements with bound values, for this folder only. The first failure is kept: later statements
 * do nothing until sql_check() reports it, so a transaction reads as a plain list of steps.
 */
#pragma once

#include <sqlite3.h>

#include "store/store.h"

struct Store {
    sqlite3 *db;
    char *path;
    GHashTable *statements; /* prepared, by the address of their text */
    GError *failure;
};

typedef struct {
    enum { SQL_END, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_BLOB } type;
    gint64 integer;
    double real;
    const char *text; /* NULL is SQL's NULL */
    const GByteArray *blob;
} SqlValue;

#define INTEGER(value) ((SqlValue){ .type = SQL_INTEGER, .integer = (value) })
#define REAL(value) ((SqlValue){ .type = SQL_REAL, .real = (value) })
#define TEXT(value) ((SqlValue){ .type = SQL_TEXT, .text = (value) })
#define BLOB(value) ((SqlValue){ .type = SQL_BLOB, .blob = (value) })
#define ROUNDED(value) INTEGER(llround(value))
#define GPU_ID(id) TEXT((id)->pci), TEXT((id)->uuid), TEXT((id)->serial)
#define PART(part) TEXT((part)->name), TEXT((part)->pci)
#define VALUES(...) ((const SqlValue[]){ __VA_ARGS__, { .type = SQL_END } })

/* A query's current row, whose columns are taken in order. */
typedef struct {
    Store *store;
    sqlite3_stmt *statement;
    int column;
} Row;

/* Starts a statement. `sql` must be a literal; `values` comes from VALUES(), or is NULL. */
Row sql_query(Store *store, const char *sql, const SqlValue *values);

/* Moves to the next row. Every query must be read to its end. */
gboolean sql_next(Row *row);

gint64 sql_integer(Row *row);
double sql_real(Row *row);
const char *sql_peek(Row *row);                /* valid until the next row */
char *sql_text(Row *row);                      /* for the caller to free */
const guint8 *sql_blob(Row *row, gsize *size); /* valid until the next row */
void sql_gpu_id(Row *row, GpuId *id);

void sql_run(Store *store, const char *sql, const SqlValue *values);

/* The first column of the last row, or 0. */
gint64 sql_number(Store *store, const char *sql, const SqlValue *values);

/* Runs several statements that take no values. */
void sql_script(Store *store, const char *sql);

void sql_begin(Store *store);

/* Ends any transaction, with a commit if nothing failed, and reports the first failure. */
gboolean sql_check(Store *store, GError **error);

/* The same for a function that returns `rows`: it frees them and gives NULL on failure. */
GPtrArray *sql_check_rows(Store *store, GPtrArray *rows, GError **error);

/* An incident and an event, which the other files need too (cases.c). */
#define INCIDENT_COLUMNS                                                                           \
    "id, node, code, remedy, cause, message, needs_boot, pci, uuid, serial, gpus, codes, opened, " \
    "drained, closed, reason, standing, told, held_told, intent, intended, boot_id, "              \
    "seen_boot_id, seen_uptime, passes, passing_since, rebooted, reboot_from, tests, over_limit, " \
    "reason_time, phase, adopted, unselected, dropped, outlived, powered_up, test_failed, "        \
    "was_put_back, was_handed_over, part, part_pci"
Incident *row_incident(Row *row);

#define EVENT_COLUMNS                                                                              \
    "node, kind, cause, time, incident, code, note, text, pci, uuid, serial, part, part_pci"
Event *row_event(Row *row);
void save_event(Store *store, const Event *event);

/* The UUIDs that the subject in ?1 stands for. Some boards carry two GPUs under one serial. */
#define UUIDS                                                                                      \
    "(SELECT ?1 UNION SELECT uuid FROM placements WHERE serial = ?1"                               \
    " OR serial IN (SELECT serial FROM placements WHERE uuid = ?1))"

/* Each Note of the incident (notes.c). The caller owns the array. */
GPtrArray *notes_load(Store *store, gint64 incident) G_GNUC_WARN_UNUSED_RESULT;

/* Keeps what each GPU that answers is, for when it no longer does (cases.c). NULL has none. */
void makes_save(Store *store, const Snapshot *snapshot);

/* When each node was known to be clean (coverage.c) */

typedef struct {
    gint64 probed;     /* the latest of the node's NodeOverview.probed, or 0 */
    gint64 clean;      /* it was last known to have no fault, or 0 */
    gboolean is_clean; /* in its latest sweep */
} LastChecks;

/* All zero for a node that the last sweep did not have. */
LastChecks coverage_load(Store *store, const char *node);

/* Gives the LastChecks for each NodeOverview, and saves the gaps that have ended. */
GArray *coverage_advance(Store *store, const GPtrArray *nodes) G_GNUC_WARN_UNUSED_RESULT;

/* A node that was clean in the last sweep stayed so until then, if that is still its boot. */
void coverage_extend(Store *store, const char *node, const char *boot_id, gint64 until);

/* The runs of load tests (test-runs.c) */

/* The history must have its incident already. */
void test_runs_load(Store *store, History *history);
void test_runs_save(Store *store, const History *history);

/* Puts a message in the outbox (outbox.c). */
void save_message(Store *store, const Message *message, Channel channel);

/* The long record of each workload (records.c) */

/* Fills in the totals of the workload's `record`. */
void record_load_totals(Store *store, Workload *workload);

/* When a record of the same run was last written; 0 if there is none. */
gint64 record_find_earlier(Store *store, const Workload *workload);

/* Writes the record as it is at that time, and gives its number. */
gint64 record_save(Store *store, const Workload *workload, gint64 holder, gint64 seen);

/* `gone_by` is 0 if the record has the true end, and else a time by which that had come. */
void record_finish(Store *store, gint64 number, gint64 gone_by);
gint64 record_gone_by(Store *store, gint64 number);

/* Whether it was still running when it was last written. */
gboolean record_is_open(Store *store, gint64 number);

/* The Workload of each record that is open, or whose run overlaps that period. */
GPtrArray *records_load_period(Store *store, gint64 since, gint64 until,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The sums by the hour (waste.c), which one transaction gathers and then writes. */

typedef struct Ledger Ledger;

Ledger *ledger_new(Store *store, gint64 now);

/* Adds the workload's `hours`, and gives the id of its row in "holders". */
gint64 ledger_add(Ledger *ledger, const Workload *workload);

/* Writes the sums, and frees the ledger. */
void ledger_close(Ledger *ledger);

#define HOLDER_COLUMNS                                                                             \
    "user, nullif(account, ''), nullif(partition_name, ''), nullif(qos, ''), flags"

enum { HOLDER_IS_NAMESPACE = 1, HOLDER_IS_INTERACTIVE = 2, HOLDER_IS_SPARED = 4 };

/* Lists of numbers as blobs, in the same byte order on every machine (packing.c) */

void pack_u32(GByteArray *blob, guint32 number);
guint32 unpack_u32(const guint8 *bytes, gsize place);

/* The caller owns the blob. */
GByteArray *pack_points(const GArray *points) G_GNUC_WARN_UNUSED_RESULT;
void unpack_points(GArray *points, const guint8 *bytes, gsize size);

/* Defines the SQL function packed_points(), for the text that stores before version 7 have. */
int packing_define_functions(sqlite3 *db);

/* The tables (schema.c) */

/* The version that this program writes. */
int schema_version(void);

/* The statements that take a store from that version (0 for an empty one) to the next. */
const char *schema_step(int from);
