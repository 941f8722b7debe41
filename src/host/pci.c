/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Errors on the PCI bus. USB ports log the same words as a GPU's bridge does, so an error counts
 * only on the path of a GPU, an NVSwitch or a fabric adapter. A fatal one is a fault only while a
 * device below it has failed. One that the probe did not get to has not.
 */
#include "host/private.h"

#include <math.h>
#include <string.h>

#include "util/scan.h"
#include "util/span.h"
#include "util/text.h"

#define SWITCHES "switches"

enum { MANY_CORRECTED = 100, KEEPS_RISING = 2 };

static const char *const totals[PCIE_COUNTERS] = { "corrected", "non-fatal", "fatal" };

/* What is at an address or below it: one that has failed, if there is any. */
typedef struct {
    gboolean is_found;
    gboolean has_failed;
    char *pci;
    char *name;
    const GpuId *gpu;
} Below;

static void below_clear(Below *below)
{
    g_free(below->pci);
    g_free(below->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Below, below_clear)

static void consider(Below *below, const char *pci, const char *name, gboolean has_failed,
                     const GpuId *gpu)
{
    if (below->is_found && (!has_failed || below->has_failed))
        return;
    below_clear(below);
    *below = (Below){ TRUE, has_failed, g_strdup(pci), g_strdup(name), gpu };
}

static gboolean is_ignored(const Snapshot *snapshot, const char *pci)
{
    FOR_EACH (const Gpu, gpu, snapshot->ignored) {
        if (g_strcmp0(gpu->id.pci, pci) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Only then does it mean anything that no GPU has a certain address. */
static gboolean has_all_addresses(const Snapshot *snapshot)
{
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (!gpu->id.pci)
            return FALSE;
    }
    return snapshot->gpus_found >= 0;
}

/* `path` starts with the device's kind. It is empty if the bus does not show the device. */
static void consider_device(Below *below, const Snapshot *snapshot, const char *pci,
                            const char *path, double stamp_s)
{
    const Gpu *gpu = snapshot_gpu_at(snapshot, pci);

    if (gpu)
        consider(below, pci, "GPU", gpu->state != GPU_READ && gpu->state != GPU_UNREAD, &gpu->id);
    else if (g_str_has_prefix(path, "gpu ") && !is_ignored(snapshot, pci))
        consider(below, pci, "GPU", has_all_addresses(snapshot), NULL);
    else if (g_str_has_prefix(path, "switch ") || g_str_has_prefix(path, "dead-switch "))
        consider(below, pci, "NVSwitch", g_str_has_prefix(path, "dead-"), NULL);
    FOR_EACH (const Port, port, snapshot->ports) {
        if (port->is_fabric && g_strcmp0(port->id.pci, pci) == 0)
            consider(below, pci, port->id.name, port_has_failed_of(port, stamp_s), NULL);
    }
}

/* The address of the path's own device, as a new string; or NULL. */
static char *device_of(const char *path)
{
    const char *at = scan_blanks(path + strcspn(path, " "));

    return scan_pci(&at);
}

/* `stamp_s` is that of the error's line, or -1. */
static Below find_below(const Judge *judge, const Host *host, const char *pci, double stamp_s)
{
    g_autofree char *word = g_strconcat(" ", pci, NULL);
    Below below = { 0 };

    consider_device(&below, judge->snapshot, pci, "", stamp_s);
    FOR_EACH (const char, path, host->paths) {
        g_autofree char *device = strstr(path, word) ? device_of(path) : NULL;

        if (device)
            consider_device(&below, judge->snapshot, device, path, stamp_s);
    }
    return below;
}

/* Reports what has happened at `pci`, which is the device's own address or that of a bridge. */
static void report(Judge *judge, Sign sign, const char *pci, const Below *below, const char *what,
                   const char *ending)
{
    gboolean is_own = g_str_equal(pci, below->pci);
    g_autofree char *above =
        is_own ? g_strdup("") : g_strdup_printf("above %s (%s) ", below->name, below->pci);
    Part part = { is_own ? below->name : (char *)"PCI bridge", (char *)pci };

    if (is_own && below->gpu) {
        sign.gpu = below->gpu;
    } else {
        sign.part = &part;
        sign.about = below->has_failed ? below->gpu : NULL;
    }
    judge_report(judge, &sign, "%s%s%s", above, what, ending);
}

static void require_bus(Judge *judge)
{
    const Host *host = judge->readings;

    if (!host->has_bus)
        judge_unknown(judge, "the PCI bus was not read");
    kernel_require_log(judge, &host->log);
}

/* Uncorrected errors */

static void report_uncorrected_line(Judge *judge, const LogLine *line)
{
    static const struct {
        const char *cause;
        const char *what;
    } words[] = {
        [LINE_PCIE_NONFATAL] = { "non-fatal PCIe error", "logged a non-fatal PCIe error" },
        [LINE_PCIE_FATAL] = { "fatal PCIe error", "logged a fatal PCIe error" },
        [LINE_PCIE_CONTAINED] = { "PCIe containment", "logged a PCIe containment event" },
        [LINE_PCIE_LINK_DOWN] = { "PCIe link down", "logged that its PCIe link went down" },
    };
    g_auto(Below) below = find_below(judge, judge->readings, line->subject, line->stamp_s);
    Sign sign = { .cause = words[line->kind].cause,
                  .evidence = line->text,
                  .logged = kernel_line_times(line) };
    const char *doubt = kernel_find_doubt(judge, line, FALSE);

    if (!below.is_found || kernel_is_acknowledged(judge, line->stamp_s))
        return;
    /* What has failed long after it has its own rule. */
    if (!doubt && !kernel_is_recent(judge, line->stamp_s))
        doubt = ", over a day ago";
    if (!doubt && !below.has_failed && line->kind != LINE_PCIE_NONFATAL)
        doubt = ", and the device shows no fault now";
    if (doubt)
        sign.at_most = SEVERITY_WARNING;
    report(judge, sign, line->subject, &below, words[line->kind].what, text_or_empty(doubt));
}

/* Where the log has the error, that says more. */
static void report_uncorrected_total(Judge *judge, const PcieErrors *errors, LineKind kind)
{
    const Host *host = judge->readings;
    Total total = look_get_total(judge, totals[kind], errors->pci);
    g_auto(Below) below = find_below(judge, host, errors->pci, -1);
    int count = errors->counts[kind];
    g_autofree char *cause = g_strdup_printf("%s PCIe error", totals[kind]);
    g_autofree char *what = g_strdup_printf("has counted %d %s PCIe error%s in this boot", count,
                                            totals[kind], text_plural(count));
    Sign sign = { .cause = cause };

    if (!below.is_found || count <= total.accepted ||
        kernel_log_find(&host->log, kind, errors->pci))
        return;
    if ((!below.has_failed && kind == LINE_PCIE_FATAL) || count <= total.known ||
        fabs((double)judge->snapshot->taken - total.rose) > DAY_S)
        sign.at_most = SEVERITY_WARNING;
    report(judge, sign, errors->pci, &below, what, "");
}

void rule_pcie_uncorrected(Judge *judge)
{
    const Host *host = judge->readings;
    LineKind kind = (LineKind)judge->rule->variant;
    LineKind last = kind == LINE_PCIE_FATAL ? LINE_PCIE_LINK_DOWN : kind;

    require_bus(judge);
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (line->kind >= (int)kind && line->kind <= (int)last)
            report_uncorrected_line(judge, line);
    }
    FOR_EACH (const PcieErrors, errors, host->errors)
        report_uncorrected_total(judge, errors, kind);
}

/* Corrected errors */

static int find_count(const Host *host, const char *pci, LineKind kind)
{
    FOR_EACH (const PcieErrors, errors, host->errors) {
        if (g_str_equal(errors->pci, pci))
            return errors->counts[kind];
    }
    return 0;
}

/* Each address with any sign of them. The caller owns the array alone. */
static GPtrArray *list_corrected(const Host *host)
{
    GPtrArray *places = g_ptr_array_new();

    FOR_EACH (const PcieErrors, errors, host->errors)
        g_ptr_array_add(places, errors->pci);
    FOR_EACH (const LogLine, line, host->log.lines) {
        if ((line->kind == LINE_PCIE_CORRECTED || line->kind == LINE_PCIE_BURST) &&
            !g_ptr_array_find_with_equal_func(places, line->subject, g_str_equal, NULL))
            g_ptr_array_add(places, line->subject);
    }
    return places;
}

static gboolean is_news(const Judge *judge, const LogLine *line)
{
    return line && kernel_is_recent(judge, line->stamp_s) && !kernel_is_early(line->stamp_s) &&
           !kernel_is_acknowledged(judge, line->stamp_s);
}

static void judge_corrected(Judge *judge, const char *pci)
{
    const Host *host = judge->readings;
    const LogLine *line = kernel_log_find(&host->log, LINE_PCIE_CORRECTED, pci);
    const LogLine *burst = kernel_log_find(&host->log, LINE_PCIE_BURST, pci);
    Total total = look_get_total(judge, totals[LINE_PCIE_CORRECTED], pci);
    g_auto(Below) below = find_below(judge, host, pci, -1);
    Sign sign = { .cause = "corrected PCIe errors", .evidence = line ? line->text : NULL };
    Severity severity = SEVERITY_WARNING;
    g_autofree char *what = NULL;

    if (look_is_rising(judge, &total) &&
        (total.rises >= KEEPS_RISING || total.burst >= MANY_CORRECTED)) {
        what = g_strdup_printf("has corrected PCIe errors that keep rising: %.0f more, to %.0f",
                               total.burst, total.total);
    } else if (is_news(judge, burst)) {
        what = g_strdup("logged a burst of corrected PCIe errors");
        sign.evidence = burst->text;
    } else if (is_news(judge, line)) {
        what = g_strdup("logged a corrected PCIe error");
        severity = SEVERITY_NOTE;
    }
    if (what && below.is_found && severity == judge->rule->severity)
        report(judge, sign, pci, &below, what, "");
}

void rule_pcie_corrected(Judge *judge)
{
    g_autoptr(GPtrArray) places = list_corrected(judge->readings);

    require_bus(judge);
    FOR_EACH (const char, pci, places)
        judge_corrected(judge, pci);
}

/* NVSwitches */

/* Those that are given to a guest too. */
static GPtrArray *list_switches(const Host *host, const char *kind)
{
    GPtrArray *switches = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const char, path, host->paths) {
        char *pci = strstr(path, kind) ? device_of(path) : NULL;

        if (pci)
            g_ptr_array_add(switches, pci);
    }
    return switches;
}

void rule_nvswitch_missing(Judge *judge)
{
    const Host *host = judge->readings;
    guint before = 0;

    if (!host->has_bus) {
        judge_unknown(judge, "the PCI bus was not read");
        return;
    }
    g_autoptr(GPtrArray) switches = list_switches(host, "switch ");
    g_autoptr(GPtrArray) dead = list_switches(host, "dead-switch ");
    g_autoptr(GPtrArray) missing = look_find_missing(judge, SWITCHES, switches, &before);
    FOR_EACH (char, pci, dead)
        judge_report(
            judge, &(Sign){ .cause = "NVSwitch lost", .part = &(Part){ (char *)"NVSwitch", pci } },
            "has fallen off the bus");
    if (missing->len == 0)
        return;
    g_ptr_array_add(missing, NULL);
    g_autofree char *cause = g_strdup_printf("%u of %u NVSwitches found", switches->len, before);
    g_autofree char *addresses = g_strjoinv(", ", (char **)missing->pdata);
    judge_report(judge, &(Sign){ .cause = cause }, "%s on the PCI bus; seen before and gone: %s",
                 cause, addresses);
}

void pci_update_memo(const Look *look, const Host *host)
{
    if (!host->has_bus)
        return;
    g_autoptr(GPtrArray) switches = list_switches(host, "switch ");
    g_autoptr(GPtrArray) places = list_corrected(host);

    look_add_devices(look, SWITCHES, switches);
    FOR_EACH (const PcieErrors, errors, host->errors) {
        for (LineKind kind = LINE_PCIE_NONFATAL; kind <= LINE_PCIE_FATAL; kind++)
            look_add_total(look, totals[kind], errors->pci, errors->counts[kind]);
    }
    /* Older kernels have only the lines. */
    FOR_EACH (const char, pci, places) {
        const LogLine *line = kernel_log_find(&host->log, LINE_PCIE_CORRECTED, pci);
        g_auto(Below) below = find_below(look->judge, host, pci, -1);

        if (below.is_found)
            look_add_total(look, totals[LINE_PCIE_CORRECTED], pci,
                           MAX(find_count(host, pci, LINE_PCIE_CORRECTED), line ? line->count : 0));
    }
}
