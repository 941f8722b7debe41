/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The faults that hit one job, and whether the record of its nodes covers all its time. */
#include "store/sql.h"

#include "model/job-line.h"

static void check_node(Store *store, const Holding *holding, gboolean is_running, gint64 ended,
                       JobHistory *history)
{
    const Workload *run = holding->workload;
    LastChecks last = coverage_load(store, holding->node);
    Row row =
        sql_query(store, "SELECT since, until FROM gaps WHERE node = ? AND until > ? AND since < ?",
                  VALUES(TEXT(holding->node), INTEGER(run->launched), INTEGER(ended)));

    while (sql_next(&row)) {
        Limit limit = sql_integer(&row) ? LIMIT_NOT_CLEAN : LIMIT_NO_CHECKS;

        job_history_limit(history, limit, holding->node, sql_integer(&row));
    }
    if (!last.is_clean && (is_running || last.clean < ended))
        job_history_limit(history, LIMIT_NOT_CLEAN, holding->node, 0);
    else if (is_running)
        job_history_limit(history, LIMIT_RUNNING, NULL, last.clean);
    else if (last.clean < ended)
        job_history_limit(history, LIMIT_NOT_YET, holding->node, last.clean);
}

static void check_run(Store *store, const Workload *run, gint64 oldest, JobHistory *history)
{
    gboolean is_running = record_is_open(store, run->record);
    gint64 ended = MAX(run->ended, record_gone_by(store, run->record));

    history->runs++;
    history->ended = MAX(history->ended, ended);
    if (run->launched <= oldest)
        job_history_limit(history, LIMIT_TOO_OLD, NULL, oldest);
    if (run->holdings->len == 0)
        job_history_limit(history, LIMIT_UNKNOWN_JOB, NULL, 0);
    FOR_EACH (const Holding, holding, run->holdings)
        check_node(store, holding, is_running, ended, history);
}

/* Slurm need not tell an Epilog that its job is a task, and a task's id is after its array's. */
static void check_unnamed_tasks(Store *store, guint32 array, gint64 uid, JobHistory *history)
{
    Row row = sql_query(store,
                        "SELECT handle FROM hits WHERE parent IS NULL AND uid = ? AND job > ?"
                        " ORDER BY job LIMIT 1",
                        VALUES(INTEGER(uid), INTEGER(array)));

    while (sql_next(&row))
        job_history_limit(history, LIMIT_UNNAMED_TASK, sql_peek(&row), 0);
}

static gboolean is_named(const NodeRun *hit, const JobName *name, const char *handle)
{
    if (name->mark)
        return g_str_equal(hit->handle, handle);
    return hit->id == name->id || hit->parent == name->id;
}

static void keep_own_hits(JobHistory *history, const JobName *name)
{
    for (guint i = history->impacts->len; i-- > 0;) {
        GPtrArray *hits = ((Impact *)history->impacts->pdata[i])->hits;

        for (guint j = hits->len; j-- > 0;) {
            if (!is_named(hits->pdata[j], name, history->name))
                g_ptr_array_remove_index(hits, j);
        }
        if (hits->len == 0)
            g_ptr_array_remove_index(history->impacts, i);
    }
}

JobHistory *store_load_job_history(Store *store, const char *name, gint64 oldest, GError **error)
{
    JobName parsed = { 0 };
    gint64 array_owner = -1;

    if (!job_name_parse(name, &parsed))
        g_return_val_if_reached(NULL);
    g_autofree char *id = g_strdup_printf("%u", parsed.id);
    g_autoptr(JobHistory) history = g_new0(JobHistory, 1);
    history->name = job_name_format(&parsed);
    history->impacts = store_load_job_impacts(store, parsed.id, error);
    if (!history->impacts)
        return NULL;
    keep_own_hits(history, &parsed);
    g_autoptr(GPtrArray) runs =
        store_load_records(store, id, parsed.mark ? history->name : NULL, error);
    if (!runs)
        return NULL;
    FOR_EACH (const Workload, run, runs) {
        if (workload_is_pod(run))
            continue;
        check_run(store, run, oldest, history);
        if (!parsed.mark && g_strcmp0(run->parent, id) == 0)
            array_owner = run->uid;
    }
    if (array_owner >= 0)
        check_unnamed_tasks(store, parsed.id, array_owner, history);
    if (history->runs == 0)
        job_history_limit(history, LIMIT_UNKNOWN_JOB, NULL, 0);
    return sql_check(store, error) ? g_steal_pointer(&history) : NULL;
}
