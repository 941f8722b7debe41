/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the facts for "report". store.h has the rules for errors. */
#pragma once

#include "model/availability.h"
#include "store/store.h"

/* All of it is read at one moment, whatever a sweep writes meanwhile. */
Past *store_load_past(Store *store, const Period *period, GError **error) G_GNUC_WARN_UNUSED_RESULT;
