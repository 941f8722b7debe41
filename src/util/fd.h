/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file descriptor, or -1. g_auto(Fd) closes it at the end of its scope. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <unistd.h>

typedef int Fd;

/* Leaves -1 in its place, and errno as it was. */
static inline void fd_close(Fd *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_close)
