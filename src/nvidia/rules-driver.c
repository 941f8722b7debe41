/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about the driver, the count of GPUs and nvidia-smi itself, and what was not read. */
#include "nvidia/private.h"

#include <string.h>

#include "util/text.h"

#define SLOW_MS 10000

/* The command behind one of the calls, for messages. */
static const char *command_of(SmiCall which)
{
    static const char *const commands[CALL_COUNT] = {
        "nvidia-smi -L",
        "nvidia-smi -q -x",
        "nvidia-smi nvlink -s",
        "nvidia-smi -q -x -i",
    };

    return commands[which];
}

/* The first of -L and -q -x to give that answer. The other calls fail for reasons of their own. */
static const Call *find_answer(const Nvidia *nvidia, SmiAnswer answer)
{
    for (int i = CALL_LIST; i <= CALL_XML; i++) {
        if (nvidia->answers[i] == answer)
            return &nvidia->smi[i];
    }
    return NULL;
}

static gboolean require_list(Judge *judge)
{
    if (judge->verdict->found < 0)
        judge_unknown(judge, "nvidia-smi gave no list of GPUs");
    return judge->verdict->found >= 0;
}

void rule_driver(Judge *judge)
{
    static const struct {
        const char *cause;
        const char *what;
    } texts[] = {
        [SMI_NO_DRIVER] = { "driver not loaded", "the NVIDIA driver is not loaded" },
        [SMI_MISMATCH] = { "driver mismatch",
                           "driver and library version mismatch, as after an upgrade" },
        [SMI_NO_LIBRARY] = { "NVML library missing",
                             "nvidia-smi cannot find the library libnvidia-ml.so" },
    };
    SmiAnswer answer = (SmiAnswer)judge->rule->variant;
    const Call *call = find_answer(judge->readings, answer);

    if (call)
        judge_report(judge, &(Sign){ .cause = texts[answer].cause, .evidence = call->words }, "%s",
                     texts[answer].what);
    require_list(judge);
}

/* An accepted version may stop at a dot: 550 accepts 550.163.01. */
static gboolean is_accepted(const char *version, const char *accepted)
{
    g_auto(GStrv) choices = text_split(accepted, ", \t\n");

    for (char **choice = choices; *choice; choice++) {
        gsize length = strlen(*choice);

        if (g_ascii_strncasecmp(version, *choice, length) == 0 &&
            (version[length] == '\0' || version[length] == '.'))
            return TRUE;
    }
    return choices[0] == NULL;
}

void rule_driver_version(Judge *judge)
{
    const char *version = judge->snapshot->driver_version;
    const char *accepted = judge->criteria->expect.driver_version;

    if (!accepted) {
        judge_unknown(judge, "no expected version is set");
    } else if (!version) {
        judge_unknown(judge, "the version was not read");
    } else if (!is_accepted(version, accepted)) {
        g_autofree char *wanted = text_clean(accepted, 100);

        judge_report(judge, &(Sign){ .cause = "wrong driver version" }, "the driver is %s, not %s",
                     version, wanted);
    }
}

GpuAnswer rule_vbios_version(Judge *judge, const Gpu *gpu)
{
    const NvidiaGpu *own = nvidia_gpu(gpu);
    const char *accepted = judge->criteria->expect.vbios_version;

    if (!accepted) {
        judge_unknown(judge, "no expected version is set");
    } else if (!own->vbios_version) {
        return GPU_NO_READING;
    } else if (!is_accepted(own->vbios_version, accepted)) {
        g_autofree char *wanted = text_clean(accepted, 100);

        judge_report(judge, &(Sign){ .cause = "wrong VBIOS version", .gpu = &gpu->id },
                     "has VBIOS %s, not %s", own->vbios_version, wanted);
    }
    return GPU_JUDGED;
}

static gboolean fell_off_bus(const Nvidia *nvidia, const Gpu *gpu)
{
    FOR_EACH (const KernelEvent, event, nvidia->events) {
        if (!event->is_switch && event->number == XID_OFF_BUS &&
            !g_strcmp0(event->pci, gpu->id.pci))
            return TRUE;
    }
    return FALSE;
}

static void report_lost(Judge *judge, const Gpu *gpu)
{
    Sign sign = { .cause = "GPU lost", .gpu = &gpu->id, .evidence = nvidia_gpu(gpu)->complaint };
    const char *what = "is lost: nvidia-smi cannot reach it";

    if (fell_off_bus(judge->readings, gpu)) {
        what = "is lost: it fell off the bus";
    } else if (gpu->state == GPU_SILENT) {
        what = "is lost: its readings are errors";
    } else if (nvidia_gpu(gpu)->until_reset) {
        what = "is lost until it is reset";
        sign.remedy = REMEDY_RESET;
    }
    judge_report(judge, &sign, "%s", what);
}

void rule_gpu_lost(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    const Call *call = find_answer(nvidia, SMI_GPU_LOST);
    gboolean named = FALSE;

    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (gpu->state >= GPU_SILENT) {
            report_lost(judge, gpu);
            named = TRUE;
        } else if (!nvidia_gpu(gpu)->answers) {
            judge_unknown(judge, "a GPU gave no readings");
        }
    }
    if (call && !named) {
        judge_report(judge, &(Sign){ .cause = "GPU lost", .evidence = call->words },
                     "a GPU is lost, and nvidia-smi does not say which");
    }
    if (require_list(judge) && judge->verdict->found < MAX(judge->criteria->gpus, 1))
        judge_unknown(judge, "a GPU is missing");
}

void rule_gpu_missing(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    const Call *list = &nvidia->smi[CALL_LIST];
    int expected = judge->criteria->gpus;
    int found = judge->verdict->found;
    g_autofree char *cause = NULL;

    if (!require_list(judge))
        return;
    if (nvidia->answers[CALL_LIST] == SMI_GPU_LOST) {
        judge_unknown(judge, "a GPU is lost");
    } else if (expected < 0 && found == 0) {
        judge_report(judge, &(Sign){ .cause = "no GPU found", .evidence = list->words },
                     "no GPU found");
    } else if (expected < 0) {
        judge_unknown(judge, "the expected count is not known");
    } else if (found < expected) {
        cause = g_strdup_printf("%d of %d GPU%s found", found, expected, text_plural(expected));
        judge_report(judge, &(Sign){ .cause = cause, .evidence = list->words }, "%s%s", cause,
                     found == nvidia->listed_gpus ? "" : ", counting MIG devices");
    }
}

void rule_gpu_extra(Judge *judge)
{
    int expected = judge->criteria->gpus;
    int found = judge->verdict->found;

    if (expected < 0) {
        judge_unknown(judge, "the expected count is not known");
    } else if (require_list(judge) && found > expected) {
        judge_report(judge, &(Sign){ .cause = "more GPUs than GRES" },
                     "%d GPU%s found, %d expected", found, text_plural(found), expected);
    }
}

void rule_attached_count(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    int attached = nvidia->attached_gpus;

    if (!require_list(judge))
        return;
    if (attached < 0) {
        judge_unknown(judge, "the count was not read");
    } else if (nvidia->answers[CALL_LIST] == SMI_GPU_LOST) {
        judge_unknown(judge, "a GPU is lost");
    } else if (attached != nvidia->listed_gpus) {
        judge_report(judge, &(Sign){ .cause = "GPU counts disagree" },
                     "nvidia-smi lists %d GPU%s but says that %d are attached", nvidia->listed_gpus,
                     text_plural(nvidia->listed_gpus), attached);
    }
}

/* A rule about every call can pass only when -L and -q -x ran, and no other call was cut off. */
static void require_all_calls(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;

    for (int i = 0; i < CALL_COUNT; i++) {
        const Call *call = &nvidia->smi[i];

        if ((i <= CALL_XML || call->name) && !call_is_done(call))
            judge_unknown(judge, "nvidia-smi did not run to its end");
        else if (i <= CALL_XML && nvidia->answers[i] == SMI_REFUSED)
            judge_unknown(judge, "nvidia-smi did not get to the GPUs");
    }
}

void rule_smi_hang(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    const Sign sign = { .cause = "nvidia-smi hangs" };

    require_all_calls(judge);
    for (int i = 0; i < CALL_COUNT; i++) {
        const Call *call = &nvidia->smi[i];

        if (call->name && call->end == SECTION_TIMEOUT) {
            judge_report(judge, &sign, "%s hangs: it timed out with no answer", command_of(i));
            return;
        }
        if (call->name && call->end == SECTION_STUCK) {
            judge_report(judge, &sign,
                         "nvidia-smi hangs: a call from an earlier probe is still stuck");
            return;
        }
    }
}

static gboolean has_failed(const Nvidia *nvidia, SmiCall which)
{
    SmiAnswer answer = nvidia->answers[which];

    /* An odd status of -q -x alone is too weak a sign: the node is then unknown. */
    if (which == CALL_LIST)
        return answer == SMI_FAILED || answer == SMI_UNEXPLAINED;
    return answer == SMI_FAILED || (answer == SMI_NO_DEVICES && nvidia->listed_gpus > 0 &&
                                    nvidia->answers[CALL_LIST] == SMI_OK);
}

void rule_smi_failed(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;

    for (int i = CALL_LIST; i <= CALL_XML; i++) {
        const Call *call = &nvidia->smi[i];

        if (has_failed(judge->readings, i)) {
            g_autofree char *what = call_describe(command_of(i), call);

            judge_report(judge, &(Sign){ .cause = "nvidia-smi fails", .evidence = call->words },
                         "%s", what);
            return;
        }
        if (nvidia->answers[i] != SMI_OK)
            judge_unknown(judge, "nvidia-smi did not succeed");
    }
}

void rule_smi_slow(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;

    require_all_calls(judge);
    /* The survivors' section is left out, since it is several calls. */
    for (int i = CALL_LIST; i <= CALL_NVLINK; i++) {
        const Call *call = &nvidia->smi[i];

        if (call_is_done(call) && call->elapsed_ms > SLOW_MS) {
            judge_report(judge, &(Sign){ .cause = "nvidia-smi is slow" },
                         "%s is slow: it took %.1f s", command_of(i), call->elapsed_ms / 1000.0);
            return;
        }
    }
}

void rule_inforom_corrupt(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;
    const Gpu *gpu = snapshot_gpu_at(nvidia->snapshot, nvidia->inforom_pci);
    const GpuId unlisted = { .index = -1, .pci = nvidia->inforom_pci };
    const Sign sign = { .cause = "infoROM corrupt",
                        .gpu = gpu ? &gpu->id : &unlisted,
                        .evidence = nvidia->inforom_words };

    if (nvidia->inforom_words || nvidia->smi[CALL_LIST].status == 14 ||
        nvidia->smi[CALL_XML].status == 14)
        judge_report(judge, &sign, "has a corrupt infoROM");
    require_list(judge);
}

/* What was not read. A node is checked when -L and -q -x were read; all else is optional. */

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
    return call_describe(command_of(which), call);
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
            why = call_describe(command_of(CALL_NVLINK), call);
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
