/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the Slurm job, the container and the pod in a cgroup path, and the pod's name in the names
 * of logs. Sites and runtimes add prefixes and containers nest, so this matches a path's
 * components.
 */
#include "process/process.h"

#include <string.h>

#include "util/scan.h"

#define HEX SCAN_DIGITS "abcdef"
#define SLUID_ALPHABET SCAN_DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"

enum {
    SLUID_DIGITS = 13,
    ID_LENGTH = 64, /* of a container */
    SHORTEST_ID = 12,
    BARE_UID_LENGTH = 32,
    LONGEST_FILE_NAME = 255,
};

static gboolean is_hex(const char *text, gsize length)
{
    return strlen(text) == length && strspn(text, HEX) == length;
}

static gboolean is_numbered(const char *component, const char *prefix)
{
    return scan_literal(&component, prefix) && scan_number(&component) >= 0 && *component == '\0';
}

static gboolean is_sluid(const char *component)
{
    return component[0] == 's' && strlen(component) == 1 + SLUID_DIGITS &&
           strspn(component + 1, SLUID_ALPHABET) == SLUID_DIGITS;
}

char *cgroup_slurm_job(const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, "/", -1);

    for (guint i = 1; parts[0] && parts[i]; i++) {
        gboolean in_scope = g_str_has_suffix(parts[i - 1], "slurmstepd.scope");

        if ((in_scope || is_numbered(parts[i - 1], "uid_")) && is_numbered(parts[i], "job_"))
            return g_strdup(parts[i] + strlen("job_"));
        if (in_scope && is_sluid(parts[i]))
            return g_strdup(parts[i]);
    }
    return NULL;
}

char *cgroup_format_sluid(guint64 sluid)
{
    char *text = g_strnfill(1 + SLUID_DIGITS, 's');

    for (int i = SLUID_DIGITS; i > 0; i--, sluid >>= 5)
        text[i] = SLUID_ALPHABET[sluid & 31];
    return text;
}

static const char *engine_of(const char *line)
{
    if (strstr(line, "kubepods") || strstr(line, "cri-containerd") || strstr(line, "crio-"))
        return "kubernetes";
    if (strstr(line, "libpod"))
        return "podman";
    return strstr(line, "nerdctl-") ? "containerd" : "docker";
}

char *cgroup_container(const char *line, const char **engine)
{
    g_auto(GStrv) words = g_strsplit_set(line, "/:.-", -1);

    for (guint i = g_strv_length(words); i-- > 1;) {
        /* conmon watches a container from outside it. */
        if (is_hex(words[i], ID_LENGTH) && !g_str_equal(words[i - 1], "conmon")) {
            *engine = engine_of(line);
            return g_strdup(words[i]);
        }
    }
    return NULL;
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
static void name_container(PodPlace *place, char **parts, gboolean cut)
{
    char *id = strrchr(parts[2], '-');

    if (!id || !place->container_id || strlen(id + 1) < (cut ? SHORTEST_ID : ID_LENGTH) ||
        !g_str_has_prefix(place->container_id, id + 1) || id == parts[2])
        return;
    *id = '\0';
    fill(&place->pod, parts[0]);
    fill(&place->ns, parts[1]);
    fill(&place->container, parts[2]);
}

void pod_place_read_log_name(PodPlace *place, const char *entry)
{
    g_autofree char *stem = without_suffix(entry, ".log");
    g_auto(GStrv) parts = g_strsplit(stem, "_", 4);

    if (g_strv_length(parts) != 3 || !is_name(parts[0]) || !is_name(parts[1]) || !is_name(parts[2]))
        return;
    if (g_str_has_suffix(entry, ".log")) {
        name_container(place, parts, strlen(entry) == LONGEST_FILE_NAME);
    } else if (g_strcmp0(place->uid, parts[2]) == 0) {
        /* NAMESPACE_POD_UID. The name alone proves nothing: an earlier pod may have had it. */
        fill(&place->ns, parts[0]);
        fill(&place->pod, parts[1]);
    }
}
