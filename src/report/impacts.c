/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shows the jobs that faults hit: in a notice, in a node's history, and in a job's. */
#include "report/report.h"

#include <string.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

enum { MOST_FAULTS_IN_A_NOTICE = 8, MOST_JOBS_IN_A_NOTICE = 24 };

/* As the JSON spells them. */
static const char *const limit_names[] = {
    [LIMIT_NONE] = NULL,
    [LIMIT_RUNNING] = "running",
    [LIMIT_NOT_YET] = "not checked yet",
    [LIMIT_UNNAMED_TASK] = "unnamed task",
    [LIMIT_TOO_OLD] = "too old",
    [LIMIT_NO_CHECKS] = "before the first check",
    [LIMIT_NOT_CLEAN] = "node not clean",
    [LIMIT_UNKNOWN_JOB] = "unknown job",
};

/* With seconds, since people compare it with the end of a job. */
static char *format_moment(gint64 moment)
{
    g_autofree char *minute = format_time(moment);

    return g_strdup_printf("%s:%02d", minute, (int)(moment % 60));
}

char *impact_describe_time(const Impact *impact)
{
    g_autofree char *since = format_moment(impact->since);
    g_autofree char *until = format_moment(impact->until);
    gsize date = strcspn(since, " ") + 1;

    if (impact->since == impact->until)
        return g_strconcat(impact->by_line ? "at " : "at or before ", until, NULL);
    return g_strdup_printf("between %s and %s", since,
                           strncmp(since, until, date) == 0 ? until + date : until);
}

/* A notice */

static void append_hit(GString *out, const NodeRun *hit)
{
    g_string_append_printf(out, "    %s (%s)", hit->handle, hit->user);
    if (hit->held_gpu != FLAG_UNKNOWN)
        g_string_append_printf(out, ", %s the faulty GPU",
                               hit->held_gpu == FLAG_YES ? "held" : "did not hold");
    if (!hit->is_certain)
        g_string_append(out, ", may not have been running then");
    g_string_append_c(out, '\n');
}

void impacts_render_notice(const GPtrArray *impacts, GString *out)
{
    /* The latest faults are the news. */
    for (guint i = impacts->len - MIN(impacts->len, MOST_FAULTS_IN_A_NOTICE); i < impacts->len;
         i++) {
        const Impact *impact = impacts->pdata[i];
        const GPtrArray *hits = impact->hits;
        g_autofree char *when = impact_describe_time(impact);

        g_string_append_printf(out, "  Jobs hit by %s, %s:%s\n", impact->cause, when,
                               hits->len > 0 ? "" : " none known");
        for (guint j = 0; j < MIN(hits->len, MOST_JOBS_IN_A_NOTICE); j++)
            append_hit(out, hits->pdata[j]);
        if (hits->len > MOST_JOBS_IN_A_NOTICE)
            g_string_append_printf(out, "    and %u more\n", hits->len - MOST_JOBS_IN_A_NOTICE);
    }
}

/* Tables and JSON */

static const char *describe_held(const Impact *impact, const NodeRun *hit)
{
    if (!gpu_id_is_known(&impact->gpu))
        return "-";
    if (hit->held_gpu == FLAG_UNKNOWN)
        return "not known";
    return hit->held_gpu == FLAG_YES ? "yes" : "no";
}

void impacts_render(const GPtrArray *impacts, GString *out)
{
    g_autoptr(Table) table =
        table_new("JOB\tUSER\tHIT\tHELD THE GPU\tNODE\t>INCIDENT\tFAULT\tWHEN");

    FOR_EACH (const Impact, impact, impacts) {
        FOR_EACH (const NodeRun, hit, impact->hits) {
            table_add(table, hit->handle);
            table_add(table, hit->user);
            table_add(table, hit->is_certain ? "yes" : "perhaps");
            table_add(table, describe_held(impact, hit));
            table_add(table, impact->node);
            table_addf(table, "%" G_GINT64_FORMAT, impact->incident);
            table_add(table, impact->cause);
            table_take(table, impact_describe_time(impact));
        }
    }
    table_render_below(table, FALSE, out);
}

static json_t *hit_json(const NodeRun *hit)
{
    g_autofree char *id = g_strdup_printf("%u", hit->id);
    json_t *held =
        hit->held_gpu == FLAG_UNKNOWN ? json_null() : json_boolean(hit->held_gpu == FLAG_YES);

    return json_pack("{ss so so sI so so sb so}", "id", id, "handle", json_text(hit->handle),
                     "user", json_text(hit->user), "uid", (json_int_t)hit->uid, "started",
                     json_time(hit->started), "ended", json_time(hit->ended), "certain",
                     hit->is_certain, "held_gpu", held);
}

static json_t *impact_json(const Impact *impact)
{
    json_t *jobs = json_array();

    FOR_EACH (const NodeRun, hit, impact->hits)
        json_array_append_new(jobs, hit_json(hit));
    return json_pack("{sI so so so so so so ss so}", "incident", (json_int_t)impact->incident,
                     "node", json_text(impact->node), "code", json_text(impact->code), "cause",
                     json_text(impact->cause), "gpu", json_gpu_id(&impact->gpu), "since",
                     json_time(impact->since), "until", json_time(impact->until), "timed_by",
                     impact->by_line ? "kernel log" : "probes", "jobs", jobs);
}

json_t *impacts_json(const GPtrArray *impacts)
{
    json_t *list = json_array();

    FOR_EACH (const Impact, impact, impacts)
        json_array_append_new(list, impact_json(impact));
    return list;
}

/* A job's history */

/* NULL if there is none. */
static char *describe_limit(const JobHistory *history)
{
    g_autofree char *when = format_moment(history->time);
    const char *subject = history->subject;

    switch (history->limit) {
    case LIMIT_RUNNING:
        return g_strdup_printf("the job was still running at the last sweep, at %s", when);
    case LIMIT_NOT_YET:
        return g_strdup_printf("no sweep has checked %s since %s, before the job ended", subject,
                               when);
    case LIMIT_UNNAMED_TASK:
        return g_strdup_printf(
            "a fault hit job %s of the same user, which may be a task of this array", subject);
    case LIMIT_TOO_OLD:
        return g_strdup_printf(
            "history_days keeps nothing from before %s, and the job started earlier", when);
    case LIMIT_NO_CHECKS:
        return g_strdup_printf("the record of %s begins at %s, after the job started", subject,
                               when);
    case LIMIT_NOT_CLEAN:
        return g_strdup_printf(
            "%s was faulty, was rebooted or could not be checked during the job; "
            "see \"gpu-checker history %s\"",
            subject, subject);
    case LIMIT_UNKNOWN_JOB:
        return g_strdup("no sweep has recorded this job. It may have held no GPU, have run between "
                        "two sweeps or since the last, or be older than the history");
    case LIMIT_NONE:
        break;
    }
    return NULL;
}

static gboolean has_certain_hit(const JobHistory *history)
{
    FOR_EACH (const Impact, impact, history->impacts) {
        FOR_EACH (const NodeRun, hit, impact->hits) {
            if (hit->is_certain)
                return TRUE;
        }
    }
    return FALSE;
}

/* It says which runs are meant, since a job may have started again after the last sweep. */
static void render_all_clear(const JobHistory *history, GString *out)
{
    g_autofree char *ended = format_moment(history->ended);

    g_string_append_printf(out, "No hardware fault hit job %s", history->name);
    if (history->runs > 1)
        g_string_append_printf(out, " in the %u runs or tasks on record, up to %s.\n",
                               history->runs, ended);
    else
        g_string_append_printf(out, " in its run up to %s.\n", ended);
}

void job_history_render(const JobHistory *history, GString *out)
{
    guint faults = history->impacts->len;
    g_autofree char *limit = describe_limit(history);

    if (faults > 0) {
        g_string_append_printf(out, "Job %s %s hit by %u hardware fault%s.\n", history->name,
                               has_certain_hit(history) ? "was" : "may have been", faults,
                               text_plural(faults));
        impacts_render(history->impacts, out);
    } else if (history->limit == LIMIT_RUNNING || history->limit == LIMIT_NOT_YET) {
        g_string_append_printf(out,
                               "No hardware fault has hit job %s so far.\n"
                               "The record does not reach to its end: %s.\n",
                               history->name, limit);
    } else if (limit) {
        g_string_append_printf(out,
                               "It is not known whether a hardware fault hit job %s.\n"
                               "The record does not reach that far: %s.\n",
                               history->name, limit);
    } else {
        render_all_clear(history, out);
    }
}

json_t *job_history_json(const JobHistory *history)
{
    json_t *document = json_document("incidents", impacts_json(history->impacts));
    g_autofree char *why = describe_limit(history);

    json_object_set_new(document, "job", json_text(history->name));
    json_object_set_new(document, "runs", json_integer(history->runs));
    json_object_set_new(document, "complete", json_boolean(history->limit == LIMIT_NONE));
    json_object_set_new(document, "limit", json_text(limit_names[history->limit]));
    json_object_set_new(document, "why", json_text(why));
    return document;
}
