/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "process/checkpoint.h"

#include <jansson.h>
#include <string.h>

#include "model/pod.h"
#include "util/error.h"

typedef struct {
    const char *pod_uid;
    const char *container;
    GHashTable *seen;
    GPtrArray *grants;
} Entry;

static void grant_free(gpointer data)
{
    DeviceGrant *grant = data;

    g_free(grant->pod_uid);
    g_free(grant->container);
    g_free(grant->device);
    g_free(grant);
}

/* Shares of a GPU are UUID::N. A device near two NUMA nodes is listed under both. */
static gboolean add_devices(const Entry *entry, const json_t *ids)
{
    for (gsize i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        const char *share = id ? strstr(id, "::") : NULL;
        g_autofree char *device = NULL;
        DeviceGrant *grant = NULL;

        if (!id || !*id || share == id)
            return FALSE;
        device = share ? g_strndup(id, share - id) : g_strdup(id);
        if (!g_hash_table_add(entry->seen, g_strdup(device)))
            continue;
        grant = g_new0(DeviceGrant, 1);
        grant->pod_uid = g_strdup(entry->pod_uid);
        grant->container = g_strdup(entry->container);
        grant->device = g_steal_pointer(&device);
        grant->shared = share != NULL;
        g_ptr_array_add(entry->grants, grant);
    }
    return json_is_array(ids) || json_is_null(ids);
}

/* DeviceIDs is a list before Kubernetes 1.20, and since then a list for each NUMA node. */
static gboolean add_entry(GPtrArray *grants, json_t *object)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Entry entry = { .seen = seen, .grants = grants };
    const char *resource = NULL;
    json_t *ids = NULL;

    if (json_unpack(object, "{s:s, s:s, s:s, s:o}", "PodUID", &entry.pod_uid, "ContainerName",
                    &entry.container, "ResourceName", &resource, "DeviceIDs", &ids) != 0)
        return FALSE;
    if (!pod_resource_is_gpu(resource))
        return TRUE;
    if (!json_is_object(ids))
        return add_devices(&entry, ids);
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        if (!add_devices(&entry, json_object_iter_value(at)))
            return FALSE;
    }
    return TRUE;
}

GPtrArray *checkpoint_parse(const char *text, gsize length, GError **error)
{
    g_autoptr(GPtrArray) grants = g_ptr_array_new_with_free_func(grant_free);
    json_t *root = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, NULL);
    json_t *entries = json_object_get(json_object_get(root, "Data"), "PodDeviceEntries");
    gboolean ok = json_is_array(entries) || json_is_null(entries);

    for (gsize i = 0; ok && i < json_array_size(entries); i++)
        ok = add_entry(grants, json_array_get(entries, i));
    if (!ok)
        error_set(error, "the kubelet's device checkpoint is %s",
                  root ? "in an unknown format" : "cut short or not JSON");
    json_decref(root);
    return ok ? g_steal_pointer(&grants) : NULL;
}
