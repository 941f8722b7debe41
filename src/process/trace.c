/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the probe's sections about processes, containers and pods. A section that failed is listed
 * in the snapshot's trace_problems, and never changes the node's verdict.
 */
#include "process/process.h"

#include <jansson.h>
#include <string.h>

#include "model/workload.h"
#include "util/scan.h"
#include "util/text.h"

enum { MAX_COMMAND = 1000, MAX_TEXT = 300, MAX_MOUNTS = 256, TICKS_A_SECOND = 100 };

typedef void (*Take)(Snapshot *snapshot, Process *process, const char *text);

static Container *find_container(const Snapshot *snapshot, const char *id)
{
    FOR_EACH (Container, container, snapshot->containers) {
        if (g_strcmp0(container->id, id) == 0)
            return container;
    }
    return NULL;
}

static void take_cgroup(Snapshot *snapshot, Process *process, const char *path)
{
    const char *engine = NULL;
    g_autofree char *id = process->container ? NULL : cgroup_container(path, &engine);

    pod_place_read_cgroup(&process->place, path);
    if (!process->cgroup_job)
        process->cgroup_job = cgroup_slurm_job(path);
    if (!id)
        return;
    process->container = find_container(snapshot, id);
    if (!process->container) {
        process->container = container_new(id, engine);
        g_ptr_array_add(snapshot->containers, process->container);
    }
}

static void take_fact(Snapshot *snapshot, Process *process, const char *text)
{
    if (scan_literal(&text, "cgroup ")) {
        take_cgroup(snapshot, process, text);
    } else if (scan_literal(&text, "uid ")) {
        if (g_ascii_string_to_signed(text, 10, 0, G_MAXUINT32, &process->uid, NULL))
            process->trace = TRACE_DONE;
    } else if (scan_literal(&text, "inner ")) {
        process->inner_pid = scan_number(&text);
    } else if (scan_literal(&text, "job ")) {
        g_free(process->claimed_job);
        process->claimed_job = text_clean(text, 20);
    } else if (scan_literal(&text, "step ")) {
        g_free(process->step_job);
        process->step_job = text_clean(text, 20);
    } else if (g_str_equal(text, "readable")) {
        process->has_environment = TRUE;
    } else if (g_str_equal(text, "vanished")) {
        process->trace = TRACE_VANISHED;
    }
}

static void take_command(G_GNUC_UNUSED Snapshot *snapshot, Process *process, const char *text)
{
    if (process->trace == TRACE_DONE && !process->command)
        process->command = g_strchomp(text_clean(text, MAX_COMMAND));
}

/* The section's text if it can be relied on. Otherwise it notes why `what` is not known. */
static const GString *whole_text(Snapshot *snapshot, const Section *section, const char *what)
{
    const char *how = "timed out";

    if (!section)
        return NULL;
    if (section->end == SECTION_DONE && section->status == 0)
        return section->text;
    if (section->end == SECTION_DONE)
        how = "failed";
    else if (section->end == SECTION_BROKEN)
        how = "was cut off";
    g_ptr_array_add(snapshot->trace_problems, g_strdup_printf("%s %s", what, how));
    return NULL;
}

/* Hands each line of "PID TEXT" to every process with that pid. */
static void read_by_pid(Snapshot *snapshot, const GString *text, Take take)
{
    g_autoptr(GHashTable) index =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;

    FOR_EACH (Process, process, snapshot->processes) {
        gpointer key = GINT_TO_POINTER(process->pid);
        GSList *same_pid = g_hash_table_lookup(index, key);

        g_hash_table_steal(index, key);
        g_hash_table_insert(index, key, g_slist_prepend(same_pid, process));
    }
    while ((line = lines_next(&lines))) {
        int pid = scan_number(&line);

        for (GSList *at = g_hash_table_lookup(index, GINT_TO_POINTER(pid)); at; at = at->next)
            take(snapshot, at->data, scan_blanks(line));
    }
}

static void set_text(char **field, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    g_free(*field);
    *field = text && *text ? text_clean(text, MAX_TEXT) : NULL;
}

static void take_container(Container *container, const json_t *object)
{
    const json_t *mounts = json_object_get(object, "mounts");

    set_text(&container->name, object, "name");
    set_text(&container->image, object, "image");
    set_text(&container->image_id, object, "image_id");
    if (container->name && *container->name == '/')
        text_set(&container->name, container->name + 1);
    for (gsize i = 0; i < json_array_size(mounts) && container->mounts->len < MAX_MOUNTS; i++) {
        Mount *mount = g_new0(Mount, 1);

        set_text(&mount->source, json_array_get(mounts, i), "Source");
        set_text(&mount->destination, json_array_get(mounts, i), "Destination");
        g_ptr_array_add(container->mounts, mount);
    }
}

static void take_object(const Snapshot *snapshot, const json_t *object)
{
    const char *id = json_string_value(json_object_get(object, "id"));

    if (!id)
        return;
    FOR_EACH (Container, container, snapshot->containers) {
        if (g_strcmp0(id, container->id) == 0)
            take_container(container, object);
        else if (g_strcmp0(id, container->image_id) == 0)
            set_text(&container->author, object, "author");
    }
}

static gboolean lacks_a_name(const Snapshot *snapshot, const char *engine)
{
    FOR_EACH (const Container, container, snapshot->containers) {
        if (!container->name && g_str_equal(container->engine, engine))
            return TRUE;
    }
    return FALSE;
}

static void read_engine(Snapshot *snapshot, const Evidence *evidence, const char *engine)
{
    const Section *section = evidence_section(evidence, engine);
    const GString *text = whole_text(snapshot, section, engine);
    g_autofree char *failure = NULL;

    if (text) {
        g_auto(Lines) lines = lines_of(text);
        const char *line = NULL;

        while ((line = lines_next(&lines))) {
            json_auto_t *object = json_loads(line, 0, NULL);

            if (!object && *line && !failure)
                failure = text_clean(*line == '{' ? "its answer is too long" : line, MAX_TEXT);
            take_object(snapshot, object);
        }
    }
    if ((failure || !section) && lacks_a_name(snapshot, engine))
        g_ptr_array_add(
            snapshot->trace_problems,
            g_strdup_printf("%s: %s", engine, section ? failure : "not found on the PATH"));
}

static void read_pod_logs(Snapshot *snapshot, const Section *section)
{
    const GString *text = whole_text(snapshot, section, "listing the logs of pods");
    g_auto(GStrv) entries = text_split(text ? text->str : "", "\r\n");

    FOR_EACH (const Process, process, snapshot->processes) {
        PodPlace *place = process->place;

        for (char **entry = entries; place && !place->container && *entry; entry++)
            pod_place_read_log_name(place, *entry);
    }
}

/* Shares of a GPU are UUID::N. A device near two NUMA nodes is listed under both. */
static gboolean take_devices(Container *container, const json_t *ids, GHashTable *seen)
{
    for (gsize i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        const char *share = id ? strstr(id, "::") : NULL;

        if (!id || !*id || share == id)
            return FALSE;
        g_autofree char *device = share ? g_strndup(id, share - id) : g_strdup(id);
        if (g_hash_table_add(seen, g_strdup(device))) {
            container->shares |= share != NULL;
            g_ptr_array_add(container->devices, text_clean(device, MAX_TEXT));
        }
    }
    return json_is_array(ids) || json_is_null(ids);
}

/* DeviceIDs is a list before Kubernetes 1.20, and since then a list for each NUMA node. */
static gboolean take_grant(Snapshot *snapshot, json_t *entry)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *pod_uid = NULL;
    const char *name = NULL;
    const char *resource = NULL;
    json_t *ids = NULL;

    if (json_unpack(entry, "{s:s, s:s, s:s, s:o}", "PodUID", &pod_uid, "ContainerName", &name,
                    "ResourceName", &resource, "DeviceIDs", &ids) != 0)
        return FALSE;
    if (!pod_resource_is_gpu(resource))
        return TRUE;
    Container *container = container_new(NULL, "kubernetes");
    container->name = text_clean(name, MAX_TEXT);
    container->pod_uid = text_clean(pod_uid, MAX_TEXT);
    g_ptr_array_add(snapshot->containers, container);
    if (!json_is_object(ids))
        return take_devices(container, ids, seen);
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        if (!take_devices(container, json_object_iter_value(at), seen))
            return FALSE;
    }
    return TRUE;
}

/* Adds a Container for each grant of GPUs, or none if any part cannot be read. */
static void take_checkpoint(Snapshot *snapshot, const GString *text)
{
    json_auto_t *root = json_loadb(text->str, text->len, JSON_DECODE_INT_AS_REAL, NULL);
    json_t *entries = json_object_get(json_object_get(root, "Data"), "PodDeviceEntries");
    gboolean ok = json_is_array(entries) || json_is_null(entries);
    int count_before = (int)snapshot->containers->len;

    for (gsize i = 0; ok && i < json_array_size(entries); i++)
        ok = take_grant(snapshot, json_array_get(entries, i));
    if (ok)
        return;
    g_ptr_array_set_size(snapshot->containers, count_before);
    g_ptr_array_add(snapshot->trace_problems,
                    g_strdup_printf("the kubelet's device checkpoint is %s",
                                    root ? "in an unknown format" : "truncated or not JSON"));
}

static void read_checkpoint(Snapshot *snapshot, const Section *section)
{
    if (section && section->end == SECTION_DONE && section->status != 0) {
        g_autofree char *line = g_strndup(section->text->str, strcspn(section->text->str, "\r\n"));
        g_autofree char *cause = text_clean(line, MAX_TEXT);

        g_ptr_array_add(snapshot->trace_problems,
                        g_strdup_printf("cannot read the kubelet's checkpoint: %s", cause));
    } else if (section && whole_text(snapshot, section, "reading the kubelet's checkpoint")) {
        take_checkpoint(snapshot, section->text);
    }
}

static void read_cpu(Snapshot *snapshot, const Section *section)
{
    const GString *text = whole_text(snapshot, section, "reading the jobs' CPU time");
    const char *line = NULL;

    if (!text)
        return;
    g_auto(Lines) lines = lines_of(text);
    while ((line = lines_next(&lines))) {
        double numbers[4];

        for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
            numbers[i] = scan_seconds(&line);
            line = scan_blanks(line);
        }
        if (numbers[0] < 0 || numbers[0] > G_MAXUINT32 || numbers[3] < 0)
            continue;
        StepCpu *step = g_new(StepCpu, 1);
        *step = (StepCpu){ (guint32)numbers[0], numbers[1] / TICKS_A_SECOND,
                           numbers[2] / TICKS_A_SECOND, numbers[3] / TICKS_A_SECOND };
        g_ptr_array_add(snapshot->steps, step);
    }
}

void trace_parse(Snapshot *snapshot, const Evidence *evidence)
{
    const Section *commands = evidence_section(evidence, SECTION_COMMANDS);
    const GString *text = whole_text(snapshot, evidence_section(evidence, SECTION_PROCESSES),
                                     "tracing the processes");

    if (text)
        read_by_pid(snapshot, text, take_fact);
    read_pod_logs(snapshot, evidence_section(evidence, SECTION_POD_LOGS));
    read_checkpoint(snapshot, evidence_section(evidence, SECTION_CHECKPOINT));
    read_cpu(snapshot, evidence_section(evidence, SECTION_CPU));
    text = whole_text(snapshot, commands, "reading the command lines");
    if (text)
        read_by_pid(snapshot, text, take_command);
    read_engine(snapshot, evidence, SECTION_DOCKER);
    read_engine(snapshot, evidence, SECTION_PODMAN);
}
