/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables and the JSON of ps. */
#include "usage/private.h"

#include "report/json.h"
#include "util/text.h"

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
    const char *job = process->handle ? process->handle : process->workload;
    table_add_or_dash(table, process_person(process));
    table_add_or_dash(table, process->leftover ? "leftover" : job);
    table_tint(table, process->leftover ? TINT_WARNING : TINT_NONE);
}

static void add_row(Table *table, const ProcessRow *row, gboolean pods, gboolean containers,
                    gboolean verbose)
{
    const Process *process = row->process;
    const Gpu *gpu = process->device.gpu;
    g_autofree char *container = container_label(process);

    table_add(table, row->node);
    cell_gpu_index(table, gpu->id.index, process->device.mig_index);
    table_add_or_dash(table, gpu->model);
    table_add_or_dash(table, gpu->id.pci);
    cell_number(table, process->memory_mib);
    cell_number(table, process->pid);
    add_holder(table, process, pods);
    if (containers) {
        table_add_or_dash(table, container);
        cell_number(table, process->inner_pid);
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

static void add_device(Table *table, const char *node, const Device *device)
{
    const Gpu *gpu = device->gpu;
    gboolean is_whole = device->gpu_instance < 0;

    table_add(table, node);
    cell_gpu_index(table, gpu->id.index, device->mig_index);
    table_add_or_dash(table, gpu->model);
    cell_percent(table, is_whole ? gpu->controller_percent : -1);
    cell_percent(table, is_whole ? gpu->video_percent : -1);
    cell_percent(table, is_whole ? gpu->utilization_percent : -1);
    cell_memory(table, device->memory_used_mib, device->memory_total_mib);
}

void ps_report_gpus(const ProcessList *list, gboolean colour, GString *out)
{
    g_autoptr(Table) table =
        table_new("NODE\tGPU\tMODEL\t>MEM-CONTROLLER\t>VIDEO\t>LOAD\t>MEMORY (MIB)\t");

    FOR_EACH (const Case, c, list->cases) {
        for (guint j = 0; c->snapshot && j < c->snapshot->gpus->len; j++) {
            const Gpu *gpu = c->snapshot->gpus->pdata[j];

            add_device(table, c->node->name,
                       &(Device){ gpu, -1, -1, gpu->memory_used_mib, gpu->memory_total_mib });
            FOR_EACH (const Device, device, c->snapshot->mig_devices) {
                if (device->gpu == gpu)
                    add_device(table, c->node->name, device);
            }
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

static json_t *json_gpu(const Device *device)
{
    const Gpu *gpu = device->gpu;
    json_t *object = json_device(&gpu->id, gpu->model, device->mig_index);
    gboolean is_whole = device->gpu_instance < 0;

    json_object_set_new(object, "utilization_percent",
                        json_percent(is_whole ? gpu->utilization_percent : -1));
    json_object_set_new(object, "video_percent", json_percent(is_whole ? gpu->video_percent : -1));
    json_object_set_new(object, "memory_controller_percent",
                        json_percent(is_whole ? gpu->controller_percent : -1));
    return object;
}

static json_t *json_process(const ProcessRow *row)
{
    const Process *process = row->process;
    const PodPlace *place = process->place ? process->place : &no_pod;
    g_autofree char *container = container_label(process);
    /* Root is the same user inside a container and outside; any other uid need not be. */
    const char *user = process->uid == 0 ? process->user : process_person(process);

    return json_pack(
        "{so si so so so so so so so so so so so sb ss so so so}", "node", json_text(row->node),
        "pid", process->pid, "inner_pid", json_reading(process->inner_pid), "user", json_text(user),
        "person", json_text(process_person(process)), "uid", json_reading(process->uid),
        "memory_mib", json_reading(process->memory_mib), "job",
        json_text(place->pod ? NULL : process->workload), "squeue_id", json_text(process->handle),
        "container", json_text(container), "pod", json_text(place->pod ? process->workload : NULL),
        "namespace", json_text(place->ns), "pod_uid", json_text(place->uid), "leftover",
        process->leftover, "trace", trace_names[process->trace], "command",
        json_text(process->command), "gpu", json_gpu(&process->device), "container_details",
        json_container(process->container));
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
