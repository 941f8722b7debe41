/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The GPU time of each holder in each hour. A holder is a user with an account, a partition and a
 * QOS, or a namespace, so these sums do not grow with the number of jobs.
 */
#include "store/sql.h"

#include "util/text.h"

typedef struct {
    gint64 key; /* the hour, and then the holder in the low half */
    Account account;
} Sum;

struct Ledger {
    Store *store;
    gint64 now;
    GHashTable *holders; /* from their names to their ids */
    GHashTable *sums;    /* of Sum */
};

Ledger *ledger_new(Store *store, gint64 now)
{
    Ledger *ledger = g_new(Ledger, 1);

    *ledger = (Ledger){ store, now, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL) };
    return ledger;
}

static guint32 find_holder(const Ledger *ledger, const Workload *workload)
{
    const char *account = text_or_empty(workload->account);
    const char *partition = text_or_empty(workload->partition);
    const char *qos = text_or_empty(workload->qos);
    int flags = (workload_is_pod(workload) ? HOLDER_IS_NAMESPACE : 0) |
                (workload->interactive ? HOLDER_IS_INTERACTIVE : 0) |
                (workload_is_spared(workload) ? HOLDER_IS_SPARED : 0);
    g_autofree char *names =
        g_strdup_printf("%s\n%s\n%s\n%s\n%d", workload->user, account, partition, qos, flags);
    guint32 id = GPOINTER_TO_UINT(g_hash_table_lookup(ledger->holders, names));

    if (id)
        return id;
    const SqlValue *values =
        VALUES(TEXT(workload->user), TEXT(account), TEXT(partition), TEXT(qos), INTEGER(flags));
    sql_run(ledger->store, "INSERT OR IGNORE INTO holders VALUES (NULL, ?, ?, ?, ?, ?, 1 << 62, 0)",
            values);
    id = (guint32)sql_number(ledger->store,
                             "SELECT id FROM holders WHERE user = ? AND account = ?"
                             " AND partition_name = ? AND qos = ? AND flags = ?",
                             values);
    sql_run(ledger->store, "UPDATE holders SET until = max(until, ?) WHERE id = ?",
            VALUES(INTEGER(ledger->now), INTEGER(id)));
    g_hash_table_insert(ledger->holders, g_steal_pointer(&names), GUINT_TO_POINTER(id));
    return id;
}

gint64 ledger_add(Ledger *ledger, const Workload *workload)
{
    guint32 holder = find_holder(ledger, workload);

    for (guint i = 0; i < workload->hours->len; i++) {
        const HourlyAccount *hourly = &g_array_index(workload->hours, HourlyAccount, i);
        gint64 key = hourly->hour << 32 | holder;
        Sum *sum = g_hash_table_lookup(ledger->sums, &key);

        if (!sum) {
            sum = g_new0(Sum, 1);
            sum->key = key;
            g_hash_table_add(ledger->sums, sum);
        }
        account_add(&sum->account, &hourly->account);
    }
    return holder;
}

static void save_sum(Store *store, const Sum *sum)
{
    SqlValue hour = INTEGER(sum->key >> 32);
    SqlValue holder = INTEGER(sum->key & G_MAXUINT32);
    const Account *account = &sum->account;

    sql_run(store, "INSERT OR IGNORE INTO waste VALUES (?, ?, 0, 0, 0, 0)", VALUES(hour, holder));
    sql_run(store,
            "UPDATE waste SET held = held + ?, sampled = sampled + ?, idle = idle + ?,"
            " load = load + ? WHERE hour = ? AND holder = ?",
            VALUES(ROUNDED(account->held_s), ROUNDED(account->use.seconds),
                   ROUNDED(account->idle_s), ROUNDED(account->use.sum), hour, holder));
    sql_run(store, "UPDATE holders SET since = ?1 * 3600 WHERE id = ?2 AND since > ?1 * 3600",
            VALUES(hour, holder));
}

void ledger_close(Ledger *ledger)
{
    GHashTableIter iter;
    gpointer sum = NULL;

    g_hash_table_iter_init(&iter, ledger->sums);
    while (g_hash_table_iter_next(&iter, &sum, NULL))
        save_sum(ledger->store, sum);
    g_hash_table_unref(ledger->holders);
    g_hash_table_unref(ledger->sums);
    g_free(ledger);
}

static Waste *row_waste(Row *row)
{
    Waste *waste = g_new(Waste, 1);

    waste->user = sql_text(row);
    waste->account = sql_text(row);
    waste->partition = sql_text(row);
    waste->qos = sql_text(row);
    gint64 flags = sql_integer(row);
    waste->is_namespace = (flags & HOLDER_IS_NAMESPACE) != 0;
    waste->interactive = (flags & HOLDER_IS_INTERACTIVE) != 0;
    waste->spared = (flags & HOLDER_IS_SPARED) != 0;
    waste->since = sql_integer(row);
    waste->sum.held_s = sql_real(row);
    waste->sum.use.seconds = sql_real(row);
    waste->sum.idle_s = sql_real(row);
    waste->sum.use.sum = sql_real(row);
    waste->measured_s = sql_real(row);
    return waste;
}

GPtrArray *store_load_waste(Store *store, gint64 since, gint64 until, GError **error)
{
    GPtrArray *sums = g_ptr_array_new_with_free_func((GDestroyNotify)waste_free);
    Row row = sql_query(
        store,
        "SELECT " HOLDER_COLUMNS ", (SELECT min(since) FROM holders AS same"
        "  WHERE same.user = holders.user), max(held, sampled), sampled, idle, load, measured"
        " FROM (SELECT holder, sum(held) AS held, sum(sampled) AS sampled, sum(idle) AS idle,"
        "  sum(load) AS load, sum(sampled * (load NOT NULL)) AS measured FROM waste"
        "  WHERE hour >= ? AND hour < ? GROUP BY holder) JOIN holders ON id = holder",
        VALUES(INTEGER(since / HOUR_S), INTEGER(until / HOUR_S)));

    while (sql_next(&row))
        g_ptr_array_add(sums, row_waste(&row));
    return sql_check_rows(store, sums, error);
}
