/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up the store's sums by user, account, partition or namespace, and shows them. */
#include "usage/private.h"

#include <unistd.h>

#include "report/json.h"
#include "util/text.h"

const char *const waste_kinds[] = { [WASTE_BY_USER] = "user",
                                    [WASTE_BY_ACCOUNT] = "account",
                                    [WASTE_BY_PARTITION] = "partition",
                                    [WASTE_BY_NAMESPACE] = "namespace",
                                    NULL };

static const char *name_of(const Waste *waste, WasteKind by)
{
    if (by == WASTE_BY_ACCOUNT)
        return waste->account;
    return by == WASTE_BY_PARTITION ? waste->partition : waste->user;
}

static void add_to(WasteRow *row, const Waste *waste)
{
    account_add(&row->sum, &waste->sum);
    mean_add(&row->use, (Mean){ waste->measured_s, waste->sum.use.sum }, 1);
}

static void row_free(gpointer row)
{
    g_free(((WasteRow *)row)->name);
    g_free(row);
}

static int compare_rows(gconstpointer one, gconstpointer other)
{
    const WasteRow *first = *(WasteRow *const *)one;
    const WasteRow *second = *(WasteRow *const *)other;
    int order = (first->sum.idle_s < second->sum.idle_s) - (first->sum.idle_s > second->sum.idle_s);

    return order ? order : g_strcmp0(first->name, second->name);
}

static void add_sums(WasteReport *report, const GPtrArray *sums, const char *names)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const Waste, waste, sums) {
        const char *name = name_of(waste, report->by);
        WasteRow *row = g_hash_table_lookup(by_name, text_or_empty(name));

        if (waste->is_namespace != (report->by == WASTE_BY_NAMESPACE) || waste->sum.held_s <= 0 ||
            (names && !text_list_has(names, waste->user)))
            continue;
        if (!row) {
            row = g_new0(WasteRow, 1);
            row->name = g_strdup(name);
            g_hash_table_insert(by_name, (char *)text_or_empty(name), row);
            g_ptr_array_add(report->rows, row);
        }
        add_to(row, waste);
        add_to(&report->total, waste);
    }
    g_ptr_array_sort(report->rows, compare_rows);
}

WasteReport *waste_load(const Settings *settings, const UsageFilter *filter, WasteKind by,
                        gint64 since, gint64 until, gint64 now, GError **error)
{
    gint64 from = MAX(since, 0) / HOUR_S * HOUR_S;
    gint64 to = MAX(until / HOUR_S * HOUR_S, from + HOUR_S);
    g_autoptr(Store) store = store_open(settings->misc.state_dir, STORE_READ, error);
    g_autoptr(GPtrArray) sums =
        store ? store_load_waste(store, from, until ? to : G_MAXINT64, error) : NULL;

    if (!store && geteuid() != 0)
        g_prefix_error(error, "--waste needs the store, which ordinary users cannot read: ");
    if (!sums)
        return NULL;
    WasteReport *report = g_new0(WasteReport, 1);
    report->by = by;
    report->since = from;
    report->until = until ? MIN(to, now) : now;
    report->rows = g_ptr_array_new_with_free_func(row_free);
    add_sums(report, sums, filter->users ? filter->users : filter->ns);
    return report;
}

void waste_report_free(WasteReport *report)
{
    g_ptr_array_unref(report->rows);
    g_free(report);
}

static double share(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : NAN;
}

static void add_row(Table *table, const char *name, const WasteRow *row)
{
    table_add_or_dash(table, name);
    table_addf(table, "%.1f", row->sum.idle_s / HOUR_S);
    table_addf(table, "%.1f", row->sum.held_s / HOUR_S);
    cell_percent(table, share(row->sum.use.seconds, row->sum.held_s));
    cell_percent(table, share(row->sum.idle_s, row->sum.use.seconds));
    cell_percent(table, mean_percent(row->use));
}

void waste_report_table(const WasteReport *report, GString *out)
{
    g_autofree char *kind = g_ascii_strup(waste_kinds[report->by], -1);
    g_autofree char *headings = g_strconcat(
        kind, "\t>IDLE GPU-HOURS\t>ALLOCATED GPU-HOURS\t>SAMPLED\t>IDLE WHEN SAMPLED\t>MEAN USE",
        NULL);
    g_autofree char *since = format_time(report->since);
    g_autofree char *until = format_time(report->until);
    g_autoptr(Table) table = table_new(headings);

    FOR_EACH (const WasteRow, row, report->rows)
        add_row(table, row->name, row);
    if (report->rows->len > 0)
        add_row(table, "Total", &report->total);
    table_render(table, FALSE, out);
    if (report->rows->len == 0 && report->by == WASTE_BY_NAMESPACE)
        g_string_append(out, "No pod was recorded in that time; see --record.\n");
    else if (report->rows->len == 0)
        g_string_append(out, "No sweep has seen a GPU job in that time.\n");
    g_string_append_printf(out, "From %s to %s.\n", since, until);
}

static json_t *json_row(json_t *object, const WasteRow *row)
{
    const Account *sum = &row->sum;

    json_object_set_new(object, "idle_gpu_hours", json_real(sum->idle_s / HOUR_S));
    json_object_set_new(object, "held_gpu_hours", json_real(sum->held_s / HOUR_S));
    json_object_set_new(object, "sampled_gpu_hours", json_real(sum->use.seconds / HOUR_S));
    json_object_set_new(object, "sampled_percent",
                        json_percent(share(sum->use.seconds, sum->held_s)));
    json_object_set_new(object, "mean_percent", json_percent(mean_percent(row->use)));
    return object;
}

json_t *waste_report_json(const WasteReport *report)
{
    const char *kind = waste_kinds[report->by];
    g_autofree char *plural = g_strconcat(kind, "s", NULL);
    json_t *list = json_array();
    json_t *document = json_document(plural, list);

    FOR_EACH (const WasteRow, row, report->rows)
        json_array_append_new(list, json_row(json_pack("{so}", kind, json_text(row->name)), row));
    json_object_set_new(document, "total", json_row(json_object(), &report->total));
    json_object_set_new(document, "since", json_integer(report->since));
    json_object_set_new(document, "until", json_integer(report->until));
    return document;
}
