/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides whose each GPU of a node is, from one probe. Slurm's numbers for GPUs are not
 * nvidia-smi's, so a workload's GPUs are those with its processes on them. Where nothing confines
 * jobs, two may have processes on one GPU, and its load must not count for the wrong one.
 */
#include "usage/private.h"

/* A context that does no work holds far less memory than the work beside it. */
enum { LARGER_BY = 2 };

static gboolean is_exclusive(const Holding *holding)
{
    return !holding->workload->shares && !workload_is_pod(holding->workload);
}

static gboolean is_same_device(const Device *one, const Device *other)
{
    return one->gpu == other->gpu && one->gpu_instance == other->gpu_instance &&
           one->mig_index == other->mig_index;
}

static gboolean are_rivals(const Claim *one, const Claim *other)
{
    return one != other && is_exclusive(one->holding) && is_exclusive(other->holding) &&
           is_same_device(one->device, other->device);
}

Holding *claims_holder(const GPtrArray *holdings, const Process *process)
{
    FOR_EACH (Holding, holding, holdings) {
        if (g_strcmp0(process->workload, holding->workload->id) == 0)
            return holding;
    }
    return NULL;
}

static void add_process(GPtrArray *claims, Holding *holding, const Process *process)
{
    FOR_EACH (Claim, claim, claims) {
        if (claim->holding == holding && is_same_device(claim->device, &process->device)) {
            claim->memory_mib += MAX(process->memory_mib, 0);
            return;
        }
    }
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){ holding, &process->device, MAX(process->memory_mib, 0), CLAIM_SOLE };
    g_ptr_array_add(claims, claim);
}

static gboolean is_far_larger(const Claim *one, const Claim *other)
{
    return one->memory_mib > other->memory_mib * LARGER_BY;
}

/* Whether the claim's job has all the GPUs that it holds elsewhere, and far more memory on one. */
static gboolean is_context(const GPtrArray *claims, const Claim *claim)
{
    gboolean any_larger = FALSE;
    int count = 0;

    FOR_EACH (const Claim, other, claims) {
        if (other->holding == claim->holding) {
            any_larger |= is_far_larger(other, claim);
            count += is_far_larger(other, claim) || other->kind == CLAIM_SOLE;
        }
    }
    return any_larger && count >= claim->holding->count;
}

/* Whether it has them all to itself elsewhere, with more than a context on each. */
static gboolean is_served(const GPtrArray *claims, const Claim *claim)
{
    int count = 0;

    FOR_EACH (const Claim, other, claims)
        count += other->holding == claim->holding && other->kind == CLAIM_SOLE &&
                 !is_far_larger(claim, other);
    return count >= claim->holding->count;
}

static gboolean beats(const GPtrArray *claims, const Claim *claim, const Claim *rival)
{
    return is_far_larger(claim, rival) || (!is_far_larger(rival, claim) &&
                                           (is_context(claims, rival) || is_served(claims, rival)));
}

static ClaimKind settle(const GPtrArray *claims, const Claim *claim)
{
    if (is_context(claims, claim))
        return CLAIM_CONTEXT;
    FOR_EACH (const Claim, other, claims) {
        if (are_rivals(claim, other) && !beats(claims, claim, other))
            return CLAIM_DISPUTED;
    }
    return is_served(claims, claim) ? CLAIM_DISPUTED : CLAIM_WON;
}

GPtrArray *claims_find(const GPtrArray *holdings, const Snapshot *snapshot)
{
    GPtrArray *claims = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const Process, process, snapshot->processes) {
        Holding *holding = claims_holder(holdings, process);

        if (holding)
            add_process(claims, holding, process);
    }
    FOR_EACH (Claim, claim, claims) {
        FOR_EACH (const Claim, other, claims) {
            if (are_rivals(claim, other))
                claim->kind = CLAIM_DISPUTED;
        }
    }
    FOR_EACH (Claim, claim, claims) {
        if (claim->kind != CLAIM_SOLE)
            claim->kind = settle(claims, claim);
    }
    return claims;
}

gboolean claim_is_own(const Claim *claim)
{
    return claim->kind == CLAIM_SOLE || claim->kind == CLAIM_WON;
}

int claims_count_own(const GPtrArray *claims, const Holding *holding)
{
    int count = 0;

    FOR_EACH (const Claim, claim, claims)
        count += claim->holding == holding && claim_is_own(claim);
    return count;
}

const Claim *claims_on(const GPtrArray *claims, const Holding *holding, const Gpu *gpu)
{
    FOR_EACH (const Claim, claim, claims) {
        if (claim->holding == holding && claim->device->gpu == gpu)
            return claim;
    }
    return NULL;
}

gboolean claims_give_to_another(const GPtrArray *claims, const Holding *holding, const Gpu *gpu)
{
    FOR_EACH (const Claim, claim, claims) {
        if (claim->holding != holding && claim->device->gpu == gpu &&
            claim->device->gpu_instance < 0 && is_exclusive(claim->holding) &&
            claim_is_own(claim) &&
            claims_count_own(claims, claim->holding) <= claim->holding->count)
            return is_exclusive(holding);
    }
    return FALSE;
}
