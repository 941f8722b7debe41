/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/job-log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "model/job-line.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/file.h"
#include "util/text.h"

#define CURRENT "jobs"
#define EARLIER "jobs.old"

/* About 900 jobs. */
enum { FULL_BYTES = 128 << 10 };

/* Slurm's two highest values stand for "none". */
static gboolean get_number(const char *name, guint32 *number)
{
    guint64 value = 0;

    if (!g_ascii_string_to_unsigned(text_or_empty(g_getenv(name)), 10, 0, G_MAXUINT32 - 2, &value,
                                    NULL))
        return FALSE;
    *number = (guint32)value;
    return TRUE;
}

static void get_handle(JobLine *line)
{
    guint32 parent = 0;
    guint32 index = 0;

    if (get_number("SLURM_ARRAY_JOB_ID", &parent) && parent > 0 &&
        get_number("SLURM_ARRAY_TASK_ID", &index)) {
        g_snprintf(line->handle, sizeof line->handle, "%u_%u", parent, index);
    } else if (get_number("SLURM_HET_JOB_ID", &parent) && parent > 0 && parent <= line->id) {
        /* slurmd gives no offset, but the components' ids are consecutive. */
        if (!get_number("SLURM_HET_JOB_OFFSET", &index))
            index = line->id - parent;
        g_snprintf(line->handle, sizeof line->handle, "%u+%u", parent, index);
    } else {
        g_snprintf(line->handle, sizeof line->handle, "%u", line->id);
    }
}

static gboolean get_job(JobLine *line, GError **error)
{
    const char *user = g_getenv("SLURM_JOB_USER");
    g_auto(GStrv) gpus = text_split(text_or_empty(g_getenv("SLURM_JOB_GPUS")), ",");
    guint32 started = 0;

    if (!get_number("SLURM_JOB_ID", &line->id) || line->id == 0 ||
        !get_number("SLURM_JOB_UID", &line->uid))
        return error_set(error,
                         "the job is not logged: SLURM_JOB_ID or SLURM_JOB_UID is not valid");
    get_handle(line);
    get_number("SLURM_JOB_RESTART_COUNT", &line->restarts);
    if (get_number("SLURM_JOB_START_TIME", &started))
        line->started = started;
    if (job_line_can_hold(user))
        g_strlcpy(line->user, user, sizeof line->user);
    line->gpus = g_strv_length(gpus);
    return TRUE;
}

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

gboolean job_log_add(const char *state_dir, const char *node, gboolean is_epilog, gint64 began,
                     const Case *c, GError **error)
{
    g_return_val_if_fail(state_dir && node, FALSE);
    JobLine line = {
        .written = clock_now(), .began = began, .is_epilog = is_epilog, .health = health_of(c)
    };

    if (!get_job(&line, error))
        return FALSE;
    g_autofree char *text = job_line_format(&line);
    return append(state_dir, node, text, error);
}

/*
 * An Epilog's line comes with its Prolog's, however old, and a job that started after the period is
 * left out. A probe's command may print only 40 lines of 400 bytes, so the lines are joined, and
 * the first ones, which are nearest to the fault, are kept.
 */
static const char filter[] =
    "function put(line) {"
    " if (!n || length(out[n] line) > 390) out[++n] = line; else out[n] = out[n] \";\" line }\n"
    "$3 == \"prolog\" { prolog[$5] = $0; late[$5] = $2 > until }\n"
    "since_clean && $4 == \"clean\" && $2 <= until { n = 0 }\n"
    "$1 >= since && !late[$5] { if ($3 == \"epilog\" && prolog[$5] != \"\") put(prolog[$5]); "
    "put($0) }\n"
    "$3 == \"epilog\" { delete prolog[$5]; delete late[$5] }\n"
    "END { for (i = 1; i <= n && i <= 36; i++) print out[i] }";

static char *quote_path(const char *state_dir, const char *prefix, const char *node)
{
    g_autofree char *path = state_dir_node_file(state_dir, prefix, node);

    return g_shell_quote(path);
}

char *job_log_read_command(const char *state_dir, const char *node, gint64 since, gint64 until,
                           gboolean since_clean)
{
    g_autofree char *earlier = quote_path(state_dir, EARLIER, node);
    g_autofree char *current = quote_path(state_dir, CURRENT, node);

    return g_strdup_printf("cat %s %s 2>/dev/null | awk -v since=%" G_GINT64_FORMAT
                           " -v until=%" G_GINT64_FORMAT " -v since_clean=%d '%s'",
                           earlier, current, since, until, since_clean, filter);
}
