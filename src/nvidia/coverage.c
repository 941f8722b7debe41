/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node is checked when -L and -q -x were read. All else is optional. */
#include "nvidia/coverage.h"

#include "util/text.h"

const char *coverage_command(SmiCall which)
{
    static const char *const commands[CALL_COUNT] = {
        "nvidia-smi -L",
        "nvidia-smi -q -x",
        "nvidia-smi nvlink -s",
        "nvidia-smi -q -x -i",
    };

    return commands[which];
}

char *coverage_describe(const char *command, const Call *call)
{
    static const char *const endings[] = {
        [SECTION_TIMEOUT] = "timed out",
        [SECTION_STUCK] = "was not started, since an earlier one is stuck",
        [SECTION_CUT] = "was cut short when the probe ran out of time",
        [SECTION_ABSENT] = "was not found on the node",
        [SECTION_BROKEN] = "gave no complete answer",
    };

    if (!call->name)
        return g_strdup_printf("%s was not run", command);
    if (call->end != SECTION_DONE)
        return g_strdup_printf("%s %s", command, endings[call->end]);
    if (call->status == 0 && call->words)
        return g_strdup_printf("%s said: %s", command, call->words);
    return g_strdup_printf("%s exited with status %d%s%s", command, call->status,
                           call->words ? ": " : "", call->words ? call->words : "");
}

static int count_in_state(const Snapshot *snapshot, GpuState state)
{
    int count = 0;

    for (guint i = 0; i < snapshot->gpus->len; i++)
        count += ((const Gpu *)snapshot->gpus->pdata[i])->state == state;
    return count;
}

/* -L succeeded with words that are neither GPUs nor an error: it is we who cannot read it. */
static gboolean list_is_unreadable(const Snapshot *snapshot)
{
    return snapshot->smi[CALL_LIST].answer == SMI_OK && snapshot->listed_gpus == 0 &&
           snapshot->smi[CALL_LIST].words && snapshot->smi[CALL_XML].answer != SMI_NO_DEVICES;
}

int coverage_count(const Snapshot *snapshot)
{
    return snapshot->in_job || list_is_unreadable(snapshot) ? -1 : snapshot->listed_units;
}

static char *gap_in_call(const Snapshot *snapshot, SmiCall which)
{
    const Call *call = &snapshot->smi[which];

    if (snapshot->failure && (!call->name || call->end == SECTION_BROKEN))
        return g_strdup(snapshot->failure);
    return coverage_describe(
        call->name && call->end == SECTION_ABSENT ? "nvidia-smi" : coverage_command(which), call);
}

static char *gap_in_xml(const Snapshot *snapshot)
{
    const Call *xml = &snapshot->smi[CALL_XML];
    int unread = count_in_state(snapshot, GPU_UNREAD);
    gboolean any_read = count_in_state(snapshot, GPU_READ) > 0;

    if (!call_is_done(xml))
        return gap_in_call(snapshot, CALL_XML);
    if (unread == 0 || (xml->answer == SMI_OK && snapshot->xml_whole && any_read))
        return NULL;
    if (xml->answer != SMI_OK)
        return gap_in_call(snapshot, CALL_XML);
    return g_strdup_printf("the output of nvidia-smi -q -x cannot be read%s%s",
                           xml->words ? ": " : "", xml->words ? xml->words : "");
}

char *coverage_gap(const Snapshot *snapshot)
{
    if (snapshot->in_job) {
        return g_strdup("the probe ran in a Slurm job's cgroup, which may hide GPUs; "
                        "exempt its user from pam_slurm_adopt");
    }
    if (snapshot->listed_units < 0)
        return gap_in_call(snapshot, CALL_LIST);
    if (list_is_unreadable(snapshot))
        return g_strdup_printf("the output of nvidia-smi -L cannot be read: %s",
                               snapshot->smi[CALL_LIST].words);
    /* A call that was cut short may have been about to hang. */
    for (int i = CALL_NVLINK; i < CALL_COUNT; i++) {
        SectionEnd end = snapshot->smi[i].end;

        if (snapshot->smi[i].name && (end == SECTION_CUT || end == SECTION_BROKEN))
            return gap_in_call(snapshot, i);
    }
    return gap_in_xml(snapshot);
}

static void note_missing(Judge *judge, const char *what, const char *why)
{
    judge_report(judge, &(Sign){ .cause = "reading missing" }, "%s: %s", what, why);
}

static void note_kernel_log(Judge *judge)
{
    const Snapshot *snapshot = judge->snapshot;
    const Call *call = &snapshot->kernel;
    g_autofree char *why = NULL;

    if (snapshot->log_whole)
        return;
    if (call_is_done(call) && call->status == 0) {
        note_missing(judge, "part of the kernel log was not read",
                     "it has too many distinct events");
        return;
    }
    why = coverage_describe("dmesg", call);
    note_missing(judge, "the kernel log was not read, so Xids go unseen", why);
}

static void note_links(Judge *judge)
{
    const Call *call = &judge->snapshot->smi[CALL_NVLINK];
    g_autofree char *why = NULL;

    /* Where no count is stated, a refusal is just a GPU without NVLink. */
    if (judge->criteria->expect.nvlinks <= 0 && (!call->name || call_is_done(call)))
        return;
    for (guint i = 0; i < judge->snapshot->gpus->len && !why; i++) {
        const Gpu *gpu = judge->snapshot->gpus->pdata[i];

        if (gpu->state == GPU_READ && gpu->nvlinks_up < 0 && gpu->mig != FLAG_YES)
            why = coverage_describe(coverage_command(CALL_NVLINK), call);
    }
    if (why)
        note_missing(judge, "not every GPU's NVLinks were read", why);
}

void rule_reading_missing(Judge *judge)
{
    const Snapshot *snapshot = judge->snapshot;
    g_autofree char *gap = coverage_gap(snapshot);
    int unread = 0;

    if (gap) {
        judge_unknown(judge, "the GPUs were not checked");
        return;
    }
    if (snapshot->failure)
        note_missing(judge, "the probe ended early", snapshot->failure);
    for (guint i = 0; i < snapshot->gpus->len; i++) {
        const Gpu *gpu = snapshot->gpus->pdata[i];

        unread += gpu->state == GPU_UNREAD || (gpu->state == GPU_READ && !gpu->answers);
    }
    if (unread > 0) {
        judge_report(judge, &(Sign){ .cause = "reading missing" },
                     "nvidia-smi -q -x has no readings for %d listed GPU%s", unread,
                     text_plural(unread));
    }
    note_links(judge);
    note_kernel_log(judge);
}
