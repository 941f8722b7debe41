/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is known of a node, as "check -v" prints it. Notices quote the findings likewise. */
#include "report/report.h"

#include "report/table.h"
#include "util/format.h"
#include "util/text.h"

char *verbose_identity(const GpuId *gpu)
{
    if (!gpu->serial)
        return g_strdup(gpu->uuid ? gpu->uuid : "");
    return g_strconcat("serial ", gpu->serial, gpu->uuid ? ", " : NULL, gpu->uuid, NULL);
}

void verbose_finding(const Finding *finding, GString *out)
{
    g_autofree char *identity = verbose_identity(&finding->gpu);
    g_auto(GStrv) lines = text_split(finding->evidence ? finding->evidence : "", "\n");

    g_string_append_printf(out, "  %s %s: %s\n", severity_name(finding->severity), finding->code,
                           finding->message);
    if (*identity)
        g_string_append_printf(out, "    GPU: %s\n", identity);
    for (char **line = lines; *line; line++)
        g_string_append_printf(out, "    | %s\n", *line);
}

static void add_reading(Table *table, int value, const char *unit)
{
    if (value < 0)
        table_add(table, "-");
    else
        table_addf(table, "%d%s", value, unit);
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

    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        add_reading(table, gpu->id.index, "");
        table_add_or_dash(table, gpu->id.pci);
        table_add(table, states[gpu->state].name);
        table_tint(table, states[gpu->state].tint);
        table_add_or_dash(table, gpu->model);
        add_reading(table, gpu->temperature_c, " C");
        add_reading(table, gpu->utilization_percent, "%");
        add_reading(table, gpu->links_up, "");
        add_reading(table, gpu->mig_devices > 0 ? gpu->mig_devices : -1, "");
        table_add_or_dash(table, gpu->id.serial);
        table_add_or_dash(table, gpu->id.uuid);
    }
    if (!table_is_empty(table))
        g_string_append_c(out, '\n');
    table_render(table, colour, out);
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
        table_add(table, outcome_name(rule->outcome));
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

    g_string_append_printf(out, "%s: %s: %s\n", name, result_name(case_result(c)), detail);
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
        render_rules(c->verdict, colour, out);
    }
}

void verbose_render(const GPtrArray *cases, gboolean colour, GString *out)
{
    g_return_if_fail(cases && out);

    for (guint i = 0; i < cases->len; i++) {
        render_case(cases->pdata[i], colour, out);
        g_string_append(out, "\n\n");
    }
}
