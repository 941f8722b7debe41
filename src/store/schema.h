/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The store's tables, as the steps that lead to each version of them. */
#pragma once

#include "store/sql.h"

/* The version that this program writes. */
int schema_version(void);

/* Takes a store from that version (0 for an empty one) to ours. The caller holds a transaction. */
void schema_migrate(Store *store, int from);
