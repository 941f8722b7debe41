/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the GPUs that NVIDIA's driver for Dynamic Resource Allocation offers in ResourceSlices.
 * The nodes write those, so their words are checked here.
 */
#include "kube/private.h"

#include "model/workload.h"
#include "util/text.h"

enum { MAX_TEXT = 253 };

static void offer_free(gpointer data)
{
    Offer *offer = data;

    g_free(offer->node);
    g_free(offer->uuid);
    g_free(offer->model);
    g_free(offer);
}

typedef struct {
    char *pool;
    json_int_t generation;
    GHashTable *offers; /* as from slices_load() */
} Slice;

static void slice_free(gpointer data)
{
    Slice *slice = data;

    g_free(slice->pool);
    g_hash_table_unref(slice->offers);
    g_free(slice);
}

static GHashTable *offers_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, offer_free);
}

char *slices_key(const char *pool, const char *device)
{
    return g_strjoin(" ", text_or_empty(pool), text_or_empty(device), NULL);
}

/* A driver may put its own name before that of an attribute. */
static const char *read_attribute(json_t *device, const char *name)
{
    g_autofree char *qualified = g_strconcat(DRA_GPU_DRIVER "/", name, NULL);
    json_t *attributes = json_object_get(device, "attributes");
    json_t *value = json_object_get(attributes, name);

    return kube_json_text(value ? value : json_object_get(attributes, qualified), "string");
}

static gboolean is_uuid(const char *text)
{
    return text && g_regex_match_simple("^(GPU|MIG)-[A-Za-z0-9-]{1,100}\\z", text, G_REGEX_RAW, 0);
}

static Offer *read_offer(json_t *device, const char *slice_node)
{
    /* v1beta1 has all but the name one level down. */
    json_t *basic = json_object_get(device, "basic");
    json_t *fields = basic ? basic : device;
    const char *node = slice_node ? slice_node : kube_json_text(fields, "nodeName");
    const char *uuid = read_attribute(fields, "uuid");
    const char *model = read_attribute(fields, "productName");
    const char *profile = read_attribute(fields, "profile");
    Offer *offer = g_new0(Offer, 1);

    offer->node = node ? text_clean(node, MAX_TEXT) : NULL;
    offer->uuid = is_uuid(uuid) ? g_strdup(uuid) : NULL;
    offer->model = model ? text_clean(model, MAX_TEXT) : NULL;
    offer->mig = profile || g_strcmp0(read_attribute(fields, "type"), "mig") == 0;
    if (profile)
        offer->weight = mig_profile_share(profile);
    else if (!offer->mig)
        offer->weight = 1;
    return offer;
}

static gpointer read_slice(json_t *item)
{
    json_t *devices = kube_json_at(item, "spec.devices");
    Slice *slice = g_new(Slice, 1);

    slice->pool = g_strdup(text_or_empty(kube_json_text(item, "spec.pool.name")));
    slice->generation = json_integer_value(kube_json_at(item, "spec.pool.generation"));
    slice->offers = offers_new();
    for (gsize i = 0; i < json_array_size(devices); i++) {
        json_t *device = json_array_get(devices, i);

        g_hash_table_replace(slice->offers, slices_key(slice->pool, kube_json_text(device, "name")),
                             read_offer(device, kube_json_text(item, "spec.nodeName")));
    }
    return slice;
}

static gboolean move_offer(gpointer key, gpointer offer, gpointer offers)
{
    g_hash_table_replace(offers, key, offer);
    return TRUE;
}

GHashTable *slices_load(Kube *kube, gint64 deadline_ms, GError **error)
{
    ApiTarget target = { .resource = "resourceslices", .fields = "spec.driver=" DRA_GPU_DRIVER };
    g_autoptr(GPtrArray) slices =
        api_list_dra(kube, &target, read_slice, slice_free, deadline_ms, error);
    g_autoptr(GHashTable) newest = g_hash_table_new(g_str_hash, g_str_equal);

    if (!slices)
        return NULL;
    /* While a driver replaces the slices of a pool, only those of the latest generation count. */
    FOR_EACH (Slice, slice, slices) {
        const Slice *other = g_hash_table_lookup(newest, slice->pool);

        if (!other || slice->generation > other->generation)
            g_hash_table_insert(newest, slice->pool, slice);
    }
    GHashTable *offers = offers_new();
    FOR_EACH (const Slice, slice, slices) {
        const Slice *latest = g_hash_table_lookup(newest, slice->pool);

        if (slice->generation == latest->generation)
            g_hash_table_foreach_steal(slice->offers, move_offer, offers);
    }
    return offers;
}
