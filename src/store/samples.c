/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A GPU's samples are one row, which lasts only as long as its workload, and the long record is a
 * sum for each user and day. So neither the file nor a query grows with the cluster's age.
 */
#include "store/sql.h"

enum { DAY_S = 86400, LONGEST_CATCH_UP_S = 366 * DAY_S };

static char *format_points(const GArray *points)
{
    GString *text = g_string_new(NULL);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    gint64 before = 0;

    for (guint i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);

        g_string_append_printf(text, "%" G_GINT64_FORMAT ":%s ", point->time - before,
                               g_ascii_formatd(number, sizeof number, "%.4g", point->percent));
        before = point->time;
    }
    return g_string_free(text, FALSE);
}

static void read_points(GpuUse *gpu, const char *text)
{
    gint64 time = 0;

    for (char *end = NULL; text; text = end) {
        gint64 later_s = g_ascii_strtoll(text, &end, 10);

        if (*end != ':' || later_s < 0 || later_s > G_MAXINT64 / 8 - time)
            return;
        time += later_s;
        gpu_use_add(gpu, time, g_ascii_strtod(end + 1, &end));
    }
}

static void load_holding(Store *store, const Workload *workload, Holding *holding)
{
    Row row = sql_query(
        store,
        "SELECT place, faulty, points, pci, uuid, serial, gpu_index, model, mig_index,"
        " gpu_instance, memory_used, memory_total FROM samples"
        " WHERE workload = ? AND node = ? AND (place = 0 OR uuid IS NOT NULL) ORDER BY place",
        VALUES(TEXT(workload->key), TEXT(holding->node)));

    while (sql_next(&row)) {
        GpuUse *gpu = sql_integer(&row) == 0 ? holding->unused : gpu_use_new();

        if (gpu != holding->unused)
            g_ptr_array_add(holding->gpus, gpu);
        holding->faulty = sql_integer(&row) != 0;
        read_points(gpu, sql_peek(&row));
        sql_gpu_id(&row, &gpu->id);
        gpu->id.index = (int)sql_integer(&row);
        gpu->model = sql_text(&row);
        gpu->mig_index = (int)sql_integer(&row);
        gpu->gpu_instance = (int)sql_integer(&row);
        gpu->memory_used_mib = (int)sql_integer(&row);
        gpu->memory_total_mib = (int)sql_integer(&row);
    }
}

gboolean store_load_workloads(Store *store, const GPtrArray *workloads, GError **error)
{
    sql_script(store, "BEGIN");
    FOR_EACH (Workload, workload, workloads) {
        Row row = sql_query(store, "SELECT counted, notified FROM workloads WHERE key = ?",
                            VALUES(TEXT(workload->key)));

        while (sql_next(&row)) {
            workload->counted = sql_integer(&row);
            workload->notified = sql_integer(&row);
        }
        FOR_EACH (Holding, holding, workload->holdings)
            load_holding(store, workload, holding);
    }
    return sql_check(store, error);
}

static void save_holding(Store *store, const Workload *workload, const Holding *holding, gint64 now)
{
    for (guint place = 0; place <= holding->gpus->len; place++) {
        const GpuUse *gpu = place == 0 ? holding->unused : holding->gpus->pdata[place - 1];
        g_autofree char *points = format_points(gpu->points);

        sql_run(store, "REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(TEXT(workload->key), TEXT(holding->node), INTEGER(place), INTEGER(now),
                       INTEGER(holding->faulty), TEXT(points), GPU_ID(&gpu->id),
                       INTEGER(gpu->id.index), TEXT(gpu->model), INTEGER(gpu->mig_index),
                       INTEGER(gpu->gpu_instance), INTEGER(gpu->memory_used_mib),
                       INTEGER(gpu->memory_total_mib)));
    }
}

static void add_waste(Store *store, gint64 day, const Waste *waste)
{
    sql_run(store, "INSERT OR IGNORE INTO waste (day, user) VALUES (?, ?)",
            VALUES(INTEGER(day), TEXT(waste->user)));
    sql_run(store,
            "UPDATE waste SET held = held + ?, sampled = sampled + ?, idle = idle + ?"
            " WHERE day = ? AND user = ?",
            VALUES(INTEGER(waste->held_s), INTEGER(waste->sampled_s), INTEGER(waste->idle_s),
                   INTEGER(day), TEXT(waste->user)));
}

static void add_held_time(Store *store, const Workload *workload, gint64 now)
{
    gint64 from = MAX(workload->counted, workload->started);
    gint64 gpus = workload_count_gpus(workload);

    for (from = MAX(from, now - LONGEST_CATCH_UP_S); from < now;) {
        gint64 until = MIN(now, (from / DAY_S + 1) * DAY_S);

        add_waste(store, from / DAY_S,
                  &(Waste){ .user = workload->user, .held_s = gpus * (until - from) });
        from = until;
    }
}

static void make_row(Store *store, const Workload *workload)
{
    sql_run(store, "INSERT OR IGNORE INTO workloads (key) VALUES (?)", VALUES(TEXT(workload->key)));
}

gboolean store_save_workloads(Store *store, const GPtrArray *workloads, gint64 now, gint64 oldest,
                              gint64 notified_since, GError **error)
{
    sql_begin(store);
    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings)
            save_holding(store, workload, holding, now);
        add_waste(store, now / DAY_S,
                  &(Waste){ .user = workload->user,
                            .sampled_s = workload->sampled_s,
                            .idle_s = workload->idle_s });
        if (!workload->shares)
            add_held_time(store, workload, now);
        make_row(store, workload);
        sql_run(store, "UPDATE workloads SET counted = ? WHERE key = ?",
                VALUES(INTEGER(now), TEXT(workload->key)));
    }
    sql_run(store, "DELETE FROM samples WHERE saved < ?", VALUES(INTEGER(oldest)));
    sql_run(store, "DELETE FROM workloads WHERE counted < ? AND notified < ?",
            VALUES(INTEGER(oldest), INTEGER(notified_since)));
    return sql_check(store, error);
}

gboolean store_mark_notified(Store *store, const GPtrArray *workloads, gint64 now, GError **error)
{
    sql_begin(store);
    FOR_EACH (const Workload, workload, workloads) {
        make_row(store, workload);
        sql_run(store, "UPDATE workloads SET notified = ? WHERE key = ?",
                VALUES(INTEGER(now), TEXT(workload->key)));
    }
    return sql_check(store, error);
}

int store_drop_reminders(Store *store, gint64 before, GError **error)
{
    sql_run(store,
            "DELETE FROM outbox WHERE message_id LIKE '" MESSAGE_REMINDER "%' AND created < ?",
            VALUES(INTEGER(before)));
    int count = sqlite3_changes(store->db);
    return sql_check(store, error) ? count : -1;
}

static void waste_free(gpointer data)
{
    g_free(((Waste *)data)->user);
    g_free(data);
}

GPtrArray *store_load_waste(Store *store, gint64 since, GError **error)
{
    GPtrArray *sums = g_ptr_array_new_with_free_func(waste_free);
    Row row = sql_query(store,
                        "SELECT user, max(sum(held), sum(sampled)), sum(sampled), sum(idle) FROM "
                        "waste WHERE day >= ?"
                        " GROUP BY user HAVING sum(held) > 0 ORDER BY 4 DESC, user",
                        VALUES(INTEGER(since / DAY_S)));

    while (sql_next(&row)) {
        Waste *waste = g_new(Waste, 1);

        waste->user = sql_text(&row);
        waste->held_s = sql_integer(&row);
        waste->sampled_s = sql_integer(&row);
        waste->idle_s = sql_integer(&row);
        g_ptr_array_add(sums, waste);
    }
    return sql_check_rows(store, sums, error);
}
