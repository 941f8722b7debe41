/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a site's first configuration file: the example, with the site's GPU partitions. */
#include "config/config.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/child.h"
#include "util/error.h"

char *config_compose(const char *partitions)
{
    const char *example = strstr(config_example, "\n#partitions_to_check");
    GString *text = g_string_new(config_example);

    if (partitions && example) {
        g_auto(GStrv) pieces = g_strsplit(partitions, "%", -1);
        g_autofree char *escaped = g_strjoinv("%%", pieces);
        g_autofree char *line = g_strdup_printf(
            "\n# These had GPUs when the file was written.\npartitions_to_check = %s", escaped);

        g_string_insert(text, strchr(example + 1, '\n') - config_example, line);
    }
    return g_string_free(text, FALSE);
}

gboolean config_write_new(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = -1;
    gboolean ok = FALSE;

    g_return_val_if_fail(text, FALSE);

    if (g_mkdir_with_parents(folder, 0755) < 0)
        return error_set_errno(error, "cannot make %s", folder);
    /* The file may get a password later. */
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "%s exists already, and was not changed", path);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", path);
    ok = child_write_all(fd, text, strlen(text)) && fsync(fd) == 0;
    if (!ok) {
        error_set_errno(error, "cannot write %s", path);
        unlink(path);
    }
    close(fd);
    return ok;
}
