/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The few words in which a rule names a fault, as they stand in a drain reason. */
#pragma once

#include <glib.h>

/* Whether a finding with this code could have this cause, word for word. */
gboolean cause_is_ours(const char *code, const char *cause);
