/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the captures from real hardware in the folder $GPU_CHECKER_CORPUS. */
#pragma once

#include <glib.h>

/* The caller frees it. `length` may be NULL. */
static inline char *corpus_read(const char *name, gsize *length)
{
    g_autofree char *path = g_build_filename(g_getenv("GPU_CHECKER_CORPUS"), name, NULL);
    char *text = NULL;

    g_assert_true(g_file_get_contents(path, &text, length, NULL));
    return text;
}

/* The lines of a table; NULL, with the test skipped, if there is no corpus. */
static inline char **corpus_read_table(const char *name)
{
    const char *folder = g_getenv("GPU_CHECKER_CORPUS");
    g_autofree char *text = NULL;

    if (!folder || !*folder) {
        g_test_skip("GPU_CHECKER_CORPUS is not set");
        return NULL;
    }
    text = corpus_read(name, NULL);
    return g_strsplit(g_strchomp(text), "\n", -1);
}
