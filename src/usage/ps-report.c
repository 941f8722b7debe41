/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shows who holds each GPU, as a table or as JSON. */
#include "usage/private.h"

#include "report/json.h"

enum {
    SHORT_COMMAND = 60,
    SHORT_ID = 12
};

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
        cells_add_text(table, command);
}

/* A pod with no name is shown by its UID. */
static void add_holder(Table *table, const Process *process, gboolean pods)
{
    const PodPlace *place = process->place ? process->place : &no_pod;

    if (pods) {
        cells_add_text(table, place->ns);
        cells_add_text(table, place->pod ? place->pod : place->uid);
        return;
    }
    cells_add_text(table, process->user);
    cells_add_text(table, process->leftover ? "leftover" : process->workload);
    table_tint(table, process->leftover ? TINT_WARNING : TINT_NONE);
}

static void add_row(Table *table, const ProcessRow *row, gboolean pods, gboolean containers,
                    gboolean verbose)
{
    const Process *process = row->process;
    const Gpu *gpu = process->device.gpu;
    g_autofree char *container = container_label(process);

    table_add(table, row->node);
    cells_add_gpu(table, gpu->id.index, process->device.mig_index);
    cells_add_text(table, gpu->model);
    cells_add_text(table, gpu->id.pci);
    cells_add_number(table, process->memory_mib);
    cells_add_number(table, process->pid);
    add_holder(table, process, pods);
    if (containers) {
        cells_add_text(table, container);
        cells_add_number(table, process->inner_pid);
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
    const GArray *rows = list->rows;
    gboolean pods = list->of_pods;
    g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
    g_autoptr(Table) table = NULL;
    g_autofree char *headings = NULL;
    gboolean containers = pods;

    for (guint i = 0; i < rows->len; i++) {
        const Process *process = g_array_index(rows, ProcessRow, i).process;

        containers |= process->container || process->inner_pid >= 0;
    }
    headings = g_strconcat("NODE\tGPU\tMODEL\tPCI\t>MIB\t>PID\t",
                           pods ? "NAMESPACE\tPOD\t" : "USER\tJOB\t",
                           containers ? "CONTAINER\t>INNER-PID\t" : "", "COMMAND", NULL);
    table = table_new(headings);
    for (guint i = 0; i < rows->len; i++)
        add_row(table, &g_array_index(rows, ProcessRow, i), pods, containers, verbose);
    table_render(table, colour, out);
    if (rows->len == 0)
        g_string_append(out, "No GPU processes found.\n");
    for (guint i = 0; verbose && i < rows->len; i++) {
        const ProcessRow *row = &g_array_index(rows, ProcessRow, i);

        if (row->process->container && g_hash_table_add(described, row->process->container))
            describe_container(row->node, row->process->container, out);
    }
}

void ps_report_gpus(const ProcessList *list, gboolean colour, GString *out)
{
    const GPtrArray *cases = list->cases;
    g_autoptr(Table) table = table_new("NODE\tGPU\tMODEL\t>LOAD\t>MEMORY (MIB)\t");

    FOR_EACH (const Case, c, cases) {
        for (guint j = 0; c->snapshot && j < c->snapshot->gpus->len; j++) {
            const Gpu *gpu = c->snapshot->gpus->pdata[j];

            table_add(table, c->node->name);
            cells_add_number(table, gpu->id.index);
            cells_add_text(table, gpu->model);
            cells_add_percent(table, gpu->utilization_percent);
            cells_add_memory(table, gpu->memory_used_mib, gpu->memory_total_mib);
        }
    }
    table_render(table, colour, out);
}

static json_t *json_container(const Container *container)
{
    json_t *mounts = NULL;

    if (!container)
        return json_null();
    mounts = json_array();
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
    json_t *document = NULL;

    for (guint i = 0; i < list->rows->len; i++)
        json_array_append_new(processes, json_process(&g_array_index(list->rows, ProcessRow, i)));
    for (guint i = 0; i < list->problems->len; i++) {
        const ProcessProblem *problem = &g_array_index(list->problems, ProcessProblem, i);

        json_array_append_new(problems, json_pack("{so so}", "node", json_text(problem->node),
                                                  "message", json_text(problem->message)));
    }
    document = json_document("processes", processes);
    json_object_set_new(document, "problems", problems);
    return document;
}
