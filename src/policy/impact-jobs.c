/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each source knows a part of what ran on a node. This merges their records run by run, and matches
 * the runs with the faults. What no source knows stays unknown.
 */
#include "policy/impact.h"

#include "util/text.h"

/* An Epilog waits for the job's processes to go, which can take KillWait and more. */
enum { LONGEST_CLEANUP_S = 120 };

/* Merging */

static NodeRun *find_or_add(GPtrArray *runs, NodeRun *taken)
{
    FOR_EACH (NodeRun, run, runs) {
        if (node_run_is_same(run, taken)) {
            node_run_free(taken);
            return run;
        }
    }
    g_ptr_array_add(runs, taken);
    return taken;
}

/* Of a job that is over Slurm has only the total, and slurmdbd may not record even that. */
static int count_gpus(const Job *job, guint place, gboolean is_current)
{
    if (job->shares)
        return -1;
    if (is_current && (!job_is_over(job) || (job->state == JOB_HAS_ENDED && !job_has_gpus(job))))
        return job->gpus[place];
    return job->gpus[place] > 0 && !job->nodes[1] ? job->gpus[place] : -1;
}

void node_runs_add_job(GPtrArray *runs, const Job *job, guint place, gboolean is_current,
                       gint64 now)
{
    /* A job that is being requeued has lost its start already. */
    if (job->launched <= 0)
        return;
    NodeRun *fresh = node_run_new(job->id, job->handle, job->user, job->uid);
    gint64 ended = job_is_over(job) ? MAX(job->ended, job->launched) : 0;
    gint64 seen = MAX(job->launched, ended || !is_current ? ended : now);

    fresh->started = job->launched;
    fresh->seen = seen;
    fresh->may_have_lasted = TRUE;
    NodeRun *run = find_or_add(runs, fresh);
    run->parent = job->parent;
    text_set(&run->handle, job->handle);
    if (!run->partition) {
        run->partition = g_strdup(job->partition);
        run->qos = g_strdup(job->qos);
        run->interactive = job->interactive;
    }
    if (run->gpus < 0)
        run->gpus = count_gpus(job, place, is_current);
    if (ended)
        run->ended = run->seen = ended;
    else if (!run->ended)
        run->seen = MAX(run->seen, seen);
    if (ended || is_current)
        run->may_have_lasted = FALSE;
}

static gboolean is_line_of(const JobLine *line, const NodeRun *run)
{
    if (run->id != line->id || run->started > line->began + IMPACT_SLACK_S)
        return FALSE;
    if (line->started && run->started)
        return ABS(line->started - run->started) <= IMPACT_SLACK_S;
    if (run->has_epilog)
        return FALSE;
    return !run->ended || line->began <= run->ended + (line->is_epilog ? LONGEST_CLEANUP_S : 0);
}

static NodeRun *run_of_line(GPtrArray *runs, const JobLine *line)
{
    g_autofree char *number = g_strdup_printf("%u", line->uid);
    NodeRun *latest = NULL;
    JobName name = { 0 };

    FOR_EACH (NodeRun, run, runs) {
        if (is_line_of(line, run) && (!latest || run->started > latest->started))
            latest = run;
    }
    if (latest)
        return latest;
    NodeRun *run =
        node_run_new(line->id, line->handle, *line->user ? line->user : number, line->uid);
    if (job_name_parse(line->handle, &name) && name.mark)
        run->parent = name.id;
    run->started = line->started || line->is_epilog ? line->started : line->began;
    run->may_have_lasted = TRUE;
    g_ptr_array_add(runs, run);
    return run;
}

/* Between Slurm's time for a job's end and its Epilog, the job's processes may still be there. */
static void add_epilog(NodeRun *run, const JobLine *line)
{
    run->has_epilog = TRUE;
    run->may_have_lasted = run->ended != 0;
    run->gone_by = line->began;
    if (!run->ended)
        run->ended = run->seen = line->began;
}

void node_runs_add_lines(GPtrArray *runs, const GArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        const JobLine *line = &g_array_index(lines, JobLine, i);
        NodeRun *run = run_of_line(runs, line);

        if (run->gpus < 0 && line->gpus > 0)
            run->gpus = (int)MIN(line->gpus, G_MAXINT);
        if (line->is_epilog)
            add_epilog(run, line);
        else
            run->seen = MAX(run->seen, line->began);
    }
}

/* Without ConstrainDevices two jobs can open the same GPU, and then its holder is not known. */
static gboolean is_alone_on_gpu(const Snapshot *snapshot, const Process *process)
{
    FOR_EACH (const Process, other, snapshot->processes) {
        if (other->device.gpu == process->device.gpu && other->workload &&
            other->device.gpu_instance == process->device.gpu_instance &&
            !g_str_equal(other->workload, process->workload))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_used(const NodeRun *run, const GpuId *gpu)
{
    FOR_EACH (const GpuId, used, run->used) {
        if (gpu_id_matches(used, gpu))
            return TRUE;
    }
    return FALSE;
}

void node_runs_add_processes(GPtrArray *runs, const Snapshot *snapshot)
{
    FOR_EACH (const Process, process, snapshot->processes) {
        if (!process->workload || !is_alone_on_gpu(snapshot, process))
            continue;
        guint64 id = g_ascii_strtoull(process->workload, NULL, 10);
        FOR_EACH (NodeRun, run, runs) {
            if (run->id == id && run->seen >= snapshot->began &&
                !has_used(run, &process->device.gpu->id))
                gpu_id_array_add(run->used, &process->device.gpu->id);
        }
    }
}

/* Matching */

/* Unknown if that depends on a start or an end that no source has. */
static Flag was_there(const NodeRun *run, gint64 since, gint64 until)
{
    gboolean may_have_lasted = run->may_have_lasted && (!run->gone_by || run->gone_by > since);

    if (run->started > until || (run->seen < since && !may_have_lasted))
        return FLAG_NO;
    if (run->seen < since || (!run->started && run->seen > until))
        return FLAG_UNKNOWN;
    return FLAG_YES;
}

static Flag is_hit(const NodeRun *run, const Impact *impact)
{
    gint64 slack_s = impact->by_line ? IMPACT_SLACK_S : 0;

    if (!impact->only_ends)
        return was_there(run, impact->since - slack_s, impact->until + slack_s);
    Flag first = was_there(run, impact->since - slack_s, impact->since + slack_s);
    Flag last = was_there(run, impact->until - slack_s, impact->until + slack_s);
    if (first == FLAG_YES || last == FLAG_YES)
        return FLAG_YES;
    return first == FLAG_NO ? last : first;
}

/* The indices that Slurm gives GPUs are not the driver's, so only counts and processes can tell. */
static Flag held_gpu(const NodeRun *run, const GpuId *gpu, int node_gpus)
{
    if (!gpu_id_is_known(gpu))
        return FLAG_UNKNOWN;
    if (has_used(run, gpu) || (node_gpus > 0 && run->gpus >= node_gpus))
        return FLAG_YES;
    if (run->gpus == 0 || (run->gpus > 0 && (int)run->used->len >= run->gpus && gpu->pci))
        return FLAG_NO;
    return FLAG_UNKNOWN;
}

/* For an id of 0, by any of them. */
static gboolean was_hit(const GPtrArray *impacts, gint64 id, const NodeRun *run)
{
    FOR_EACH (const Impact, impact, impacts) {
        FOR_EACH (const NodeRun, hit, impact->hits) {
            if ((!id || impact->id == id) && node_run_is_same(hit, run))
                return TRUE;
        }
    }
    return FALSE;
}

static int by_id(gconstpointer one, gconstpointer other)
{
    const NodeRun *a = *(NodeRun *const *)one;
    const NodeRun *b = *(NodeRun *const *)other;

    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->seen > b->seen) - (a->seen < b->seen);
}

void impacts_match(const GPtrArray *impacts, const GPtrArray *known, const GPtrArray *runs,
                   int node_gpus, gint64 mail_since)
{
    FOR_EACH (Impact, impact, impacts) {
        FOR_EACH (const NodeRun, run, runs) {
            Flag answer = is_hit(run, impact);

            if (answer == FLAG_NO || (impact->id && was_hit(known, impact->id, run)))
                continue;
            NodeRun *hit = node_run_copy(run);
            hit->is_certain = answer == FLAG_YES;
            hit->held_gpu = held_gpu(run, &impact->gpu, node_gpus);
            hit->is_mail_due =
                MIN(impact->until, run->seen) >= mail_since && !was_hit(known, 0, run);
            g_ptr_array_add(impact->hits, hit);
        }
        g_ptr_array_sort(impact->hits, by_id);
    }
}
