/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reduces a sweep's cases and jobs to what "status" needs: a line and GPU marks per node. */
#include "report/report.h"

#include "rule/rule.h"

enum { MAX_MARKS = 64 };

/* A place for a GPU. `gpu` is NULL if the probe did not show one there. */
typedef struct {
    const GpuId *id;
    const Gpu *gpu;
} Slot;

static void add_absent(GArray *slots, const GpuId *board)
{
    guint place = 0;

    for (guint i = 0; i < slots->len; i++) {
        const GpuId *id = g_array_index(slots, Slot, i).id;

        if (gpu_id_matches(id, board) || (!id->pci && !id->uuid))
            return;
        if (g_strcmp0(id->pci, board->pci) < 0)
            place = i + 1;
    }
    g_array_insert_vals(slots, place, &(Slot){ board, NULL }, 1);
}

/* The GPUs that the probe showed, and between them those that only the history has. */
static GArray *list_slots(const Case *c)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(Slot));

    for (guint i = 0; c->verdict && c->snapshot && i < c->snapshot->gpus->len; i++) {
        const Gpu *gpu = c->snapshot->gpus->pdata[i];

        g_array_append_vals(slots, &(Slot){ &gpu->id, gpu }, 1);
    }
    for (guint i = 0; i < c->history->boards->len && (int)slots->len < c->node->gpus; i++) {
        const GpuId *board = c->history->boards->pdata[i];

        if (!c->verdict || !c->snapshot || !judge_has_board(c->snapshot, board))
            add_absent(slots, board);
    }
    return slots;
}

static gboolean has_missing_gpus(const Case *c)
{
    return c->verdict && verdict_find(c->verdict, CODE_GPU_MISSING, SEVERITY_WARNING);
}

static GpuMark mark_unseen(const Case *c)
{
    if (!c->verdict)
        return GPU_MARK_SKIPPED;
    return has_missing_gpus(c) ? GPU_MARK_MISSING : GPU_MARK_UNKNOWN;
}

static GpuMark mark_slot(const Case *c, const Slot *slot)
{
    const Incident *incident = c->history->incident;
    Severity worst = SEVERITY_IGNORE;

    if (!c->verdict)
        return incident && gpu_id_matches(&incident->finding->gpu, slot->id) ? GPU_MARK_FAULTY
                                                                             : GPU_MARK_SKIPPED;
    if (!slot->gpu && has_missing_gpus(c))
        return GPU_MARK_MISSING;
    FOR_EACH (const Finding, finding, c->verdict->findings) {
        if (gpu_id_matches(&finding->gpu, slot->id))
            worst = MAX(worst, finding->severity);
    }
    if (worst == SEVERITY_FAULT)
        return GPU_MARK_FAULTY;
    if (worst == SEVERITY_WARNING)
        return GPU_MARK_WARNING;
    if (slot->gpu && slot->gpu->state == GPU_READ && !c->verdict->unknown)
        return GPU_MARK_OK;
    return GPU_MARK_UNKNOWN;
}

static char *mark_gpus(const Case *c)
{
    g_autoptr(GArray) slots = list_slots(c);
    GString *marks = g_string_new(NULL);
    gboolean has_mig = FALSE;

    for (guint i = 0; i < slots->len; i++) {
        const Slot *slot = &g_array_index(slots, Slot, i);

        g_string_append_c(marks, (char)mark_slot(c, slot));
        has_mig |= slot->gpu && slot->gpu->mig_devices > 0;
    }
    /* Slurm counts MIG devices, so there its count does not say how many boards are gone. */
    if (slots->len == 0 || (has_missing_gpus(c) && !has_mig)) {
        while ((int)marks->len < MIN(c->node->gpus, MAX_MARKS))
            g_string_append_c(marks, (char)mark_unseen(c));
    }
    return g_string_free(g_string_truncate(marks, MAX_MARKS), FALSE);
}

/* A fault that has no incident yet may be older than this probe, when it gets one. */
static gint64 find_probed(const Case *c)
{
    gboolean is_on_record = case_result(c) == RESULT_FAULTY && !c->verdict->unknown &&
                            c->history->incident && !c->silenced && !c->doubt;

    return c->snapshot && (case_is_clean(c) || is_on_record) ? c->snapshot->began : 0;
}

void overview_add_cases(Overview *overview, const GPtrArray *cases, gint64 now)
{
    g_return_if_fail(overview && cases);
    FOR_EACH (const Case, c, cases) {
        NodeOverview *node = g_new(NodeOverview, 1);

        *node = (NodeOverview){ .name = g_strdup(c->node->name),
                                .checked = now,
                                .result = case_result(c),
                                .gpu_marks = mark_gpus(c),
                                .detail = results_detail(c),
                                .action = results_action(c),
                                .probed = find_probed(c),
                                .is_clean = case_is_clean(c) && !c->handed_back,
                                .boot_id = c->snapshot ? g_strdup(c->snapshot->boot_id) : NULL };
        if (node->result == RESULT_WARNING) {
            const Finding *first = verdict_first(c->verdict, SEVERITY_WARNING);

            node->code = g_strdup(first->code);
            node->cause = g_strdup(first->cause);
        }
        g_ptr_array_add(overview->nodes, node);
    }
}

static IdleJob *describe_idle(const Workload *workload, FoldFunc fold)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    IdleJob *job = g_new0(IdleJob, 1);

    FOR_EACH (const Holding, holding, workload->holdings)
        g_ptr_array_add(nodes, holding->node);
    job->gpus_held = workload_count_gpus(workload);
    job->gpus_idle = MIN(workload_count_use(workload, USE_IDLE), job->gpus_held);
    job->id = g_strdup(workload->handle);
    job->user = g_strdup(workload->user);
    job->nodes = fold(nodes);
    job->started = workload->started;
    return job;
}

void overview_add_workloads(Overview *overview, const GPtrArray *workloads, FoldFunc fold)
{
    g_return_if_fail(overview && workloads && fold);
    overview->jobs = 0;
    FOR_EACH (const Workload, workload, workloads) {
        if (workload->state != WORKLOAD_RUNNING)
            continue;
        overview->jobs++;
        overview->jobs_unknown += workload->use == USE_UNKNOWN;
        if (workload->use == USE_IDLE)
            g_ptr_array_add(overview->idle_jobs, describe_idle(workload, fold));
    }
}
