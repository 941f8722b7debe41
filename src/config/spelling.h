/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a mistyped word was probably meant to be. */
#pragma once

#include <glib.h>

/*
 * The end of a sentence that names the candidate nearest to `word`, such as "did you mean idle?".
 * The list is ended by NULL and is not empty. The caller frees the result.
 */
char *spelling_hint(const char *word, const char *const *candidates) G_GNUC_WARN_UNUSED_RESULT;
