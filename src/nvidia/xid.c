/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the numbers of Xids and SXids mean, and the rule that reports them.
 *
 * The classes follow the immediate action in NVIDIA's Xid catalog of October 2025, for Ampere and
 * later. Xid 109 is only a warning, as in NVIDIA's own device plugin: jobs can cause it.
 */
#include "nvidia/private.h"

typedef struct {
    int first;
    int last;
    XidClass class;
    const char *meaning;
} Row;

#define APPLICATION XID_CLASS_APPLICATION
#define WARNING XID_CLASS_WARNING
#define RESET XID_CLASS_RESET

static const Row xids[] = {
    { 8, 8, APPLICATION, "work stalled until a timeout" },
    { 11, 11, APPLICATION, "bad command stream" },
    { 13, 13, APPLICATION, "exception in a program" },
    { 25, 25, APPLICATION, "bad command stream" },
    { 31, 31, APPLICATION, "bad memory address" },
    { 32, 32, APPLICATION, "corrupt command stream" },
    { 37, 38, WARNING, "firmware error" },
    { 39, 41, APPLICATION, "copy engine exception" },
    { 43, 43, APPLICATION, "stopped after a program's fault" },
    { 44, 44, WARNING, "fault during a context switch" },
    { 45, 45, APPLICATION, "clean-up after a kill or another error" },
    { 46, 46, RESET, "the GPU stopped working" },
    { 48, 48, RESET, "uncorrectable ECC error" },
    { 54, 54, XID_CLASS_REPLACE, "auxiliary power missing" },
    { 60, 60, APPLICATION, "video processor exception" },
    { 62, 62, RESET, "internal controller halted" },
    { 63, 63, WARNING, "memory marked for repair" },
    { 64, 64, XID_CLASS_REPLACE, "memory repair failed" },
    { 66, 67, WARNING, "illegal access by the driver" },
    { 68, 68, APPLICATION, "video decoder exception" },
    { 69, 69, APPLICATION, "graphics class error" },
    { 70, 72, APPLICATION, "copy engine exception" },
    { 74, 74, RESET, "NVLink error" },
    { 75, 77, APPLICATION, "copy engine exception" },
    { 78, 78, WARNING, "a vGPU failed to start" },
    { XID_OFF_BUS, XID_OFF_BUS, XID_CLASS_OFF_BUS, "fallen off the bus" },
    { 80, 80, APPLICATION, "corrupt data reached the GPU" },
    { 82, 84, APPLICATION, "video or image engine error" },
    { 85, 85, APPLICATION, "copy engine exception" },
    { 86, 86, APPLICATION, "video or image engine error" },
    { 88, 89, APPLICATION, "video or image engine error" },
    { 92, 92, WARNING, "many corrected ECC errors" },
    { 93, 93, WARNING, "infoROM written too often" },
    { 94, 94, APPLICATION, "memory error contained in one program" },
    { 95, 95, RESET, "uncontained memory error" },
    { 96, 105, APPLICATION, "video or image engine error" },
    { 106, 107, WARNING, "management bus test message" },
    { 109, 109, WARNING, "context switch timed out" },
    { 110, 110, RESET, "security fault" },
    { 119, 119, RESET, "GSP firmware did not answer" },
    { 120, 120, RESET, "GSP firmware error" },
    { 121, 121, WARNING, "corrected error on the link to the CPU" },
    { 126, 135, APPLICATION, "copy engine exception" },
    { 136, 136, RESET, "link training failed" },
    { 137, 137, APPLICATION, "NVLink access without privilege" },
    { 139, 139, APPLICATION, "video or image engine error" },
    { 140, 140, RESET, "ECC error that the driver could not handle" },
    { 141, 141, WARNING, "CUDA fast path error" },
    { 142, 142, WARNING, "video encoder error" },
    { 143, 143, RESET, "the GPU failed to initialise" },
    { 144, 150, WARNING, "non-fatal NVLink error" }, /* unless the line says Fatal */
    { 151, 151, XID_CLASS_REBOOT, "key rotation error" },
    { 152, 153, WARNING, "deep learning accelerator error" },
    { 155, 155, RESET, "NVLink error declared by software" },
    { 156, 156, RESET, "a resource was retired" },
    { 157, 157, WARNING, "a resource could not be retired" },
    { 158, 158, RESET, "fatal timeout" },
    { 159, 159, WARNING, "error on the coherent link to the CPU" },
    { 160, 160, WARNING, "a memory channel was retired" },
    { 161, 161, WARNING, "a memory channel could not be retired" },
    { 162, 165, WARNING, "power smoothing event" },
    { 166, 166, WARNING, "confidential computing error" },
    { 167, 167, RESET, "fatal PCIe timeout" },
    { 168, 168, WARNING, "protected region error" },
    { 169, 169, RESET, "internal controller halted" },
    { 170, 170, WARNING, "confidential computing error" },
    { 171, 171, WARNING, "an Xid 48 was in DRAM" },
    { 172, 172, WARNING, "an Xid 48 was in SRAM" },
};

/* By the value that Xid 154 changes to. */
static const XidInfo recovery_actions[] = {
    { XID_CLASS_HARMLESS, REMEDY_NONE, "the driver needs no recovery" },
    { RESET, REMEDY_NONE, "the driver asks for a reset" },
    { XID_CLASS_REBOOT, REMEDY_NONE, "the driver asks for a reboot" },
    { WARNING, REMEDY_NONE, "the driver asks to stop peer-to-peer traffic" },
    { RESET, REMEDY_NONE, "the driver asks for a drain and a reset" },
    { WARNING, REMEDY_NONE, "the driver asks to recover the IMEX domain" },
    { RESET, REMEDY_NONE, "the driver asks for a bus reset" },
    { XID_CLASS_REBOOT, REMEDY_NONE, "the driver asks for a reboot" },
};

/* Any other SXid is fatal if its line says so. */
static const Row sxids[] = {
    { 12020, 12020, SXID_CLASS_FATAL, NULL },     { 22003, 22003, SXID_CLASS_FATAL, NULL },
    { 22011, 22011, SXID_CLASS_FATAL, NULL },     { 23001, 23017, SXID_CLASS_FATAL, NULL },
    { 11012, 11012, SXID_CLASS_CORRECTED, NULL }, { 11021, 11023, SXID_CLASS_CORRECTED, NULL },
    { 12021, 12021, SXID_CLASS_CORRECTED, NULL }, { 12023, 12023, SXID_CLASS_CORRECTED, NULL },
    { 15008, 15008, SXID_CLASS_CORRECTED, NULL }, { 15011, 15011, SXID_CLASS_CORRECTED, NULL },
    { 19049, 19049, SXID_CLASS_CORRECTED, NULL }, { 19055, 19055, SXID_CLASS_CORRECTED, NULL },
    { 19057, 19057, SXID_CLASS_CORRECTED, NULL }, { 19059, 19059, SXID_CLASS_CORRECTED, NULL },
    { 19062, 19062, SXID_CLASS_CORRECTED, NULL }, { 19065, 19065, SXID_CLASS_CORRECTED, NULL },
    { 19068, 19068, SXID_CLASS_CORRECTED, NULL }, { 19071, 19071, SXID_CLASS_CORRECTED, NULL },
    { 24001, 24003, SXID_CLASS_CORRECTED, NULL },
};

static const Row *find_row(const Row *rows, gsize count, int number)
{
    for (gsize i = 0; i < count; i++) {
        if (number >= rows[i].first && number <= rows[i].last)
            return &rows[i];
    }
    return NULL;
}

static XidInfo describe_sxid(const KernelEvent *event)
{
    const Row *row = find_row(sxids, G_N_ELEMENTS(sxids), event->number);

    if (row && row->class == SXID_CLASS_FATAL)
        return (XidInfo){ SXID_CLASS_FATAL, REMEDY_REBOOT, "fatal to the whole fabric" };
    if (event->detail)
        return (XidInfo){ SXID_CLASS_FATAL, REMEDY_NONE, "fatal" };
    if (row)
        return (XidInfo){ SXID_CLASS_CORRECTED, REMEDY_NONE, "corrected ECC error" };
    return (XidInfo){ SXID_CLASS_NONFATAL, REMEDY_NONE, "not fatal" };
}

XidInfo xid_describe(const KernelEvent *event)
{
    if (event->is_switch)
        return describe_sxid(event);
    if (event->number == XID_RECOVERY_ACTION) {
        if (event->detail >= 0 && event->detail < (int)G_N_ELEMENTS(recovery_actions))
            return recovery_actions[event->detail];
        return (XidInfo){ WARNING, REMEDY_NONE, "the driver asks for an unknown recovery action" };
    }
    if (event->detail)
        return (XidInfo){ RESET, REMEDY_NONE, "fatal NVLink error" };
    const Row *row = find_row(xids, G_N_ELEMENTS(xids), event->number);
    if (!row)
        return (XidInfo){ WARNING, REMEDY_NONE, "of unknown meaning" };
    return (XidInfo){ row->class, REMEDY_NONE, row->meaning };
}

/*
 * A reset leaves old lines in the log. So lines that a person has acknowledged do not count, and an
 * old line about a GPU that reads clean is no fault, though its rule still fails.
 */

#define STALE_S (24 * 60 * 60)

static gboolean is_acknowledged(const Judge *judge, const KernelEvent *event)
{
    const LogPosition *acknowledged = &judge->criteria->acknowledged;

    return acknowledged->boot_id &&
           g_strcmp0(acknowledged->boot_id, judge->snapshot->boot_id) == 0 && event->stamp_s >= 0 &&
           event->stamp_s <= acknowledged->uptime_s;
}

/* Of a GPU's recovery actions only the latest holds. */
static gboolean is_superseded(const Nvidia *nvidia, const KernelEvent *event)
{
    if (event->is_switch || event->number != XID_RECOVERY_ACTION)
        return FALSE;
    FOR_EACH (const KernelEvent, other, nvidia->events) {
        if (other->position > event->position && other->number == event->number &&
            !other->is_switch && other->detail >= 0 && g_str_equal(other->pci, event->pci))
            return TRUE;
    }
    return FALSE;
}

static gboolean all_read_clean(const Nvidia *nvidia)
{
    FOR_EACH (const Gpu, gpu, nvidia->gpus) {
        if (!rules_gpu_reads_clean(gpu))
            return FALSE;
    }
    return nvidia->gpus->len > 0;
}

static gboolean is_stale(const Nvidia *nvidia, const KernelEvent *event, const Gpu *gpu)
{
    if (event->stamp_s < 0 || nvidia->snapshot->uptime_s - event->stamp_s <= STALE_S)
        return FALSE;
    return event->is_switch ? all_read_clean(nvidia) : gpu && rules_gpu_reads_clean(gpu);
}

static char *describe_event(const KernelEvent *event, const XidInfo *info, gboolean stale)
{
    GString *text = g_string_new(NULL);

    if (event->is_switch)
        g_string_printf(text, "NVSwitch %s logged SXid %d (%s)", event->pci, event->number,
                        info->meaning);
    else if (info->class == XID_CLASS_OFF_BUS)
        g_string_printf(text, "fell off the bus%s", event->numbered ? " (Xid 79)" : "");
    else
        g_string_printf(text, "logged Xid %d (%s)", event->number, info->meaning);

    /* The driver logs one such event in several lines, and names whichever process noticed. */
    if (info->class != XID_CLASS_OFF_BUS) {
        if (event->count > 1)
            g_string_append_printf(text, " %" G_GINT64_FORMAT " times", event->count);
        if (event->process)
            g_string_append_printf(text, "%s in process %s", event->count > 1 ? ", last" : "",
                                   event->process);
    }
    if (stale)
        g_string_append(text, ", over a day ago, and shows no fault now");
    return g_string_free(text, FALSE);
}

static char *name_cause(const KernelEvent *event, const XidInfo *info)
{
    if (event->is_switch)
        return g_strdup_printf("NVSwitch SXid %d at %s", event->number, event->pci);
    if (info->class == XID_CLASS_OFF_BUS)
        return g_strdup(event->numbered ? "Xid 79, GPU off bus" : "GPU off the bus");
    return g_strdup_printf("Xid %d", event->number);
}

static void report_event(Judge *judge, const KernelEvent *event, const XidInfo *info)
{
    const Gpu *gpu = snapshot_gpu_at(judge->snapshot, event->pci);
    const GpuId unlisted = { .index = -1, .pci = event->pci };
    gboolean stale = is_stale(judge->readings, event, gpu);
    g_autofree char *cause = name_cause(event, info);
    g_autofree char *text = describe_event(event, info, stale);
    g_autofree char *setting = g_strdup_printf("xid.%d", event->number);
    g_autofree char *lines =
        g_strjoin("\n", event->first_line, event->count > 1 ? event->latest_line : NULL, NULL);
    Sign sign = { .cause = cause, .evidence = lines, .setting = setting, .remedy = info->remedy };

    if (!event->is_switch)
        sign.gpu = gpu ? &gpu->id : &unlisted;
    if (stale)
        sign.at_most = SEVERITY_WARNING;
    judge_report(judge, &sign, "%s", text);
}

void rule_xid(Judge *judge)
{
    XidClass class = (XidClass)judge->rule->variant;
    const Nvidia *nvidia = judge->readings;

    if (!nvidia->log_whole)
        judge_unknown(judge, "the kernel log was not read in full");
    FOR_EACH (const KernelEvent, event, nvidia->events) {
        XidInfo info = xid_describe(event);

        if (info.class == class && !is_acknowledged(judge, event) && !is_superseded(nvidia, event))
            report_event(judge, event, &info);
    }
}
