/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A finding reaches mail and logs, so it names a process by its number and user alone. */
#include "process/rules.h"

#include "model/process.h"

static void judge_gpu(Judge *judge, const Gpu *gpu)
{
    const GPtrArray *processes = judge->snapshot->processes;
    const Process *first = NULL;
    g_autofree char *others = NULL;
    int count = 0;

    for (guint i = 0; i < processes->len; i++) {
        const Process *process = processes->pdata[i];

        if (process->device.gpu != gpu)
            continue;
        if (process->leftover && count++ == 0)
            first = process;
        if (process->computes && !process->is_daemon && !process->workload && !process->leftover)
            judge_unknown(judge, "a process was not traced to its job");
    }
    if (!first)
        return;
    others = count > 1 ? g_strdup_printf(", and %d more", count - 1) : g_strdup("");
    judge_report(judge, &(Sign){ .cause = "leftover process", .gpu = &gpu->id },
                 "has a leftover process of no running job: pid %d of %s%s", first->pid,
                 first->user ? first->user : "an unknown user", others);
}

void rule_leftover_process(Judge *judge)
{
    if (!judge->snapshot->xml_whole)
        judge_unknown(judge, "the processes were not listed");
    for (guint i = 0; i < judge->snapshot->gpus->len; i++)
        judge_gpu(judge, judge->snapshot->gpus->pdata[i]);
}
