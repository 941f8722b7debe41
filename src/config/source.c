/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A file that somebody named is taken as it is. One that merely lies in the working directory can
 * make root run commands on every node, so it must be one that only the caller or root put there.
 */
#include "config/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"

#define WORKING_DIR_FILE "gpu_checker_config.ini"
#define SYSTEM_FILE SYSCONFDIR "/gpu-checker.ini"

enum {
    MAX_FILE_BYTES = 1 << 20,
    PIPE_WAIT_S = 10,
};

void source_clear(Source *source)
{
    g_free(source->path);
    if (source->text)
        g_string_free(source->text, TRUE);
}

static char *make_absolute(const char *path)
{
    g_autofree char *here = NULL;

    if (g_path_is_absolute(path))
        return g_strdup(path);
    here = g_get_current_dir();
    return g_build_filename(here, g_str_has_prefix(path, "./") ? path + 2 : path, NULL);
}

static gboolean read_all(int fd, Source *source, GError **error)
{
    gint64 deadline_ms = clock_after_s(PIPE_WAIT_S);

    source->text = g_string_new(NULL);
    while (source->text->len <= MAX_FILE_BYTES) {
        struct pollfd ready = { fd, POLLIN, 0 };
        char buffer[16384];
        ssize_t count = 0;

        if (poll(&ready, 1, clock_left_ms(deadline_ms)) == 0)
            return error_set(error, "%s: its end did not come within %d s", source->path,
                             PIPE_WAIT_S);
        count = read(fd, buffer, sizeof buffer);
        if (count == 0)
            return TRUE;
        if (count > 0)
            g_string_append_len(source->text, buffer, count);
        else if (errno == EISDIR)
            return error_set(error, "%s: is a directory, not a configuration file", source->path);
        else if (errno != EINTR && errno != EAGAIN)
            return error_set_errno(error, "%s: cannot read the configuration", source->path);
    }
    return error_set(error, "%s: the file is over %d MiB, too large for a configuration",
                     source->path, MAX_FILE_BYTES >> 20);
}

static gboolean is_ours(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid();
}

static gboolean check_trust(const char *path, const struct stat *file, GError **error)
{
    struct stat directory;
    const char *why = NULL;

    if (stat(".", &directory) < 0)
        return error_set_errno(error, "%s: cannot examine its directory", path);
    if (S_ISLNK(file->st_mode))
        why = "it is a symbolic link";
    else if (!S_ISREG(file->st_mode))
        why = S_ISDIR(file->st_mode) ? "it is a directory" : "it is not a regular file";
    else if (!is_ours(file))
        why = "it belongs to another user";
    else if (file->st_mode & S_IWOTH)
        why = "it is world-writable";
    else if (!is_ours(&directory))
        why = "its directory belongs to another user";
    else if (directory.st_mode & S_IWOTH)
        why = "its directory is world-writable";
    return !why ||
           error_set(error, "%s: not trusted, because %s; mend that, or name a file with -c", path,
                     why);
}

static gboolean read_file(const char *path, gboolean named, Source *source, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (named ? 0 : O_NOFOLLOW));
    struct stat status;
    gboolean ok = FALSE;

    if (fd < 0)
        return error_set_errno(error, "%s: cannot read the configuration", source->path);
    /* Judged again now that it is open, in case it was swapped. */
    if (!named && fstat(fd, &status) < 0)
        error_set_errno(error, "%s", source->path);
    else if (named || check_trust(source->path, &status, error))
        ok = read_all(fd, source, error);
    close(fd);
    return ok;
}

gboolean source_read(const char *path, ConfigFlags flags, Source *source, GError **error)
{
    const char *from_environment = g_getenv("GPU_CHECKER_CONFIG");
    gboolean look_here = !(flags & CONFIG_NO_WORKING_DIR);
    struct stat status;

    if (path && !*path)
        return error_set(error, "the name of the configuration file is empty");
    if (!path && from_environment && *from_environment)
        path = from_environment;
    if (!path && look_here && lstat(WORKING_DIR_FILE, &status) == 0) {
        source->path = make_absolute(WORKING_DIR_FILE);
        return check_trust(source->path, &status, error) &&
               read_file(WORKING_DIR_FILE, FALSE, source, error);
    }
    /* A file that is there but out of reach must not pass for no file. */
    if (!path && (lstat(SYSTEM_FILE, &status) == 0 || (errno != ENOENT && errno != ENOTDIR)))
        path = SYSTEM_FILE;
    if (path) {
        source->path = make_absolute(path);
        return read_file(path, TRUE, source, error);
    }
    return !(flags & CONFIG_REQUIRED) ||
           error_set_code(
               error, CHECKER_ERROR_NO_CONFIG,
               "no configuration file: looked for %s%s; write one with \"gpu-checker init\", "
               "or name one with -c",
               look_here ? "./" WORKING_DIR_FILE " and " : "", SYSTEM_FILE);
}
