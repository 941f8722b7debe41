/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The site's mounts, by /proc/mounts alone: to touch a hung one would hang the probe. */
#include "host/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define GROUP "mounts"
#define READ_ONLY "read-only" /* the stated paths that were so when they were last mounted */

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

typedef enum { IS_MISSING, IS_ON_DEMAND, IS_READ_ONLY, IS_WRITABLE } State;

static State find_state(const Host *host, const char *path)
{
    char **mount = find_mount(host, path);

    /* An automounter mounts it when it is used. */
    if (mount && g_str_equal(mount[MOUNT_TYPE], "autofs"))
        return IS_ON_DEMAND;
    if (!mount || !g_str_equal(mount[MOUNT_POINT], path))
        return IS_MISSING;
    return g_str_equal(mount[MOUNT_MODE], "ro") ? IS_READ_ONLY : IS_WRITABLE;
}

static GPtrArray *list_stated(const Judge *judge)
{
    g_auto(GStrv) words = text_split(text_or_empty(judge->criteria->expect.mounts), ",");
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (char **word = words; *word; word++)
        g_ptr_array_add(paths, text_clean(*word, MAX_PATH));
    return paths;
}

static gboolean was_read_only(const Judge *judge, const char *path)
{
    g_auto(GStrv) paths = g_key_file_get_string_list(judge->memo, GROUP, READ_ONLY, NULL, NULL);

    return paths && g_strv_contains((const char **)paths, path);
}

void mounts_update_memo(const Look *look, const Host *host)
{
    if (!host->has_mounts)
        return;
    g_autoptr(GPtrArray) paths = list_stated(look->judge);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    FOR_EACH (char, path, paths) {
        State state = find_state(host, path);

        if (state == IS_READ_ONLY || (state != IS_WRITABLE && look->resumed == RESUMED_NOT &&
                                      was_read_only(look->judge, path)))
            g_ptr_array_add(kept, path);
    }
    if (kept->len > 0)
        g_key_file_set_string_list(look->judge->memo, GROUP, READ_ONLY, (const char **)kept->pdata,
                                   kept->len);
    else
        g_key_file_remove_group(look->judge->memo, GROUP, NULL);
}

static void judge_mounts(Judge *judge, gboolean for_presence)
{
    const Host *host = judge->readings;
    g_autoptr(GPtrArray) paths = list_stated(judge);

    if (paths->len == 0 || !host->has_mounts) {
        judge_unknown(judge, paths->len ? "the mounts were not listed" : "mounts is not set");
        return;
    }
    FOR_EACH (char, path, paths) {
        State state = find_state(host, path);
        Part part = { path, NULL };

        if (for_presence && state == IS_MISSING)
            judge_report(judge, &(Sign){ .cause = "mount missing", .part = &part },
                         "is not mounted");
        else if (!for_presence && state == IS_READ_ONLY)
            judge_report(judge, &(Sign){ .cause = "mount read-only", .part = &part },
                         "is mounted read-only");
        else if (!for_presence &&
                 (state == IS_MISSING || (state == IS_ON_DEMAND && was_read_only(judge, path))))
            judge_unknown(judge, "it is not mounted");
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
