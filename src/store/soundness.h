/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "store/store.h"

/* Reads every page of the file, which opening it to read does not. */
gboolean store_check_sound(Store *store, GError **error);
