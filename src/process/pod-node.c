/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads what a node shows of its pods: cgroup paths, the names of logs, and the kubelet's device
 * checkpoint. Runtimes add prefixes and containers nest, so paths are matched by their components.
 */
#include "process/trace.h"

#include <jansson.h>
#include <string.h>

#include "model/pod.h"
#include "util/error.h"
#include "util/scan.h"

#define HEX SCAN_DIGITS "abcdef"

enum {
    ID_LENGTH = 64,
    SHORTEST_ID = 12,
    BARE_UID_LENGTH = 32,
    LONGEST_FILE_NAME = 255,
};

static gboolean is_hex(const char *text, gsize length)
{
    return strlen(text) == length && strspn(text, HEX) == length;
}

/* A static pod's UID has no dashes. */
static gboolean is_uid(const char *text)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

    if (strlen(text) != strlen(shape))
        return is_hex(text, BARE_UID_LENGTH);
    for (guint i = 0; shape[i]; i++) {
        if (!strchr(shape[i] == '-' ? "-" : HEX, text[i]))
            return FALSE;
    }
    return TRUE;
}

static char *without_suffix(const char *text, const char *suffix)
{
    return g_strndup(text, strlen(text) - (g_str_has_suffix(text, suffix) ? strlen(suffix) : 0));
}

/* From "podUID", or from systemd's "kubepods-burstable-podU_I_D.slice". */
static char *uid_in(const char *component)
{
    g_autofree char *stem = without_suffix(component, ".slice");
    const char *last_dash = strrchr(stem, '-');
    const char *at = g_str_has_suffix(component, ".slice") && last_dash ? last_dash + 1 : stem;

    g_strdelimit(stem, "_", '-');
    return scan_literal(&at, "pod") && is_uid(at) ? g_strdup(at) : NULL;
}

/* CRI-O's monitor, "crio-conmon-ID", is not the container. */
static char *id_in(const char *component)
{
    g_autofree char *stem = without_suffix(component, ".scope");
    const char *at = stem;

    if (!scan_literal(&at, "cri-containerd-") && !scan_literal(&at, "crio-"))
        scan_literal(&at, "docker-");
    return is_hex(at, ID_LENGTH) ? g_strdup(at) : NULL;
}

/* The outermost pod and its own container: the workload itself can name any deeper cgroup. */
static void read_path(const char *path, PodPlace *place)
{
    g_auto(GStrv) parts = g_strsplit_set(path, "/:", -1);
    gboolean among_pods = g_str_has_prefix(path, "/../");
    guint i = 0;

    for (; parts[i] && !place->uid; i++) {
        among_pods = among_pods || strstr(parts[i], "kubepods");
        place->uid = among_pods ? uid_in(parts[i]) : NULL;
    }
    if (!place->uid) {
        if (!g_str_has_prefix(path, "/../"))
            return;
        for (i = 1; g_strcmp0(parts[i], "..") == 0;)
            i++;
    }
    /* With mismatched drivers the runtime has a part of its own: "POD.slice:crio:ID". */
    if (parts[i] && parts[i + 1] && strstr(path, ".slice:") &&
        (g_str_equal(parts[i], "cri-containerd") || g_str_equal(parts[i], "crio") ||
         g_str_equal(parts[i], "docker")))
        i++;
    place->container_id = parts[i] ? id_in(parts[i]) : NULL;
}

static int completeness(const PodPlace *place)
{
    return place ? 2 * (place->uid != NULL) + (place->container_id != NULL) : 0;
}

/* The hierarchies of version 1 can disagree. */
void pod_place_read_cgroup(PodPlace **best, const char *path)
{
    g_autoptr(PodPlace) place = g_new0(PodPlace, 1);

    read_path(path, place);
    if (completeness(place) > completeness(*best)) {
        pod_place_free(*best);
        *best = g_steal_pointer(&place);
    }
}

static gboolean is_name(const char *text)
{
    return *text && !text[strspn(text, G_CSET_a_2_z SCAN_DIGITS ".-")];
}

static void fill(char **field, const char *value)
{
    if (!*field)
        *field = g_strdup(value);
}

/* POD_NAMESPACE_CONTAINER-ID.log, which the kubelet truncates to fit a file name. */
static gboolean name_container(PodPlace *place, char **parts, gboolean cut)
{
    char *id = strrchr(parts[2], '-');

    if (!id || !place->container_id || strlen(id + 1) < (cut ? SHORTEST_ID : ID_LENGTH) ||
        !g_str_has_prefix(place->container_id, id + 1) || id == parts[2])
        return FALSE;
    *id = '\0';
    fill(&place->pod, parts[0]);
    fill(&place->ns, parts[1]);
    fill(&place->container, parts[2]);
    return TRUE;
}

/* NAMESPACE_POD_UID. A name alone proves nothing: a pod of that name may have run here before. */
static gboolean name_pod(PodPlace *place, char **parts)
{
    if (g_strcmp0(place->uid, parts[2]) != 0)
        return FALSE;
    fill(&place->ns, parts[0]);
    fill(&place->pod, parts[1]);
    return TRUE;
}

gboolean pod_place_read_log_name(PodPlace *place, const char *entry)
{
    g_autofree char *stem = without_suffix(entry, ".log");
    g_auto(GStrv) parts = g_strsplit(stem, "_", 4);

    if (g_strv_length(parts) != 3 || !is_name(parts[0]) || !is_name(parts[1]) || !is_name(parts[2]))
        return FALSE;
    if (g_str_has_suffix(entry, ".log"))
        return name_container(place, parts, strlen(entry) == LONGEST_FILE_NAME);
    return name_pod(place, parts);
}

/* The kubelet's checkpoint */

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
                  root ? "in an unknown format" : "truncated or not JSON");
    json_decref(root);
    return ok ? g_steal_pointer(&grants) : NULL;
}
