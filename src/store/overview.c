/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Only the latest sweep is kept, so neither saving nor reading it grows with the store's age. */
#include "store/sql.h"

static void save_tiles(Store *store, const GPtrArray *tiles)
{
    for (guint i = 0; i < tiles->len; i++) {
        const Tile *tile = tiles->pdata[i];

        sql_run(store, "REPLACE INTO tiles VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(TEXT(tile->node), INTEGER(tile->checked), TEXT(result_name(tile->result)),
                       TEXT(tile->marks), TEXT(tile->detail), TEXT(tile->action)));
    }
}

static void save_jobs(Store *store, const Picture *picture)
{
    sql_run(store, "UPDATE sweep SET jobs = ?, jobs_unknown = ?",
            VALUES(INTEGER(picture->jobs), INTEGER(picture->jobs_unknown)));
    sql_run(store, "DELETE FROM idle_jobs", NULL);
    for (guint i = 0; i < picture->idle_jobs->len; i++) {
        const IdleJob *job = picture->idle_jobs->pdata[i];

        sql_run(store, "INSERT INTO idle_jobs VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(TEXT(job->id), TEXT(job->user), TEXT(job->nodes), INTEGER(job->started),
                       INTEGER(job->gpus_held), INTEGER(job->gpus_idle)));
    }
}

gboolean store_save_picture(Store *store, const Picture *picture, gboolean whole, GError **error)
{
    sql_begin(store);
    sql_run(store, "UPDATE sweep SET tried = ?, failure = ?",
            VALUES(INTEGER(picture->tried), TEXT(picture->failure)));
    if (!picture->failure) {
        if (whole)
            sql_run(store, "DELETE FROM tiles", NULL);
        save_tiles(store, picture->tiles);
        save_jobs(store, picture);
    }
    return sql_check(store, error);
}

static Result parse_result(const char *name)
{
    for (Result result = RESULT_OK; result <= RESULT_SKIPPED; result++) {
        if (g_strcmp0(name, result_name(result)) == 0)
            return result;
    }
    return RESULT_UNKNOWN;
}

static void load_tiles(Store *store, GPtrArray *tiles)
{
    Row row =
        sql_query(store, "SELECT node, checked, result, marks, detail, action FROM tiles", NULL);

    while (sql_next(&row)) {
        Tile *tile = g_new(Tile, 1);

        tile->node = sql_text(&row);
        tile->checked = sql_integer(&row);
        tile->result = parse_result(sql_peek(&row));
        tile->marks = sql_text(&row);
        tile->detail = sql_text(&row);
        tile->action = sql_text(&row);
        g_ptr_array_add(tiles, tile);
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

Picture *store_load_picture(Store *store, GError **error)
{
    g_autoptr(Picture) picture = picture_new();
    Row row = { 0 };

    sql_script(store, "BEGIN");
    row = sql_query(store, "SELECT tried, failure, jobs, jobs_unknown FROM sweep LIMIT 1", NULL);
    while (sql_next(&row)) {
        picture->tried = sql_integer(&row);
        picture->failure = sql_text(&row);
        picture->jobs = (int)sql_integer(&row);
        picture->jobs_unknown = (int)sql_integer(&row);
    }
    load_tiles(store, picture->tiles);
    load_jobs(store, picture->idle_jobs);
    return sql_check(store, error) ? g_steal_pointer(&picture) : NULL;
}

gint64 store_last_complete(Store *store, const char *node, GError **error)
{
    gint64 time = sql_number(store, "SELECT max(checked) FROM tiles WHERE ?1 IS NULL OR node = ?1",
                             VALUES(TEXT(node)));

    return sql_check(store, error) ? time : -1;
}
