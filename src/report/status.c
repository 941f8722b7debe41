/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What "status" prints from the store, as text or JSON. */
#include "report/report.h"

#include <string.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

#define INCIDENT_HEADINGS "NODE\t>INCIDENT\tSINCE\tFOR\tFAULT\tSERIAL\tSTATE"

/* Silences */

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

/* Nodes with the same trouble */

/* Says in one string what the trouble of an item is, or gives NULL to leave it out. */
typedef char *(*TroubleFunc)(gconstpointer item);

/* An array of the items for each trouble, in the order of their first. With `apart`, one each. */
static GPtrArray *group_by_trouble(const GPtrArray *items, TroubleFunc trouble_of, gboolean apart)
{
    g_autoptr(GHashTable) by_trouble = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < items->len; i++) {
        g_autofree char *trouble = trouble_of(items->pdata[i]);

        if (!trouble)
            continue;
        GPtrArray *group = apart ? NULL : g_hash_table_lookup(by_trouble, trouble);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_trouble, g_steal_pointer(&trouble), group);
        }
        g_ptr_array_add(group, items->pdata[i]);
    }
    return groups;
}

static char *join_notes(const Incident *incident)
{
    GString *text = g_string_new(NULL);

    FOR_EACH (const Note, note, incident->notes)
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", note->text);
    return g_string_free(text, FALSE);
}

static char *trouble_of_incident(gconstpointer item)
{
    const Incident *incident = item;
    g_autofree char *cause = verbose_cause(incident->finding->cause, &incident->finding->part);
    g_autofree char *notes = join_notes(incident);

    return g_strjoin("\n", cause, text_or_empty(incident->last_action), notes, NULL);
}

static void add_incidents(Table *table, const GPtrArray *group, gint64 now, FoldFunc fold)
{
    const Incident *first = group->pdata[0];
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    gint64 opened = first->opened;
    gboolean has_serial = FALSE;

    FOR_EACH (const Incident, incident, group) {
        g_ptr_array_add(names, incident->node);
        opened = MIN(opened, incident->opened);
        has_serial |= incident->finding->gpu.serial != NULL;
    }
    table_take(table, fold(names));
    if (group->len > 1)
        table_addf(table, "%u nodes", group->len);
    else
        table_addf(table, "%" G_GINT64_FORMAT, first->id);
    table_take(table, format_time(opened));
    table_take(table, format_span(now - opened));
    table_take(table, verbose_cause(first->finding->cause, &first->finding->part));
    table_tint(table, TINT_BAD);
    table_add_or_dash(table, group->len > 1 && has_serial ? "several" : first->finding->gpu.serial);
    table_add(table, first->last_action);
}

static void render_incidents(const Status *status, gboolean verbose, gboolean colour, FoldFunc fold,
                             GString *out)
{
    g_autoptr(GPtrArray) groups = group_by_trouble(status->incidents, trouble_of_incident, verbose);
    gboolean has_notes = FALSE;

    FOR_EACH (const Incident, incident, status->incidents)
        has_notes |= incident->notes->len > 0;
    g_autoptr(Table) table = table_new(has_notes ? INCIDENT_HEADINGS "\tNOTE" : INCIDENT_HEADINGS);
    FOR_EACH (const GPtrArray, group, groups) {
        add_incidents(table, group, status->now, fold);
        if (has_notes)
            table_take(table, join_notes(group->pdata[0]));
    }
    if (table_is_empty(table))
        g_string_append(out, "No open incidents.\n");
    table_render(table, colour, out);
}

/* Not the detail, in which a reading such as a temperature differs from node to node. */
static char *trouble_of_warning(gconstpointer item)
{
    const NodeOverview *node = item;

    if (node->result != RESULT_WARNING)
        return NULL;
    return g_strdup(node->cause ? node->cause : node->detail);
}

/* The words may name the node, or count its seconds since a boot. */
static char *trouble_of_unknown(gconstpointer item)
{
    const NodeOverview *node = item;

    if (node->result != RESULT_UNKNOWN)
        return NULL;
    g_autofree char *unnamed = text_replace(node->detail, node->name, "");
    g_auto(GStrv) words = text_split(unnamed, G_CSET_DIGITS);
    return g_strjoinv("#", words);
}

static void add_results(Table *table, const GPtrArray *groups, FoldFunc fold)
{
    FOR_EACH (const GPtrArray, group, groups) {
        const NodeOverview *first = group->pdata[0];
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        gboolean are_same = TRUE;

        FOR_EACH (const NodeOverview, node, group) {
            g_ptr_array_add(names, node->name);
            are_same &= g_str_equal(node->detail, first->detail);
        }
        table_take(table, fold(names));
        table_add(table, result_names[first->result]);
        table_tint(table, TINT_WARNING);
        table_take(table, format_time(first->checked));
        table_addf(table, "%s%s", first->detail, are_same ? "" : ", and similar");
    }
}

static void render_results(const Overview *overview, gboolean verbose, gboolean colour,
                           FoldFunc fold, GString *out)
{
    g_autoptr(Table) table = table_new("NODE\tRESULT\tCHECKED\tDETAIL");
    g_autoptr(GPtrArray) warnings = group_by_trouble(overview->nodes, trouble_of_warning, verbose);
    g_autoptr(GPtrArray) unknown = group_by_trouble(overview->nodes, trouble_of_unknown, verbose);

    add_results(table, warnings, fold);
    add_results(table, unknown, fold);
    table_render_below(table, colour, out);
}

/* Such a sweep saves no results, so those above it are older. */
static void render_failure(const Overview *overview, GString *out)
{
    g_autofree char *when = format_time(overview->ended);
    g_autofree char *failure = text_clean(overview->failure, G_MAXSIZE);

    if (overview->failure)
        g_string_append_printf(out, "\nThe latest sweep, at %s, failed: %s\n", when, failure);
}

void status_render(const Status *status, gboolean verbose, gboolean colour, FoldFunc fold,
                   GString *out)
{
    g_return_if_fail(status && status->overview && fold && out);
    render_incidents(status, verbose, colour, fold, out);
    render_results(status->overview, verbose, colour, fold, out);
    render_silences(status, fold, out);
    test_runs_render_status(status, fold, out);
    render_failure(status->overview, out);
    if (status->undelivered > 0)
        g_string_append_printf(out, "\n%d notice%s not yet delivered; each sweep tries again.\n",
                               status->undelivered, text_plural(status->undelivered));
}

/* JSON */

static json_t *results_json(const Overview *overview, Result result)
{
    json_t *list = json_array();

    FOR_EACH (const NodeOverview, node, overview->nodes) {
        if (node->result == result)
            json_array_append_new(list,
                                  json_pack("{so so so so}", "node", json_text(node->name),
                                            "checked", json_time(node->checked), "code",
                                            json_text(node->code), "why", json_text(node->detail)));
    }
    return list;
}

static json_t *incident_json(const Incident *incident)
{
    return json_pack("{sI so so so so so ss so so so}", "id", (json_int_t)incident->id, "node",
                     json_text(incident->node), "code", json_text(incident->finding->code),
                     "opened", json_time(incident->opened), "drained", json_time(incident->drained),
                     "reason", json_text(incident->reason), "phase", phase_names[incident->phase],
                     "state", json_text(incident->last_action), "finding",
                     json_finding(incident->finding), "notes", json_notes(incident->notes));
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
    json_object_set_new(document, "warnings", results_json(status->overview, RESULT_WARNING));
    json_object_set_new(document, "unknown", results_json(status->overview, RESULT_UNKNOWN));
    json_object_set_new(document, "sweep_failure", json_text(status->overview->failure));
    json_object_set_new(document, "silences", silences);
    json_object_set_new(document, "undelivered", json_integer(status->undelivered));
    json_object_set_new(document, "tests_running",
                        json_tests_running(status->open_runs, status->now));
    json_object_set_new(document, "tests_overdue", json_tests_overdue(status->overdue));
    return document;
}
