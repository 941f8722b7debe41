/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the Slurm job and the container in a cgroup path. Sites and containers add prefixes to the
 * path, so this matches its components.
 */
#include "process/trace.h"

#include <string.h>

#include "util/scan.h"

#define SLUID_ALPHABET SCAN_DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"

enum {
    SLUID_DIGITS = 13,
    CONTAINER_ID_DIGITS = 64
};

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
        if (strspn(words[i], SCAN_DIGITS "abcdef") == CONTAINER_ID_DIGITS &&
            !words[i][CONTAINER_ID_DIGITS] && !g_str_equal(words[i - 1], "conmon")) {
            *engine = engine_of(line);
            return g_strdup(words[i]);
        }
    }
    return NULL;
}
