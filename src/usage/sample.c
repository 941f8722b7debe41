/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns one probe of a node into a sample for each GPU that a workload holds there. A GPU without
 * the workload's processes counts as 0%, but only if its work cannot be out of our sight.
 */
#include "usage/private.h"

#include "util/text.h"

enum {
    FOREIGN_BITS = 64,
    CONTEXT_MIB = 1000, /* CUDA takes less than this for a process that has allocated nothing */
};

/* One node at one moment. */
typedef struct {
    const GPtrArray *holdings;
    const Snapshot *snapshot;
    const Verdict *verdict;
    const GPtrArray *claims;
    gint64 now;
} Scene;

static gboolean is_listed(const Snapshot *snapshot, const GpuId *named)
{
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        if (gpu_id_matches(named, &gpu->id))
            return TRUE;
    }
    return FALSE;
}

/* With a NULL `gpu`: whether a fault names no listed GPU, and so may be about any of them. */
static gboolean has_fault(const Snapshot *snapshot, const Verdict *verdict, const Gpu *gpu)
{
    FOR_EACH (const Finding, finding, verdict->findings) {
        if (finding->severity == SEVERITY_FAULT &&
            (gpu ? gpu_id_matches(&finding->gpu, &gpu->id) : !is_listed(snapshot, &finding->gpu)))
            return TRUE;
    }
    return gpu && gpu->state != GPU_READ && gpu->state != GPU_UNREAD;
}

typedef enum {
    HAS_OURS = 1 << 0,
    HAS_OTHERS = 1 << 1,
    HAS_UNTRACED = 1 << 2,
    HAS_LEFTOVER = 1 << 3,
    HAS_DAEMON = 1 << 4,
} Occupants;

static Occupants occupants_of(const Snapshot *snapshot, const Gpu *gpu, const char *workload)
{
    Occupants occupants = 0;

    FOR_EACH (const Process, process, snapshot->processes) {
        if (process->device.gpu != gpu)
            continue;
        if (process->workload)
            occupants |= g_strcmp0(process->workload, workload) == 0 ? HAS_OURS : HAS_OTHERS;
        else if (process->computes && process->is_daemon)
            occupants |= HAS_DAEMON;
        else if (process->computes)
            occupants |= process->leftover ? HAS_LEFTOVER : HAS_UNTRACED;
    }
    return occupants;
}

/* The reading of a GPU in MIG mode, if it has one, is not that of any one device. */
static Load load_of(const Gpu *gpu, gint64 now)
{
    Load load = LOAD_NONE;

    load.time = now;
    if (gpu->mig == FLAG_YES)
        return load;
    if (gpu->utilization_percent >= 0)
        load.compute_percent = gpu->utilization_percent;
    if (gpu->video_percent >= 0)
        load.video_percent = gpu->video_percent;
    if (gpu->controller_percent >= 0)
        load.controller_percent = gpu->controller_percent;
    return load;
}

static gboolean is_working(const Gpu *gpu)
{
    return gpu->utilization_percent > 0 || gpu->video_percent > 0;
}

/* Work that is not in the job's own processes */

static gboolean mounts_home_of(const Container *container, const char *user)
{
    FOR_EACH (const Mount, mount, container->mounts) {
        if (g_strcmp0(mount->owner, user) == 0)
            return TRUE;
    }
    return FALSE;
}

/* A job of the same user that is on more GPUs than it holds may be doing this job's work. */
static gboolean is_overflow(const Scene *scene, const Holding *holding, const Process *process)
{
    const Holding *other = claims_holder(scene->holdings, process);

    return other != holding && process->uid == holding->workload->uid &&
           (!other || claims_count_own(scene->claims, other) > other->count);
}

/* Whether the job's owner may have started the process, as over ssh or in a container. */
static gboolean may_be_owners(const Scene *scene, const Holding *holding, const Process *process)
{
    const Container *container = process->container;

    if (process->is_daemon || (process->workload && !is_overflow(scene, holding, process)))
        return FALSE;
    if (!process->workload) {
        if (container && mounts_home_of(container, holding->workload->user))
            return TRUE;
        if (container && container_likely_person(container))
            return FALSE;
        /* The mounts of a container that has no name could not be read. */
        if (process->uid == holding->workload->uid ||
            (container && !container->name && !container->pod_uid && !process->place))
            return TRUE;
        if (!container && process->trace == TRACE_DONE)
            return FALSE;
    }
    return holding->unplaced > 0 &&
           !claims_give_to_another(scene->claims, holding, process->device.gpu);
}

/* Whether load on that GPU, which is not known to be the job's, may be its work. */
static gboolean is_linked(const Scene *scene, const Holding *holding, const Gpu *gpu)
{
    const Claim *claim = claims_on(scene->claims, holding, gpu);

    if (claim && gpu->mig != FLAG_YES && claim->kind != CLAIM_CONTEXT)
        return claim->kind == CLAIM_DISPUTED;
    FOR_EACH (const Process, process, scene->snapshot->processes) {
        if (process->device.gpu == gpu && may_be_owners(scene, holding, process))
            return TRUE;
    }
    return claim && claim->kind == CLAIM_DISPUTED;
}

/*
 * Whoever runs it, work is likely to be the job's if every GPU that could be the job's is busy, or
 * if one is busy with only a daemon on it, such as the MPS server.
 */
static gboolean has_no_quiet_gpu(const Scene *scene, const Holding *holding)
{
    guint working = 0;
    guint quiet = 0;

    FOR_EACH (const Gpu, gpu, scene->snapshot->gpus) {
        Occupants occupants = occupants_of(scene->snapshot, gpu, holding->workload->id);

        if (occupants & (HAS_OURS | HAS_OTHERS))
            continue;
        if (occupants == HAS_DAEMON && is_working(gpu))
            return TRUE;
        if (occupants && is_working(gpu))
            working++;
        else
            quiet++;
    }
    return working > 0 && quiet == 0;
}

static gboolean may_work_unseen(const Scene *scene, const Holding *holding)
{
    /* A pod can work only on the GPUs that it was given. */
    if (workload_is_pod(holding->workload))
        return FALSE;
    FOR_EACH (const Gpu, gpu, scene->snapshot->gpus) {
        if ((is_working(gpu) || gpu->utilization_percent < 0) && is_linked(scene, holding, gpu))
            return TRUE;
    }
    return holding->unplaced > 0 && has_no_quiet_gpu(scene, holding);
}

/* Which GPUs the job has */

static guint64 foreign_bit(const Gpu *gpu)
{
    return gpu->id.index >= 0 && gpu->id.index < FOREIGN_BITS ? 1ULL << gpu->id.index : 0;
}

/* A job keeps its GPUs for life, so one that another job has meanwhile was never this one's. */
static void forget_foreign(const Scene *scene, Holding *holding)
{
    FOR_EACH (const Gpu, gpu, scene->snapshot->gpus) {
        const Claim *claim = claims_on(scene->claims, holding, gpu);
        GpuUse *known = holding_find(holding, gpu->id.uuid, -1, -1);
        gboolean is_given = claims_give_to_another(scene->claims, holding, gpu);

        if (is_given)
            holding->foreign |= foreign_bit(gpu);
        else if (claim)
            holding->foreign &= ~foreign_bit(gpu);
        if (!known || !(is_given || (claim && !claim_is_own(claim))))
            continue;
        gint64 worked = MAX(idle_find_work(&known->samples, holding->workload, scene->now),
                            idle_find_work(&known->series, holding->workload, scene->now));
        if (!known->guessed)
            holding->hidden = MAX(holding->hidden, worked);
        g_ptr_array_remove(holding->gpus, known);
    }
}

static GpuUse *find_claimed(const Claim *claim)
{
    const Device *device = claim->device;

    return holding_find(claim->holding, device->gpu->id.uuid, device->gpu_instance,
                        device->mig_index);
}

static void place_gpus(const Scene *scene, Holding *holding)
{
    forget_foreign(scene, holding);
    holding->unplaced = MAX(holding->count - claims_count_own(scene->claims, holding), 0);
    FOR_EACH (const Claim, claim, scene->claims) {
        const Device *device = claim->device;

        if (claim->holding != holding || !claim_is_own(claim) || !device->gpu->id.uuid)
            continue;
        GpuUse *use = find_claimed(claim);
        if (!use)
            use = holding_add(holding);
        gpu_id_copy(&use->id, &device->gpu->id);
        text_set(&use->model, device->gpu->model);
        use->mig_index = device->mig_index;
        use->gpu_instance = device->gpu_instance;
        use->memory_total_mib = device->memory_total_mib;
        use->guessed = FALSE;
    }
}

/* Where the type of its GRES names no MIG profile, a device's share is that of the memory. */
static void weigh_mig_devices(const Scene *scene, Holding *holding)
{
    if (holding->weight < holding->count || holding->gpus->len > (guint)holding->count)
        return;
    FOR_EACH (const Gpu, gpu, scene->snapshot->gpus) {
        FOR_EACH (const GpuUse, use, holding->gpus) {
            if (use->gpu_instance >= 0 && g_strcmp0(use->id.uuid, gpu->id.uuid) == 0 &&
                use->memory_total_mib > 0 && use->memory_total_mib < gpu->memory_total_mib)
                holding->weight -= 1 - (double)use->memory_total_mib / gpu->memory_total_mib;
        }
    }
}

/* The samples */

/* This also decides whether the holding is faulty. */
static gboolean sees_all(const Scene *scene, Holding *holding)
{
    const Snapshot *snapshot = scene->snapshot;
    gboolean certain = snapshot->gpus->len > 0 && !snapshot->in_job &&
                       !(holding->unplaced > 0 && snapshot->processes_left_out > 0);

    holding->faulty = has_fault(snapshot, scene->verdict, NULL);
    FOR_EACH (const Gpu, gpu, snapshot->gpus) {
        Occupants occupants = occupants_of(snapshot, gpu, holding->workload->id);
        gboolean may_be_ours = holding->unplaced > 0 &&
                               (gpu->mig == FLAG_YES || !(occupants & (HAS_OURS | HAS_OTHERS)));

        if (may_be_ours || occupants & HAS_OURS)
            holding->faulty |= has_fault(snapshot, scene->verdict, gpu);
        if (may_be_ours && (gpu->state == GPU_UNREAD || occupants & HAS_UNTRACED))
            certain = FALSE;
        if (occupants & HAS_OURS && !gpu->id.uuid)
            certain = FALSE;
    }
    return certain && !holding->faulty;
}

static const Device *find_device(const Scene *scene, const Holding *holding, const GpuUse *use)
{
    FOR_EACH (const Claim, claim, scene->claims) {
        if (claim->holding == holding && claim_is_own(claim) && find_claimed(claim) == use)
            return claim->device;
    }
    return NULL;
}

static void add_sample(GpuUse *use, Load load)
{
    track_add(&use->samples, load.time, load_percent(&load));
    use->samples.latest = load;
}

/* Work that a process shows counts even where the rest of the node is in doubt. */
static void add_samples(const Scene *scene, Holding *holding, gboolean is_certain)
{
    const Load nothing = { scene->now, 0, NAN, NAN };

    FOR_EACH (GpuUse, use, holding->gpus) {
        const Device *device = find_device(scene, holding, use);
        Load load = device ? load_of(device->gpu, scene->now) : nothing;

        if (device && device->gpu_instance >= 0)
            load = (Load){ scene->now, NAN, NAN, NAN };
        if (device || is_certain)
            use->memory_used_mib = device ? device->memory_used_mib : 0;
        if (device && device->gpu->is_load_wild && isnan(load_percent(&load)))
            continue;
        if (is_certain || load_percent(&load) > 0)
            add_sample(use, load);
    }
    if (is_certain) {
        add_sample(holding->unused, nothing);
        holding->sampled = scene->now;
    }
}

static void count_cpu(const Scene *scene, Holding *holding)
{
    guint64 job = g_ascii_strtoull(holding->workload->id, NULL, 10);
    CpuCount count = { 0 };
    double cores = 0;

    FOR_EACH (const StepCpu, step, scene->snapshot->steps) {
        if (step->job != job)
            continue;
        count = (CpuCount){ step->read_s, count.cpu_s + step->cpu_s, count.steps + step->began_s };
        cores += step->cpu_s / fmax(step->read_s - step->began_s, 1);
    }
    if (count.read_s <= 0)
        return;
    /* A step takes its CPU time with it when it ends, and then each one's own mean must do. */
    double span_s = count.read_s - holding->cpu.read_s;
    if (fabs(count.steps - holding->cpu.steps) < 0.005 && span_s >= 1 &&
        count.cpu_s >= holding->cpu.cpu_s)
        cores = (count.cpu_s - holding->cpu.cpu_s) / span_s;
    holding->cores = cores;
    holding->cpu = count;
}

/* The GPUs that Prometheus must be asked about, since work between two probes leaves no process */

static int count_seen(const Holding *holding)
{
    int count = 0;

    FOR_EACH (const GpuUse, use, holding->gpus)
        count += !use->guessed;
    return count;
}

static gboolean is_free(const Scene *scene, const Holding *holding, const Gpu *gpu)
{
    if (holding->unplaced == 0 || holding->foreign & foreign_bit(gpu) ||
        occupants_of(scene->snapshot, gpu, NULL) & ~HAS_DAEMON)
        return FALSE;
    FOR_EACH (const Holding, other, scene->holdings) {
        const GpuUse *known = holding_find(other, gpu->id.uuid, -1, -1);

        if (known && !known->guessed && !other->workload->shares &&
            count_seen(other) <= other->count)
            return FALSE;
    }
    return TRUE;
}

/* Whether it is quiet, and has at most leftovers and contexts, which need not be what uses it. */
static gboolean is_unexplained(const Scene *scene, const Holding *holding, const Gpu *gpu)
{
    FOR_EACH (const Claim, claim, scene->claims) {
        if (claim->device->gpu == gpu && claim->memory_mib >= CONTEXT_MIB)
            return FALSE;
    }
    return holding->unplaced > 0 && !is_working(gpu) &&
           occupants_of(scene->snapshot, gpu, NULL) & ~HAS_DAEMON;
}

static void list_suspects(const Scene *scene, Holding *holding)
{
    holding->rivals = 0;
    FOR_EACH (const Holding, other, scene->holdings)
        holding->rivals += other == holding ? 0 : MAX(other->count - count_seen(other), 0);
    g_ptr_array_set_size(holding->suspects, 0);
    FOR_EACH (const Gpu, gpu, scene->snapshot->gpus) {
        if (!gpu->id.uuid || gpu->mig == FLAG_YES || holding_find(holding, gpu->id.uuid, -1, -1))
            continue;
        gboolean free = is_free(scene, holding, gpu);
        if (!free && !is_linked(scene, holding, gpu) && !is_unexplained(scene, holding, gpu))
            continue;
        GpuUse *suspect = gpu_use_new();
        gpu_id_copy(&suspect->id, &gpu->id);
        suspect->model = g_strdup(gpu->model);
        suspect->memory_total_mib = gpu->memory_total_mib;
        suspect->guessed = free;
        g_ptr_array_add(holding->suspects, suspect);
    }
}

void sample_node(const GPtrArray *holdings, const Snapshot *snapshot, const Verdict *verdict,
                 gint64 now)
{
    g_autoptr(GPtrArray) claims = claims_find(holdings, snapshot);
    Scene scene = { holdings, snapshot, verdict, claims, now };

    FOR_EACH (Holding, holding, holdings)
        place_gpus(&scene, holding);
    FOR_EACH (Holding, holding, holdings) {
        gboolean is_certain = sees_all(&scene, holding);

        if (may_work_unseen(&scene, holding)) {
            holding->hidden = now;
            is_certain = FALSE;
        }
        weigh_mig_devices(&scene, holding);
        count_cpu(&scene, holding);
        if (!holding->faulty)
            add_samples(&scene, holding, is_certain);
        if (holding->workload->has_prometheus && !workload_is_pod(holding->workload))
            list_suspects(&scene, holding);
    }
}
