/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/memo.h"

#include <math.h>

#include "util/text.h"

enum {
    MAX_TEXT = 200,
    /* Less than a day, so that a warning from a daily call is reported within one. */
    DAILY_S = 20 * 3600,
};

GKeyFile *memo_load(const char *text)
{
    GKeyFile *memo = g_key_file_new();

    if (!text || !*text)
        return memo;
    if (g_utf8_validate(text, -1, NULL) &&
        g_key_file_load_from_data(memo, text, G_MAXSIZE, G_KEY_FILE_NONE, NULL))
        return memo;
    g_key_file_unref(memo);
    return g_key_file_new();
}

gboolean memo_is_of_boot(GKeyFile *memo, const char *boot_id)
{
    g_autofree char *known = g_key_file_get_string(memo, MEMO_BOOT, "id", NULL);

    return known && g_strcmp0(known, boot_id) == 0;
}

void memo_enter_boot(GKeyFile *memo, const char *boot_id)
{
    if (!boot_id || memo_is_of_boot(memo, boot_id))
        return;
    g_key_file_remove_group(memo, MEMO_BOOT, NULL);
    g_key_file_set_string(memo, MEMO_BOOT, "id", boot_id);
}

char *memo_format(GKeyFile *memo)
{
    g_autofree char *text = g_key_file_to_data(memo, NULL, NULL);

    return *text ? g_steal_pointer(&text) : NULL;
}

void memo_save(GKeyFile *memo, char **text)
{
    g_free(*text);
    *text = memo_format(memo);
}

double memo_get_stamp(GKeyFile *memo, const char *name, const char *pci)
{
    g_autofree char *key = g_strconcat(name, " ", pci, NULL);

    if (!g_key_file_has_key(memo, MEMO_BOOT, key, NULL))
        return -1;
    return g_key_file_get_double(memo, MEMO_BOOT, key, NULL);
}

void memo_set_stamp(GKeyFile *memo, const char *name, const char *pci, double stamp_s)
{
    g_autofree char *key = g_strconcat(name, " ", pci, NULL);

    if (stamp_s < 0)
        g_key_file_remove_key(memo, MEMO_BOOT, key, NULL);
    else
        g_key_file_set_double(memo, MEMO_BOOT, key, stamp_s);
}

char *memo_get_text(GKeyFile *memo, const char *group, const char *key)
{
    g_autofree char *raw = g_key_file_get_string(memo, group, key, NULL);

    return raw ? text_clean(raw, MAX_TEXT) : NULL;
}

gboolean memo_is_recent(GKeyFile *memo, const char *group, const char *key, gint64 now,
                        gint64 span_s)
{
    return g_key_file_has_key(memo, group, key, NULL) &&
           fabs((double)now - g_key_file_get_double(memo, group, key, NULL)) < (double)span_s;
}

void memo_note_daily(GKeyFile *memo, gint64 now)
{
    g_key_file_set_int64(memo, MEMO_BOOT, "daily", now);
}

gboolean memo_is_daily_due(const char *text, gint64 now)
{
    g_autoptr(GKeyFile) memo = memo_load(text);

    return !memo_is_recent(memo, MEMO_BOOT, "daily", now, DAILY_S);
}
