/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The source that traces the processes on the GPUs. It decides which Slurm job each is part of, and
 * which are leftovers. A finding reaches mail and logs, so it names a process by its number and
 * user alone.
 */
#include "process/process.h"

#include "util/text.h"

extern const char embedded_process_sh[];
extern const char embedded_processes_awk[];
extern const char embedded_cpu_awk[];

enum { STEP_LIMIT_S = 10 };

static void write_probe(GString *script, const Settings *settings, const ProbeRequest *request)
{
    ProbeParts parts = request->parts;

    if (!(parts &
          (PROBE_PROCESSES | PROBE_POD_LOGS | PROBE_CHECKPOINT | PROBE_DETAILS | PROBE_CPU)))
        return;
    source_append_program(script, "process_awk=", embedded_processes_awk);
    g_string_append(script, embedded_process_sh);
    if (parts & PROBE_PROCESSES)
        g_string_append_printf(script, "probe_processes %d\n", STEP_LIMIT_S);
    if (parts & PROBE_POD_LOGS)
        g_string_append_printf(script, "probe_pod_logs %d\n", STEP_LIMIT_S);
    if (parts & PROBE_CHECKPOINT) {
        g_string_append_printf(script, "probe_checkpoint %d", STEP_LIMIT_S);
        source_append_quoted(script, " ", settings->kubernetes.checkpoint_file);
    }
    if (parts & PROBE_DETAILS)
        g_string_append_printf(script, "probe_details %d\n", STEP_LIMIT_S);
    if (parts & PROBE_CPU) {
        source_append_program(script, "cpu_awk=", embedded_cpu_awk);
        g_string_append_printf(script, "probe_cpu %d\n", STEP_LIMIT_S);
    }
}

static gpointer parse(Snapshot *snapshot, const Evidence *evidence)
{
    /* These sections come last, and to lose them says nothing about the node's health. */
    if (evidence_section(evidence, SECTION_PROCESSES) || evidence_section(evidence, SECTION_CPU))
        g_clear_pointer(&snapshot->failure, g_free);
    trace_parse(snapshot, evidence);
    return NULL;
}

/* 0 if the text is none. */
static guint32 parse_id(const char *text)
{
    guint64 id = 0;

    if (text)
        g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT32, &id, NULL);
    return (guint32)id;
}

static const Job *find_job(const GPtrArray *jobs, const char *name)
{
    guint32 id = parse_id(name);

    if (!name)
        return NULL;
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

static gboolean is_component_of(const Job *job, guint32 first)
{
    return job_is_component(job) && job->parent == first;
}

/* Every component of a heterogeneous job claims to be the first. */
static const Job *find_claimed_job(const Process *process, const GPtrArray *jobs)
{
    guint32 claimed = parse_id(process->claimed_job);
    const Job *above = find_job(jobs, process->step_job);

    if (!process->claimed_job || (above && is_component_of(above, claimed)))
        return above;
    FOR_EACH (const Job, job, jobs) {
        if (is_component_of(job, claimed) && job_has_gpus(job))
            return job;
    }
    return find_job(jobs, process->claimed_job);
}

/* The cgroup overrides a job id in the environment, which the process's owner can forge. */
static void assign(Process *process, const GPtrArray *jobs)
{
    gboolean by_cgroup = cgroup_decides(process, jobs);
    const Job *job =
        by_cgroup ? find_job(jobs, process->cgroup_job) : find_claimed_job(process, jobs);

    if (job && (by_cgroup || job->uid == process->uid)) {
        process->workload = g_strdup_printf("%u", job->id);
        process->handle = g_strdup(job->handle);
    } else if (process->computes && !process->is_daemon) {
        process->leftover =
            by_cgroup || jobs->len == 0 || (!process->cgroup_job && process->has_environment);
    }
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
        /* A test of a drained node has no job, and DCGM's service runs its load outside one. */
        process->leftover &= !snapshot->under_test;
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

static void judge_gpu(Judge *judge, const Gpu *gpu)
{
    const Process *first = NULL;
    int count = 0;

    FOR_EACH (const Process, process, judge->snapshot->processes) {
        if (process->device.gpu != gpu)
            continue;
        if (process->leftover && count++ == 0)
            first = process;
        if (process->computes && !process->is_daemon && !process->workload && !process->leftover)
            judge_unknown(judge, "a process was not traced to its job");
    }
    if (!first)
        return;
    const char *person = process_person(first);
    g_autofree char *others =
        count > 1 ? g_strdup_printf(", and %d more", count - 1) : g_strdup("");
    judge_report(judge, &(Sign){ .cause = "leftover process", .gpu = &gpu->id },
                 "has a leftover process of no running job: pid %d of %s%s", first->pid,
                 person ? person : "an unknown user", others);
}

static void rule_leftover_process(Judge *judge)
{
    if (!judge->snapshot->processes_listed)
        judge_unknown(judge, "the processes were not listed");
    FOR_EACH (const Gpu, gpu, judge->snapshot->gpus)
        judge_gpu(judge, gpu);
}

static const Rule rules[] = {
    { .code = CODE_LEFTOVER,
      .severity = SEVERITY_WARNING,
      .judge_node = rule_leftover_process,
      .advice = "see \"gpu-checker ps\", and end it if nobody needs it" },
    { 0 },
};

const Source process_source = {
    .name = "process",
    .write_probe = write_probe,
    .parse = parse,
    .rules = rules,
    .causes = (const char *const[]){ "leftover process", NULL },
};
