/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runtimes add prefixes and containers nest, so this matches components, not whole paths. */
#include "process/pod-place.h"

#include <string.h>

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

/* The outermost pod and its own container: what lies deeper is for the workload to name. */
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
void pod_place_offer(PodPlace **best, const char *path)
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

/* POD_NAMESPACE_CONTAINER-ID.log, which the kubelet cuts short to fit a file name. */
static gboolean learn_container(PodPlace *place, char **parts, gboolean cut)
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
static gboolean learn_pod(PodPlace *place, char **parts)
{
    if (g_strcmp0(place->uid, parts[2]) != 0)
        return FALSE;
    fill(&place->ns, parts[0]);
    fill(&place->pod, parts[1]);
    return TRUE;
}

gboolean pod_place_learn(PodPlace *place, const char *entry)
{
    g_autofree char *stem = without_suffix(entry, ".log");
    g_auto(GStrv) parts = g_strsplit(stem, "_", 4);

    if (g_strv_length(parts) != 3 || !is_name(parts[0]) || !is_name(parts[1]) || !is_name(parts[2]))
        return FALSE;
    if (g_str_has_suffix(entry, ".log"))
        return learn_container(place, parts, strlen(entry) == LONGEST_FILE_NAME);
    return learn_pod(place, parts);
}
