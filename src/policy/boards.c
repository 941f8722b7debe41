/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Remembers which board sits in which slot, to name one that can no longer name itself. */
#include "policy/parts.h"

#include "rule/rule.h"

static gboolean differ(const char *a, const char *b)
{
    return a && b && !g_str_equal(a, b);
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
        GpuId *board = gpu_id_array_find(history->gpus, id->pci);
        gboolean swapped =
            board && (differ(board->uuid, id->uuid) || differ(board->serial, id->serial));

        if (!id->pci || !id->uuid || (board && !swapped && (board->serial || !id->serial)))
            continue;
        if (swapped)
            record_swap(policy, c, board, id);
        if (board)
            gpu_id_copy(board, id);
        else
            gpu_id_array_add(history->gpus, id);
        history->gpus_moved = TRUE;
    }
    /* A board that a sound node does without has been taken out on purpose. */
    for (guint i = history->gpus->len;
         i-- > 0 && (result == RESULT_OK || result == RESULT_WARNING);) {
        if (!judge_has_board(c->snapshot, history->gpus->pdata[i])) {
            g_ptr_array_remove_index(history->gpus, i);
            history->gpus_moved = TRUE;
        }
    }
}
