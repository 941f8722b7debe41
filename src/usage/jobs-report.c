/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/jobs-report.h"

#include <math.h>

#include "report/json.h"
#include "usage/bar.h"
#include "util/format.h"
#include "util/text.h"

#define HOUR_S 3600.0

static const Tint tints[] = {
    [USE_UNKNOWN] = TINT_FAINT, [USE_BUSY] = TINT_GOOD, [USE_IDLE] = TINT_WARNING
};

const char *workloads_noun(const Workload *workload)
{
    return g_str_equal(workload->kind, WORKLOAD_SLURM_JOB) ? "job" : workload->kind;
}

static int count_gpus(const Workload *workload)
{
    int count = 0;

    for (guint i = 0; i < workload->holdings->len; i++)
        count += ((const Holding *)workload->holdings->pdata[i])->count;
    return count;
}

/* Why it has that verdict, where the figures do not say; or NULL. */
static const char *remark_on(const GpuUse *gpu)
{
    return gpu->why || gpu->id.uuid ? gpu->why : "no process";
}

static void add_gpu(Table *table, const Holding *holding, const GpuUse *gpu, gboolean brief)
{
    const char *remark = remark_on(gpu);

    table_add(table, holding->node);
    gauge_add_gpu(table, gpu->id.index, gpu->mig_index);
    if (!brief)
        gauge_add_percent(table, gpu->latest.percent);
    gauge_add_percent(table, gpu->mean_percent);
    if (brief)
        gauge_add_number(table, gpu->memory_used_mib);
    else
        gauge_add_memory(table, gpu->memory_used_mib, gpu->memory_total_mib);
    table_addf(table, "%s%s%s", use_name(gpu->use), remark ? ": " : "", remark ? remark : "");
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
                gauge_add_text(table, workload_is_pod(workload) ? workload->owner : workload->user);
                gauge_add_number(table, gpus);
            }
            table_add(table, age);
            add_gpu(table, holding, holding_gpu(holding, j), brief);
            if (mail)
                table_add(table, i + j == 0 ? workload->mail : NULL);
        }
    }
}

static void render(const GPtrArray *workloads, gint64 now, gboolean brief, gboolean colour,
                   GString *out)
{
    g_autofree char *noun = NULL;
    g_autofree char *headings = NULL;
    g_autoptr(Table) table = NULL;
    const char *whose = NULL;
    gboolean mail = FALSE;

    if (workloads->len == 0)
        return;
    for (guint i = 0; !brief && i < workloads->len; i++)
        mail |= ((const Workload *)workloads->pdata[i])->mail != NULL;
    noun = g_ascii_strup(workloads_noun(workloads->pdata[0]), -1);
    whose = workload_is_pod(workloads->pdata[0]) ? "\tOWNER" : "\tUSER";
    headings = g_strconcat(noun, brief ? "" : whose,
                           brief ? "\t>AGE\tNODE\tGPU\t>MEAN\t>MIB\tUSE"
                                 : "\t>GPUS\t>AGE\tNODE\tGPU\t>NOW\t>MEAN\t>MEMORY (MIB)\t\tUSE",
                           mail ? "\tMAIL" : "", NULL);
    table = table_new(headings);
    for (guint i = 0; i < workloads->len; i++)
        add_workload(table, workloads->pdata[i], now, brief, mail);
    table_render(table, colour, out);
}

void workloads_render(const GPtrArray *workloads, gint64 now, gboolean colour, GString *out)
{
    render(workloads, now, FALSE, colour, out);
}

void workloads_render_for_owner(const GPtrArray *workloads, gint64 now, GString *out)
{
    render(workloads, now, TRUE, FALSE, out);
}

char *workloads_summary(const GPtrArray *workloads)
{
    guint counts[USE_IDLE + 1] = { 0 };

    if (workloads->len == 0)
        return g_strdup("Nothing holds a GPU");
    for (guint i = 0; i < workloads->len; i++)
        counts[((const Workload *)workloads->pdata[i])->use]++;
    return g_strdup_printf("%u %s%s: %u busy, %u idle, %u unknown", workloads->len,
                           workloads_noun(workloads->pdata[0]), text_plural(workloads->len),
                           counts[USE_BUSY], counts[USE_IDLE], counts[USE_UNKNOWN]);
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
    json_object_set_new(object, "verdict", json_string(use_name(gpu->use)));
    json_object_set_new(object, "why", json_text(remark_on(gpu)));
    return object;
}

static json_t *json_workload(const Workload *workload)
{
    json_t *gpus = json_array();

    for (guint i = 0; i < workload->holdings->len; i++) {
        const Holding *holding = workload->holdings->pdata[i];

        for (guint j = 0; j < holding_size(holding); j++)
            json_array_append_new(gpus, json_gpu(holding, holding_gpu(holding, j)));
    }
    return json_pack("{ss so so so so so so so si ss so so so}", "kind", workload->kind, "id",
                     json_text(workload->id), "user", json_text(workload->user), "owner",
                     json_text(workload->owner), "account", json_text(workload->account), "qos",
                     json_text(workload->qos), "partition", json_text(workload->partition),
                     "started", json_time(workload->started), "gpus_held", count_gpus(workload),
                     "verdict", use_name(workload->use), "why", json_text(workload->why), "mail",
                     json_text(workload->mail), "gpus", gpus);
}

json_t *workloads_json(const GPtrArray *workloads)
{
    json_t *list = json_array();

    for (guint i = 0; i < workloads->len; i++)
        json_array_append_new(list, json_workload(workloads->pdata[i]));
    return json_document("workloads", list);
}

static double share(gint64 part, gint64 whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : NAN;
}

void workloads_render_waste(const GPtrArray *sums, GString *out)
{
    g_autoptr(Table) table =
        table_new("USER\t>IDLE GPU-HOURS\t>HELD GPU-HOURS\t>SAMPLED\t>IDLE WHEN SAMPLED");

    for (guint i = 0; i < sums->len; i++) {
        const Waste *waste = sums->pdata[i];

        table_add(table, waste->user);
        table_addf(table, "%.1f", (double)waste->idle_s / HOUR_S);
        table_addf(table, "%.1f", (double)waste->held_s / HOUR_S);
        gauge_add_percent(table, share(waste->sampled_s, waste->held_s));
        gauge_add_percent(table, share(waste->idle_s, waste->sampled_s));
    }
    table_render(table, FALSE, out);
    if (sums->len == 0)
        g_string_append(out, "No sweep has seen a GPU job in that time.\n");
}

json_t *workloads_waste_json(const GPtrArray *sums)
{
    json_t *list = json_array();

    for (guint i = 0; i < sums->len; i++) {
        const Waste *waste = sums->pdata[i];

        json_array_append_new(
            list, json_pack("{so sf sf sf so}", "user", json_text(waste->user), "idle_gpu_hours",
                            (double)waste->idle_s / HOUR_S, "held_gpu_hours",
                            (double)waste->held_s / HOUR_S, "sampled_gpu_hours",
                            (double)waste->sampled_s / HOUR_S, "sampled_percent",
                            json_percent(share(waste->sampled_s, waste->held_s))));
    }
    return json_document("users", list);
}
