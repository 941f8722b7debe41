/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * With a full disk or a dead mount, nothing in state_dir can say what has been reported. So each
 * mark is an empty file in memory. Without the marks, as after a reboot, a notice is only repeated.
 */
#include "notify/private.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/fd.h"

static char *name_for(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* NULL if there is none. Anyone can make that name, so it counts only if it is ours alone. */
static char *find_folder(const Settings *settings, gboolean make)
{
    g_autofree char *name = name_for(settings->misc.state_dir);
    g_autofree char *path = g_strdup_printf("/dev/shm/" PACKAGE_NAME "-%u-%.16s", geteuid(), name);
    struct stat status;

    if (make)
        mkdir(path, 0700);
    if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        return NULL;
    return g_steal_pointer(&path);
}

static char *find_mark(const Settings *settings, const char *key, gboolean make)
{
    g_autofree char *folder = find_folder(settings, make);
    g_autofree char *name = folder ? name_for(key) : NULL;

    return folder ? g_build_filename(folder, name, NULL) : NULL;
}

gboolean marks_has(const Settings *settings, const char *key)
{
    g_autofree char *path = find_mark(settings, key, FALSE);

    return path && access(path, F_OK) == 0;
}

void marks_add(const Settings *settings, const char *key)
{
    g_autofree char *path = find_mark(settings, key, TRUE);
    Fd fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

    fd_close(&fd);
}

void marks_clear(const Settings *settings)
{
    g_autofree char *folder = find_folder(settings, FALSE);
    g_autoptr(GDir) dir = folder ? g_dir_open(folder, 0, NULL) : NULL;
    const char *name = NULL;

    if (!dir)
        return;
    while ((name = g_dir_read_name(dir))) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        unlink(path);
    }
    rmdir(folder);
}
