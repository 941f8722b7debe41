/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives pods the GPUs that Dynamic Resource Allocation has allocated to their ResourceClaims. The
 * devices of other drivers are not GPUs, and admin access only watches a GPU that others hold.
 */
#include "kube/private.h"

#include <string.h>

#include "util/text.h"

/* A GPU or MIG device that is allocated to a claim. */
typedef struct {
    char *key;         /* from slices_key() */
    gboolean is_share; /* other claims may have the rest of it */
    gboolean named_mig;
} Allocation;

typedef struct {
    char *key; /* from claim_key() */
    GPtrArray *allocations;
    guint reserved; /* for how many pods */
    guint listed;   /* how many of the pods that we know have it */
} ResourceClaim;

static void allocation_free(gpointer data)
{
    g_free(((Allocation *)data)->key);
    g_free(data);
}

static void claim_free(gpointer data)
{
    ResourceClaim *claim = data;

    g_free(claim->key);
    g_ptr_array_unref(claim->allocations);
    g_free(claim);
}

static char *claim_key(const char *ns, const char *name)
{
    return g_strjoin("/", text_or_empty(ns), text_or_empty(name), NULL);
}

static void add_allocation(GPtrArray *allocations, json_t *result)
{
    const char *device = kube_json_text(result, "device");

    if (!device || !kube_json_is(result, "driver", DRA_GPU_DRIVER) ||
        json_is_true(json_object_get(result, "adminAccess")))
        return;
    Allocation *allocation = g_new(Allocation, 1);
    allocation->key = slices_key(kube_json_text(result, "pool"), device);
    allocation->is_share = kube_json_text(result, "shareID") != NULL;
    allocation->named_mig = strstr(device, "-mig-") != NULL;
    g_ptr_array_add(allocations, allocation);
}

/* NULL for a claim without GPUs. */
static gpointer read_claim(json_t *item)
{
    json_t *results = kube_json_at(item, "status.allocation.devices.results");
    ResourceClaim *claim = g_new0(ResourceClaim, 1);

    claim->key = claim_key(kube_json_text(item, "metadata.namespace"),
                           kube_json_text(item, "metadata.name"));
    claim->allocations = g_ptr_array_new_with_free_func(allocation_free);
    claim->reserved = (guint)json_array_size(kube_json_at(item, "status.reservedFor"));
    for (gsize i = 0; i < json_array_size(results); i++)
        add_allocation(claim->allocations, json_array_get(results, i));
    if (claim->allocations->len == 0)
        g_clear_pointer(&claim, claim_free);
    return claim;
}

/* NULL if the pod's claim of that name has no GPUs. */
static ResourceClaim *find_claim(GHashTable *claims, const Pod *pod, const char *name)
{
    g_autofree char *key = claim_key(pod->ns, name);

    return g_hash_table_lookup(claims, key);
}

/* Pods that share a claim divide its GPUs' time. `offer` is NULL if no slice has the device. */
static void add_device(Pod *pod, const ResourceClaim *claim, const Allocation *allocation,
                       const Offer *offer)
{
    const Offer guess = { .mig = allocation->named_mig, .weight = allocation->named_mig ? 0 : 1 };

    if (!offer)
        offer = &guess;
    pod->gpus++;
    pod->mig = pod->mig || offer->mig;
    if (!allocation->is_share)
        pod->weight += offer->weight / MAX(claim->reserved, claim->listed);
    if (!offer->uuid)
        return;
    PodDevice *device = g_new(PodDevice, 1);
    *device = (PodDevice){ g_strdup(offer->uuid), g_strdup(offer->model) };
    g_ptr_array_add(pod->devices, device);
}

/* `offers` may be NULL. */
static void add_devices(Pod *pod, GHashTable *claims, GHashTable *offers)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    if (pod->limits_claim && find_claim(claims, pod, pod->limits_claim))
        pod->weight = pod->gpus = 0;
    FOR_EACH (const char, name, pod->claims) {
        const ResourceClaim *claim = find_claim(claims, pod, name);

        if (!claim)
            continue;
        FOR_EACH (const Allocation, allocation, claim->allocations) {
            if (g_hash_table_add(seen, allocation->key))
                add_device(pod, claim, allocation,
                           offers ? g_hash_table_lookup(offers, allocation->key) : NULL);
        }
    }
}

/* Counts the pods of each claim, and returns how many pods have a claim with GPUs. */
static guint count_holders(const GPtrArray *pods, GHashTable *claims)
{
    guint holders = 0;

    FOR_EACH (const Pod, pod, pods) {
        gboolean holds = FALSE;

        FOR_EACH (const char, name, pod->claims) {
            ResourceClaim *claim = find_claim(claims, pod, name);

            if (claim) {
                claim->listed++;
                holds = TRUE;
            }
        }
        holders += holds;
    }
    return holders;
}

gboolean resource_claims_add_gpus(Kube *kube, const char *ns, const GPtrArray *pods,
                                  gint64 deadline_ms, GError **error)
{
    ApiTarget target = { .resource = "resourceclaims", .ns = ns };
    g_autoptr(GHashTable) claims = g_hash_table_new(g_str_hash, g_str_equal);
    guint count = 0;

    FOR_EACH (const Pod, pod, pods)
        count += pod->claims->len > 0;
    if (count == 0)
        return TRUE;
    g_autoptr(GPtrArray) list =
        api_list_dra(kube, &target, read_claim, claim_free, deadline_ms, error);
    if (!list) {
        g_prefix_error(error, "any GPUs in the ResourceClaims of %u pod%s are left out: ", count,
                       text_plural(count));
        return FALSE;
    }
    FOR_EACH (ResourceClaim, claim, list)
        g_hash_table_insert(claims, claim->key, claim);
    count = count_holders(pods, claims);
    if (count == 0)
        return TRUE;
    g_autoptr(GHashTable) offers = slices_load(kube, deadline_ms, error);
    if (!offers)
        g_prefix_error(error, "the GPUs in the ResourceClaims of %u pod%s have no UUIDs: ", count,
                       text_plural(count));
    FOR_EACH (Pod, pod, pods)
        add_devices(pod, claims, offers);
    return offers != NULL;
}
