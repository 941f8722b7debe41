/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/snapshot.h"

#include "util/scan.h"
#include "util/text.h"

enum { MAX_QUOTE = 400 };

const char *const port_state_names[] = {
    [PORT_UNREAD] = "not read", [PORT_BLOCKED] = "no answer",  [PORT_GONE] = "gone",
    [PORT_DOWN] = "down",       [PORT_WAITING] = "not active", [PORT_UP] = "up",
};
const char *const link_layer_names[] = { "Unknown", "InfiniBand", "Ethernet", NULL };

gboolean snapshot_is_booting(const Snapshot *snapshot, const Criteria *criteria)
{
    return snapshot->uptime_s >= 0 && snapshot->uptime_s < criteria->boot_grace_s;
}

void snapshot_mark_log_end(const Snapshot *snapshot, LogPosition *position)
{
    if (snapshot && snapshot->boot_id && snapshot->log_end_s >= 0)
        log_position_set(position, snapshot->boot_id, snapshot->log_end_s);
}

Snapshot *snapshot_new(void)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);

    snapshot->uptime_s = -1;
    snapshot->gpus = g_ptr_array_new();
    snapshot->ignored = g_ptr_array_new();
    snapshot->ports = g_ptr_array_new();
    snapshot->mig_devices = g_ptr_array_new_with_free_func(g_free);
    snapshot->steps = g_ptr_array_new_with_free_func(g_free);
    snapshot->gpus_found = -1;
    snapshot->log_end_s = -1;
    snapshot->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    snapshot->containers = g_ptr_array_new_with_free_func((GDestroyNotify)container_free);
    snapshot->trace_problems = g_ptr_array_new_with_free_func(g_free);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    g_datalist_clear(&snapshot->readings);
    call_clear(&snapshot->kernel_log);
    g_free(snapshot->failure);
    g_free(snapshot->boot_id);
    g_free(snapshot->driver_version);
    g_ptr_array_unref(snapshot->gpus);
    g_ptr_array_unref(snapshot->ignored);
    g_ptr_array_unref(snapshot->ports);
    g_ptr_array_unref(snapshot->mig_devices);
    g_ptr_array_unref(snapshot->steps);
    g_ptr_array_unref(snapshot->processes);
    g_ptr_array_unref(snapshot->containers);
    g_ptr_array_unref(snapshot->trace_problems);
    g_free(snapshot);
}

Gpu *snapshot_gpu_at(const Snapshot *snapshot, const char *pci)
{
    FOR_EACH (Gpu, gpu, snapshot->gpus) {
        if (pci && g_strcmp0(gpu->id.pci, pci) == 0)
            return gpu;
    }
    return NULL;
}

const GString *call_record(Call *call, const Section *section)
{
    if (!section)
        return NULL;
    call->name = g_strdup(section->name);
    call->end = section->end;
    call->status = section->status;
    call->elapsed_ms = section->elapsed_ms;
    return call_is_done(call) ? section->text : NULL;
}

gboolean call_is_done(const Call *call)
{
    return call->name && call->end == SECTION_DONE;
}

char *call_describe(const char *command, const Call *call)
{
    static const char *const endings[] = {
        [SECTION_TIMEOUT] = "timed out",
        [SECTION_STUCK] = "was not started, since an earlier one is stuck",
        [SECTION_CUT] = "was cut short when the probe ran out of time",
        [SECTION_ABSENT] = "was not found on the node",
        [SECTION_BROKEN] = "gave no complete answer",
    };

    if (!call->name)
        return g_strdup_printf("%s was not run", command);
    if (call->end != SECTION_DONE)
        return g_strdup_printf("%s %s", command, endings[call->end]);
    if (call->status == 0 && call->words)
        return g_strdup_printf("%s said: %s", command, call->words);
    return g_strdup_printf("%s exited with status %d%s%s", command, call->status,
                           call->words ? ": " : "", text_or_empty(call->words));
}

char *call_quote(const GString *text)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    g_auto(Lines) lines = lines_of(text);
    const char *line = NULL;

    while (joined->len <= MAX_QUOTE && (line = lines_next(&lines))) {
        g_auto(GStrv) words = text_split(line, " \t");

        for (guint i = 0; words[i]; i++) {
            if (joined->len > 0)
                g_string_append(joined, i == 0 ? " / " : " ");
            g_string_append(joined, words[i]);
        }
    }
    return joined->len > 0 ? text_clean(joined->str, MAX_QUOTE) : NULL;
}

void call_clear(Call *call)
{
    g_free(call->name);
    g_free(call->words);
}

Process *process_new(const Device *device, int pid)
{
    Process *process = g_new(Process, 1);

    *process =
        (Process){ .device = *device, .pid = pid, .memory_mib = -1, .uid = -1, .inner_pid = -1 };
    return process;
}

void process_free(Process *process)
{
    g_free(process->command);
    pod_place_free(process->place);
    g_free(process->cgroup_job);
    g_free(process->claimed_job);
    g_free(process->step_job);
    g_free(process->handle);
    g_free(process->user);
    g_free(process->workload);
    g_free(process);
}

const char *process_person(const Process *process)
{
    const char *person = process->container ? container_likely_person(process->container) : NULL;

    return person && !process->workload ? person : process->user;
}

static void mount_free(gpointer data)
{
    Mount *mount = data;

    g_free(mount->source);
    g_free(mount->destination);
    g_free(mount->owner);
    g_free(mount);
}

Container *container_new(const char *id, const char *engine)
{
    Container *container = g_new0(Container, 1);

    container->id = g_strdup(id);
    container->engine = engine;
    container->mounts = g_ptr_array_new_with_free_func(mount_free);
    container->devices = g_ptr_array_new_with_free_func(g_free);
    return container;
}

void container_free(Container *container)
{
    g_free(container->id);
    g_free(container->name);
    g_free(container->image);
    g_free(container->image_id);
    g_free(container->author);
    g_ptr_array_unref(container->mounts);
    g_free(container->pod_uid);
    g_ptr_array_unref(container->devices);
    g_free(container);
}

const char *container_likely_person(const Container *container)
{
    const GPtrArray *mounts = container->mounts;
    const char *person = NULL;
    guint most = 0;

    for (guint i = 0; i < mounts->len; i++) {
        const char *owner = ((const Mount *)mounts->pdata[i])->owner;
        guint count = 0;

        /* The count is complete at an owner's first mount, and lower at later ones. */
        for (guint j = i; owner && j < mounts->len; j++)
            count += g_strcmp0(owner, ((const Mount *)mounts->pdata[j])->owner) == 0;
        if (count > 0 && count >= most)
            person = count > most ? owner : NULL;
        most = MAX(most, count);
    }
    return person;
}

void pod_place_free(PodPlace *place)
{
    if (!place)
        return;
    g_free(place->uid);
    g_free(place->container_id);
    g_free(place->ns);
    g_free(place->pod);
    g_free(place->container);
    g_free(place);
}

gboolean port_has_failed_of(const Port *port, double stamp_s)
{
    return port->has_failed && (stamp_s < 0 ? G_MAXDOUBLE : stamp_s) <= port->down_by_s;
}
