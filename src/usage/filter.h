/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of users, jobs and the like, as options and settings give them. */
#pragma once

#include <glib.h>

/* Whether the word is in a list that commas divide. FALSE if either is NULL. */
gboolean filter_has(const char *list, const char *word);
