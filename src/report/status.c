/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "status" and "history" print from the store, as text or JSON. */
#include "report/report.h"

#include <string.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

/* Open incidents, silences and undelivered notices */

/* A cause has only our own words, so it lacks the node's name for the part. */
static void add_cause(Table *table, const char *cause, const Part *part)
{
    if (part->name)
        table_addf(table, "%s (%s)", cause, part->name);
    else
        table_add(table, cause);
}

static int by_end_then_node(gconstpointer a, gconstpointer b)
{
    const Silence *left = a;
    const Silence *right = b;

    if (left->until != right->until)
        return left->until < right->until ? -1 : 1;
    return strcmp(left->node, right->node);
}

static GList *sorted_silences(const Status *status)
{
    return g_list_sort(g_hash_table_get_values(status->silences), by_end_then_node);
}

static gboolean are_alike(const Silence *a, const Silence *b)
{
    return a->until == b->until && g_strcmp0(a->reason, b->reason) == 0 &&
           g_str_equal(a->by, b->by);
}

static void render_silences(const Status *status, FoldFunc fold, GString *out)
{
    g_autoptr(Table) table = table_new("SILENCED\tUNTIL\tLEFT\tBY\tREASON");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GList) silences = sorted_silences(status);

    for (const GList *link = silences; link; link = link->next) {
        const Silence *silence = link->data;

        g_ptr_array_add(names, silence->node);
        if (link->next && are_alike(silence, link->next->data))
            continue;
        table_take(table, fold(names));
        g_ptr_array_set_size(names, 0);
        table_take(table, format_time(silence->until));
        table_take(table, format_span(silence->until - status->now));
        table_add(table, silence->by);
        table_add(table, silence->reason);
    }
    table_render_below(table, FALSE, out);
}

void status_render(const Status *status, gboolean colour, FoldFunc fold, GString *out)
{
    g_return_if_fail(status && fold && out);
    g_autoptr(Table) table = table_new("NODE\t>INCIDENT\tSINCE\tFOR\tFAULT\tSERIAL\tSTATE");

    FOR_EACH (const Incident, incident, status->incidents) {
        table_add(table, incident->node);
        table_addf(table, "%" G_GINT64_FORMAT, incident->id);
        table_take(table, format_time(incident->opened));
        table_take(table, format_span(status->now - incident->opened));
        add_cause(table, incident->finding->cause, &incident->finding->part);
        table_tint(table, TINT_BAD);
        table_add_or_dash(table, incident->finding->gpu.serial);
        table_add(table, incident->last_action);
    }
    if (table_is_empty(table))
        g_string_append(out, "No open incidents.\n");
    table_render(table, colour, out);
    render_silences(status, fold, out);
    test_runs_render_status(status, fold, out);
    if (status->undelivered > 0)
        g_string_append_printf(out, "\n%d notice%s not yet delivered; each sweep tries again.\n",
                               status->undelivered, text_plural(status->undelivered));
}

static json_t *incident_json(const Incident *incident)
{
    return json_pack("{sI so so so so so ss so so}", "id", (json_int_t)incident->id, "node",
                     json_text(incident->node), "code", json_text(incident->finding->code),
                     "opened", json_time(incident->opened), "drained", json_time(incident->drained),
                     "reason", json_text(incident->reason), "phase", phase_names[incident->phase],
                     "state", json_text(incident->last_action), "finding",
                     json_finding(incident->finding));
}

json_t *status_json(const Status *status)
{
    g_autoptr(GList) sorted = sorted_silences(status);
    json_t *incidents = json_array();
    json_t *silences = json_array();
    json_t *document = json_document("incidents", incidents);

    FOR_EACH (const Incident, incident, status->incidents)
        json_array_append_new(incidents, incident_json(incident));
    for (const GList *link = sorted; link; link = link->next) {
        const Silence *silence = link->data;

        json_array_append_new(silences,
                              json_pack("{so so so so}", "node", json_text(silence->node), "until",
                                        json_time(silence->until), "by", json_text(silence->by),
                                        "reason", json_text(silence->reason)));
    }
    json_object_set_new(document, "silences", silences);
    json_object_set_new(document, "undelivered", json_integer(status->undelivered));
    json_object_set_new(document, "tests_running",
                        json_tests_running(status->open_runs, status->now));
    json_object_set_new(document, "tests_overdue", json_tests_overdue(status->overdue));
    return document;
}

/* The events of a node or a GPU, and the ranking of the worst */

static void add_time(Table *table, gint64 time)
{
    if (time)
        table_take(table, format_time(time));
    else
        table_add(table, "now");
}

static void render_both(const Table *first, const char *if_empty, const Table *second, GString *out)
{
    if (table_is_empty(first))
        g_string_append(out, if_empty);
    table_render(first, FALSE, out);
    table_render_below(second, FALSE, out);
}

static const char *describe_no_events(const SubjectHistory *history)
{
    if (history->runs->len > 0)
        return "Nothing but load tests happened in that time.\n";
    if (history->placements->len > 0)
        return "Nothing happened in that time.\n";
    return "The history has no node, UUID or serial of that name for that time.\n";
}

void history_render(const SubjectHistory *history, GString *out)
{
    g_return_if_fail(history && out);
    g_autoptr(Table) timeline = table_new("TIME\tNODE\t>INCIDENT\tEVENT\tSERIAL\tDETAIL");
    g_autoptr(Table) slots = table_new("SERIAL\tUUID\tNODE\tSLOT\tFROM\tUNTIL");

    FOR_EACH (const Event, event, history->events) {
        add_time(timeline, event->time);
        table_add(timeline, event->node);
        if (event->incident)
            table_addf(timeline, "%" G_GINT64_FORMAT, event->incident);
        else
            table_add(timeline, "-");
        table_add(timeline, event_kind_label(event->kind));
        table_add_or_dash(timeline, event->gpu.serial);
        /* The note says who resumed the node. An earlier row has the cause. */
        if (event->kind == EVENT_RESUMED_MANUALLY)
            table_add(timeline, event->note);
        else
            add_cause(timeline, event->cause, &event->part);
    }
    FOR_EACH (const Placement, placement, history->placements) {
        table_add_or_dash(slots, placement->gpu.serial);
        table_add(slots, placement->gpu.uuid);
        table_add(slots, placement->node);
        table_add(slots, placement->gpu.pci);
        add_time(slots, placement->since);
        add_time(slots, placement->until);
    }
    render_both(timeline, describe_no_events(history), slots, out);
    impacts_render(history->impacts, out);
    test_runs_render_history(history->runs, history->subject, out);
}

json_t *history_json(const SubjectHistory *history)
{
    json_t *timeline = json_array();
    json_t *slots = json_array();
    json_t *tests = json_array();
    json_t *document = json_document("events", timeline);

    FOR_EACH (const Event, event, history->events)
        json_array_append_new(
            timeline, json_pack("{so so so ss so so so so so}", "time", json_time(event->time),
                                "node", json_text(event->node), "incident",
                                json_reading(event->incident ? event->incident : -1), "event",
                                event_kind_names[event->kind], "code", json_text(event->code),
                                "cause", json_text(event->cause), "note", json_text(event->note),
                                "gpu", json_gpu_id(&event->gpu), "part", json_part(&event->part)));
    FOR_EACH (const Placement, placement, history->placements)
        json_array_append_new(slots, json_pack("{so so so so}", "node", json_text(placement->node),
                                               "gpu", json_gpu_id(&placement->gpu), "since",
                                               json_time(placement->since), "until",
                                               json_time(placement->until)));
    FOR_EACH (const TestRun, run, history->runs)
        json_array_append_new(tests, json_test_run(run));
    json_object_set_new(document, "placements", slots);
    json_object_set_new(document, "faults", impacts_json(history->impacts));
    json_object_set_new(document, "tests", tests);
    return document;
}

static void add_cost(Table *table, const Offender *offender)
{
    table_add(table, offender->node);
    table_addf(table, "%d", offender->faults);
    table_addf(table, "%.1f", offender->gpu_hours_lost);
}

void history_render_worst(const GPtrArray *nodes, const GPtrArray *gpus, GString *out)
{
    g_return_if_fail(nodes && gpus && out);
    g_autoptr(Table) by_node = table_new("NODE\t>FAULTS\t>GPU-HOURS LOST");
    g_autoptr(Table) by_gpu = table_new("SERIAL\tUUID\tLAST FAULT IN\t>FAULTS\t>GPU-HOURS LOST");

    FOR_EACH (const Offender, offender, nodes)
        add_cost(by_node, offender);
    FOR_EACH (const Offender, offender, gpus) {
        table_add_or_dash(by_gpu, offender->gpu.serial);
        table_add(by_gpu, offender->gpu.uuid);
        add_cost(by_gpu, offender);
    }
    render_both(by_node, "No faults in that time.\n", by_gpu, out);
}

static json_t *offenders_json(const GPtrArray *offenders)
{
    json_t *list = json_array();

    FOR_EACH (const Offender, offender, offenders)
        json_array_append_new(list,
                              json_pack("{so so si sf}", "node", json_text(offender->node), "gpu",
                                        json_gpu_id(&offender->gpu), "faults", offender->faults,
                                        "gpu_hours_lost", offender->gpu_hours_lost));
    return list;
}

json_t *history_worst_json(const GPtrArray *nodes, const GPtrArray *gpus)
{
    json_t *document = json_document("nodes", offenders_json(nodes));

    json_object_set_new(document, "gpus", offenders_json(gpus));
    return document;
}
