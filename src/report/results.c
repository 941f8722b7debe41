/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The results of a sweep or a check in words, for a terminal, a log or a notice. */
#include "report/report.h"

#include "report/table.h"
#include "util/text.h"

enum { DETAIL_LIMIT = 160 };

/* The nodes that have the same result, detail and action. */
typedef struct {
    Result result;
    char *detail;
    char *action;
    GPtrArray *names;
} Row;

static char *describe_findings(const Verdict *verdict, Severity severity)
{
    const Finding *first = verdict_first(verdict, severity);
    g_autofree char *shown =
        text_clean(first->summary ? first->summary : first->message, DETAIL_LIMIT);
    int others = -1;

    FOR_EACH (const Finding, finding, verdict->findings)
        others += finding->severity == severity;
    return others ? g_strdup_printf("%s (and %d more)", shown, others) : g_steal_pointer(&shown);
}

static char *describe_faults(const Case *c)
{
    g_autofree char *faults = describe_findings(c->verdict, SEVERITY_FAULT);

    if (!c->doubt)
        return g_steal_pointer(&faults);
    return g_strdup_printf("%s, not confirmed: the probe before showed %s", faults, c->doubt);
}

char *results_detail(const Case *c)
{
    g_return_val_if_fail(c, NULL);
    switch (case_result(c)) {
    case RESULT_SKIPPED:
        return g_strdup(c->skipped);
    case RESULT_FAULTY:
        return describe_faults(c);
    case RESULT_WARNING:
        return describe_findings(c->verdict, SEVERITY_WARNING);
    case RESULT_UNKNOWN:
        if (c->doubt)
            return g_strdup_printf("%s, not confirmed: %s", c->doubt, c->verdict->unknown);
        return g_strdup(c->verdict->unknown);
    case RESULT_OK:
        break;
    }
    if (c->doubt)
        return g_strdup_printf("%s in the first probe, but not in the second", c->doubt);
    return g_strdup_printf("%d GPU%s found%s", c->verdict->found, text_plural(c->verdict->found),
                           c->verdict->expected < 0 ? ", and the expected count is not known" : "");
}

char *results_action(const Case *c)
{
    const char *name = action_names[c->decision.action];

    if (name && c->decision.why && c->decision.action == ACTION_FAILED)
        return g_strdup(c->decision.why);
    if (name && c->decision.why)
        return g_strdup_printf("%s: %s", name, c->decision.why);
    return g_strdup(text_or_empty(name));
}

ResultCounts results_count(const GPtrArray *cases)
{
    ResultCounts counts = { 0 };

    g_return_val_if_fail(cases, counts);
    FOR_EACH (const Case, c, cases)
        counts.of[case_result(c)]++;
    return counts;
}

char *results_summary(const GPtrArray *cases)
{
    g_return_val_if_fail(cases, NULL);
    ResultCounts counts = results_count(cases);

    return g_strdup_printf("%u node%s: %u ok, %u warning, %u faulty, %u unknown, %u skipped",
                           cases->len, text_plural(cases->len), counts.of[RESULT_OK],
                           counts.of[RESULT_WARNING], counts.of[RESULT_FAULTY],
                           counts.of[RESULT_UNKNOWN], counts.of[RESULT_SKIPPED]);
}

static void row_free(gpointer data)
{
    Row *row = data;

    g_free(row->detail);
    g_free(row->action);
    g_ptr_array_unref(row->names);
    g_free(row);
}

static GPtrArray *gather_rows(const GPtrArray *cases, gboolean all)
{
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);

    FOR_EACH (const Case, c, cases) {
        g_autofree char *detail = results_detail(c);
        g_autofree char *action = results_action(c);
        g_autofree char *key = g_strdup_printf("%d\t%s\t%s", case_result(c), detail, action);
        Row *row = g_hash_table_lookup(by_text, key);

        if (!all && case_result(c) == RESULT_OK && !*action && !c->doubt)
            continue;
        if (!row) {
            row = g_new(Row, 1);
            *row = (Row){ case_result(c), g_steal_pointer(&detail), g_steal_pointer(&action),
                          g_ptr_array_new() };
            g_ptr_array_add(rows, row);
            g_hash_table_insert(by_text, g_steal_pointer(&key), row);
        }
        g_ptr_array_add(row->names, c->node->name);
    }
    return rows;
}

void results_table(const GPtrArray *cases, gboolean all, gboolean colour, FoldFunc fold,
                   GString *out)
{
    g_return_if_fail(cases && fold && out);
    static const struct {
        const char *name;
        Result result;
        Tint tint;
    } worst_first[] = {
        { "FAULTY", RESULT_FAULTY, TINT_BAD },       { "warning", RESULT_WARNING, TINT_WARNING },
        { "unknown", RESULT_UNKNOWN, TINT_WARNING }, { "ok", RESULT_OK, TINT_GOOD },
        { "skipped", RESULT_SKIPPED, TINT_FAINT },
    };
    gboolean acted = FALSE;

    g_autoptr(GPtrArray) rows = gather_rows(cases, all);
    FOR_EACH (const Row, row, rows)
        acted |= *row->action != '\0';
    g_autoptr(Table) table =
        table_new(acted ? "NODE\tRESULT\tDETAIL\tACTION" : "NODE\tRESULT\tDETAIL");
    for (gsize rank = 0; rank < G_N_ELEMENTS(worst_first); rank++) {
        FOR_EACH (const Row, row, rows) {
            if (row->result != worst_first[rank].result)
                continue;
            g_autofree char *folded = fold(row->names);
            table_take(table, text_clean(folded, G_MAXSIZE));
            table_add(table, worst_first[rank].name);
            table_tint(table, worst_first[rank].tint);
            table_add(table, row->detail);
            if (acted)
                table_add(table, row->action);
        }
    }
    table_render(table, colour, out);
}

void results_changes(const GPtrArray *cases, GString *out)
{
    g_return_if_fail(cases && out);
    FOR_EACH (const Case, c, cases) {
        if (c->silenced)
            continue;
        FOR_EACH (const Event, event, c->events) {
            g_autofree char *line = event_headline(event);

            if (!event->is_muted)
                g_string_append_printf(out, "%s\n", line);
        }
    }
}

/* All that is known of a node, as "check -v" prints it */

char *verbose_identity(const GpuId *gpu)
{
    if (!gpu->serial)
        return g_strdup(text_or_empty(gpu->uuid));
    return g_strconcat("serial ", gpu->serial, gpu->uuid ? ", " : NULL, gpu->uuid, NULL);
}

char *verbose_cause(const char *cause, const Part *part)
{
    return part->name ? g_strdup_printf("%s (%s)", cause, part->name) : g_strdup(cause);
}

void verbose_finding(const Finding *finding, GString *out)
{
    g_autofree char *identity = verbose_identity(&finding->gpu);
    g_auto(GStrv) lines = text_split(text_or_empty(finding->evidence), "\n");

    g_string_append_printf(out, "  %s %s: %s\n", severity_names[finding->severity], finding->code,
                           finding->message);
    if (*identity)
        g_string_append_printf(out, "    GPU: %s\n", identity);
    for (char **line = lines; *line; line++)
        g_string_append_printf(out, "    | %s\n", *line);
}

void verbose_notes(const GPtrArray *notes, GString *out)
{
    FOR_EACH (const Note, note, notes) {
        g_autofree char *when = format_time(note->time);

        g_string_append_printf(out, "  Note by %s, %s: %s\n", note->by, when, note->text);
    }
}

static void add_reading(Table *table, int value, const char *unit)
{
    if (value < 0)
        table_add(table, "-");
    else
        table_addf(table, "%d%s", value, unit);
}

static void add_gpu(Table *table, const Gpu *gpu, const char *state, Tint tint)
{
    add_reading(table, gpu->id.index, "");
    table_add_or_dash(table, gpu->id.pci);
    table_add(table, state);
    table_tint(table, tint);
    table_add_or_dash(table, gpu->model);
    add_reading(table, gpu->temperature_c, " C");
    add_reading(table, gpu->utilization_percent, "%");
    add_reading(table, gpu->links_up, "");
    add_reading(table, gpu->mig_devices > 0 ? gpu->mig_devices : -1, "");
    table_add_or_dash(table, gpu->id.serial);
    table_add_or_dash(table, gpu->id.uuid);
}

static void render_gpus(const Snapshot *snapshot, gboolean colour, GString *out)
{
    static const struct {
        const char *name;
        Tint tint;
    } states[] = {
        [GPU_UNREAD] = { "not read", TINT_NONE },        [GPU_READ] = { "answers", TINT_NONE },
        [GPU_NEEDS_RESET] = { "needs reset", TINT_BAD }, [GPU_SILENT] = { "no answer", TINT_BAD },
        [GPU_UNREACHABLE] = { "lost", TINT_BAD },
    };
    g_autoptr(Table) table =
        table_new(">GPU\tPCI\tSTATE\tMODEL\t>TEMP\t>LOAD\t>NVLINKS\t>MIG\tSERIAL\tUUID");

    FOR_EACH (const Gpu, gpu, snapshot->gpus)
        add_gpu(table, gpu, states[gpu->state].name, states[gpu->state].tint);
    FOR_EACH (const Gpu, gpu, snapshot->ignored)
        add_gpu(table, gpu, "ignored", TINT_FAINT);
    table_render_below(table, colour, out);
}

static void render_ports(const Snapshot *snapshot, gboolean colour, GString *out)
{
    g_autoptr(Table) table = table_new("PORT\tPCI\tLINK LAYER\tSTATE\t>GBIT/S\tFABRIC");

    FOR_EACH (const Port, port, snapshot->ports) {
        table_add(table, port->id.name);
        table_add_or_dash(table, port->id.pci);
        table_add(table, link_layer_names[port->layer]);
        table_add(table, port_state_names[port->state]);
        if (port->state != PORT_UP)
            table_tint(table, port->is_fabric ? TINT_BAD : TINT_FAINT);
        if (port->rate_mbps < 0)
            table_add(table, "-");
        else
            table_addf(table, "%g", port->rate_mbps / 1000.0);
        table_add(table, port->is_fabric ? "yes" : "no");
    }
    table_render_below(table, colour, out);
}

static void render_rules(const Verdict *verdict, gboolean colour, GString *out)
{
    static const Tint tints[] = {
        [OUTCOME_UNKNOWN] = TINT_FAINT, [OUTCOME_PASS] = TINT_GOOD, [OUTCOME_FAIL] = TINT_BAD
    };
    g_autoptr(Table) table = table_new("RULE\tOUTCOME\tDETAIL");

    for (guint i = 0; i < verdict->outcomes->len; i++) {
        const RuleOutcome *rule = &g_array_index(verdict->outcomes, RuleOutcome, i);
        const Finding *finding = verdict_find(verdict, rule->code, SEVERITY_NOTE);

        table_add(table, rule->code);
        table_add(table, outcome_names[rule->outcome]);
        table_tint(table, tints[rule->outcome]);
        table_add(table, finding && !rule->detail ? finding->cause : rule->detail);
    }
    g_string_append_c(out, '\n');
    table_render(table, colour, out);
}

static void render_case(const Case *c, gboolean colour, GString *out)
{
    g_autofree char *name = text_clean(c->node->name, G_MAXSIZE);
    g_autofree char *detail = results_detail(c);

    g_string_append_printf(out, "%s: %s: %s\n", name, result_names[case_result(c)], detail);
    if (c->verdict && c->reached) {
        const char *driver = c->snapshot->driver_version;
        g_autofree char *uptime = NULL;

        if (c->snapshot->uptime_s >= 0)
            uptime = format_span((gint64)c->snapshot->uptime_s);
        g_string_append_printf(out, "  driver %s, up %s\n", driver ? driver : "-",
                               uptime ? uptime : "-");
    }
    for (guint i = 0; c->verdict && i < c->verdict->findings->len; i++)
        verbose_finding(c->verdict->findings->pdata[i], out);
    if (c->verdict && c->reached) {
        render_gpus(c->snapshot, colour, out);
        render_ports(c->snapshot, colour, out);
        render_rules(c->verdict, colour, out);
    }
}

void verbose_render(const GPtrArray *cases, gboolean colour, GString *out)
{
    g_return_if_fail(cases && out);
    FOR_EACH (const Case, c, cases) {
        render_case(c, colour, out);
        g_string_append(out, "\n\n");
    }
}
