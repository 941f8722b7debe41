/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "status" prints from the store, as text or JSON. */
#include "report/report.h"

#include <string.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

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
        table_take(table, verbose_cause(incident->finding->cause, &incident->finding->part));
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
