/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the text of one value to its field. */
#pragma once

#include "config/table.h"

/*
 * Replaces the row's field in `base`, or leaves it as it was and sets an error that says what is
 * wrong with the value, and not where it stands. Relative paths start from `directory`.
 */
gboolean value_set(const Setting *row, gpointer base, const char *text, const char *directory,
                   GError **error);

/* Frees what the row's field holds. */
void value_clear(const Setting *row, gpointer base);
