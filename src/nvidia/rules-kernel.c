/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reset leaves old lines in the log. So lines that a person has settled do not count, and an old
 * line about a GPU that reads clean is no fault, though its rule still fails.
 */
#include "nvidia/rules-kernel.h"

#include "nvidia/rules-gpu.h"
#include "nvidia/xid.h"

#define STALE_S (24 * 60 * 60)

static gboolean is_settled(const Judge *judge, const KernelEvent *event)
{
    const LogPosition *settled = judge->settled;

    return settled && settled->boot_id &&
           g_strcmp0(settled->boot_id, judge->snapshot->boot_id) == 0 && event->stamp_s >= 0 &&
           event->stamp_s <= settled->uptime_s;
}

/* Of a GPU's recovery actions only the latest holds. */
static gboolean is_superseded(const Snapshot *snapshot, const KernelEvent *event)
{
    if (event->is_switch || event->number != XID_RECOVERY_ACTION)
        return FALSE;
    for (guint i = 0; i < snapshot->events->len; i++) {
        const KernelEvent *other = snapshot->events->pdata[i];

        if (other->position > event->position && other->number == event->number &&
            !other->is_switch && other->detail >= 0 && g_str_equal(other->pci, event->pci))
            return TRUE;
    }
    return FALSE;
}

static gboolean all_read_clean(const Snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->gpus->len; i++) {
        if (!rules_gpu_reads_clean(snapshot->gpus->pdata[i]))
            return FALSE;
    }
    return snapshot->gpus->len > 0;
}

static gboolean is_stale(const Snapshot *snapshot, const KernelEvent *event, const Gpu *gpu)
{
    if (event->stamp_s < 0 || snapshot->uptime_s - event->stamp_s <= STALE_S)
        return FALSE;
    return event->is_switch ? all_read_clean(snapshot) : gpu && rules_gpu_reads_clean(gpu);
}

static char *tell_story(const KernelEvent *event, const XidInfo *info, gboolean stale)
{
    GString *story = g_string_new(NULL);

    if (event->is_switch)
        g_string_printf(story, "NVSwitch %s logged SXid %d (%s)", event->pci, event->number,
                        info->meaning);
    else if (info->class == XID_CLASS_OFF_BUS)
        g_string_printf(story, "fell off the bus%s", event->numbered ? " (Xid 79)" : "");
    else
        g_string_printf(story, "logged Xid %d (%s)", event->number, info->meaning);

    /* One fall is told in several lines, and names whichever process noticed. */
    if (info->class != XID_CLASS_OFF_BUS) {
        if (event->count > 1)
            g_string_append_printf(story, " %" G_GINT64_FORMAT " times", event->count);
        if (event->process)
            g_string_append_printf(story, "%s in process %s", event->count > 1 ? ", last" : "",
                                   event->process);
    }
    if (stale)
        g_string_append(story, ", over a day ago, and reads clean now");
    return g_string_free(story, FALSE);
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
    gboolean stale = is_stale(judge->snapshot, event, gpu);
    g_autofree char *cause = name_cause(event, info);
    g_autofree char *story = tell_story(event, info, stale);
    g_autofree char *setting = g_strdup_printf("xid.%d", event->number);
    g_autofree char *lines =
        g_strjoin("\n", event->first_line, event->count > 1 ? event->latest_line : NULL, NULL);
    Sign sign = { .cause = cause, .evidence = lines, .setting = setting, .remedy = info->remedy };

    if (!event->is_switch)
        sign.gpu = gpu ? &gpu->id : &unlisted;
    if (stale)
        sign.at_most = SEVERITY_WARNING;
    judge_report(judge, &sign, "%s", story);
}

static void judge_class(Judge *judge, XidClass class)
{
    const Snapshot *snapshot = judge->snapshot;

    if (!snapshot->log_whole)
        judge_unknown(judge, "the kernel log was not read in full");
    for (guint i = 0; i < snapshot->events->len; i++) {
        const KernelEvent *event = snapshot->events->pdata[i];
        XidInfo info = xid_describe(event);

        if (info.class == class && !is_settled(judge, event) && !is_superseded(snapshot, event))
            report_event(judge, event, &info);
    }
}

void rule_gpu_off_bus(Judge *judge)
{
    judge_class(judge, XID_CLASS_OFF_BUS);
}

void rule_xid_replace(Judge *judge)
{
    judge_class(judge, XID_CLASS_REPLACE);
}

void rule_xid_reboot(Judge *judge)
{
    judge_class(judge, XID_CLASS_REBOOT);
}

void rule_xid_reset(Judge *judge)
{
    judge_class(judge, XID_CLASS_RESET);
}

void rule_xid_warning(Judge *judge)
{
    judge_class(judge, XID_CLASS_WARNING);
}

void rule_xid_application(Judge *judge)
{
    judge_class(judge, XID_CLASS_APPLICATION);
}

void rule_sxid_fatal(Judge *judge)
{
    judge_class(judge, SXID_CLASS_FATAL);
}

void rule_sxid_nonfatal(Judge *judge)
{
    judge_class(judge, SXID_CLASS_NONFATAL);
}

void rule_sxid_corrected(Judge *judge)
{
    judge_class(judge, SXID_CLASS_CORRECTED);
}
