/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What follows from several settings together. */
#pragma once

#include "model/settings.h"

/* Fills in the defaults that depend on other settings, and refuses settings that conflict. */
gboolean combine_settings(Settings *settings, GError **error);
