/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/settings.h"

const char *settings_origin(const Settings *settings, const char *section, const char *key)
{
    g_return_val_if_fail(settings && section && key, NULL);
    g_autofree char *name = g_strconcat(section, ".", key, NULL);

    return g_hash_table_lookup(settings->origins, name);
}

const LoadTest *settings_find_test(const Settings *settings, const char *name)
{
    FOR_EACH (const LoadTest, test, settings->tests) {
        if (g_str_equal(test->name, name))
            return test;
    }
    return NULL;
}
