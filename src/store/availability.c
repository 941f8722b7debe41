/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The store has no list of its sweeps or of the nodes that each one checked, so both follow from
 * what sweeps leave behind: a placement for each GPU that they read, events, and the latest tiles.
 * Each table is read once, so a node with thousands of incidents costs no more than its rows.
 */
#include "store/availability.h"

#include <string.h>

#include "rule/rule.h"
#include "store/sql.h"
#include "util/text.h"

enum { LONGEST_TEXT = 200 };

static char *row_clean(Row *row)
{
    return text_clean(sql_peek(row), LONGEST_TEXT);
}

static char *row_clean_or_null(Row *row)
{
    const char *text = sql_peek(row);

    return text ? text_clean(text, LONGEST_TEXT) : NULL;
}

static PastNode *row_node(Row *row, Past *past)
{
    g_autofree char *name = row_clean(row);

    return past_node(past, name);
}

/* An adopted drain opens its incident at Slurm's time for the reason, when no sweep need have run.
 */
static void load_reach(Store *store, Past *past)
{
    Row row = sql_query(store,
                        "SELECT min(first), max(last) FROM ("
                        " SELECT min(since) AS first, max(since) AS last FROM placements"
                        " UNION ALL SELECT min(time), max(time) FROM events WHERE node <> ?"
                        " UNION ALL SELECT min(opened), max(max(opened, closed)) FROM incidents"
                        "  WHERE opened IS NOT reason_time"
                        " UNION ALL SELECT min(time), max(time) FROM sweep_times"
                        " UNION ALL SELECT min(checked), max(checked) FROM tiles)",
                        VALUES(TEXT(EVENT_SUBJECT_SWEEP)));

    while (sql_next(&row)) {
        past->began = sql_integer(&row);
        past->last_sweep = sql_integer(&row);
    }
    past->first_read = sql_number(store, "SELECT min(since) FROM placements", NULL);
}

/* Gives whether there are any. The first releases saved none. */
static gboolean load_tiles(Store *store, Past *past)
{
    Row row = sql_query(store, "SELECT node, length(marks), result IN (?, ?, ?) FROM tiles",
                        VALUES(TEXT(result_names[RESULT_OK]), TEXT(result_names[RESULT_WARNING]),
                               TEXT(result_names[RESULT_FAULTY])));

    while (sql_next(&row)) {
        PastNode *node = row_node(&row, past);

        node->gpus = (int)sql_integer(&row);
        node->is_judged = sql_integer(&row) != 0;
        node->is_listed = TRUE;
    }
    return g_hash_table_size(past->nodes) > 0;
}

static void load_nodes(Store *store, Past *past)
{
    gboolean has_tiles = load_tiles(store, past);
    Row row = sql_query(store, "SELECT DISTINCT node FROM devices WHERE mig_index >= 0", NULL);

    while (sql_next(&row))
        row_node(&row, past)->has_mig = TRUE;
    row = sql_query(store,
                    "SELECT node, boards, first, max(last,"
                    " ifnull((SELECT max(time) FROM events WHERE node = slots.node), 0),"
                    " ifnull((SELECT max(until) FROM gaps WHERE node = slots.node), 0))"
                    " FROM (SELECT node, sum(until = 0) AS boards, min(since) AS first,"
                    "  max(max(since, until)) AS last FROM placements GROUP BY node) AS slots",
                    NULL);

    while (sql_next(&row)) {
        PastNode *node = row_node(&row, past);
        int boards = (int)sql_integer(&row);

        /* A tile is filled up to Slurm's count when GPUs are missing, and that may be of MIG. */
        node->gpus = node->has_mig && boards > 0 ? boards : MAX(node->gpus, boards);
        node->is_listed |= !has_tiles;
        node->first_read = sql_integer(&row);
        node->last_seen = sql_integer(&row);
    }
}

static char *row_cause(Row *row)
{
    char *cause = row_clean(row);
    char *place = strstr(cause, " at ");

    if (place)
        *place = '\0';
    return cause;
}

/* Gives a table from each incident's id to its PastIncident. */
static GHashTable *load_incidents(Store *store, const SqlValue *period, Past *past)
{
    GHashTable *by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    Row row = sql_query(store,
                        "SELECT node, id, code, cause, pci, uuid, ifnull(serial, (SELECT serial"
                        "  FROM placements WHERE uuid = incidents.uuid AND serial NOT NULL)),"
                        " gpus, opened, drained, closed FROM incidents"
                        " WHERE (closed = 0 OR closed >= ?1) AND opened < ?2 ORDER BY id",
                        period);

    while (sql_next(&row)) {
        g_autofree char *node = row_clean(&row);
        PastIncident *incident = past_add_incident(past, node);
        gint64 *id = g_new(gint64, 1);

        *id = sql_integer(&row);
        incident->code = row_clean(&row);
        incident->cause = row_cause(&row);
        incident->gpu.pci = row_clean_or_null(&row);
        incident->gpu.uuid = row_clean_or_null(&row);
        incident->gpu.serial = row_clean_or_null(&row);
        incident->gpus = (int)sql_integer(&row);
        incident->lacks_gpus = g_str_equal(incident->code, CODE_GPU_MISSING);
        incident->opened = sql_integer(&row);
        incident->drained = sql_integer(&row);
        incident->closed = sql_integer(&row);
        g_hash_table_insert(by_id, id, incident);
    }
    return by_id;
}

static void follow_event(PastIncident *incident, EventKind kind, gint64 time)
{
    switch (kind) {
    case EVENT_DRAINED:
    case EVENT_DRAINED_AGAIN:
        incident->handed_over = 0;
        incident->ending = ENDING_OTHER;
        break;
    case EVENT_HANDED_OVER:
        if (incident->drained && !incident->handed_over)
            incident->handed_over = MAX(time, incident->drained);
        break;
    case EVENT_LEFT_ALONE:
        incident->ending = ENDING_ELSEWHERE;
        break;
    case EVENT_RECOVERED:
        if (incident->ending != ENDING_ELSEWHERE)
            incident->ending = ENDING_RECOVERED;
        break;
    case EVENT_RESUMED:
        incident->ending = ENDING_SWEEP;
        break;
    case EVENT_RESUMED_MANUALLY:
        incident->ending = ENDING_PERSON;
        break;
    case EVENT_MACHINE_GONE:
    case EVENT_REMOVED:
        incident->ending = ENDING_OTHER;
        break;
    default:
        break;
    }
}

static void load_events(Store *store, GHashTable *by_id)
{
    Row row = sql_query(
        store, "SELECT incident, kind, time FROM events WHERE incident > 0 ORDER BY id", NULL);

    while (sql_next(&row)) {
        gint64 id = sql_integer(&row);
        PastIncident *incident = g_hash_table_lookup(by_id, &id);
        EventKind kind = 0;

        if (incident && text_choose(event_kind_names, sql_peek(&row), &kind))
            follow_event(incident, kind, sql_integer(&row));
    }
}

/*
 * A hit belongs to the period of the latest time at which it can have happened. With min(), SQLite
 * takes the plain columns from the same row.
 */
static void load_jobs(Store *store, const SqlValue *period, Past *past)
{
    Row row = sql_query(store,
                        "SELECT handle, user, node, cause, incident, time, certain,"
                        " min((NOT certain) * (1 << 40) + time) FROM"
                        " (SELECT job, handle, user, node, cause, incident, certain,"
                        "  CASE WHEN ended THEN min(ended, until) ELSE until END AS time"
                        "  FROM hits JOIN impacts ON impacts.id = impact)"
                        " WHERE time >= ?1 AND time < ?2 GROUP BY job, user"
                        " ORDER BY time DESC, job DESC",
                        period);

    while (sql_next(&row)) {
        JobHit *job = g_new(JobHit, 1);

        job->handle = row_clean(&row);
        job->user = row_clean(&row);
        job->node = row_clean(&row);
        job->cause = row_clean(&row);
        job->incident = sql_integer(&row);
        job->time = sql_integer(&row);
        job->is_certain = sql_integer(&row) != 0;
        g_ptr_array_add(past->jobs, job);
    }
}

Past *store_load_past(Store *store, const Period *period, GError **error)
{
    g_return_val_if_fail(store && period, NULL);
    gint64 until = period->until ? MIN(period->until, period->now + 1) : period->now + 1;
    const SqlValue *ends = VALUES(INTEGER(MAX(period->since, period->oldest_kept)), INTEGER(until));
    g_autoptr(Past) past = past_new();

    sql_script(store, "BEGIN");
    load_reach(store, past);
    load_nodes(store, past);
    g_autoptr(GHashTable) by_id = load_incidents(store, ends, past);
    load_events(store, by_id);
    load_jobs(store, ends, past);
    return sql_check(store, error) ? g_steal_pointer(&past) : NULL;
}
