/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/soundness.h"

#include "store/sql.h"
#include "util/error.h"

gboolean store_check_sound(Store *store, GError **error)
{
    gint64 flaws = sql_number(
        store, "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'", NULL);

    return sql_check(store, error) &&
           (flaws == 0 || error_set(error, "%s is corrupt", store->path));
}
