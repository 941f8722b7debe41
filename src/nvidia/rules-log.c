/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rules for Xids, SXids and UVM. A reset leaves old lines in the log. So lines do not count
 * if a person has acknowledged them, or if a reset or a new board is proven. A line about a GPU
 * that reads clean is no fault if it is old, or from before a handback, though its rule still
 * fails.
 */
#include "nvidia/private.h"

#include "model/handback.h"
#include "util/text.h"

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

static gboolean is_before_handback(const Judge *judge, const KernelEvent *event, XidClass class)
{
    return event->stamp_s <= (class == XID_CLASS_REPLACE
                                  ? handback_get_end_for_board(judge->memo, event->pci)
                                  : handback_get_end(judge->memo));
}

/* Why the event is at most a warning, as the end of its message; or NULL. */
static const char *find_doubt(const Judge *judge, const KernelEvent *event, XidClass class,
                              const Gpu *gpu)
{
    const Nvidia *nvidia = judge->readings;
    gboolean is_clean =
        event->is_switch ? all_read_clean(nvidia) : gpu && rules_gpu_reads_clean(gpu);

    if (is_clean && event->stamp_s >= 0) {
        if (!kernel_is_recent(judge, event->stamp_s))
            return ", over a day ago, and shows no fault now";
        if (is_before_handback(judge, event, class))
            return ", before the node was handed back, and shows no fault now";
    }
    return reset_may_have_ended(judge, event) ? ", before or after a reset" : NULL;
}

static char *describe_event(const KernelEvent *event, const XidInfo *info, const char *doubt)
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
    if (doubt)
        g_string_append(text, doubt);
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

static LineTimes times_of(const KernelEvent *event)
{
    LineTimes times = { event->count, -1, event->stamp_s };

    kernel_message(event->first_line, &times.first_s);
    return event->stamp_s < 0 ? (LineTimes){ 0 } : times;
}

static void report_event(Judge *judge, const KernelEvent *event, const XidInfo *info)
{
    const Gpu *gpu = snapshot_gpu_at(judge->snapshot, event->pci);
    const GpuId unlisted = { .index = -1, .pci = event->pci };
    const char *doubt = find_doubt(judge, event, info->class, gpu);
    g_autofree char *cause = name_cause(event, info);
    g_autofree char *text = describe_event(event, info, doubt);
    g_autofree char *setting = g_strdup_printf("xid.%d", event->number);
    g_autofree char *lines =
        g_strjoin("\n", event->first_line, event->count > 1 ? event->latest_line : NULL, NULL);
    Sign sign = { .cause = cause, .evidence = lines, .setting = setting, .remedy = info->remedy };

    sign.logged = times_of(event);
    if (!event->is_switch)
        sign.gpu = gpu ? &gpu->id : &unlisted;
    if (doubt)
        sign.at_most = SEVERITY_WARNING;
    if (info->is_usual && !g_hash_table_contains(judge->criteria->severities, setting)) {
        sign.at_most = SEVERITY_NOTE;
        sign.advice = "there is nothing to do";
    }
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

        if (info.class == class && !kernel_is_acknowledged(judge, event->stamp_s) &&
            !is_superseded(nvidia, event) && !reset_has_ended(judge, event) &&
            !swap_has_ended(judge, event))
            report_event(judge, event, &info);
    }
}

const LinePattern uvm_lines[] = {
    { "((NVRM|nvidia[-_]uvm): (GPU[0-9]+ )?([A-Za-z_]+: )?)?uvm encountered global fatal error ",
      NULL },
    { 0 },
};

/* No reading shows whether UVM works, and only a reboot repairs it. */
void rule_uvm_fatal(Judge *judge)
{
    const Nvidia *nvidia = judge->readings;

    kernel_require_log(judge, &nvidia->uvm_log);
    FOR_EACH (const LogLine, line, nvidia->uvm_log.lines) {
        const char *doubt = kernel_find_doubt(judge, line, FALSE);
        Sign sign = { .cause = "fatal UVM error",
                      .evidence = line->text,
                      .logged = kernel_line_times(line),
                      .at_most = doubt ? SEVERITY_WARNING : SEVERITY_IGNORE };

        if (!kernel_is_acknowledged(judge, line->stamp_s))
            judge_report(judge, &sign, "nvidia-uvm, which CUDA needs, logged a fatal error%s",
                         text_or_empty(doubt));
    }
}
