/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/warranty.h"

static void board_free(gpointer data)
{
    WarrantyBoard *board = data;

    gpu_id_clear(&board->id);
    g_free(board->model);
    g_free(board->vbios_version);
    g_free(board->driver_version);
    g_ptr_array_unref(board->earlier);
    g_free(board);
}

Warranty *warranty_new(Incident *incident, char *evidence)
{
    Warranty *claim = g_new0(Warranty, 1);

    claim->incident = incident;
    claim->evidence = evidence;
    claim->faults = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    claim->boards = g_ptr_array_new_with_free_func(board_free);
    return claim;
}

void warranty_free(Warranty *claim)
{
    if (!claim)
        return;
    incident_free(claim->incident);
    g_free(claim->evidence);
    g_free(claim->driver_version);
    g_ptr_array_unref(claim->faults);
    g_clear_pointer(&claim->impacts, g_ptr_array_unref);
    g_ptr_array_unref(claim->boards);
    g_free(claim);
}

void warranty_add_board(Warranty *claim, const GpuId *id)
{
    if (!id->pci && !id->uuid)
        return;
    FOR_EACH (WarrantyBoard, board, claim->boards) {
        if (gpu_id_matches(&board->id, id) && !gpu_id_differs(&board->id, id)) {
            gpu_id_fill_in(&board->id, id);
            return;
        }
    }
    WarrantyBoard *board = g_new0(WarrantyBoard, 1);
    gpu_id_copy(&board->id, id);
    board->earlier = event_array_new();
    g_ptr_array_add(claim->boards, board);
}
