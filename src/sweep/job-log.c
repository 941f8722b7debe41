/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The job log: a file on the node with a line from each Prolog and Epilog. It knows the jobs that
 * came and went between two sweeps. A full log replaces the one before it, so it stays small.
 */
#include "sweep/steps.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "util/error.h"
#include "util/fd.h"
#include "util/file.h"

extern const char embedded_job_log_awk[];

#define CURRENT "jobs"
#define EARLIER "jobs.old"

/* About 900 jobs. */
enum { FULL_BYTES = 128 << 10 };

static Health health_of(const Case *c)
{
    if (c && case_result(c) == RESULT_FAULTY)
        return HEALTH_FAULTY;
    return c && case_is_clean(c) ? HEALTH_CLEAN : HEALTH_UNKNOWN;
}

static gboolean append(const char *state_dir, const char *node, const char *text, GError **error)
{
    g_autofree char *path = state_dir_node_file(state_dir, CURRENT, node);
    g_auto(Fd) fd =
        state_dir_open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644);
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0)
        return error_set_errno(error, "cannot open %s", path);
    /* The sweep may log in as another user, and the umask is slurmd's. */
    if (info.st_size == 0 && S_ISREG(info.st_mode))
        fchmod(fd, 0644);
    errno = ENOSPC; /* the cause of a short write */
    if (write(fd, text, strlen(text)) != (gssize)strlen(text))
        return error_set_errno(error, "cannot write %s", path);
    if (info.st_size < FULL_BYTES)
        return TRUE;
    g_autofree char *earlier = state_dir_node_file(state_dir, EARLIER, node);
    if (rename(path, earlier) < 0)
        return error_set_errno(error, "cannot rename %s", path);
    return TRUE;
}

gboolean job_log_add(const char *state_dir, const char *node, JobLine line, const Case *c,
                     GError **error)
{
    g_return_val_if_fail(state_dir && node, FALSE);
    line.written = clock_now();
    line.health = health_of(c);
    g_autofree char *text = job_line_format(&line);
    return append(state_dir, node, text, error);
}

char *job_log_read_command(const char *state_dir, const char *node, gint64 since, gint64 until,
                           gboolean since_clean, gint64 swept)
{
    g_autofree char *earlier = state_dir_quote_node_file(state_dir, EARLIER, node);
    g_autofree char *current = state_dir_quote_node_file(state_dir, CURRENT, node);
    g_autofree char *filter = g_shell_quote(embedded_job_log_awk);

    return g_strdup_printf("cat %s %s 2>/dev/null | awk -v since=%" G_GINT64_FORMAT
                           " -v until=%" G_GINT64_FORMAT
                           " -v since_clean=%d -v swept=%" G_GINT64_FORMAT " %s",
                           earlier, current, since, until, since_clean, swept, filter);
}
