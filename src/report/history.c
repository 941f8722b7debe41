/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "history" prints, as text or JSON: the events of nodes or a GPU, and the worst of them. */
#include "report/report.h"

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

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

static char *describe_event(const Event *event)
{
    g_autofree char *cause = verbose_cause(event->cause, &event->part);

    /* The note says who resumed the node. An earlier row has the cause. */
    if (event->kind == EVENT_RESUMED_MANUALLY)
        return g_strdup(event->note);
    return g_strconcat(event_cause_is_past(event) ? "was: " : "", cause, NULL);
}

static void add_event(Table *timeline, const Event *event)
{
    add_time(timeline, event->time);
    table_add(timeline, event->node);
    if (event->incident)
        table_addf(timeline, "%" G_GINT64_FORMAT, event->incident);
    else
        table_add(timeline, "-");
    table_add(timeline, event_kind_label(event->kind));
    table_add_or_dash(timeline, event->gpu.serial);
    table_take(timeline, describe_event(event));
}

static void add_note(Table *timeline, const Note *note)
{
    add_time(timeline, note->time);
    table_add(timeline, note->node);
    table_addf(timeline, "%" G_GINT64_FORMAT, note->incident);
    table_addf(timeline, "note by %s", note->by);
    table_add(timeline, "-");
    table_add(timeline, note->text);
}

/* Within one second, a note comes after its incident's opening and before its end. */
static gboolean comes_before(const Note *note, const Event *event)
{
    return note->time < event->time ||
           (note->incident == event->incident && event_kind_closes(event->kind));
}

static void fill_timeline(Table *timeline, const SubjectHistory *history)
{
    const GPtrArray *notes = history->notes;
    guint next = 0;

    FOR_EACH (const Event, event, history->events) {
        while (next < notes->len && comes_before(notes->pdata[next], event))
            add_note(timeline, notes->pdata[next++]);
        add_event(timeline, event);
    }
    while (next < notes->len)
        add_note(timeline, notes->pdata[next++]);
}

void history_render(const SubjectHistory *history, GString *out)
{
    g_return_if_fail(history && out);
    g_autoptr(Table) timeline = table_new("TIME\tNODE\t>INCIDENT\tEVENT\tSERIAL\tDETAIL");
    g_autoptr(Table) slots = table_new("SERIAL\tUUID\tNODE\tSLOT\tFROM\tUNTIL");

    fill_timeline(timeline, history);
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
    json_object_set_new(document, "notes", json_notes(history->notes));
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
