/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Leaves the results of a run where people and monitors look: the logs, the store, the metrics. */
#include "sweep/steps.h"

#include "report/report.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/mount.h"

static void log_case(const Case *c)
{
    g_autofree char *detail = results_detail(c);
    g_autofree char *action = results_action(c);
    Result result = case_result(c);
    g_autofree char *line = g_strdup_printf("%s %s: %s%s%s", c->node->name, result_names[result],
                                            detail, *action ? "; " : "", action);

    if (result == RESULT_FAULTY)
        log_fault("%s", line);
    else
        log_info("%s", line);
}

void publish_to_logs(const GPtrArray *cases)
{
    g_autoptr(GPtrArray) healthy = g_ptr_array_new();
    g_autofree char *summary = results_summary(cases);

    FOR_EACH (const Case, c, cases) {
        if (case_result(c) == RESULT_OK && !c->doubt && c->decision.action == ACTION_NONE)
            g_ptr_array_add(healthy, c->node->name);
        else if (c->verdict || c->decision.action != ACTION_NONE)
            log_case(c);
    }
    g_autofree char *names = hostlist_fold(healthy);
    if (healthy->len > 0)
        log_info("%s ok", names);
    log_info("%s", summary);
}

static void save_overview(StoreHandle *store, const RunSummary *summary)
{
    g_autoptr(Overview) overview = overview_new();
    g_autoptr(GError) error = NULL;

    overview->ended = clock_now();
    if (summary->failure)
        overview->failure = g_strdup(summary->failure->message);
    else
        overview_add_cases(overview, summary->cases, summary->judged);
    if (summary->workloads)
        overview_add_workloads(overview, summary->workloads, hostlist_fold);
    if (!store_save_overview(store->store, overview, !summary->node, &error))
        store_handle_fail(store, error);
}

/* The old metrics file has the time even when the store has failed. */
static gint64 find_last_complete(const char *path, Store *store, const char *node)
{
    g_autofree char *old = NULL;

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &old, NULL, NULL) &&
        metrics_parse_last_complete(old) > 0)
        return metrics_parse_last_complete(old);
    return store ? store_load_last_complete(store, node, NULL) : 0;
}

/* Nothing would ever end an alert about a node that is no longer selected. */
static GPtrArray *load_incidents(Store *store, const char *node)
{
    GPtrArray *incidents = store_load_open_incidents(store, NULL);

    for (guint i = incidents ? incidents->len : 0; i-- > 0;) {
        const Incident *incident = incidents->pdata[i];

        if (incident->unselected || (node && !g_str_equal(node, incident->node)))
            g_ptr_array_remove_index(incidents, i);
    }
    return incidents;
}

/* `store` is NULL if it cannot be read. */
static void write_metrics(const Settings *settings, Store *store, const RunSummary *summary)
{
    const char *path = settings->report.metrics_file;
    gboolean has_tests = store && settings->tests->len > 0;
    g_autoptr(GPtrArray) latest_runs = has_tests ? store_load_latest_runs(store, NULL) : NULL;
    g_autoptr(GPtrArray) open_runs = has_tests ? store_load_open_runs(store, NULL) : NULL;
    g_autoptr(GPtrArray) overdue = has_tests ? store_load_overdue(store, NULL) : NULL;
    g_autoptr(GPtrArray) incidents = store ? load_incidents(store, summary->node) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gint64 complete =
        summary->failure ? find_last_complete(path, store, summary->node) : summary->judged;
    Metrics metrics = {
        .ended = clock_now(),
        .duration_s = (double)(clock_ms() - summary->started_ms) / 1000,
        .succeeded = !log_has_failures(),
        .last_complete = MAX(complete, 0),
        .undelivered = store ? store_count_outbox(store, NULL) : -1,
        .cases = summary->cases,
        .incidents = incidents,
        .workloads = summary->workloads,
        .tests = settings->tests,
        .latest_runs = latest_runs,
        .open_runs = open_runs,
        .overdue = overdue,
    };

    metrics_render(&metrics, out);
    if (!file_replace(path, out, TRUE, &error))
        log_failure("metrics_file: %s", error->message);
}

void publish_summary(const Settings *settings, StoreHandle *store, const RunSummary *summary)
{
    const char *path = settings->report.metrics_file;
    g_autoptr(GError) error = NULL;

    if (store_handle_can_write(store))
        save_overview(store, summary);
    if (path && mount_answers(path, &error))
        write_metrics(settings, store->store, summary);
    else if (path)
        log_failure("metrics_file: %s: %s", path, error->message);
}
