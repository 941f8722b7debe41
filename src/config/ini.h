/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * INI text, read as Python's configparser reads it, except that a repeated section continues the
 * first. Nothing here knows any setting. A section is named as the file writes it, and a key in
 * lower case.
 */
#pragma once

#include <glib.h>

#define INI_DEFAULT "DEFAULT"

typedef struct Ini Ini;

/* NULL sets an error that gives `path` and the line. No error quotes a value. */
Ini *ini_parse(const char *path, const char *text, gsize length,
               GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ini_free(Ini *ini);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ini, ini_free)

/* The sections other than [DEFAULT], in file order. The caller frees them with g_strfreev(). */
char **ini_sections(const Ini *ini) G_GNUC_WARN_UNUSED_RESULT;

/* The section's own keys, likewise. */
char **ini_keys(const Ini *ini, const char *section) G_GNUC_WARN_UNUSED_RESULT;

/* The line of the section's own key, or of its first header if `key` is NULL; else 0. */
int ini_line(const Ini *ini, const char *section, const char *key);

/* The line of the section's last header, if it has more than one; else 0. */
int ini_repeat_line(const Ini *ini, const char *section);

/*
 * The value of a key in the section, or else in [DEFAULT], with continuation lines joined by LF.
 * The caller frees it. NULL if neither section has the key.
 */
char *ini_get_raw(const Ini *ini, const char *section, const char *key) G_GNUC_WARN_UNUSED_RESULT;

/*
 * The same for a key that exists, with %% and %(key)s expanded. Any other % stands for itself.
 * NULL sets an error that leaves out the file and the line.
 */
char *ini_get(Ini *ini, const char *section, const char *key,
              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Whether some value in the file contains %(key)s. */
gboolean ini_is_referred_to(const Ini *ini, const char *key);

/* Sets an error that starts with FILE:LINE, and returns FALSE. */
gboolean ini_fail(const Ini *ini, int line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
