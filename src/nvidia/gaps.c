/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What was not read. A node is checked when -L and -q -x show each GPU; all else is optional. */
#include "nvidia/private.h"

#include "util/text.h"

/* The first GPU that the driver can reach, and that has none of the core readings; or NULL. */
static const Gpu *find_unread(const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (gpu->state != GPU_UNREACHABLE && !nvidia_gpu(gpu)->answers)
            return gpu;
    }
    return NULL;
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
    if (which == CALL_LIST && nvidia->earlier_call)
        return g_strdup("nvidia-smi -L was not started, since an earlier call is still running");
    if (call->name && call->end == SECTION_ABSENT) {
        *gap = (Gap){ GAP_NO_PROGRAM,
                      "install the driver there, or give its path in [probe] nvidia_smi" };
        return call_describe("nvidia-smi", call);
    }
    return call_describe(smi_command(which), call);
}

static char *gap_in_xml(const Nvidia *nvidia, Gap *gap)
{
    const Call *xml = &nvidia->smi[CALL_XML];
    const Gpu *unread = find_unread(nvidia);

    if (!call_is_done(xml))
        return gap_in_call(nvidia, CALL_XML, gap);
    if (!unread)
        return NULL;
    if (nvidia->answers[CALL_XML] != SMI_OK)
        return gap_in_call(nvidia, CALL_XML, gap);
    if (!nvidia->snapshot->processes_listed || (xml->words && nvidia->attached_gpus < 0))
        return g_strdup_printf("the output of nvidia-smi -q -x cannot be read%s%s",
                               xml->words ? ": " : "", text_or_empty(xml->words));
    g_autofree char *name =
        unread->id.index >= 0 ? g_strdup_printf("GPU %d", unread->id.index) : g_strdup("a GPU");
    if (unread->state == GPU_UNREAD)
        return g_strdup_printf("nvidia-smi -L lists %s, but -q -x leaves it out", name);
    return g_strdup_printf("nvidia-smi -q -x has no temperature, performance state, memory or ECC "
                           "mode for %s",
                           name);
}

char *gaps_find(gconstpointer readings, Gap *gap)
{
    const Nvidia *nvidia = readings;

    *gap =
        (Gap){ GAP_NO_ANSWER, "check that nvidia-smi works on the node for the user who logs in" };
    if (bus_has_only_others(nvidia)) {
        *gap = (Gap){ GAP_NO_PROGRAM, "leave the node out, with [nodes] exclude_nodes" };
        return g_strdup_printf("its GPUs are made by %s, and only NVIDIA's can be checked",
                               nvidia->other_maker);
    }
    if (nvidia->listed_units < 0)
        return gap_in_call(nvidia, CALL_LIST, gap);
    if (gaps_list_is_unreadable(nvidia))
        return g_strdup_printf("the output of nvidia-smi -L cannot be read: %s",
                               nvidia->smi[CALL_LIST].words);
    /* A call that was cut short may have been about to hang. The daily one is just made again. */
    for (int i = CALL_NVLINK; i < CALL_COUNT; i++) {
        const Call *call = &nvidia->smi[i];

        if (call->name && (i == CALL_TABLE ? call->end == SECTION_TIMEOUT : !call_is_done(call)))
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
    if (judge->criteria->expect.nvlinks <= 0)
        return;
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (!why && gpu->state == GPU_READ && gpu->links_up < 0 && gpu->mig != FLAG_YES &&
            !rules_links_has_none(nvidia, gpu))
            why = call_describe(smi_command(CALL_NVLINK), call);
    }
    if (why)
        note_missing(judge, "not every GPU's NVLinks were read", why);
}

void rule_reading_missing(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    Gap gap = { 0 };
    g_autofree char *why_unread = gaps_find(nvidia, &gap);

    if (why_unread) {
        judge_unknown(judge, "the GPUs were not checked");
        return;
    }
    if (nvidia->snapshot->failure)
        note_missing(judge, "the probe ended early", nvidia->snapshot->failure);
    if (nvidia->has_switches && !nvidia->has_fabric_manager && !nvidia->sees_host)
        note_missing(judge, "the fabric manager was not looked for",
                     "the probe cannot see the host's processes");
    note_links(judge);
    note_kernel_log(judge);
}
