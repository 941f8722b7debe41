/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells which of the node's GPUs a report means. An address, a UUID or a serial number comes first.
 * A tool's own numbers are used only while nothing shows that they differ from nvidia-smi's.
 */
#include "loadtest/readers/readers.h"
#include "util/array.h"
#include "util/text.h"

static gboolean are_same(const char *a, const char *b)
{
    return a && b && g_str_equal(a, b);
}

/* Some boards carry two GPUs under one serial number. */
static int count_serial(const GPtrArray *gpus, const char *serial)
{
    int count = 0;

    FOR_EACH (const TestedGpu, gpu, gpus)
        count += are_same(gpu->id.serial, serial);
    return count;
}

static TestedGpu *find_by_name(const TestReport *report, const GPtrArray *node_gpus,
                               const GpuId *id)
{
    gboolean serial_is_unique =
        count_serial(node_gpus, id->serial) == 1 && count_serial(report->gpus, id->serial) <= 1;

    FOR_EACH (TestedGpu, gpu, node_gpus) {
        if (are_same(gpu->id.pci, id->pci) || are_same(gpu->id.uuid, id->uuid))
            return gpu;
    }
    FOR_EACH (TestedGpu, gpu, node_gpus) {
        if (serial_is_unique && are_same(gpu->id.serial, id->serial))
            return gpu;
    }
    return NULL;
}

static gboolean indexes_agree(const TestReport *report, const GPtrArray *node_gpus)
{
    if (report->counts_visible && report->gpus->len != node_gpus->len)
        return FALSE;
    FOR_EACH (const TestedGpu, gpu, report->gpus) {
        const TestedGpu *named = find_by_name(report, node_gpus, &gpu->id);

        if (named && gpu->id.index >= 0 && named->id.index != gpu->id.index)
            return FALSE;
    }
    return TRUE;
}

static TestedGpu *find_by_index(const GPtrArray *node_gpus, const GpuId *id)
{
    gboolean knows_board = count_serial(node_gpus, id->serial) > 0;

    FOR_EACH (TestedGpu, gpu, node_gpus) {
        if (id->index >= 0 && gpu->id.index == id->index &&
            (!knows_board || are_same(gpu->id.serial, id->serial)))
            return gpu;
    }
    return NULL;
}

static TestedGpu *find(const TestReport *report, const GPtrArray *node_gpus, const GpuId *id)
{
    TestedGpu *gpu = find_by_name(report, node_gpus, id);

    if (!gpu && indexes_agree(report, node_gpus))
        return find_by_index(node_gpus, id);
    return gpu;
}

static void match_problem(TestProblem *problem, const TestedGpu *gpu)
{
    if (gpu) {
        gpu_id_copy(&problem->gpu, &gpu->id);
        return;
    }
    if (problem->gpu.index >= 0) {
        g_autofree char *text =
            g_strdup_printf("the test's GPU %d: %s", problem->gpu.index, problem->text);

        g_free(problem->text);
        problem->text = text_clean(text, MAX_PROBLEM_TEXT);
    }
    gpu_id_clear(&problem->gpu);
}

static void renumber(GpuId *id, const GPtrArray *visible)
{
    if (id->index >= 0 && (guint)id->index < visible->len)
        id->index = ((const TestedGpu *)visible->pdata[id->index])->id.index;
}

/* The runner hides the ignored GPUs from CUDA, which numbers the rest without gaps. */
static void skip_ignored(TestReport *report, const GPtrArray *node_gpus)
{
    g_autoptr(GPtrArray) visible = g_ptr_array_new();

    FOR_EACH (TestedGpu, gpu, node_gpus) {
        if (!gpu->ignored)
            g_ptr_array_add(visible, gpu);
    }
    if (!report->counts_visible || visible->len == node_gpus->len ||
        visible->len != report->gpus->len)
        return;
    FOR_EACH (TestedGpu, gpu, report->gpus)
        renumber(&gpu->id, visible);
    FOR_EACH (TestProblem, problem, report->problems)
        renumber(&problem->gpu, visible);
    report->counts_visible = FALSE;
}

void test_report_match(TestReport *report, const GPtrArray *node_gpus)
{
    skip_ignored(report, node_gpus);
    FOR_EACH (const TestedGpu, reported, report->gpus) {
        TestedGpu *gpu = find(report, node_gpus, &reported->id);

        if (!gpu)
            continue;
        gpu->tested = reported->tested;
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            gpu->speeds[measure] = reported->speeds[measure];
    }
    FOR_EACH (TestProblem, problem, report->problems)
        match_problem(problem, find(report, node_gpus, &problem->gpu));
    if (report->gpus->len == 0 && !report->unknown &&
        !test_problems_find_failure(report->problems)) {
        FOR_EACH (TestedGpu, gpu, node_gpus)
            gpu->tested = TRUE;
    }
}
