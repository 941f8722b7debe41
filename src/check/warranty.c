/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a warranty claim from the store. The saved evidence is judged again for its faults. */
#include "check/check.h"

#include <string.h>

#include "model/impact.h"
#include "probe/evidence-file.h"
#include "util/log.h"
#include "util/text.h"

static void add_faults(Warranty *claim, const Verdict *verdict)
{
    FOR_EACH (const Finding, finding, verdict->findings) {
        if (finding->severity != SEVERITY_FAULT)
            continue;
        g_ptr_array_add(claim->faults, finding_copy(finding));
        warranty_add_board(claim, &finding->gpu);
    }
}

/* What a board said at the time of the fault overrides what it said last. */
static void take_readings(WarrantyBoard *board, const Snapshot *snapshot)
{
    const Gpu *gpu = snapshot ? snapshot_gpu_at(snapshot, board->id.pci) : NULL;

    if (!gpu || gpu_id_differs(&gpu->id, &board->id))
        return;
    if (gpu->model)
        text_set(&board->model, gpu->model);
    if (gpu->vbios_version)
        text_set(&board->vbios_version, gpu->vbios_version);
}

/* Evidence that is damaged says nothing, and is still printed as it is. */
static void judge_saved(Warranty *claim, Case *c)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Evidence) evidence = evidence_parse(claim->evidence, strlen(claim->evidence), &error);

    if (!evidence) {
        log_problem("the summary lacks what the evidence says: %s", error->message);
        return;
    }
    examine_judge(c, evidence);
    claim->taken = evidence->taken;
    claim->driver_version = g_strdup(c->snapshot->driver_version);
    add_faults(claim, c->verdict);
}

Warranty *check_warranty(Store *store, const char *subject, gint64 incident, GError **error)
{
    g_autoptr(Warranty) claim = store_load_warranty(store, subject, incident, error);
    g_autoptr(GPtrArray) cases = case_array_new();

    if (!claim)
        return NULL;
    Case *c = case_array_add(cases, node_new(claim->incident->node));
    warranty_add_board(claim, &claim->incident->finding->gpu);
    judge_saved(claim, c);
    FOR_EACH (const Impact, impact, claim->impacts)
        warranty_add_board(claim, &impact->gpu);
    if (!store_load_warranty_boards(store, claim, error))
        return NULL;
    FOR_EACH (WarrantyBoard, board, claim->boards)
        take_readings(board, c->snapshot);
    return g_steal_pointer(&claim);
}
