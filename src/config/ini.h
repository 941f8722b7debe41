/* SPDX-License-Identifier: GPL-2.0-or-later */
/* INI text, read as Python's configparser reads it. Nothing here knows any setting. */
#pragma once

#include <glib.h>

typedef struct {
    char *key;    /* in lower case */
    GString *raw; /* continuation lines joined by LF, and % forms not yet expanded */
    int line;
} IniEntry;

typedef struct {
    char *name; /* as written */
    int line;
    GPtrArray *entries; /* IniEntry, in file order */
} IniSection;

typedef struct {
    char *path;
    IniSection *defaults; /* [DEFAULT], empty if the file has none */
    GPtrArray *sections;  /* the others, in file order */
    struct IniIndex *index;
} Ini;

/* `path` is for messages. They give it with the line, and never quote the text of a line. */
Ini *ini_parse(const char *path, const char *text, gsize length, GError **error);
void ini_free(Ini *ini);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ini, ini_free)

/* The section's own entry for a lower-case key, or NULL. */
const IniEntry *ini_find_own(const Ini *ini, const IniSection *section, const char *key);

/* The same, or else the one in [DEFAULT]. */
const IniEntry *ini_find(const Ini *ini, const IniSection *section, const char *key);

/*
 * The entry's value as seen from `section`, with %% and %(key)s expanded. Any other % stands for
 * itself. The caller frees it; NULL sets an error that leaves out the file and the line.
 */
char *ini_expand(Ini *ini, const IniSection *section, const IniEntry *entry, GError **error);

/* Whether some value in the file holds %(key)s. */
gboolean ini_is_referred_to(const Ini *ini, const char *key);

/* Sets an error that starts with FILE:LINE, and returns FALSE. */
gboolean ini_fail(const Ini *ini, int line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
