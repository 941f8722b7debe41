/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node is checked when -L and -q -x were read. All else is optional. */
#include "nvidia/rules.h"

#include "util/text.h"

const char *gaps_command(SmiCall which)
{
    static const char *const commands[CALL_COUNT] = {
        "nvidia-smi -L",
        "nvidia-smi -q -x",
        "nvidia-smi nvlink -s",
        "nvidia-smi -q -x -i",
    };

    return commands[which];
}

static int count_in_state(const Nvidia *nvidia, GpuState state)
{
    int count = 0;

    FOR_EACH (const Gpu, gpu, nvidia->gpus)
        count += gpu->state == state;
    return count;
}

gboolean gaps_list_is_unreadable(const Nvidia *nvidia)
{
    return nvidia->answers[CALL_LIST] == SMI_OK && nvidia->listed_gpus == 0 &&
           nvidia->smi[CALL_LIST].words && nvidia->answers[CALL_XML] != SMI_NO_DEVICES;
}

static char *gap_in_call(const Nvidia *nvidia, SmiCall which, Gap *gap)
{
    const Call *call = &nvidia->smi[which];

    if (nvidia->snapshot->failure && (!call->name || call->end == SECTION_BROKEN)) {
        *gap = (Gap){ GAP_PROBE_FAILED, NULL };
        return g_strdup(nvidia->snapshot->failure);
    }
    if (call->name && call->end == SECTION_ABSENT) {
        *gap = (Gap){ GAP_NO_PROGRAM,
                      "install the driver there, or give its path in [probe] nvidia_smi" };
        return call_describe("nvidia-smi", call);
    }
    return call_describe(gaps_command(which), call);
}

static char *gap_in_xml(const Nvidia *nvidia, Gap *gap)
{
    const Call *xml = &nvidia->smi[CALL_XML];
    int unread = count_in_state(nvidia, GPU_UNREAD);
    gboolean any_read = count_in_state(nvidia, GPU_READ) > 0;

    if (!call_is_done(xml))
        return gap_in_call(nvidia, CALL_XML, gap);
    if (unread == 0 ||
        (nvidia->answers[CALL_XML] == SMI_OK && nvidia->snapshot->processes_listed && any_read))
        return NULL;
    if (nvidia->answers[CALL_XML] != SMI_OK)
        return gap_in_call(nvidia, CALL_XML, gap);
    return g_strdup_printf("the output of nvidia-smi -q -x cannot be read%s%s",
                           xml->words ? ": " : "", xml->words ? xml->words : "");
}

char *gaps_find(gconstpointer readings, Gap *gap)
{
    const Nvidia *nvidia = readings;

    *gap =
        (Gap){ GAP_NO_ANSWER, "check that nvidia-smi works on the node for the user who logs in" };
    if (nvidia->listed_units < 0)
        return gap_in_call(nvidia, CALL_LIST, gap);
    if (gaps_list_is_unreadable(nvidia))
        return g_strdup_printf("the output of nvidia-smi -L cannot be read: %s",
                               nvidia->smi[CALL_LIST].words);
    /* A call that was cut short may have been about to hang. */
    for (int i = CALL_NVLINK; i < CALL_COUNT; i++) {
        SectionEnd end = nvidia->smi[i].end;

        if (nvidia->smi[i].name && (end == SECTION_CUT || end == SECTION_BROKEN))
            return gap_in_call(nvidia, i, gap);
    }
    return gap_in_xml(nvidia, gap);
}

static void note_missing(Judge *judge, const char *what, const char *why)
{
    judge_report(judge, &(Sign){ .cause = "reading missing" }, "%s: %s", what, why);
}

static void note_kernel_log(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    const Call *call = &nvidia->snapshot->kernel_log;

    if (nvidia->log_whole)
        return;
    if (call_is_done(call) && call->status == 0) {
        note_missing(judge, "part of the kernel log was not read",
                     "it has too many distinct events");
        return;
    }
    g_autofree char *why = call_describe("dmesg", call);
    note_missing(judge, "the kernel log was not read, so Xids go unseen", why);
}

static void note_links(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    const Call *call = &nvidia->smi[CALL_NVLINK];
    g_autofree char *why = NULL;

    /* Where no count is stated, a refusal is just a GPU without NVLink. */
    if (judge->criteria->expect.nvlinks <= 0 && (!call->name || call_is_done(call)))
        return;
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (!why && gpu->state == GPU_READ && gpu->links_up < 0 && gpu->mig != FLAG_YES)
            why = call_describe(gaps_command(CALL_NVLINK), call);
    }
    if (why)
        note_missing(judge, "not every GPU's NVLinks were read", why);
}

void rule_reading_missing(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    Gap gap = { 0 };
    g_autofree char *why_unread = gaps_find(nvidia, &gap);
    int unread = 0;

    if (why_unread) {
        judge_unknown(judge, "the GPUs were not checked");
        return;
    }
    if (nvidia->snapshot->failure)
        note_missing(judge, "the probe ended early", nvidia->snapshot->failure);
    FOR_EACH (const Gpu, gpu, nvidia->gpus)
        unread += gpu->state == GPU_UNREAD || (gpu->state == GPU_READ && !nvidia_gpu(gpu)->answers);
    if (unread > 0) {
        judge_report(judge, &(Sign){ .cause = "reading missing" },
                     "nvidia-smi -q -x has no readings for %d listed GPU%s", unread,
                     text_plural(unread));
    }
    note_links(judge);
    note_kernel_log(judge);
}
