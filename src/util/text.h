/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Small string helpers, times and spans as people write them, and the one place where untrusted
 * bytes are made safe to show.
 */
#pragma once

#include <glib.h>

/*
 * Appends `length` bytes (-1: up to the NUL) as valid UTF-8 on one line. Control characters,
 * direction overrides and broken sequences become \xNN.
 */
void text_append_clean(GString *out, const char *bytes, gssize length);

/* The same as a new string, cut with "..." after about `limit` bytes. NULL gives "". */
char *text_clean(const char *bytes, gsize limit) G_GNUC_WARN_UNUSED_RESULT;

/* Splits at any of the separators, and drops empty words. Never NULL. */
char **text_split(const char *text, const char *separators) G_GNUC_WARN_UNUSED_RESULT;

/* Where `word` is in a list ended by NULL, in any letter case; -1 if it is not. */
int text_index(const char *const *list, const char *word);

/* The same for the names of an enum: sets `value`, or leaves it alone and gives FALSE. */
gboolean text_choose(const char *const *names, const char *word, guint *value);

/* Replaces an owned string with a copy of `value`, which may be NULL. */
void text_set(char **field, const char *value);

/* A copy of the text with `value` in place of each `word`. */
char *text_replace(const char *text, const char *word, const char *value) G_GNUC_WARN_UNUSED_RESULT;

/* "s" unless there is just one. */
const char *text_plural(gint64 count);

/* "" for NULL. */
const char *text_or_empty(const char *text);

/* Whether the word is in a list that is separated by commas. FALSE if either is NULL. */
gboolean text_list_has(const char *list, const char *word);

/* Local time, as "2026-03-01 14:05". The caller frees it, and the next three. */
char *format_time(gint64 time) G_GNUC_WARN_UNUSED_RESULT;

/* The same with its zone, as "2026-03-01 14:05 CET", for what is read later and elsewhere. */
char *format_zoned(gint64 time) G_GNUC_WARN_UNUSED_RESULT;

/* The local zone at that time, as "CET (+0100)". */
char *format_zone(gint64 time) G_GNUC_WARN_UNUSED_RESULT;

/* The two largest units, as "45s", "12m" or "3d 4h". */
char *format_span(gint64 seconds) G_GNUC_WARN_UNUSED_RESULT;

/* Reads "90d", "4h", "1h30m" and the like, with units s, m, h, d and w. */
gboolean format_parse_span(const char *text, gint64 *seconds,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
