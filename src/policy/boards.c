/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Remembers which board sits in which slot, to name one that can no longer name itself. */
#include "policy/parts.h"

#include "health/rules.h"
#include "util/text.h"

static GpuId *remembered_at(const History *history, const char *pci)
{
    for (guint i = 0; pci && i < history->gpus->len; i++) {
        GpuId *board = history->gpus->pdata[i];

        if (g_str_equal(board->pci, pci))
            return board;
    }
    return NULL;
}

static gboolean is_present(const Snapshot *snapshot, const GpuId *board)
{
    for (guint i = 0; i < snapshot->gpus->len; i++) {
        const GpuId *id = &((const Gpu *)snapshot->gpus->pdata[i])->id;

        if (g_strcmp0(id->pci, board->pci) == 0 || g_strcmp0(id->uuid, board->uuid) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean differ(const char *a, const char *b)
{
    return a && b && !g_str_equal(a, b);
}

static void name_missing(const Case *c, Finding *finding)
{
    GString *message = g_string_new(finding->message);
    const GpuId *missing = NULL;
    guint count = 0;

    for (guint i = 0; i < c->history->gpus->len; i++) {
        const GpuId *board = c->history->gpus->pdata[i];

        if (is_present(c->snapshot, board))
            continue;
        missing = board;
        g_string_append_printf(
            message, "%s %s (%s %s)", count++ ? "," : "; seen before and gone:", board->pci,
            board->serial ? "serial" : "UUID", board->serial ? board->serial : board->uuid);
    }
    if (count == 1)
        gpu_id_copy(&finding->gpu, missing);
    g_free(finding->message);
    finding->message = g_string_free(message, FALSE);
}

void boards_identify(const Case *c)
{
    for (guint i = 0; c->snapshot && i < c->verdict->findings->len; i++) {
        Finding *finding = c->verdict->findings->pdata[i];
        const GpuId *board = remembered_at(c->history, finding->gpu.pci);

        if (board && !differ(board->uuid, finding->gpu.uuid)) {
            text_set(&finding->gpu.uuid, board->uuid);
            if (!finding->gpu.serial)
                text_set(&finding->gpu.serial, board->serial);
        } else if (!gpu_id_is_known(&finding->gpu) &&
                   g_str_equal(finding->code, CODE_GPU_MISSING)) {
            name_missing(c, finding);
        }
    }
}

static void record_swap(const Policy *policy, Case *c, const GpuId *was, const GpuId *is)
{
    g_autofree char *cause =
        g_strdup_printf("%s: %s replaced by %s", is->pci, was->serial ? was->serial : was->uuid,
                        is->serial ? is->serial : is->uuid);
    Event *event = event_new(c->node->name, EVENT_BOARD_SWAPPED, cause, policy->now);

    gpu_id_copy(&event->gpu, was);
    g_ptr_array_add(c->events, event);
}

void boards_observe(const Policy *policy, Case *c)
{
    History *history = c->history;
    Result result = case_result(c);

    if (!c->snapshot)
        return;
    for (guint i = 0; i < c->snapshot->gpus->len; i++) {
        const GpuId *id = &((const Gpu *)c->snapshot->gpus->pdata[i])->id;
        GpuId *board = remembered_at(history, id->pci);
        gboolean swapped =
            board && (differ(board->uuid, id->uuid) || differ(board->serial, id->serial));

        if (!id->pci || !id->uuid || (board && !swapped && (board->serial || !id->serial)))
            continue;
        if (swapped)
            record_swap(policy, c, board, id);
        if (board)
            gpu_id_copy(board, id);
        else
            history_add_gpu(history, id);
        history->gpus_moved = TRUE;
    }
    /* A board that a sound node does without has been taken out on purpose. */
    for (guint i = history->gpus->len;
         i-- > 0 && (result == RESULT_OK || result == RESULT_WARNING);) {
        if (!is_present(c->snapshot, history->gpus->pdata[i])) {
            g_ptr_array_remove_index(history->gpus, i);
            history->gpus_moved = TRUE;
        }
    }
}
