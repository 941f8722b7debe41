/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Joins what the calls of nvidia-smi say into one list of GPUs. -L has indexes and UUIDs, the XML
 * has addresses and UUIDs, and an error line has an address and perhaps an index.
 */
#include "nvidia/private.h"

#include <string.h>

#include "util/text.h"

Gpu *nvidia_gpu_new(void)
{
    NvidiaGpu *own = g_new(NvidiaGpu, 1);

    *own = (NvidiaGpu){
        .gpu.id.index = -1,
        .gpu.temperature_c = -1,
        .gpu.utilization_percent = -1,
        .gpu.video_percent = -1,
        .gpu.controller_percent = -1,
        .gpu.memory_used_mib = -1,
        .gpu.memory_total_mib = -1,
        .gpu.links_up = -1,
        .uncorrectable_errors = -1,
        .corrected_errors = -1,
        .retired_pages = -1,
        .pcie_width = -1,
        .pcie_max_width = -1,
        .pcie_generation = -1,
        .pcie_max_generation = -1,
        .nvlinks_down = -1,
    };
    return &own->gpu;
}

void nvidia_gpu_free(gpointer gpu)
{
    NvidiaGpu *own = gpu;

    gpu_id_clear(&own->gpu.id);
    g_free(own->gpu.model);
    g_free(own->gpu.vbios_version);
    g_free(own->complaint);
    g_free(own->recovery_words);
    g_free(own->fabric_words);
    g_free(own->licence_words);
    g_free(own);
}

Gpu *gpu_list_add(Nvidia *nvidia)
{
    if (nvidia->gpus->len == GPU_LIST_MAX) {
        nvidia->listed_gpus = nvidia->listed_units = -1;
        text_set(&nvidia->smi[CALL_LIST].words,
                 "more GPUs than the limit of " G_STRINGIFY(GPU_LIST_MAX));
        return NULL;
    }
    g_ptr_array_add(nvidia->gpus, nvidia_gpu_new());
    return nvidia->gpus->pdata[nvidia->gpus->len - 1];
}

static void fill_in(char **field, const char *value)
{
    if (!*field)
        *field = g_strdup(value);
}

/* The listed GPU that an error line is about: the one with its index, or the only one unread. */
static Gpu *find_unplaced(const Nvidia *nvidia, int index)
{
    Gpu *found = NULL;
    int candidates = 0;

    FOR_EACH (Gpu, gpu, nvidia->gpus) {
        if (!gpu->id.pci && (index < 0 || gpu->id.index == index)) {
            found = gpu;
            candidates++;
        }
    }
    return candidates == 1 ? found : NULL;
}

void gpu_list_mark_unreachable(Nvidia *nvidia, int index, const char *pci, const char *words)
{
    Gpu *gpu = snapshot_gpu_at(nvidia->snapshot, pci);

    if (!gpu)
        gpu = find_unplaced(nvidia, index);
    if (!gpu)
        gpu = gpu_list_add(nvidia);
    if (!gpu || gpu->state == GPU_UNREACHABLE)
        return;
    if (gpu->id.index < 0)
        gpu->id.index = index;
    fill_in(&gpu->id.pci, pci);
    gpu->state = GPU_UNREACHABLE;
    g_free(nvidia_gpu(gpu)->complaint);
    nvidia_gpu(gpu)->complaint = text_clean(words, 200);
    nvidia_gpu(gpu)->until_reset = strstr(nvidia_gpu(gpu)->complaint, "reset") != NULL;
}

/* Afterwards `listed` has the readings, and `read` has what is no longer needed. */
static void take_readings(Gpu *listed, Gpu *read)
{
    NvidiaGpu before = *nvidia_gpu(listed);

    *nvidia_gpu(listed) = *nvidia_gpu(read);
    *nvidia_gpu(read) = before;
    listed->id.index = read->id.index;
    fill_in(&listed->id.uuid, read->id.uuid);
    fill_in(&listed->model, read->model);
    listed->mig_devices = MAX(listed->mig_devices, read->mig_devices);
    listed->links_up = read->links_up;
    nvidia_gpu(listed)->listed_units = before.listed_units;
    nvidia_gpu(listed)->nvlinks_down = before.nvlinks_down;
    nvidia_gpu(listed)->nvlinks_down_mask = before.nvlinks_down_mask;
    nvidia_gpu(listed)->nvlinks_all_inactive = before.nvlinks_all_inactive;
}

/* With that UUID, or with any if it is NULL. */
static Gpu *first_unread(const Nvidia *nvidia, const char *uuid)
{
    FOR_EACH (Gpu, gpu, nvidia->gpus) {
        if (gpu->state == GPU_UNREAD && (!uuid || g_strcmp0(gpu->id.uuid, uuid) == 0))
            return gpu;
    }
    return NULL;
}

/* FALSE if neither its address nor its UUID is known. */
static gboolean merge_by_identity(Nvidia *nvidia, Gpu *read)
{
    Gpu *known = snapshot_gpu_at(nvidia->snapshot, read->id.pci);
    Gpu *listed = read->id.uuid ? first_unread(nvidia, read->id.uuid) : NULL;

    if (known && known->state == GPU_UNREACHABLE) {
        fill_in(&known->id.uuid, read->id.uuid);
        fill_in(&known->id.serial, read->id.serial);
        fill_in(&known->model, read->model);
        return TRUE;
    }
    if (known && g_strcmp0(known->id.uuid, read->id.uuid) == 0)
        return TRUE;
    if (listed)
        take_readings(listed, read);
    return listed != NULL;
}

void gpu_list_merge(Nvidia *nvidia, GPtrArray *read)
{
    g_autoptr(GPtrArray) unmatched = g_ptr_array_new();

    FOR_EACH (Gpu, gpu, read) {
        if (!merge_by_identity(nvidia, gpu))
            g_ptr_array_add(unmatched, gpu);
    }
    /* Both calls go in the order of the indexes, which pairs the rest. */
    for (guint i = 0; i < unmatched->len; i++) {
        Gpu *gpu = first_unread(nvidia, NULL);

        if (!gpu)
            gpu = gpu_list_add(nvidia);
        if (gpu)
            take_readings(gpu, unmatched->pdata[i]);
    }
}

Slot *gpu_list_find_slot(const Nvidia *nvidia, const char *pci)
{
    FOR_EACH (Slot, slot, nvidia->slots) {
        if (g_strcmp0(slot->id.pci, pci) == 0)
            return slot;
    }
    return NULL;
}

Slot *gpu_list_slot(Nvidia *nvidia, const char *pci)
{
    Slot *slot = gpu_list_find_slot(nvidia, pci);

    if (slot || !pci || nvidia->slots->len == GPU_LIST_MAX)
        return slot;
    slot = g_new0(Slot, 1);
    slot->id = (GpuId){ .index = -1, .pci = g_strdup(pci) };
    g_ptr_array_add(nvidia->slots, slot);
    return slot;
}

void gpu_list_free_slot(gpointer slot)
{
    gpu_id_clear(&((Slot *)slot)->id);
    g_free(((Slot *)slot)->start_failure);
    g_free(slot);
}

int gpu_list_units(const Gpu *gpu)
{
    return gpu->mig == FLAG_YES ? gpu->mig_devices : MAX(gpu->mig_devices, 1);
}

void gpu_list_identify(Nvidia *nvidia, const GpuId *id)
{
    Gpu *gpu = snapshot_gpu_at(nvidia->snapshot, id->pci);
    Slot *slot = gpu_list_slot(nvidia, id->pci);

    if (slot) {
        fill_in(&slot->id.uuid, id->uuid);
        fill_in(&slot->id.serial, id->serial);
    }
    /* A listed GPU that gave no readings has a UUID but no address. */
    if (!gpu && id->uuid)
        gpu = first_unread(nvidia, id->uuid);
    if (!gpu)
        return;
    fill_in(&gpu->id.pci, id->pci);
    fill_in(&gpu->id.uuid, id->uuid);
    fill_in(&gpu->id.serial, id->serial);
}
