/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about the driver, the GPUs that it has lost, and nvidia-smi itself. */
#include "nvidia/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define SLOW_MS 10000
#define MEMO_INFOROM "corrupt infoROMs"

/* The first of -L and -q -x to give that answer. The other calls fail for reasons of their own. */
static const Call *find_answer(const Nvidia *nvidia, SmiAnswer answer)
{
    for (int i = CALL_LIST; i <= CALL_XML; i++) {
        if (nvidia->answers[i] == answer)
            return &nvidia->smi[i];
    }
    return NULL;
}

gboolean rules_require_list(Judge *judge)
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
    rules_require_list(judge);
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
    const char *accepted = judge->criteria->expect.vbios_version;

    if (!accepted) {
        judge_unknown(judge, "no expected version is set");
    } else if (!gpu->vbios_version) {
        return GPU_NO_READING;
    } else if (!is_accepted(gpu->vbios_version, accepted)) {
        g_autofree char *wanted = text_clean(accepted, 100);

        judge_report(judge, &(Sign){ .cause = "wrong VBIOS version", .gpu = &gpu->id },
                     "has VBIOS %s, not %s", gpu->vbios_version, wanted);
    }
    return GPU_JUDGED;
}

GpuAnswer rule_vgpu_unlicensed(Judge *judge, const Gpu *gpu)
{
    const char *words = nvidia_gpu(gpu)->licence_words;

    if (words)
        judge_report(judge,
                     &(Sign){ .cause = "vGPU unlicensed", .gpu = &gpu->id, .evidence = words },
                     "has no vGPU licence, and runs slowed down");
    return GPU_JUDGED;
}

static gboolean fell_off_bus(const Nvidia *nvidia, const Gpu *gpu)
{
    FOR_EACH (const KernelEvent, event, nvidia->events) {
        if (!event->is_switch && event->number == XID_OFF_BUS &&
            !g_strcmp0(event->pci, gpu->id.pci))
            return TRUE;
    }
    return gpu->id.pci && gpu->state == GPU_UNREACHABLE && bus_has_lost(nvidia, gpu->id.pci);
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
    if (rules_require_list(judge) && judge->verdict->found < MAX(judge->criteria->gpus, 1))
        judge_unknown(judge, "a GPU is missing");
}

/* A rule about every call can pass only when -L and -q -x ran, and no other call was cut off. */
static void require_all_calls(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;

    for (int i = 0; i < CALL_TABLE; i++) {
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

        /* The survivors' section is several calls, which may only be slow. */
        if (call->name && call->end == SECTION_TIMEOUT && i != CALL_SURVIVORS) {
            judge_report(judge, &sign, "%s hangs: it timed out with no answer", smi_command(i));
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
            g_autofree char *what = call_describe(smi_command(i), call);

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
                         "%s is slow: it took %.1f s", smi_command(i), call->elapsed_ms / 1000.0);
            return;
        }
    }
}

static gboolean says_corrupt(const Nvidia *nvidia)
{
    for (int i = 0; i < CALL_COUNT; i++) {
        if (nvidia->smi[i].status == STATUS_INFOROM)
            return TRUE;
    }
    return nvidia->corrupt->len > 0;
}

/* Only the daily call shows a corrupt infoROM, so the memo keeps its answer for other probes. */
void inforom_update_memo(const Judge *judge, const Nvidia *nvidia)
{
    const Call *table = &nvidia->smi[CALL_TABLE];
    g_autoptr(GString) list = g_string_new(NULL);

    if (call_is_done(table))
        memo_note_daily(judge->memo, judge->snapshot->taken);
    if (!says_corrupt(nvidia) && !(call_is_done(table) && table->status == 0))
        return;
    FOR_EACH (const char, pci, nvidia->corrupt)
        g_string_append_printf(list, "%s;", *pci ? pci : "?");
    if (says_corrupt(nvidia) && list->len == 0)
        g_string_append(list, "?;");
    g_key_file_set_value(judge->memo, MEMO_BOOT, MEMO_INFOROM, list->str);
}

static void report_corrupt(Judge *judge, const char *address)
{
    g_autofree char *pci = scan_pci(&address);
    const Gpu *gpu = snapshot_gpu_at(judge->snapshot, pci);
    const GpuId unlisted = { .index = -1, .pci = pci };
    g_autofree char *warning =
        pci ? g_strconcat("WARNING: infoROM is corrupted at gpu ", pci, NULL) : NULL;
    Sign sign = { .cause = "infoROM corrupt",
                  .gpu = gpu ? &gpu->id : &unlisted,
                  .evidence = warning };

    if (!pci || !ignore_has(judge->snapshot, pci))
        judge_report(judge, &sign, "has a corrupt infoROM");
}

void rule_inforom_corrupt(Judge *judge)
{
    g_auto(GStrv) list =
        g_key_file_get_string_list(judge->memo, MEMO_BOOT, MEMO_INFOROM, NULL, NULL);

    if (!rules_require_list(judge))
        return;
    if (!list)
        judge_unknown(judge, "only a sweep reads it, once a day");
    for (char **address = list; address && *address; address++)
        report_corrupt(judge, *address);
}
