/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shows how well workloads use their GPUs, as tables or as JSON. The words here are in the JSON. */
#include "usage/private.h"

#include <math.h>

#include "report/json.h"
#include "util/format.h"
#include "util/text.h"

#define HOUR_S 3600.0

static const char *const use_names[] = {
    [USE_UNKNOWN] = "unknown", [USE_BUSY] = "busy", [USE_IDLE] = "idle"
};

static const char *const reason_texts[] = {
    [WHY_NONE] = NULL,
    [WHY_NO_PROCESS] = "no process",
    [WHY_RECENT_WORK] = "at work just now",
    [WHY_TOO_YOUNG] = "younger than the window",
    [WHY_NOT_HELD] = "beyond those that it holds",
    [WHY_FAULTY] = "a GPU is faulty",
    [WHY_NO_SAMPLES] = "no samples",
    [WHY_FEW_SAMPLES] = "too few samples",
    [WHY_BLANK_SAMPLE] = "a sample has no figure",
    [WHY_MIG] = "MIG has no utilisation figure",
    [WHY_NO_ANSWER] = "Prometheus gave no answer",
    [WHY_WARNING] = "Prometheus gave a warning",
    [WHY_NO_SERIES] = "Prometheus has no figures",
    [WHY_NO_METRICS] = "no GPU metrics",
    [WHY_POD_NOT_NAMED] = "no series names the pod",
};

static const char *const mail_names[] = {
    [OWNER_MAIL_NONE] = NULL,
    [OWNER_MAIL_QUEUED] = "queued",
    [OWNER_MAIL_DRY_RUN] = "would mail",
    [OWNER_MAIL_SENT_BEFORE] = "told already",
    [OWNER_MAIL_EXEMPT] = "exempt",
    [OWNER_MAIL_NO_ADDRESS] = "no address",
    [OWNER_MAIL_FAILED] = "failed",
};

static const Tint tints[] = {
    [USE_UNKNOWN] = TINT_FAINT, [USE_BUSY] = TINT_GOOD, [USE_IDLE] = TINT_WARNING
};

const char *jobs_report_noun(const Workload *workload)
{
    return workload_is_pod(workload) ? "pod" : "job";
}

static int count_gpus(const Workload *workload)
{
    int count = 0;

    for (guint i = 0; i < workload->holdings->len; i++)
        count += ((const Holding *)workload->holdings->pdata[i])->count;
    return count;
}

/* Why the GPU has its verdict, where the readings do not show it; or NULL. */
static const char *describe_reason(const GpuUse *gpu)
{
    if (gpu->why == WHY_NONE && !gpu->id.uuid)
        return reason_texts[WHY_NO_PROCESS];
    return reason_texts[gpu->why];
}

static void add_gpu(Table *table, const Holding *holding, const GpuUse *gpu, gboolean brief)
{
    const char *reason = describe_reason(gpu);

    table_add(table, holding->node);
    cells_add_gpu(table, gpu->id.index, gpu->mig_index);
    if (!brief)
        cells_add_percent(table, gpu->latest.percent);
    cells_add_percent(table, gpu->mean_percent);
    if (brief)
        cells_add_number(table, gpu->memory_used_mib);
    else
        cells_add_memory(table, gpu->memory_used_mib, gpu->memory_total_mib);
    table_addf(table, "%s%s%s", use_names[gpu->use], reason ? ": " : "", reason ? reason : "");
    table_tint(table, tints[gpu->use]);
}

/* Each row names its workload, so that grep and sort work. */
static void add_workload(Table *table, const Workload *workload, gint64 now, gboolean brief,
                         gboolean mail)
{
    g_autofree char *age = format_span(now - workload->started);
    int gpus = count_gpus(workload);

    for (guint i = 0; i < workload->holdings->len; i++) {
        const Holding *holding = workload->holdings->pdata[i];

        for (guint j = 0; j < holding_size(holding); j++) {
            table_add(table, workload->handle ? workload->handle : workload->id);
            if (!brief) {
                cells_add_text(table, workload_is_pod(workload) ? workload->owner : workload->user);
                cells_add_number(table, gpus);
            }
            table_add(table, age);
            add_gpu(table, holding, holding_gpu(holding, j), brief);
            if (mail)
                table_add(table, i + j == 0 ? mail_names[workload->mail] : NULL);
        }
    }
}

void jobs_report_for_owner(const GPtrArray *workloads, gint64 now, GString *out)
{
    g_autofree char *noun = g_ascii_strup(jobs_report_noun(workloads->pdata[0]), -1);
    g_autofree char *headings = g_strconcat(noun, "\t>AGE\tNODE\tGPU\t>MEAN\t>MIB\tUSE", NULL);
    g_autoptr(Table) table = table_new(headings);

    for (guint i = 0; i < workloads->len; i++)
        add_workload(table, workloads->pdata[i], now, TRUE, FALSE);
    table_render(table, FALSE, out);
}

static gboolean is_shown(const Workload *workload, gboolean idle_only)
{
    return !idle_only || workload->use == USE_IDLE;
}

static void append_table(const JobList *list, gboolean idle_only, gboolean colour, GString *out)
{
    const GPtrArray *workloads = list->workloads;
    g_autofree char *headings = NULL;
    g_autoptr(Table) table = NULL;
    gboolean mail = FALSE;

    for (guint i = 0; i < workloads->len; i++)
        mail |= ((const Workload *)workloads->pdata[i])->mail != OWNER_MAIL_NONE;
    headings = g_strconcat(workload_is_pod(workloads->pdata[0]) ? "POD\tOWNER" : "JOB\tUSER",
                           "\t>GPUS\t>AGE\tNODE\tGPU\t>NOW\t>MEAN\t>MEMORY (MIB)\t\tUSE",
                           mail ? "\tMAIL" : "", NULL);
    table = table_new(headings);
    for (guint i = 0; i < workloads->len; i++) {
        if (is_shown(workloads->pdata[i], idle_only))
            add_workload(table, workloads->pdata[i], list->now, FALSE, mail);
    }
    table_render(table, colour, out);
}

static void append_counts(const GPtrArray *workloads, GString *out)
{
    guint counts[USE_IDLE + 1] = { 0 };

    for (guint i = 0; i < workloads->len; i++)
        counts[((const Workload *)workloads->pdata[i])->use]++;
    g_string_append_printf(out, "%u %s%s: %u busy, %u idle, %u unknown", workloads->len,
                           jobs_report_noun(workloads->pdata[0]), text_plural(workloads->len),
                           counts[USE_BUSY], counts[USE_IDLE], counts[USE_UNKNOWN]);
}

void jobs_report_table(const JobList *list, gboolean idle_only, int window_s, gboolean colour,
                       GString *out)
{
    g_autofree char *window = format_span(window_s);

    if (list->workloads->len > 0) {
        append_table(list, idle_only, colour, out);
        append_counts(list->workloads, out);
    } else {
        g_string_append(out, "Nothing holds a GPU");
    }
    g_string_append_printf(out, " (window %s, from %s)\n", window, list->source);
}

void jobs_report_messages(const JobList *list, GString *out)
{
    g_return_if_fail(list->messages);

    FOR_EACH (const Message, message, list->messages) {
        g_autofree char *to = g_strjoinv(", ", message->to);
        g_autofree char *cc = g_strjoinv(", ", message->cc);

        g_string_append_printf(out, "\nTo: %s\n", to);
        if (*cc)
            g_string_append_printf(out, "Cc: %s\n", cc);
        g_string_append_printf(out, "Subject: %s\n\n%s", message->subject, message->body);
    }
}

static json_t *json_percent(double percent)
{
    return isfinite(percent) && percent >= 0 ? json_real(percent) : json_null();
}

static json_t *json_gpu(const Holding *holding, const GpuUse *gpu)
{
    json_t *object = json_device(&gpu->id, gpu->model, gpu->mig_index);

    json_object_set_new(object, "node", json_text(holding->node));
    json_object_set_new(object, "utilization_percent", json_percent(gpu->latest.percent));
    json_object_set_new(object, "mean_percent", json_percent(gpu->mean_percent));
    json_object_set_new(object, "memory_used_mib", json_reading(gpu->memory_used_mib));
    json_object_set_new(object, "memory_total_mib", json_reading(gpu->memory_total_mib));
    json_object_set_new(object, "verdict", json_string(use_names[gpu->use]));
    json_object_set_new(object, "why", json_text(describe_reason(gpu)));
    return object;
}

static json_t *json_workload(const Workload *workload)
{
    json_t *gpus = json_array();

    FOR_EACH (const Holding, holding, workload->holdings) {
        for (guint j = 0; j < holding_size(holding); j++)
            json_array_append_new(gpus, json_gpu(holding, holding_gpu(holding, j)));
    }
    return json_pack("{ss so so so so so so so si ss so so so}", "kind", workload->kind, "id",
                     json_text(workload->id), "user", json_text(workload->user), "owner",
                     json_text(workload->owner), "account", json_text(workload->account), "qos",
                     json_text(workload->qos), "partition", json_text(workload->partition),
                     "started", json_time(workload->started), "gpus_held", count_gpus(workload),
                     "verdict", use_names[workload->use], "why",
                     json_text(reason_texts[workload->why]), "mail",
                     json_text(mail_names[workload->mail]), "gpus", gpus);
}

json_t *jobs_report_json(const JobList *list, gboolean idle_only)
{
    json_t *workloads = json_array();

    for (guint i = 0; i < list->workloads->len; i++) {
        if (is_shown(list->workloads->pdata[i], idle_only))
            json_array_append_new(workloads, json_workload(list->workloads->pdata[i]));
    }
    return json_document("workloads", workloads);
}

static double share(gint64 part, gint64 whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : NAN;
}

void jobs_report_waste(const GPtrArray *sums, GString *out)
{
    g_autoptr(Table) table =
        table_new("USER\t>IDLE GPU-HOURS\t>HELD GPU-HOURS\t>SAMPLED\t>IDLE WHEN SAMPLED");

    FOR_EACH (const Waste, waste, sums) {
        table_add(table, waste->user);
        table_addf(table, "%.1f", (double)waste->idle_s / HOUR_S);
        table_addf(table, "%.1f", (double)waste->held_s / HOUR_S);
        cells_add_percent(table, share(waste->sampled_s, waste->held_s));
        cells_add_percent(table, share(waste->idle_s, waste->sampled_s));
    }
    table_render(table, FALSE, out);
    if (sums->len == 0)
        g_string_append(out, "No sweep has seen a GPU job in that time.\n");
}

json_t *jobs_report_waste_json(const GPtrArray *sums)
{
    json_t *list = json_array();

    FOR_EACH (const Waste, waste, sums)
        json_array_append_new(
            list, json_pack("{so sf sf sf so}", "user", json_text(waste->user), "idle_gpu_hours",
                            (double)waste->idle_s / HOUR_S, "held_gpu_hours",
                            (double)waste->held_s / HOUR_S, "sampled_gpu_hours",
                            (double)waste->sampled_s / HOUR_S, "sampled_percent",
                            json_percent(share(waste->sampled_s, waste->held_s))));
    return json_document("users", list);
}
