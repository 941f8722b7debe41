/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "nvidia/gpu-list.h"

#include "util/text.h"

Gpu *roster_add(Snapshot *snapshot)
{
    if (snapshot->gpus->len == ROSTER_MAX_GPUS) {
        snapshot->listed_gpus = snapshot->listed_units = -1;
        text_set(&snapshot->smi[CALL_LIST].words,
                 "more GPUs than the limit of " G_STRINGIFY(ROSTER_MAX_GPUS));
        return NULL;
    }
    g_ptr_array_add(snapshot->gpus, gpu_new());
    return snapshot->gpus->pdata[snapshot->gpus->len - 1];
}

static void fill_in(char **field, const char *value)
{
    if (!*field)
        *field = g_strdup(value);
}

/* The listed GPU that an error line is about: the one with its index, or the only one unread. */
static Gpu *find_unplaced(const Snapshot *snapshot, int index)
{
    Gpu *found = NULL;
    int candidates = 0;

    for (guint i = 0; i < snapshot->gpus->len; i++) {
        Gpu *gpu = snapshot->gpus->pdata[i];

        if (!gpu->id.pci && (index < 0 || gpu->id.index == index)) {
            found = gpu;
            candidates++;
        }
    }
    return candidates == 1 ? found : NULL;
}

void roster_mark_unreachable(Snapshot *snapshot, int index, const char *pci, const char *words)
{
    Gpu *gpu = snapshot_gpu_at(snapshot, pci);

    if (!gpu)
        gpu = find_unplaced(snapshot, index);
    if (!gpu)
        gpu = roster_add(snapshot);
    if (!gpu || gpu->state == GPU_UNREACHABLE)
        return;
    if (gpu->id.index < 0)
        gpu->id.index = index;
    fill_in(&gpu->id.pci, pci);
    gpu->state = GPU_UNREACHABLE;
    g_free(gpu->complaint);
    gpu->complaint = text_clean(words, 200);
}

/* Afterwards `listed` has the readings, and `read` has what is no longer needed. */
static void take_readings(Gpu *listed, Gpu *read)
{
    Gpu before = *listed;

    *listed = *read;
    *read = before;
    listed->id.index = before.id.index;
    fill_in(&listed->id.uuid, before.id.uuid);
    fill_in(&listed->model, before.model);
    listed->mig_devices = MAX(listed->mig_devices, before.mig_devices);
    listed->nvlinks_up = before.nvlinks_up;
    listed->nvlinks_down = before.nvlinks_down;
    listed->nvlinks_all_inactive = before.nvlinks_all_inactive;
}

/* With that UUID, or with any if it is NULL. */
static Gpu *first_unread(const Snapshot *snapshot, const char *uuid)
{
    for (guint i = 0; i < snapshot->gpus->len; i++) {
        Gpu *gpu = snapshot->gpus->pdata[i];

        if (gpu->state == GPU_UNREAD && (!uuid || g_strcmp0(gpu->id.uuid, uuid) == 0))
            return gpu;
    }
    return NULL;
}

/* FALSE if neither its address nor its UUID is known. */
static gboolean merge_by_identity(Snapshot *snapshot, Gpu *read)
{
    Gpu *known = snapshot_gpu_at(snapshot, read->id.pci);
    Gpu *listed = read->id.uuid ? first_unread(snapshot, read->id.uuid) : NULL;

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

void roster_merge(Snapshot *snapshot, GPtrArray *read)
{
    g_autoptr(GPtrArray) strangers = g_ptr_array_new();

    for (guint i = 0; i < read->len; i++) {
        if (!merge_by_identity(snapshot, read->pdata[i]))
            g_ptr_array_add(strangers, read->pdata[i]);
    }
    /* Both calls go in the order of the indexes, which pairs the rest. */
    for (guint i = 0; i < strangers->len; i++) {
        Gpu *gpu = first_unread(snapshot, NULL);

        if (!gpu)
            gpu = roster_add(snapshot);
        if (gpu)
            take_readings(gpu, strangers->pdata[i]);
    }
}

void roster_identify(Snapshot *snapshot, const GpuId *id)
{
    Gpu *gpu = snapshot_gpu_at(snapshot, id->pci);

    /* A listed GPU that gave no readings has a UUID but no address. */
    if (!gpu && id->uuid)
        gpu = first_unread(snapshot, id->uuid);
    if (!gpu)
        return;
    fill_in(&gpu->id.pci, id->pci);
    fill_in(&gpu->id.uuid, id->uuid);
    fill_in(&gpu->id.serial, id->serial);
}
