/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a site's first configuration. It has no secret, and users need it for "ps" and "jobs". */
#include "config/private.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "util/child.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/text.h"

char *config_compose(const char *partitions)
{
    const char *example = strstr(config_example, "\n#partitions_to_check");
    GString *text = g_string_new(config_example);

    if (partitions && example) {
        g_autofree char *escaped = text_replace(partitions, "%", "%%");
        g_autofree char *line = g_strdup_printf(
            "\n# These had GPUs when the file was written.\npartitions_to_check = %s", escaped);

        g_string_insert(text, strchr(example + 1, '\n') - config_example, line);
    }
    return g_string_free(text, FALSE);
}

static gboolean write_new(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    if (g_mkdir_with_parents(folder, 0755) < 0)
        return error_set_errno(error, "cannot make %s", folder);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "%s exists already, and was not changed", path);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", path);
    if (child_write_all(fd, text, strlen(text)) && fsync(fd) == 0)
        return TRUE;
    error_set_errno(error, "cannot write %s", path);
    unlink(path);
    return FALSE;
}

gboolean config_write_new(const char *path, const char *text, GError **error)
{
    g_return_val_if_fail(path && text, FALSE);
    mode_t own_mask = umask(S_IWGRP | S_IWOTH);
    gboolean is_written = write_new(path, text, error);

    umask(own_mask);
    return is_written;
}
