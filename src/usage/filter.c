/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/filter.h"

gboolean filter_has(const char *list, const char *word)
{
    g_auto(GStrv) words = list && word ? g_strsplit(list, ",", -1) : NULL;

    return words && g_strv_contains((const char *const *)words, word);
}
