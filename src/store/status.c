/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The present state, as "status" shows it: silences and the latest sweep. Only one sweep is kept,
 * so saving and reading it do not get slower as the store grows.
 */
#include "store/sql.h"

GHashTable *store_load_silences(Store *store, gint64 now, GError **error)
{
    g_autoptr(GHashTable) silences =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)silence_free);
    Row row = sql_query(
        store, "SELECT node, until, reason, by FROM silences WHERE until > ? AND NOT lifted",
        VALUES(INTEGER(now)));

    while (sql_next(&row)) {
        Silence *silence = g_new0(Silence, 1);

        silence->node = sql_text(&row);
        silence->until = sql_integer(&row);
        silence->reason = sql_text(&row);
        silence->by = sql_text(&row);
        g_hash_table_replace(silences, silence->node, silence);
    }
    return sql_check(store, error) ? g_steal_pointer(&silences) : NULL;
}

gboolean store_mark_silenced(Store *store, const GPtrArray *cases, gint64 now, GError **error)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Row row = sql_query(store,
                        "SELECT node, until > ?1 AND NOT lifted, until FROM silences"
                        " WHERE until > ?1 - 86400",
                        VALUES(INTEGER(now)));

    FOR_EACH (Case, c, cases)
        g_hash_table_insert(by_name, c->node->name, c);
    while (sql_next(&row)) {
        Case *c = g_hash_table_lookup(by_name, sql_peek(&row));

        if (c && sql_integer(&row))
            c->silenced = TRUE;
        else if (c)
            c->silence_ended = sql_integer(&row);
    }
    return sql_check(store, error);
}

gboolean store_set_silence(Store *store, char **nodes, const Silence *silence, gint64 now,
                           GError **error)
{
    g_return_val_if_fail(nodes, FALSE);
    sql_begin(store);
    for (char **node = nodes; *node; node++) {
        if (silence)
            sql_run(store, "REPLACE INTO silences VALUES (?, ?, ?, ?, 0)",
                    VALUES(TEXT(*node), INTEGER(silence->until), TEXT(silence->reason),
                           TEXT(silence->by)));
        else
            sql_run(store,
                    "UPDATE silences SET until = ?2, lifted = 1 WHERE node = ?1 AND until > ?2 AND "
                    "NOT lifted",
                    VALUES(TEXT(*node), INTEGER(now)));
    }
    return sql_check(store, error);
}

static void save_nodes(Store *store, const GPtrArray *nodes, gboolean whole)
{
    g_autoptr(GArray) checks = coverage_advance(store, nodes);

    if (whole)
        sql_run(store, "DELETE FROM tiles", NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const NodeOverview *node = nodes->pdata[i];
        const LastChecks *last = &g_array_index(checks, LastChecks, i);

        sql_run(store, "REPLACE INTO tiles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                VALUES(TEXT(node->name), INTEGER(node->checked), TEXT(result_names[node->result]),
                       TEXT(node->gpu_marks), TEXT(node->detail), TEXT(node->action),
                       INTEGER(last->probed), INTEGER(last->clean), INTEGER(last->is_clean),
                       TEXT(node->boot_id), TEXT(node->code), TEXT(node->cause)));
    }
}

static void save_jobs(Store *store, const Overview *overview)
{
    sql_run(store, "UPDATE sweep SET jobs = ?, jobs_unknown = ?",
            VALUES(INTEGER(overview->jobs), INTEGER(overview->jobs_unknown)));
    sql_run(store, "DELETE FROM idle_jobs", NULL);
    FOR_EACH (const IdleJob, job, overview->idle_jobs)
        sql_run(store, "INSERT INTO idle_jobs VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(TEXT(job->id), TEXT(job->user), TEXT(job->nodes), INTEGER(job->started),
                       INTEGER(job->gpus_held), INTEGER(job->gpus_idle)));
}

static void save_time(Store *store, gint64 time)
{
    sql_run(store, "REPLACE INTO sweep_times VALUES (?)", VALUES(INTEGER(time)));
    sql_run(store,
            "DELETE FROM sweep_times WHERE time NOT IN"
            " (SELECT time FROM sweep_times WHERE time <= ? ORDER BY time DESC LIMIT 10)",
            VALUES(INTEGER(time)));
}

gboolean store_save_overview(Store *store, const Overview *overview, gboolean whole, GError **error)
{
    g_return_val_if_fail(overview, FALSE);
    sql_begin(store);
    sql_run(store, "UPDATE sweep SET tried = ?, failure = ?",
            VALUES(INTEGER(overview->ended), TEXT(overview->failure)));
    if (!overview->failure) {
        if (whole)
            save_time(store, overview->ended);
        save_nodes(store, overview->nodes, whole);
        save_jobs(store, overview);
    }
    return sql_check(store, error);
}

static Result parse_result(const char *name)
{
    static const Result results[] = { RESULT_OK, RESULT_WARNING, RESULT_FAULTY, RESULT_SKIPPED };

    for (gsize i = 0; i < G_N_ELEMENTS(results); i++) {
        if (g_strcmp0(name, result_names[results[i]]) == 0)
            return results[i];
    }
    return RESULT_UNKNOWN;
}

static void load_nodes(Store *store, GPtrArray *nodes)
{
    Row row = sql_query(
        store, "SELECT node, checked, result, marks, detail, action, code, cause FROM tiles", NULL);

    while (sql_next(&row)) {
        NodeOverview *node = g_new0(NodeOverview, 1);

        node->name = sql_text(&row);
        node->checked = sql_integer(&row);
        node->result = parse_result(sql_peek(&row));
        node->gpu_marks = sql_text(&row);
        node->detail = sql_text(&row);
        node->action = sql_text(&row);
        node->code = sql_text(&row);
        node->cause = sql_text(&row);
        g_ptr_array_add(nodes, node);
    }
}

static void load_jobs(Store *store, GPtrArray *jobs)
{
    Row row = sql_query(store,
                        "SELECT id, user, nodes, started, gpus_held, gpus_idle FROM idle_jobs"
                        " ORDER BY gpus_idle DESC, started, id",
                        NULL);

    while (sql_next(&row)) {
        IdleJob *job = g_new(IdleJob, 1);

        job->id = sql_text(&row);
        job->user = sql_text(&row);
        job->nodes = sql_text(&row);
        job->started = sql_integer(&row);
        job->gpus_held = (int)sql_integer(&row);
        job->gpus_idle = (int)sql_integer(&row);
        g_ptr_array_add(jobs, job);
    }
}

Overview *store_load_overview(Store *store, GError **error)
{
    g_autoptr(Overview) overview = overview_new();
    Row row = { 0 };

    sql_script(store, "BEGIN");
    row = sql_query(store, "SELECT tried, failure, jobs, jobs_unknown FROM sweep LIMIT 1", NULL);
    while (sql_next(&row)) {
        overview->ended = sql_integer(&row);
        overview->failure = sql_text(&row);
        overview->jobs = (int)sql_integer(&row);
        overview->jobs_unknown = (int)sql_integer(&row);
    }
    load_nodes(store, overview->nodes);
    load_jobs(store, overview->idle_jobs);
    return sql_check(store, error) ? g_steal_pointer(&overview) : NULL;
}

gint64 store_load_last_complete(Store *store, const char *node, GError **error)
{
    gint64 time = sql_number(store, "SELECT max(checked) FROM tiles WHERE ?1 IS NULL OR node = ?1",
                             VALUES(TEXT(node)));

    return sql_check(store, error) ? time : -1;
}

gint64 store_load_sweep_interval(Store *store, GError **error)
{
    gint64 interval_s = sql_number(
        store,
        "SELECT time - (SELECT max(time) FROM sweep_times WHERE time < later.time) AS gap"
        " FROM sweep_times AS later WHERE gap NOT NULL ORDER BY gap"
        " LIMIT 1 OFFSET (SELECT (count(*) - 1) / 2 FROM sweep_times)",
        NULL);

    return sql_check(store, error) ? interval_s : -1;
}

gboolean store_load_failed_sweeps(Store *store, Streak *failed, GError **error)
{
    for (Row row = sql_query(store, "SELECT failures, failures_told FROM sweep", NULL);
         sql_next(&row);) {
        failed->sweeps = (int)sql_integer(&row);
        failed->reported = sql_integer(&row) != 0;
    }
    return sql_check(store, error);
}

gboolean store_save_failed_sweeps(Store *store, const Streak *failed, const Event *event,
                                  GError **error)
{
    sql_begin(store);
    sql_run(store, "UPDATE sweep SET failures = ?, failures_told = ?",
            VALUES(INTEGER(failed->sweeps), INTEGER(failed->reported)));
    if (event)
        save_event(store, event);
    return sql_check(store, error);
}
