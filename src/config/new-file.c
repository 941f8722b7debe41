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

/* Sets the key below the example's line for it. */
static void fill_in(GString *text, const char *key, const char *value, const char *comment)
{
    g_autofree char *start = g_strconcat("\n#", key, " =", NULL);
    const char *example = strstr(text->str, start);

    if (!value || !example)
        return;
    g_autofree char *escaped = text_replace(value, "%", "%%");
    g_autofree char *lines = g_strdup_printf("\n# %s\n%s = %s", comment, key, escaped);
    g_string_insert(text, strchr(example + 1, '\n') - text->str, lines);
}

char *config_compose(const char *partitions, const char *slurm_conf)
{
    GString *text = g_string_new(config_example);

    fill_in(text, "partitions_to_check", partitions, "These had GPUs when the file was written.");
    fill_in(text, "slurm_conf", slurm_conf, "This was SLURM_CONF when the file was written.");
    return g_string_free(text, FALSE);
}

char *config_spell_path(const char *path, GError **error)
{
    g_autofree char *absolute = config_make_absolute(path);

    if (!g_utf8_validate(absolute, -1, NULL) ||
        g_regex_match_simple("[\\r\\n]|\\s([#;]|$)", absolute, 0, 0))
        return error_set_null(error, "a setting cannot hold the path %s", absolute);
    return g_steal_pointer(&absolute);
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
