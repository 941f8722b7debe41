/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A line stays in the log long after its cause has gone. Nor may a release that learns to read a
 * new kind of line drain every node that has one from last month.
 */
#include "kernel/kernel.h"

#include "model/handback.h"
#include "util/span.h"

#define GROUP "kernel"
#define WAS_READ "was read"
#define OLD "old at first sight"
#define ALL "all"

enum { EARLY_S = 30 };

void kernel_update_memo(const Judge *judge)
{
    const Snapshot *snapshot = judge->snapshot;

    if (snapshot->log_end_s < 0 || snapshot->uptime_s < 0 ||
        g_key_file_has_key(judge->memo, GROUP, WAS_READ, NULL))
        return;
    g_key_file_set_boolean(judge->memo, GROUP, WAS_READ, TRUE);
    memo_set_stamp(judge->memo, OLD, ALL, snapshot->uptime_s - DAY_S);
}

void kernel_require_log(Judge *judge, const KernelLog *log)
{
    if (!log->is_whole)
        judge_unknown(judge, "the kernel log was not read in full");
}

gboolean kernel_is_acknowledged(const Judge *judge, double stamp_s)
{
    const LogPosition *acknowledged = &judge->criteria->acknowledged;

    return acknowledged->boot_id &&
           g_strcmp0(acknowledged->boot_id, judge->snapshot->boot_id) == 0 && stamp_s >= 0 &&
           stamp_s <= acknowledged->uptime_s;
}

gboolean kernel_is_recent(const Judge *judge, double stamp_s)
{
    return stamp_s < 0 || judge->snapshot->uptime_s - stamp_s <= DAY_S;
}

gboolean kernel_is_early(double stamp_s)
{
    return stamp_s >= 0 && stamp_s < EARLY_S;
}

const char *kernel_find_doubt(const Judge *judge, const LogLine *line, gboolean works)
{
    if (line->stamp_s < 0)
        return NULL;
    if (works && !kernel_is_recent(judge, line->stamp_s))
        return ", over a day ago, and shows no fault now";
    if (line->stamp_s < memo_get_stamp(judge->memo, OLD, ALL))
        return ", over a day before the node was first checked";
    if (works && line->stamp_s <= handback_get_end(judge->memo))
        return ", before the node was handed back, and shows no fault now";
    return NULL;
}
