/* SPDX-License-Identifier: GPL-2.0-or-later */
/* NVMe drives. One that the kernel has given up is a fault only if a mount needs it. */
#include "host/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define DRIVES "drives"

/* Whether the device is that one, with `by_number` its namespace, or a partition of either. */
static gboolean is_on(const char *device, const char *name, gboolean by_number)
{
    if (!scan_literal(&device, name))
        return FALSE;
    if (by_number && !(scan_literal(&device, "n") && scan_number(&device) >= 0))
        return FALSE;
    return !*device || (scan_literal(&device, "p") && scan_number(&device) >= 0 && !*device);
}

static gboolean is_on_any(const char *device, const GPtrArray *names, gboolean by_number)
{
    for (guint i = 0; i < names->len; i++) {
        if (is_on(device, names->pdata[i], by_number && i == 0))
            return TRUE;
    }
    return FALSE;
}

/*
 * Where a file system that needs the drive is mounted, or NULL. A namespace may have another number
 * than its controller, but a controller that is gone no longer lists its own.
 */
static const char *find_mount(const Host *host, const char *drive)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    gboolean by_number = TRUE;

    g_ptr_array_add(names, (char *)drive);
    FOR_EACH (char *, row, host->above)
        by_number = by_number && !g_str_equal(row[ABOVE_LOWER], drive) &&
                    !is_on(row[ABOVE_UPPER], drive, TRUE);
    for (guint at = 0; at < names->len; at++) {
        FOR_EACH (char *, row, host->above) {
            if (is_on(row[ABOVE_LOWER], names->pdata[at], by_number && at == 0) &&
                !g_ptr_array_find_with_equal_func(names, row[ABOVE_UPPER], g_str_equal, NULL))
                g_ptr_array_add(names, row[ABOVE_UPPER]);
        }
    }
    FOR_EACH (char *, row, host->mounts) {
        if (is_on_any(row[MOUNT_DEVICE], names, by_number))
            return row[MOUNT_POINT];
    }
    return NULL;
}

static gboolean is_live(const Host *host, const char *drive)
{
    FOR_EACH (char *, row, host->drives) {
        if (g_str_equal(row[DRIVE_NAME], drive))
            return g_str_equal(row[DRIVE_STATE], "live");
    }
    return FALSE;
}

/* Those in the node itself. The caller owns the array alone. */
static GPtrArray *list_drives(const Host *host)
{
    GPtrArray *names = g_ptr_array_new();

    FOR_EACH (char *, row, host->drives) {
        if (text_list_has("pcie,-", row[DRIVE_TRANSPORT]))
            g_ptr_array_add(names, row[DRIVE_NAME]);
    }
    return names;
}

/* The kernel may have removed a drive before the first look, and only its line then tells of it. */
static void add_removed_drives(const Look *look, const Host *host)
{
    g_autoptr(GPtrArray) drives = list_drives(host);

    FOR_EACH (const LogLine, line, host->log.lines) {
        if (line->kind == LINE_NVME_DISABLED && find_mount(host, line->subject) &&
            !g_ptr_array_find_with_equal_func(drives, line->subject, g_str_equal, NULL))
            g_ptr_array_add(drives, line->subject);
    }
    look_add_devices(look, DRIVES, drives);
}

void disks_update_memo(const Look *look, const Host *host)
{
    g_autoptr(GPtrArray) drives = list_drives(host);

    if (!host->has_bus)
        return;
    if (look->is_first)
        add_removed_drives(look, host);
    look_add_devices(look, DRIVES, drives);
}

/* The number of drives that the node has had, if it has fewer now; else 0. */
static guint count_if_short(const Judge *judge, guint *now)
{
    const Host *host = judge->readings;
    g_autoptr(GPtrArray) drives = list_drives(host);
    guint before = 0;
    g_autoptr(GPtrArray) missing = look_find_missing(judge, DRIVES, drives, &before);

    *now = drives->len;
    return host->has_parts && host->has_bus && missing->len > 0 ? before : 0;
}

static gboolean has_dead_drive(const Host *host)
{
    FOR_EACH (char *, row, host->drives) {
        if (g_str_equal(row[DRIVE_STATE], "dead"))
            return TRUE;
    }
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (line->kind == LINE_NVME_DISABLED && !is_live(host, line->subject))
            return TRUE;
    }
    return FALSE;
}

static void judge_line(Judge *judge, const LogLine *line)
{
    static const struct {
        Severity severity;
        const char *cause;
        const char *what;
    } words[] = {
        [LINE_NVME_DISABLED] = { SEVERITY_WARNING, "NVMe drive failed",
                                 "has been disabled by the kernel" },
        [LINE_NVME_RESET] = { SEVERITY_WARNING, "NVMe drive reset",
                              "stopped answering, and was reset" },
        [LINE_NVME_IO_ERROR] = { SEVERITY_WARNING, "NVMe drive error", "logged an I/O error" },
        [LINE_NVME_TIMEOUT] = { SEVERITY_NOTE, "NVMe drive timeout", "logged a timeout" },
    };
    const Host *host = judge->readings;
    const char *mount = line->kind == LINE_NVME_DISABLED ? find_mount(host, line->subject) : NULL;
    const char *doubt = mount ? kernel_find_doubt(judge, line, is_live(host, line->subject)) : NULL;
    Sign sign = { .cause = words[line->kind].cause,
                  .part = &(Part){ line->subject, NULL },
                  .evidence = line->text,
                  .logged = kernel_line_times(line),
                  .at_most = doubt ? SEVERITY_WARNING : SEVERITY_IGNORE };

    if (judge->rule->severity != (mount ? SEVERITY_FAULT : words[line->kind].severity))
        return;
    judge_report(judge, &sign, "%s%s%s%s", words[line->kind].what, text_or_empty(doubt),
                 mount ? ", and holds " : "", text_or_empty(mount));
}

void rule_nvme_lines(Judge *judge)
{
    const Host *host = judge->readings;
    guint now = 0;

    kernel_require_log(judge, &host->log);
    if (!host->has_parts)
        judge_unknown(judge, "the drives were not listed");
    /* After a reboot, nothing is mounted from a drive that is still broken. */
    if (judge->rule->severity == SEVERITY_FAULT &&
        (count_if_short(judge, &now) || has_dead_drive(host)))
        judge_unknown(judge, "a drive is missing or dead");
    FOR_EACH (const LogLine, line, host->log.lines) {
        if (line->kind >= LINE_NVME_DISABLED && !kernel_is_acknowledged(judge, line->stamp_s))
            judge_line(judge, line);
    }
}

void rule_nvme_missing(Judge *judge)
{
    const Host *host = judge->readings;
    guint now = 0;
    guint before = count_if_short(judge, &now);

    if (!host->has_parts || !host->has_bus)
        judge_unknown(judge, "the drives were not listed");
    if (before > 0 && !snapshot_is_booting(judge->snapshot, judge->criteria))
        judge_report(judge, &(Sign){ .cause = "NVMe drive gone" },
                     "%u NVMe drive%s found, and the node has had %u", now, text_plural(now),
                     before);
    FOR_EACH (char *, row, host->drives) {
        if (g_str_equal(row[DRIVE_STATE], "dead") &&
            !kernel_log_find(&host->log, LINE_NVME_DISABLED, row[DRIVE_NAME]))
            judge_report(
                judge,
                &(Sign){ .cause = "NVMe drive failed", .part = &(Part){ row[DRIVE_NAME], NULL } },
                "is in the state dead");
    }
}
