/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the memo has of the host: how its error counters have moved in this boot, and which devices
 * it has had. What is there at first sight may have been so for months, and is no news.
 */
#include "host/private.h"

#include <math.h>
#include <string.h>

#include "util/span.h"
#include "util/text.h"

#define GROUP "host"
#define WAS_READ "host was read" /* in that group, and in MEMO_BOOT */

enum { TOTAL_NUMBERS = sizeof(Total) / sizeof(double), MAX_NAME = 64 };

Look look_begin(const Judge *judge)
{
    return (Look){ judge, !g_key_file_has_key(judge->memo, GROUP, WAS_READ, NULL),
                   !g_key_file_has_key(judge->memo, MEMO_BOOT, WAS_READ, NULL),
                   handback_find_resume(judge->memo, GROUP) };
}

void look_end(const Look *look)
{
    g_key_file_set_boolean(look->judge->memo, GROUP, WAS_READ, TRUE);
    g_key_file_set_boolean(look->judge->memo, MEMO_BOOT, WAS_READ, TRUE);
    handback_mark_known(look->judge->memo, GROUP);
}

Total look_get_total(const Judge *judge, const char *name, const char *place)
{
    g_autofree char *key = g_strconcat(name, " ", place, NULL);
    gsize count = 0;
    g_autofree double *numbers =
        g_key_file_get_double_list(judge->memo, MEMO_BOOT, key, &count, NULL);
    Total total = { 0 };

    if (numbers && count == TOTAL_NUMBERS)
        memcpy(&total, numbers, sizeof(total));
    return total;
}

static void set_total(const Look *look, const char *name, const char *place, const Total *total)
{
    g_autofree char *key = g_strconcat(name, " ", place, NULL);
    double numbers[TOTAL_NUMBERS];

    memcpy(numbers, total, sizeof(numbers));
    if (total->total > 0)
        g_key_file_set_double_list(look->judge->memo, MEMO_BOOT, key, numbers, TOTAL_NUMBERS);
    else
        g_key_file_remove_key(look->judge->memo, MEMO_BOOT, key, NULL);
}

gboolean look_is_rising(const Judge *judge, const Total *total)
{
    return total->rises > 0 && fabs((double)judge->snapshot->taken - total->rose) <= HOUR_S;
}

/* What a boot has counted before its first probe has no rate. */
static void add_rise(const Look *look, Total *total, double now)
{
    if (!look_is_rising(look->judge, total))
        total->burst = total->rises = 0;
    total->rose = (double)look->judge->snapshot->taken;
    if (look->is_first_of_boot)
        return;
    total->burst += now - total->total;
    total->rises++;
}

void look_add_total(const Look *look, const char *name, const char *place, gint64 count)
{
    Total total = look_get_total(look->judge, name, place);
    double now = (double)count;

    if (look->resumed == RESUMED_OURS)
        total.accepted = total.total;
    if (look->is_first || look->resumed == RESUMED_OTHER)
        total.known = now;
    if (now > total.total && !look->is_first)
        add_rise(look, &total, now);
    total.total = now;
    total.known = MIN(total.known, now);
    total.accepted = MIN(total.accepted, now);
    set_total(look, name, place, &total);
}

void look_discount(const Look *look, const char *name, const char *place, gint64 known,
                   gint64 accepted)
{
    Total total = look_get_total(look->judge, name, place);

    total.known = MAX(total.known, MIN((double)known, total.total));
    total.accepted = MAX(total.accepted, MIN((double)accepted, total.total));
    set_total(look, name, place, &total);
}

void look_add_devices(const Look *look, const char *name, const GPtrArray *devices)
{
    GKeyFile *memo = look->judge->memo;
    g_autofree char *were_short = g_strconcat(name, " were short", NULL);
    gsize before = 0;
    G_GNUC_UNUSED g_auto(GStrv) known =
        g_key_file_get_string_list(memo, GROUP, name, &before, NULL);
    gboolean is_accepted =
        look->resumed == RESUMED_OTHER ||
        (look->resumed == RESUMED_OURS && g_key_file_has_key(memo, GROUP, were_short, NULL));

    if (devices->len < before && !is_accepted) {
        g_key_file_set_boolean(memo, GROUP, were_short, TRUE);
        return;
    }
    g_key_file_remove_key(memo, GROUP, were_short, NULL);
    if (devices->len > 0)
        g_key_file_set_string_list(memo, GROUP, name, (const char **)devices->pdata, devices->len);
    else
        g_key_file_remove_key(memo, GROUP, name, NULL);
}

GPtrArray *look_find_missing(const Judge *judge, const char *name, const GPtrArray *devices,
                             guint *before)
{
    gsize count = 0;
    g_auto(GStrv) known = g_key_file_get_string_list(judge->memo, GROUP, name, &count, NULL);
    GPtrArray *missing = g_ptr_array_new_with_free_func(g_free);

    *before = (guint)count;
    for (gsize i = 0; devices->len < count && i < count; i++) {
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)devices, known[i], g_str_equal, NULL))
            g_ptr_array_add(missing, text_clean(known[i], MAX_NAME));
    }
    return missing;
}
