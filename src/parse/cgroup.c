/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sites and containers add prefixes to the path, so this matches components, not whole paths. */
#include "parse/cgroup.h"

#include <string.h>

#include "parse/scan.h"

static gboolean is_numbered(const char *component, const char *prefix)
{
    return scan_literal(&component, prefix) && scan_number(&component) >= 0 && *component == '\0';
}

static gboolean is_sluid(const char *component)
{
    return component[0] == 's' && strlen(component) == 14 &&
           strspn(component + 1, SCAN_DIGITS "ABCDEFGHJKMNPQRSTVWXYZ") == 13;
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
