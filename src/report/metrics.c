/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sweep in Prometheus's text format. Metrics may be added; none changes its name or meaning. */
#include "report/report.h"

#include <string.h>

#include "util/text.h"

#define PREFIX "gpu_checker_"
#define LAST_COMPLETE "last_complete_sweep_timestamp_seconds"
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The metric whose samples are being written. */
typedef struct {
    GString *out;
    const char *name;
} Metric;

static Metric begin(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s gauge\n", name, help,
                           name);
    return (Metric){ out, name };
}

static void append_label_value(GString *out, const char *value)
{
    g_autofree char *clean = text_clean(value, G_MAXSIZE);

    for (const char *at = clean; *at; at++) {
        if (*at == '\\' || *at == '"')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
}

/* `labels` holds names and values in turn, or is NULL. */
static void add(Metric metric, const char *const *labels, double value)
{
    g_string_append(g_string_append(metric.out, PREFIX), metric.name);
    for (gsize i = 0; labels && labels[i]; i += 2) {
        g_string_append_printf(metric.out, "%c%s=\"", i == 0 ? '{' : ',', labels[i]);
        append_label_value(metric.out, labels[i + 1]);
        g_string_append(metric.out, labels[i + 2] ? "\"" : "\"}");
    }
    g_string_append_printf(metric.out, " %.15g\n", value);
}

static void render_sweep(const Metrics *metrics, GString *out)
{
    add(begin(out, "build_info", "Always 1, with the version of the program."),
        LABELS("version", PACKAGE_VERSION), 1);
    add(begin(out, LAST_COMPLETE, "When a sweep last judged the nodes, or 0."), NULL,
        (double)metrics->last_complete);
    add(begin(out, "last_sweep_timestamp_seconds", "When the latest sweep ended, complete or not."),
        NULL, (double)metrics->ended);
    add(begin(out, "last_sweep_duration_seconds", "How long the latest sweep took."), NULL,
        metrics->duration_s);
    add(begin(out, "last_sweep_success", "Whether the latest sweep did all of its work."), NULL,
        metrics->succeeded);
    if (metrics->undelivered >= 0)
        add(begin(out, "notices_undelivered", "Messages that still wait for delivery."), NULL,
            metrics->undelivered);
}

static void render_totals(const GPtrArray *cases, GString *out)
{
    Metric nodes = begin(out, "nodes", "Selected nodes, by their result.");
    ResultCounts counts = results_count(cases);
    guint over_cap = 0;

    FOR_EACH (const Case, c, cases)
        over_cap += c->decision.action == ACTION_OVER_CAP;
    for (int result = 0; result < RESULT_KINDS; result++)
        add(nodes, LABELS("result", result_names[result]), counts.of[result]);
    add(begin(out, "drains_held", "Faulty nodes that max_drained_nodes keeps from being drained."),
        NULL, over_cap);
}

static void add_count(Metric metric, const Case *c, int count)
{
    if (count >= 0)
        add(metric, LABELS("node", c->node->name), count);
}

/* How many of the first `before` findings have this finding's code and severity. */
static guint count_alike(const GPtrArray *findings, guint before, const Finding *finding)
{
    guint count = 0;

    for (guint i = 0; i < before; i++) {
        const Finding *other = findings->pdata[i];

        count += other->severity == finding->severity && g_str_equal(other->code, finding->code);
    }
    return count;
}

static void add_findings(Metric metric, const Case *c)
{
    const GPtrArray *findings = c->verdict ? c->verdict->findings : NULL;

    for (guint i = 0; findings && i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];

        if (count_alike(findings, i, finding) == 0)
            add(metric,
                LABELS("node", c->node->name, "code", finding->code, "severity",
                       severity_names[finding->severity]),
                count_alike(findings, findings->len, finding));
    }
}

static void render_nodes(const GPtrArray *cases, GString *out)
{
    Metric metric = begin(out, "node_result", "Always 1, with the node's result.");

    FOR_EACH (const Case, c, cases)
        add(metric, LABELS("node", c->node->name, "result", result_names[case_result(c)]), 1);
    metric = begin(out, "node_in_service", "Whether the node is neither drained, down nor failed.");
    FOR_EACH (const Case, c, cases)
        add_count(metric, c, !(c->node->state & NODE_OUT));
    metric = begin(out, "node_silenced", "1 for a node that is silenced.");
    FOR_EACH (const Case, c, cases) {
        if (c->silenced)
            add_count(metric, c, 1);
    }
    metric = begin(out, "node_gpus_expected", "GPUs and MIG devices that the node should have.");
    FOR_EACH (const Case, c, cases)
        add_count(metric, c, c->verdict ? c->verdict->expected : c->node->gpus);
    metric = begin(out, "node_gpus_found", "GPUs and MIG devices that the node showed.");
    FOR_EACH (const Case, c, cases)
        add_count(metric, c, c->verdict ? c->verdict->found : -1);
    metric = begin(out, "node_findings", "The node's findings, by code and severity.");
    FOR_EACH (const Case, c, cases)
        add_findings(metric, c);
}

static void render_incidents(const GPtrArray *incidents, GString *out)
{
    Metric metric = begin(out, "incident_start_timestamp_seconds", "When an open incident began.");

    FOR_EACH (const Incident, incident, incidents)
        add(metric, LABELS("node", incident->node, "code", incident->finding->code),
            (double)incident->opened);
    add(begin(out, "incidents_open", "Open incidents."), NULL, incidents->len);
}

/* The GPUs of one user under one account. */
typedef struct {
    const Workload *first;
    double held;
    double idle;
} Share;

static GPtrArray *sum_shares(const GPtrArray *workloads)
{
    g_autoptr(GHashTable) by_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *shares = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const Workload, workload, workloads) {
        if (workload->state != WORKLOAD_RUNNING || workload->shares)
            continue;
        g_autofree char *names = g_strconcat(workload->user, "\n", workload->account, NULL);
        Share *share = g_hash_table_lookup(by_names, names);
        if (!share) {
            share = g_new0(Share, 1);
            share->first = workload;
            g_hash_table_insert(by_names, g_steal_pointer(&names), share);
            g_ptr_array_add(shares, share);
        }
        share->held += workload_weigh(workload, FALSE);
        share->idle += workload_weigh(workload, TRUE);
    }
    return shares;
}

static void add_share(Metric metric, const Workload *first, double gpus)
{
    add(metric, LABELS("user", first->user, "account", text_or_empty(first->account)), gpus);
}

static void render_workloads(const GPtrArray *workloads, GString *out)
{
    g_autoptr(GPtrArray) shares = sum_shares(workloads);
    Metric metric = begin(out, "gpus_held", "GPUs that running jobs hold, by user and account.");

    FOR_EACH (const Share, share, shares)
        add_share(metric, share->first, share->held);
    metric = begin(out, "gpus_idle", "Those of them that are idle.");
    FOR_EACH (const Share, share, shares)
        add_share(metric, share->first, share->idle);
}

void metrics_render(const Metrics *metrics, GString *out)
{
    g_return_if_fail(metrics && out);
    render_sweep(metrics, out);
    if (metrics->incidents)
        render_incidents(metrics->incidents, out);
    if (metrics->cases) {
        render_totals(metrics->cases, out);
        render_nodes(metrics->cases, out);
    }
    if (metrics->workloads)
        render_workloads(metrics->workloads, out);
}

gint64 metrics_parse_last_complete(const char *text)
{
    static const char start[] = "\n" PREFIX LAST_COMPLETE " ";
    const char *line = strstr(text, start);
    gint64 time = line ? g_ascii_strtoll(line + strlen(start), NULL, 10) : 0;

    return MAX(time, 0);
}
