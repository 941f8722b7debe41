/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The site's ignore_gpus. This runs after the parsers, and leaves the readings as they would be on
 * a node without those GPUs, so that no rule has to know of them.
 *
 * A GPU that is lost or absent shows only its address. Its UUID and serial come from the kernel log
 * or from the boards seen before, and its model from the memo.
 */
#include "nvidia/private.h"

#include "util/scan.h"
#include "util/text.h"

#define MEMO_MODELS "ignored models"

static gboolean is_same(const char *item, const char *value)
{
    return value && g_ascii_strcasecmp(item, value) == 0;
}

static gboolean matches(char **items, const Gpu *gpu)
{
    g_autofree char *model = gpu->model ? g_ascii_strdown(gpu->model, -1) : NULL;

    for (char **item = items; *item; item++) {
        if (is_same(*item, gpu->id.pci) || is_same(*item, gpu->id.uuid) ||
            is_same(*item, gpu->id.serial) || (model && g_pattern_match_simple(*item, model)))
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    Nvidia *nvidia;
    const Criteria *criteria;
    GKeyFile *memo;
    char **items; /* in lower case */
} Filter;

/* Whether the GPU is one to ignore, by all that is known of it. If so, it gets what it lacked. */
static gboolean identify(const Filter *filter, Gpu *gpu)
{
    const Slot *slot = gpu_list_find_slot(filter->nvidia, gpu->id.pci);
    Gpu known = { .model = gpu->model };
    g_autofree char *remembered = NULL;

    gpu_id_copy(&known.id, &gpu->id);
    gpu_id_fill_in(&known.id, slot ? &slot->id : NULL);
    FOR_EACH (const GpuId, board, filter->criteria->boards) {
        if (gpu->id.pci ? !g_strcmp0(board->pci, gpu->id.pci)
                        : !g_strcmp0(board->uuid, gpu->id.uuid))
            gpu_id_fill_in(&known.id, board);
    }
    if (!known.model && known.id.pci)
        known.model = remembered = memo_get_text(filter->memo, MEMO_MODELS, known.id.pci);
    gboolean is_ignored = matches(filter->items, &known);
    if (is_ignored)
        gpu_id_copy(&gpu->id, &known.id);
    if (is_ignored && remembered)
        gpu->model = g_steal_pointer(&remembered);
    gpu_id_clear(&known.id);
    return is_ignored;
}

static void take_out_present(const Filter *filter)
{
    Nvidia *nvidia = filter->nvidia;
    GPtrArray *ignored = nvidia->snapshot->ignored;

    /* GLib 2.56 cannot take an element out of an array without freeing it. */
    g_ptr_array_set_free_func(nvidia->gpus, NULL);
    FOR_EACH (Gpu, gpu, nvidia->gpus) {
        if (identify(filter, gpu))
            g_ptr_array_add(ignored, gpu);
    }
    FOR_EACH (Gpu, gpu, ignored) {
        g_ptr_array_remove(nvidia->gpus, gpu);
        if (nvidia->attached_gpus > 0)
            nvidia->attached_gpus--;
        if (nvidia->listed_gpus > 0 && nvidia_gpu(gpu)->listed_units > 0) {
            nvidia->listed_gpus--;
            nvidia->listed_units -= nvidia_gpu(gpu)->listed_units;
        }
    }
    g_ptr_array_set_free_func(nvidia->gpus, nvidia_gpu_free);
}

gboolean ignore_has(const Snapshot *snapshot, const char *pci)
{
    FOR_EACH (const Gpu, gpu, snapshot->ignored) {
        if (g_strcmp0(gpu->id.pci, pci) == 0)
            return TRUE;
    }
    return FALSE;
}

static void add_if_absent(const Filter *filter, const char *address)
{
    Snapshot *snapshot = filter->nvidia->snapshot;
    g_autofree char *pci = scan_pci(&address);

    if (!pci || snapshot_gpu_at(snapshot, pci) || ignore_has(snapshot, pci) ||
        snapshot->ignored->len >= GPU_LIST_MAX)
        return;
    Gpu *gpu = nvidia_gpu_new();
    gpu->id.pci = g_steal_pointer(&pci);
    if (identify(filter, gpu))
        g_ptr_array_add(snapshot->ignored, gpu);
    else
        nvidia_gpu_free(gpu);
}

static void add_absent(const Filter *filter)
{
    for (char **item = filter->items; *item; item++)
        add_if_absent(filter, *item);
    FOR_EACH (const GpuId, board, filter->criteria->boards)
        add_if_absent(filter, board->pci);
    FOR_EACH (const Slot, slot, filter->nvidia->slots)
        add_if_absent(filter, slot->id.pci);
}

static void drop_events(Nvidia *nvidia)
{
    for (guint i = nvidia->events->len; i-- > 0;) {
        const KernelEvent *event = nvidia->events->pdata[i];

        if (!event->is_switch && ignore_has(nvidia->snapshot, event->pci))
            g_ptr_array_remove_index(nvidia->events, i);
    }
}

static gboolean has_state(const GPtrArray *gpus, GpuState at_least)
{
    FOR_EACH (const Gpu, gpu, gpus) {
        if (gpu->state >= at_least)
            return TRUE;
    }
    return FALSE;
}

/* A lost GPU makes every call fail. That failure is its own, if no other GPU is lost. */
static void excuse_calls(Nvidia *nvidia)
{
    if (!has_state(nvidia->snapshot->ignored, GPU_NEEDS_RESET) ||
        has_state(nvidia->gpus, GPU_UNREACHABLE))
        return;
    for (SmiCall which = CALL_LIST; which <= CALL_XML; which++) {
        SmiAnswer *answer = &nvidia->answers[which];

        if (*answer == SMI_GPU_LOST || (*answer == SMI_UNEXPLAINED && nvidia->listed_gpus > 0)) {
            *answer = SMI_OK;
            g_clear_pointer(&nvidia->smi[which].words, g_free);
        }
    }
    if (nvidia->survivors_whole)
        nvidia->snapshot->processes_listed = TRUE;
}

void ignore_apply(Nvidia *nvidia, const Criteria *criteria)
{
    if (!criteria->expect.ignore_gpus)
        return;
    g_autofree char *lower = g_ascii_strdown(criteria->expect.ignore_gpus, -1);
    g_auto(GStrv) items = text_split(lower, ",");
    g_autoptr(GKeyFile) memo = memo_load(criteria->memo);
    Filter filter = { nvidia, criteria, memo, items };

    take_out_present(&filter);
    add_absent(&filter);
    drop_events(nvidia);
    excuse_calls(nvidia);
}

void ignore_update_memo(const Judge *judge, const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (gpu->id.pci && gpu->model)
            g_key_file_remove_key(judge->memo, MEMO_MODELS, gpu->id.pci, NULL);
    }
    FOR_EACH (const Gpu, gpu, nvidia->snapshot->ignored) {
        if (gpu->id.pci && gpu->model)
            g_key_file_set_string(judge->memo, MEMO_MODELS, gpu->id.pci, gpu->model);
    }
}
