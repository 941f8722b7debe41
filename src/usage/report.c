/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tables and the JSON of ps and jobs. A table shows what is not known as "-". The words in the
 * lists here are also in the JSON.
 */
#include "usage/private.h"

#include <math.h>

#include "report/json.h"
#include "report/table.h"
#include "util/text.h"

/* "-" for less than 0. */
static void add_number(Table *table, int number)
{
    if (number < 0)
        table_add(table, "-");
    else
        table_addf(table, "%d", number);
}

/* As in "0", or "0/2" for a MIG device. */
static void add_gpu_index(Table *table, int index, int mig_index)
{
    if (index >= 0 && mig_index >= 0)
        table_addf(table, "%d/%d", index, mig_index);
    else
        add_number(table, index);
}

/* "-" for NaN too. */
static void add_percent(Table *table, double percent)
{
    if (percent >= 0)
        table_addf(table, percent > 0 && percent < 9.95 ? "%.1f%%" : "%.0f%%", percent);
    else
        table_add(table, "-");
}

/* Two cells: MiB used of the total, and a bar. */
static void add_memory(Table *table, int used_mib, int total_mib)
{
    static const char full[] = "##########";
    static const char empty[] = "..........";
    const int width = sizeof full - 1;

    if (used_mib < 0 || total_mib <= 0) {
        add_number(table, used_mib);
        table_add(table, NULL);
        return;
    }
    int filled = (int)(((gint64)MIN(used_mib, total_mib) * width + total_mib / 2) / total_mib);
    table_addf(table, "%d/%d", used_mib, total_mib);
    table_addf(table, "[%.*s%.*s]", filled, full, width - filled, empty);
}

/* ps: who holds each GPU */

enum { SHORT_COMMAND = 60, SHORT_ID = 12 };

static const char *const trace_names[] = {
    [TRACE_NONE] = "untraced", [TRACE_VANISHED] = "vanished", [TRACE_DONE] = "traced"
};

static const PodPlace no_pod = { 0 };

/* NULL if the process is in no container. */
static char *container_label(const Process *process)
{
    const Container *container = process->container;

    if (process->place && process->place->container)
        return g_strdup(process->place->container);
    if (!container)
        return NULL;
    return container->name ? g_strdup(container->name) : g_strndup(container->id, SHORT_ID);
}

static void add_command(Table *table, const Process *process, gboolean whole)
{
    const char *command = process->command;

    if (process->trace != TRACE_DONE)
        table_addf(table, "(%s)", trace_names[process->trace]);
    else if (command && !whole && g_utf8_strlen(command, -1) > SHORT_COMMAND)
        table_addf(table, "%.*s...",
                   (int)(g_utf8_offset_to_pointer(command, SHORT_COMMAND) - command), command);
    else
        table_add_or_dash(table, command);
}

/* A pod with no name is shown by its UID. */
static void add_holder(Table *table, const Process *process, gboolean pods)
{
    const PodPlace *place = process->place ? process->place : &no_pod;

    if (pods) {
        table_add_or_dash(table, place->ns);
        table_add_or_dash(table, place->pod ? place->pod : place->uid);
        return;
    }
    table_add_or_dash(table, process->user);
    table_add_or_dash(table, process->leftover ? "leftover" : process->workload);
    table_tint(table, process->leftover ? TINT_WARNING : TINT_NONE);
}

static void add_row(Table *table, const ProcessRow *row, gboolean pods, gboolean containers,
                    gboolean verbose)
{
    const Process *process = row->process;
    const Gpu *gpu = process->device.gpu;
    g_autofree char *container = container_label(process);

    table_add(table, row->node);
    add_gpu_index(table, gpu->id.index, process->device.mig_index);
    table_add_or_dash(table, gpu->model);
    table_add_or_dash(table, gpu->id.pci);
    add_number(table, process->memory_mib);
    add_number(table, process->pid);
    add_holder(table, process, pods);
    if (containers) {
        table_add_or_dash(table, container);
        add_number(table, process->inner_pid);
    }
    add_command(table, process, verbose);
}

static void describe_container(const char *node, const Container *container, GString *out)
{
    const char *person = container_likely_person(container);

    g_string_append_printf(out, "\n%s: %s container %.*s\n", node, container->engine, SHORT_ID,
                           container->id);
    if (container->name)
        g_string_append_printf(out, "  name:    %s\n", container->name);
    if (container->image)
        g_string_append_printf(out, "  image:   %s\n", container->image);
    if (container->author)
        g_string_append_printf(out, "  author:  %s\n", container->author);
    FOR_EACH (const Mount, mount, container->mounts) {
        g_string_append_printf(out, "  mount:   %s on %s", mount->source ? mount->source : "-",
                               mount->destination ? mount->destination : "-");
        if (mount->owner)
            g_string_append_printf(out, " (home of %s)", mount->owner);
        g_string_append_c(out, '\n');
    }
    if (person)
        g_string_append_printf(out, "  likely person: %s\n", person);
}

void ps_report_table(const ProcessList *list, gboolean verbose, gboolean colour, GString *out)
{
    gboolean pods = list->of_pods;
    g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
    gboolean containers = pods;

    FOR_EACH (const ProcessRow, row, list->rows)
        containers |= row->process->container || row->process->inner_pid >= 0;
    g_autofree char *headings = g_strconcat(
        "NODE\tGPU\tMODEL\tPCI\t>MIB\t>PID\t", pods ? "NAMESPACE\tPOD\t" : "USER\tJOB\t",
        containers ? "CONTAINER\t>INNER-PID\t" : "", "COMMAND", NULL);
    g_autoptr(Table) table = table_new(headings);
    FOR_EACH (const ProcessRow, row, list->rows)
        add_row(table, row, pods, containers, verbose);
    table_render(table, colour, out);
    if (list->rows->len == 0)
        g_string_append(out, "No GPU processes found.\n");
    FOR_EACH (const ProcessRow, row, list->rows) {
        if (verbose && row->process->container &&
            g_hash_table_add(described, row->process->container))
            describe_container(row->node, row->process->container, out);
    }
}

void ps_report_gpus(const ProcessList *list, gboolean colour, GString *out)
{
    g_autoptr(Table) table = table_new("NODE\tGPU\tMODEL\t>LOAD\t>MEMORY (MIB)\t");

    FOR_EACH (const Case, c, list->cases) {
        for (guint j = 0; c->snapshot && j < c->snapshot->gpus->len; j++) {
            const Gpu *gpu = c->snapshot->gpus->pdata[j];

            table_add(table, c->node->name);
            add_number(table, gpu->id.index);
            table_add_or_dash(table, gpu->model);
            add_percent(table, gpu->utilization_percent);
            add_memory(table, gpu->memory_used_mib, gpu->memory_total_mib);
        }
    }
    table_render(table, colour, out);
}

static json_t *json_container(const Container *container)
{
    if (!container)
        return json_null();
    json_t *mounts = json_array();
    FOR_EACH (const Mount, mount, container->mounts)
        json_array_append_new(mounts, json_pack("{so so so}", "source", json_text(mount->source),
                                                "destination", json_text(mount->destination),
                                                "home_of", json_text(mount->owner)));
    return json_pack("{ss ss so so so so so}", "id", container->id, "engine", container->engine,
                     "name", json_text(container->name), "image", json_text(container->image),
                     "author", json_text(container->author), "likely_person",
                     json_text(container_likely_person(container)), "mounts", mounts);
}

static json_t *json_process(const ProcessRow *row)
{
    const Process *process = row->process;
    const Device *device = &process->device;
    const PodPlace *place = process->place ? process->place : &no_pod;
    g_autofree char *container = container_label(process);

    return json_pack("{so si so so so so so so so so so sb ss so so so}", "node",
                     json_text(row->node), "pid", process->pid, "inner_pid",
                     json_reading(process->inner_pid), "user", json_text(process->user), "uid",
                     json_reading(process->uid), "memory_mib", json_reading(process->memory_mib),
                     "job", json_text(place->pod ? NULL : process->workload), "container",
                     json_text(container), "pod", json_text(place->pod ? process->workload : NULL),
                     "namespace", json_text(place->ns), "pod_uid", json_text(place->uid),
                     "leftover", process->leftover, "trace", trace_names[process->trace], "command",
                     json_text(process->command), "gpu",
                     json_device(&device->gpu->id, device->gpu->model, device->mig_index),
                     "container_details", json_container(process->container));
}

json_t *ps_report_json(const ProcessList *list)
{
    json_t *processes = json_array();
    json_t *problems = json_array();
    json_t *document = json_document("processes", processes);

    FOR_EACH (const ProcessRow, row, list->rows)
        json_array_append_new(processes, json_process(row));
    FOR_EACH (const ProcessProblem, problem, list->problems)
        json_array_append_new(problems, json_pack("{so so}", "node", json_text(problem->node),
                                                  "message", json_text(problem->message)));
    json_object_set_new(document, "problems", problems);
    return document;
}

/* jobs: how well workloads use their GPUs */

#define HOUR_S 3600.0

static const char *const use_names[] = {
    [USE_UNKNOWN] = "unknown", [USE_BUSY] = "busy", [USE_IDLE] = "idle"
};

/* As the JSON spells each reason, and as tables show it where that differs. */
static const struct {
    const char *name;
    const char *label;
} reasons[] = {
    [WHY_NONE] = { NULL, NULL },
    [WHY_NO_PROCESS] = { "no process", NULL },
    [WHY_RECENT_WORK] = { "at work just now", "busy a short time ago" },
    [WHY_TOO_YOUNG] = { "younger than the window", "started less than window_s ago" },
    [WHY_NOT_HELD] = { "beyond those that it holds", "not allocated to it" },
    [WHY_FAULTY] = { "a GPU is faulty", NULL },
    [WHY_NO_SAMPLES] = { "no samples", NULL },
    [WHY_FEW_SAMPLES] = { "too few samples", NULL },
    [WHY_BLANK_SAMPLE] = { "a sample has no figure", "a sample has no reading" },
    [WHY_MIG] = { "MIG has no utilisation figure", "MIG gives no utilisation" },
    [WHY_NO_ANSWER] = { "Prometheus gave no answer", NULL },
    [WHY_WARNING] = { "Prometheus gave a warning", NULL },
    [WHY_NO_SERIES] = { "Prometheus has no figures", "Prometheus has no readings" },
    [WHY_NO_METRICS] = { "no GPU metrics", NULL },
    [WHY_POD_NOT_NAMED] = { "no series names the pod", "no metric has the name of the pod" },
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

/* Why the GPU has its verdict, where the readings do not show it. */
static UseReason find_reason(const GpuUse *gpu)
{
    return gpu->why == WHY_NONE && !gpu->id.uuid ? WHY_NO_PROCESS : gpu->why;
}

static void add_gpu(Table *table, const Holding *holding, const GpuUse *gpu, gboolean brief)
{
    UseReason why = find_reason(gpu);
    const char *reason = reasons[why].label ? reasons[why].label : reasons[why].name;

    table_add(table, holding->node);
    add_gpu_index(table, gpu->id.index, gpu->mig_index);
    if (!brief)
        add_percent(table, gpu->latest.percent);
    add_percent(table, gpu->mean_percent);
    if (brief)
        add_number(table, gpu->memory_used_mib);
    else
        add_memory(table, gpu->memory_used_mib, gpu->memory_total_mib);
    table_addf(table, "%s%s%s", use_names[gpu->use], reason ? ": " : "", reason ? reason : "");
    table_tint(table, tints[gpu->use]);
}

/* Each row names its workload, so that grep and sort work. */
static void add_workload(Table *table, const Workload *workload, gint64 now, gboolean brief,
                         gboolean mail)
{
    g_autofree char *age = format_span(now - workload->started);
    int gpus = workload_count_gpus(workload);
    const char *mail_label =
        workload->mail == OWNER_MAIL_SENT_BEFORE ? "mailed earlier" : mail_names[workload->mail];

    for (guint i = 0; i < workload->holdings->len; i++) {
        const Holding *holding = workload->holdings->pdata[i];

        for (guint j = 0; j < holding_size(holding); j++) {
            table_add(table, workload->handle);
            if (!brief) {
                table_add_or_dash(table,
                                  workload_is_pod(workload) ? workload->owner : workload->user);
                add_number(table, gpus);
            }
            table_add(table, age);
            add_gpu(table, holding, holding_gpu(holding, j), brief);
            if (mail)
                table_add(table, i + j == 0 ? mail_label : NULL);
        }
    }
}

void jobs_report_for_owner(const GPtrArray *workloads, gint64 now, GString *out)
{
    g_autofree char *noun = g_ascii_strup(jobs_report_noun(workloads->pdata[0]), -1);
    g_autofree char *headings = g_strconcat(noun, "\t>AGE\tNODE\tGPU\t>MEAN\t>MIB\tUSE", NULL);
    g_autoptr(Table) table = table_new(headings);

    FOR_EACH (const Workload, workload, workloads)
        add_workload(table, workload, now, TRUE, FALSE);
    table_render(table, FALSE, out);
}

static void append_table(const JobList *list, gboolean idle_only, gboolean colour, GString *out)
{
    const Workload *first = list->workloads->pdata[0];
    guint total = list->workloads->len;
    guint counts[USE_IDLE + 1] = { 0 };
    gboolean mail = FALSE;

    FOR_EACH (const Workload, workload, list->workloads) {
        counts[workload->use]++;
        mail |= workload->mail != OWNER_MAIL_NONE;
    }
    g_autofree char *headings = g_strconcat(
        workload_is_pod(first) ? "POD\tOWNER" : "JOB\tUSER",
        "\t>GPUS\t>AGE\tNODE\tGPU\t>NOW\t>MEAN\t>MEMORY (MIB)\t\tUSE", mail ? "\tMAIL" : "", NULL);
    g_autoptr(Table) table = table_new(headings);
    FOR_EACH (const Workload, workload, list->workloads) {
        if (!idle_only || workload->use == USE_IDLE)
            add_workload(table, workload, list->now, FALSE, mail);
    }
    table_render(table, colour, out);
    g_string_append_printf(out, "%u %s%s: %u busy, %u idle, %u unknown", total,
                           jobs_report_noun(first), text_plural(total), counts[USE_BUSY],
                           counts[USE_IDLE], counts[USE_UNKNOWN]);
}

void jobs_report_table(const JobList *list, gboolean idle_only, int window_s, gboolean colour,
                       GString *out)
{
    g_autofree char *window = format_span(window_s);

    if (list->workloads->len > 0)
        append_table(list, idle_only, colour, out);
    else
        g_string_append(out, "Nothing holds a GPU");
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
    json_object_set_new(object, "why", json_text(reasons[find_reason(gpu)].name));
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
                     "started", json_time(workload->started), "gpus_held",
                     workload_count_gpus(workload), "verdict", use_names[workload->use], "why",
                     json_text(reasons[workload->why].name), "mail",
                     json_text(mail_names[workload->mail]), "gpus", gpus);
}

json_t *jobs_report_json(const JobList *list, gboolean idle_only)
{
    json_t *workloads = json_array();

    FOR_EACH (const Workload, workload, list->workloads) {
        if (!idle_only || workload->use == USE_IDLE)
            json_array_append_new(workloads, json_workload(workload));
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
        table_new("USER\t>IDLE GPU-HOURS\t>ALLOCATED GPU-HOURS\t>SAMPLED\t>IDLE WHEN SAMPLED");

    FOR_EACH (const Waste, waste, sums) {
        table_add(table, waste->user);
        table_addf(table, "%.1f", (double)waste->idle_s / HOUR_S);
        table_addf(table, "%.1f", (double)waste->held_s / HOUR_S);
        add_percent(table, share(waste->sampled_s, waste->held_s));
        add_percent(table, share(waste->idle_s, waste->sampled_s));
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
