/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mounts that the site states, by /proc/mounts alone: to touch a hung one would hang the probe.
 */
#include "host/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

enum { MAX_PATH = 400 };

static gboolean is_at_or_below(const char *path, const char *point)
{
    return scan_literal(&path, point) && (!*path || *path == '/' || g_str_equal(point, "/"));
}

/* The mount that the path is in: the nearest, and of those the latest. Or NULL. */
static char **find_mount(const Host *host, const char *path)
{
    char **found = NULL;

    FOR_EACH (char *, row, host->mounts) {
        if (is_at_or_below(path, row[MOUNT_POINT]) &&
            (!found || strlen(row[MOUNT_POINT]) >= strlen(found[MOUNT_POINT])))
            found = row;
    }
    return found;
}

static void judge_mounts(Judge *judge, gboolean for_presence)
{
    const Host *host = judge->readings;
    g_auto(GStrv) paths = text_split(text_or_empty(judge->criteria->expect.mounts), ",");

    if (!*paths || !host->has_mounts) {
        judge_unknown(judge, *paths ? "the mounts were not listed" : "mounts is not set");
        return;
    }
    for (char **stated = paths; *stated; stated++) {
        g_autofree char *path = text_clean(*stated, MAX_PATH);
        char **mount = find_mount(host, path);
        gboolean is_mounted = mount && g_str_equal(mount[MOUNT_POINT], path);
        Part part = { path, NULL };

        /* An automounter mounts it when it is used. */
        if (mount && g_str_equal(mount[MOUNT_TYPE], "autofs"))
            continue;
        if (for_presence && !is_mounted)
            judge_report(judge, &(Sign){ .cause = "mount missing", .part = &part },
                         "is not mounted");
        else if (!for_presence && !is_mounted)
            judge_unknown(judge, "it is not mounted");
        else if (!for_presence && g_str_equal(mount[MOUNT_MODE], "ro"))
            judge_report(judge, &(Sign){ .cause = "mount read-only", .part = &part },
                         "is mounted read-only");
    }
}

void rule_mount_missing(Judge *judge)
{
    judge_mounts(judge, TRUE);
}

void rule_mount_read_only(Judge *judge)
{
    judge_mounts(judge, FALSE);
}
