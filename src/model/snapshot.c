/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/snapshot.h"

#include "model/process.h"

Gpu *gpu_new(void)
{
    Gpu *gpu = g_new(Gpu, 1);

    *gpu = (Gpu){
        .id.index = -1,
        .temperature_c = -1,
        .utilization_percent = -1,
        .memory_used_mib = -1,
        .memory_total_mib = -1,
        .uncorrectable_errors = -1,
        .retired_pages = -1,
        .pcie_width = -1,
        .pcie_max_width = -1,
        .nvlinks_up = -1,
        .nvlinks_down = -1,
    };
    return gpu;
}

void gpu_free(Gpu *gpu)
{
    if (!gpu)
        return;
    gpu_id_clear(&gpu->id);
    g_free(gpu->model);
    g_free(gpu->vbios_version);
    g_free(gpu->complaint);
    g_free(gpu->recovery_words);
    g_free(gpu->fabric_words);
    g_free(gpu);
}

static void event_free(gpointer data)
{
    KernelEvent *event = data;

    g_free(event->pci);
    g_free(event->first_line);
    g_free(event->latest_line);
    g_free(event->process);
    g_free(event);
}

static void call_clear(gpointer data)
{
    Call *call = data;

    g_free(call->name);
    g_free(call->words);
}

void snapshot_mark_log_end(const Snapshot *snapshot, LogPosition *position)
{
    if (snapshot && snapshot->boot_id && snapshot->log_end_s >= 0)
        log_position_set(position, snapshot->boot_id, snapshot->log_end_s);
}

gboolean call_is_done(const Call *call)
{
    return call->name && call->end == SECTION_DONE;
}

Snapshot *snapshot_new(void)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);

    snapshot->uptime_s = -1;
    snapshot->gpus = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_free);
    snapshot->listed_gpus = -1;
    snapshot->listed_units = -1;
    snapshot->attached_gpus = -1;
    snapshot->log_end_s = -1;
    snapshot->events = g_ptr_array_new_with_free_func(event_free);
    snapshot->checks = g_array_new(FALSE, TRUE, sizeof(Call));
    g_array_set_clear_func(snapshot->checks, call_clear);
    snapshot->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    snapshot->containers = g_ptr_array_new_with_free_func((GDestroyNotify)container_free);
    snapshot->trace_problems = g_ptr_array_new_with_free_func(g_free);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (int i = 0; i < CALL_COUNT; i++)
        call_clear(&snapshot->smi[i]);
    call_clear(&snapshot->kernel);
    g_free(snapshot->failure);
    g_free(snapshot->boot_id);
    g_free(snapshot->driver_version);
    g_free(snapshot->inforom_words);
    g_free(snapshot->inforom_pci);
    g_ptr_array_unref(snapshot->gpus);
    g_ptr_array_unref(snapshot->events);
    g_array_unref(snapshot->checks);
    g_ptr_array_unref(snapshot->processes);
    g_ptr_array_unref(snapshot->containers);
    g_ptr_array_unref(snapshot->trace_problems);
    g_free(snapshot);
}

Gpu *snapshot_gpu_at(const Snapshot *snapshot, const char *pci)
{
    for (guint i = 0; pci && i < snapshot->gpus->len; i++) {
        Gpu *gpu = snapshot->gpus->pdata[i];

        if (g_strcmp0(gpu->id.pci, pci) == 0)
            return gpu;
    }
    return NULL;
}
