/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "util/child.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/mount.h"

enum { MAX_SECRET_BYTES = 1 << 20, SECRET_WAIT_S = 30, LOCK_RETRY_US = 50000 };

/* With `one_line`, it stops as soon as the text has a line end. */
static GString *read_text(int fd, gsize limit, gboolean one_line, gint64 deadline_ms,
                          GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    while (text->len <= limit) {
        struct pollfd ready = { fd, POLLIN, 0 };
        char buffer[65536];

        if (poll(&ready, 1, clock_left_ms(deadline_ms)) == 0) {
            error_set_code(error, CHECKER_ERROR_TIMEOUT, "reading it timed out");
            return NULL;
        }
        ssize_t count = read(fd, buffer, sizeof buffer);
        if (count > 0)
            g_string_append_len(text, buffer, count);
        if (count == 0 || (one_line && strchr(text->str, '\n')))
            return g_steal_pointer(&text);
        if (count < 0 && errno != EINTR && errno != EAGAIN) {
            error_set_errno(error, "cannot read it");
            return NULL;
        }
    }
    if (limit >= 1 << 20)
        error_set(error, "over the limit of %zu MiB", limit >> 20);
    else
        error_set(error, "over the limit of %zu KiB", limit >> 10);
    return NULL;
}

GString *file_read_fd(int fd, gsize limit, gint64 deadline_ms, GError **error)
{
    g_return_val_if_fail(fd >= 0, NULL);
    return read_text(fd, limit, FALSE, deadline_ms, error);
}

static GString *read_path(const char *path, gsize limit, gboolean one_line, gint64 deadline_ms,
                          GError **error)
{
    /* Without O_NONBLOCK, open() would wait for a FIFO's writer past the deadline. */
    int flags = deadline_ms == CLOCK_NEVER ? 0 : O_NONBLOCK;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);

    if (fd < 0) {
        error_set_errno(error, "%s", path);
        return NULL;
    }
    GString *text = read_text(fd, limit, one_line, deadline_ms, error);
    if (!text)
        g_prefix_error(error, "%s: ", path);
    return text;
}

GString *file_read(const char *path, gsize limit, GError **error)
{
    g_return_val_if_fail(path, NULL);
    return read_path(path, limit, FALSE, CLOCK_NEVER, error);
}

char *file_read_secret(const char *path, GError **error)
{
    g_autoptr(GString) text =
        read_path(path, MAX_SECRET_BYTES, TRUE, clock_after_s(SECRET_WAIT_S), error);

    if (!text) {
        error_change_code(error, CHECKER_ERROR_SECRET_FILE);
        return NULL;
    }
    gsize length = strcspn(text->str, "\r\n");
    if (length == 0) {
        error_set_code(error, CHECKER_ERROR_SECRET_FILE, "%s: its first line is empty", path);
        return NULL;
    }
    return g_strndup(text->str, length);
}

/* Only for a file that we have just made: the folder's owner could link any other into it. */
static void give_to_owner(int fd, int folder)
{
    struct stat status;

    if (geteuid() != 0 || fstat(folder, &status) < 0 || status.st_uid == 0)
        return;
    /* Where this fails, as on NFS with root_squash, the file is still of use to this run. */
    G_GNUC_UNUSED int changed = fchown(fd, status.st_uid, status.st_gid);
}

static int open_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int file_open_in(int folder, const char *name, int flags, mode_t mode)
{
    int fd = openat(folder, name, (flags & ~O_CREAT) | O_NOFOLLOW);

    if (fd >= 0 || errno != ENOENT || !(flags & O_CREAT))
        return fd;
    fd = openat(folder, name, flags | O_EXCL, mode);
    if (fd >= 0)
        give_to_owner(fd, folder);
    else if (errno == EEXIST)
        fd = openat(folder, name, flags | O_NOFOLLOW, mode);
    return fd;
}

int state_dir_open(const char *path, int flags, mode_t mode)
{
    g_autofree char *name = g_path_get_basename(path);
    g_auto(Fd) folder = open_folder_of(path);

    return folder < 0 ? -1 : file_open_in(folder, name, flags, mode);
}

/* g_file_set_contents() takes no mode before GLib 2.66, and would replace /dev/null. */
static gboolean replace(const char *path, const GString *text, gboolean for_all, int folder,
                        GError **error)
{
    struct stat info;

    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(error, "cannot replace %s: it is not a regular file", path);
    /* The draft gets another ending, since node_exporter reads every name that ends in .prom. */
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", path);
    if (folder >= 0)
        give_to_owner(fd, folder);
    if ((!for_all || fchmod(fd, 0644) == 0) && child_write_all(fd, text->str, text->len) &&
        fsync(fd) == 0 && rename(draft, path) == 0)
        return TRUE;
    error_set_errno(error, "cannot write %s", path);
    unlink(draft);
    return FALSE;
}

gboolean file_replace(const char *path, const GString *text, gboolean for_all, GError **error)
{
    g_return_val_if_fail(path && text, FALSE);
    return replace(path, text, for_all, -1, error);
}

gboolean state_dir_replace(const char *path, const GString *text, GError **error)
{
    g_return_val_if_fail(path && text, FALSE);
    g_auto(Fd) folder = open_folder_of(path);

    return replace(path, text, TRUE, folder, error);
}

gboolean state_dir_answers(const char *dir, GError **error)
{
    if (mount_answers(dir, error))
        return TRUE;
    g_prefix_error(error, "state_dir %s: ", dir);
    return FALSE;
}

gboolean state_dir_make(const char *dir, GError **error)
{
    g_return_val_if_fail(dir, FALSE);
    if (!state_dir_answers(dir, error))
        return FALSE;
    if (g_mkdir_with_parents(dir, 0755) < 0)
        return error_set_errno(error, "cannot make the state_dir %s", dir);
    return TRUE;
}

char *state_dir_node_file(const char *dir, const char *prefix, const char *node)
{
    g_autofree char *escaped = g_uri_escape_string(node, NULL, FALSE);

    return g_strdup_printf("%s/%s-%s", dir, prefix, escaped);
}

char *state_dir_quote_node_file(const char *dir, const char *prefix, const char *node)
{
    g_autofree char *path = state_dir_node_file(dir, prefix, node);

    return g_shell_quote(path);
}

int state_dir_lock(const char *path, gint64 deadline_ms, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);

    if (!state_dir_make(dir, error))
        return -1;
    /* Whoever can open the file can lock it, and so keep us from running. */
    int fd = state_dir_open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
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
