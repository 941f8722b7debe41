/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a test program in a private, temporary working directory. */
#pragma once

#include <ftw.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <string.h>

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            g_error("\"%s\" is not in \"%s\"", part, text);                                        \
    } while (0)

static inline int scratch_remove(const char *path, const struct stat *status G_GNUC_UNUSED,
                                 int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return g_remove(path);
}

/* In place of g_test_run(). */
static inline int scratch_run_tests(void)
{
    g_autofree char *directory = g_dir_make_tmp("gpu-checker-test-XXXXXX", NULL);
    int status = 0;

    g_assert_nonnull(directory);
    g_assert_cmpint(g_chdir(directory), ==, 0);
    umask(022);
    status = g_test_run();
    g_assert_cmpint(nftw(directory, scratch_remove, 16, FTW_DEPTH | FTW_PHYS), ==, 0);
    return status;
}

static inline void scratch_write(const char *path, const char *text)
{
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static inline char *scratch_read(const char *path)
{
    g_autoptr(GError) error = NULL;
    char *text = NULL;

    g_file_get_contents(path, &text, NULL, &error);
    g_assert_no_error(error);
    return g_steal_pointer(&text);
}

static inline char *scratch_path(const char *name)
{
    g_autofree char *here = g_get_current_dir();

    return g_build_filename(here, name, NULL);
}
