/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Jobs control this part of the XML, so it is read apart from the readings, and nothing in it can
 * spoil those. Its elements are flat, and nvidia-smi escapes the markup in a name.
 */
#include "nvidia/private.h"

#include <string.h>

#include "model/snapshot.h"
#include "util/scan.h"

enum { MAX_PROCESSES = 8192, MAX_MIG_DEVICES = 64 };

typedef struct {
    const char *start; /* NULL if there is no such text */
    const char *end;
} Span;

static const char *find(Span span, const char *text)
{
    return span.start ? memmem(span.start, span.end - span.start, text, strlen(text)) : NULL;
}

/* What lies between the next two such tags; `rest` moves past it. */
static Span take(Span *rest, const char *open, const char *close)
{
    const char *start = find(*rest, open);
    const char *end = find((Span){ start, rest->end }, close);

    if (!end)
        return (Span){ NULL, NULL };
    rest->start = end;
    return (Span){ start + strlen(open), end };
}

static int number_in(Span span, const char *tag)
{
    const char *at = find(span, tag);

    if (!at)
        return -1;
    at += strlen(tag);
    return scan_number(&at);
}

static Device read_mig_device(const Gpu *gpu, Span device)
{
    int index = number_in(device, "<index>");
    int instance = number_in(device, "<gpu_instance_id>");
    Span memory = take(&device, "<fb_memory_usage>", "</fb_memory_usage>");

    return (Device){ gpu, index, instance, number_in(memory, "<used>"),
                     number_in(memory, "<total>") };
}

static Device device_of(const Gpu *gpu, Span mig_devices, Span process)
{
    int instance = number_in(process, "<gpu_instance_id>");
    int compute_instance = number_in(process, "<compute_instance_id>");

    if (instance < 0)
        return (Device){ gpu, -1, -1, gpu->memory_used_mib, gpu->memory_total_mib };
    for (int i = 0; i < MAX_MIG_DEVICES; i++) {
        Span device = take(&mig_devices, "<mig_device>", "</mig_device>");

        if (number_in(device, "<gpu_instance_id>") == instance &&
            number_in(device, "<compute_instance_id>") == compute_instance)
            return read_mig_device(gpu, device);
    }
    return (Device){ gpu, -1, instance, -1, -1 };
}

static void add_mig_devices(Snapshot *snapshot, const Gpu *gpu, Span mig_devices)
{
    for (int i = 0; i < MAX_MIG_DEVICES; i++) {
        Span element = take(&mig_devices, "<mig_device>", "</mig_device>");

        if (!element.start)
            return;
        Device *device = g_new(Device, 1);
        *device = read_mig_device(gpu, element);
        g_ptr_array_add(snapshot->mig_devices, device);
    }
}

static void add_process(Snapshot *snapshot, const Gpu *gpu, Span mig_devices, Span info)
{
    int pid = number_in(info, "<pid>");
    Device device = device_of(gpu, mig_devices, info);
    Process *process = process_new(&device, pid);

    process->memory_mib = number_in(info, "<used_memory>");
    process->is_daemon = find(info, "<daemon/>") != NULL;
    process->computes = find(take(&info, "<type>", "</type>"), "C") != NULL;
    g_ptr_array_add(snapshot->processes, process);
}

static void parse_gpu(Snapshot *snapshot, Span element, GHashTable *seen)
{
    const char *address = element.start;
    g_autofree char *pci = scan_pci(&address);
    Gpu *gpu = snapshot_gpu_at(snapshot, pci);
    Span whole = element;
    Span list = take(&element, "<processes>", "</processes>");
    Span mig_devices = take(&whole, "<mig_devices>", "</mig_devices>");
    int left_out = number_in(list, "<processes_left_out>");
    Span info;

    if (!gpu || !g_hash_table_add(seen, gpu))
        return;
    add_mig_devices(snapshot, gpu, mig_devices);
    snapshot->processes_left_out += CLAMP(left_out, 0, G_MAXUINT16);
    while ((info = take(&list, "<process_info>", "</process_info>")).start) {
        if (snapshot->processes->len >= MAX_PROCESSES)
            snapshot->processes_left_out++;
        else if (number_in(info, "<pid>") >= 0)
            add_process(snapshot, gpu, mig_devices, info);
    }
}

void process_list_parse(Snapshot *snapshot, const GString *xml)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Span rest = { xml->str, xml->str + xml->len };
    Span element;

    /* With a lost GPU, a second query may list the same ones again. */
    FOR_EACH (const Process, process, snapshot->processes)
        g_hash_table_add(seen, (Gpu *)process->device.gpu);
    FOR_EACH (const Device, device, snapshot->mig_devices)
        g_hash_table_add(seen, (Gpu *)device->gpu);
    while ((element = take(&rest, "<gpu id=\"", "</gpu>")).start)
        parse_gpu(snapshot, element, seen);
}
