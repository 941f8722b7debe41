/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides which Slurm job a process is part of, and which processes are leftovers. The cgroup
 * overrides a job id in the environment, which the process's owner can forge.
 */
#include "process/trace.h"

#include "util/text.h"

static const Job *find_job(const GPtrArray *jobs, const char *name)
{
    guint64 id = 0;

    if (!name)
        return NULL;
    g_ascii_string_to_unsigned(name, 10, 1, G_MAXUINT32, &id, NULL);
    FOR_EACH (const Job, job, jobs) {
        if (job->id == id || g_strcmp0(job->sluid, name) == 0)
            return job;
    }
    return NULL;
}

/* A SLUID says nothing about jobs for which libslurm gives none. */
static gboolean cgroup_decides(const Process *process, const GPtrArray *jobs)
{
    return process->cgroup_job && (g_ascii_isdigit(*process->cgroup_job) || jobs->len == 0 ||
                                   ((const Job *)jobs->pdata[0])->sluid);
}

static void assign(Process *process, const GPtrArray *jobs)
{
    gboolean by_cgroup = cgroup_decides(process, jobs);
    const Job *job = find_job(jobs, by_cgroup ? process->cgroup_job : process->claimed_job);

    if (job && (by_cgroup || job->uid == process->uid))
        process->workload = g_strdup_printf("%u", job->id);
    else if (process->computes && !process->is_daemon)
        process->leftover =
            by_cgroup || jobs->len == 0 || (!process->cgroup_job && process->has_environment);
}

void owners_assign(const Snapshot *snapshot, const GPtrArray *jobs)
{
    g_return_if_fail(snapshot);

    FOR_EACH (Process, process, snapshot->processes) {
        process->leftover = FALSE;
        if (process->trace != TRACE_DONE || process->workload)
            continue;
        if (jobs)
            assign(process, jobs);
        else
            text_set(&process->workload, process->cgroup_job);
    }
}

gboolean owners_has_leftovers(const Snapshot *snapshot)
{
    for (guint i = 0; snapshot && i < snapshot->processes->len; i++) {
        if (((const Process *)snapshot->processes->pdata[i])->leftover)
            return TRUE;
    }
    return FALSE;
}
