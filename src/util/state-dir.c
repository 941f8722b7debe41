/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/state-dir.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"

enum {
    LOCK_RETRY_US = 50000
};

gboolean state_dir_make(const char *dir, GError **error)
{
    g_return_val_if_fail(dir, FALSE);

    if (g_mkdir_with_parents(dir, 0755) < 0)
        return error_set_errno(error, "cannot make the state_dir %s", dir);
    return TRUE;
}

char *state_dir_node_file(const char *dir, const char *prefix, const char *node)
{
    g_autofree char *escaped = g_uri_escape_string(node, NULL, FALSE);

    return g_strdup_printf("%s/%s-%s", dir, prefix, escaped);
}

int state_dir_lock(const char *path, gint64 deadline_ms, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);
    int fd = -1;

    if (!state_dir_make(dir, error))
        return -1;
    /* Whoever can open the file can lock it, and so keep us from running. */
    fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(error, "cannot open %s", path);
        return -1;
    }
    while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        gboolean busy = errno == EWOULDBLOCK || errno == EINTR;

        if (!busy)
            error_set_errno(error, "cannot lock %s", path);
        if (!busy || clock_left_ms(deadline_ms) == 0) {
            close(fd);
            return -1;
        }
        g_usleep(LOCK_RETRY_US);
    }
    return fd;
}
