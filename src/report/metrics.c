/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sweep in Prometheus's text format. Metrics may be added; none changes its name or meaning. */
#include "report/report.h"

#include <string.h>

#include "model/settings.h"
#include "util/text.h"

#define PREFIX "gpu_checker_"
#define LAST_COMPLETE "last_complete_sweep_timestamp_seconds"
#define GIGA 1e9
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

/* The load tests and the nodes that the file is about, as sets of names. */
typedef struct {
    GHashTable *tests;
    GHashTable *nodes;
} Scope;

static gboolean is_in_scope(const Scope *scope, const char *node, const char *test)
{
    return g_hash_table_contains(scope->nodes, node) && g_hash_table_contains(scope->tests, test);
}

static void render_running(const Metrics *metrics, const Scope *scope, GString *out)
{
    Metric metric = begin(out, "tests_running", "Runs of the load test that have no result yet.");

    FOR_EACH (const LoadTest, test, metrics->tests) {
        guint count = 0;

        FOR_EACH (const TestRun, run, metrics->open_runs)
            count += run->result == RUN_RUNNING && g_str_equal(run->test, test->name) &&
                     g_hash_table_contains(scope->nodes, run->node);
        add(metric, LABELS("test", test->name), count);
    }
}

static void render_overdue(const Metrics *metrics, const Scope *scope, GString *out)
{
    Metric metric = begin(out, "tests_overdue", "Nodes on which the load test is overdue.");

    FOR_EACH (const LoadTest, test, metrics->tests) {
        guint count = 0;

        FOR_EACH (const OverdueTest, one, metrics->overdue)
            count += g_str_equal(one->test, test->name) &&
                     g_hash_table_contains(scope->nodes, one->node);
        add(metric, LABELS("test", test->name), count);
    }
}

/* Of a run with a result and an unknown one, only the later counts here. */
static void render_last_runs(const GPtrArray *runs, const Scope *scope, GString *out)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) last = g_ptr_array_new();

    for (guint i = runs->len; i-- > 0;) {
        TestRun *run = runs->pdata[i];

        if (is_in_scope(scope, run->node, run->test) &&
            g_hash_table_add(seen, g_strconcat(run->node, "\n", run->test, NULL)))
            g_ptr_array_add(last, run);
    }
    Metric metric = begin(out, "test_last_run_timestamp_seconds",
                          "When the load test's latest run on the node ended.");
    FOR_EACH (const TestRun, run, last)
        add(metric, LABELS("node", run->node, "test", run->test), (double)run->ended);
    metric = begin(out, "test_last_result", "Always 1, with the result of that run.");
    FOR_EACH (const TestRun, run, last)
        add(metric,
            LABELS("node", run->node, "test", run->test, "result", run_result_names[run->result]),
            1);
}

/* Two GPUs that a node did not tell apart would repeat a series, which spoils the whole file. */
static gboolean repeats_earlier(const GPtrArray *gpus, guint place)
{
    const GpuId *id = &((const TestedGpu *)gpus->pdata[place])->id;

    for (guint i = 0; i < place; i++) {
        const GpuId *other = &((const TestedGpu *)gpus->pdata[i])->id;

        if (g_str_equal(text_or_empty(id->pci), text_or_empty(other->pci)) &&
            g_str_equal(text_or_empty(id->uuid), text_or_empty(other->uuid)))
            return TRUE;
    }
    return FALSE;
}

static void add_speeds(Metric metric, const GPtrArray *runs, const Scope *scope, Measure measure)
{
    /* Computing has a metric of its own, so its labels end before this one. */
    const char *measure_label = measure == MEASURE_COMPUTE ? NULL : "measure";

    FOR_EACH (const TestRun, run, runs) {
        if (!is_in_scope(scope, run->node, run->test))
            continue;
        for (guint i = 0; i < run->gpus->len; i++) {
            const TestedGpu *gpu = run->gpus->pdata[i];

            if (gpu->speeds[measure] >= 0 && !repeats_earlier(run->gpus, i))
                add(metric,
                    LABELS("node", run->node, "test", run->test, "pci", gpu->id.pci, "uuid",
                           gpu->id.uuid, "serial", gpu->id.serial, measure_label,
                           measures[measure].name),
                    gpu->speeds[measure] * GIGA);
        }
    }
}

static void render_speeds(const GPtrArray *runs, const Scope *scope, GString *out)
{
    Metric metric = begin(out, "test_compute_operations_per_second",
                          "The GPU's latest speed at matrix products.");

    add_speeds(metric, runs, scope, MEASURE_COMPUTE);
    metric = begin(out, "test_bandwidth_bytes_per_second", "The GPU's latest speeds at copying.");
    for (Measure measure = MEASURE_TO_GPU; measure < MEASURE_COUNT; measure++)
        add_speeds(metric, runs, scope, measure);
}

static void render_tests(const Metrics *metrics, GString *out)
{
    g_autoptr(GHashTable) tests = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    Scope scope = { tests, nodes };

    FOR_EACH (const LoadTest, test, metrics->tests)
        g_hash_table_add(tests, test->name);
    FOR_EACH (const Case, c, metrics->cases)
        g_hash_table_add(nodes, c->node->name);
    if (metrics->open_runs)
        render_running(metrics, &scope, out);
    if (metrics->overdue)
        render_overdue(metrics, &scope, out);
    if (metrics->latest_runs) {
        render_last_runs(metrics->latest_runs, &scope, out);
        render_speeds(metrics->latest_runs, &scope, out);
    }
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
    if (metrics->cases && metrics->tests && metrics->tests->len > 0)
        render_tests(metrics, out);
}

gint64 metrics_parse_last_complete(const char *text)
{
    static const char start[] = "\n" PREFIX LAST_COMPLETE " ";
    const char *line = strstr(text, start);
    gint64 time = line ? g_ascii_strtoll(line + strlen(start), NULL, 10) : 0;

    return MAX(time, 0);
}
