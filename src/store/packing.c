/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each sweep reads and writes the points of every GPU in use, and text would cost more than all its
 * other work on them. A point is two little-endian words: its time, and its hundredths of a
 * percent.
 */
#include "store/sql.h"

#include <string.h>

#define BLANK G_MAXUINT32

enum { HUNDREDTHS = 100 };

void pack_u32(GByteArray *blob, guint32 number)
{
    guint32 word = GUINT32_TO_LE(number);

    g_byte_array_append(blob, (const guint8 *)&word, sizeof word);
}

guint32 unpack_u32(const guint8 *bytes, gsize place)
{
    guint32 word = 0;

    memcpy(&word, bytes + place * sizeof word, sizeof word);
    return GUINT32_FROM_LE(word);
}

GByteArray *pack_points(const GArray *points)
{
    guint32 *words = g_new(guint32, 2 * (gsize)points->len);

    for (gsize i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        gboolean has_number = point->percent >= 0 && point->percent <= 100;

        words[2 * i] = GUINT32_TO_LE((guint32)point->time);
        words[2 * i + 1] =
            GUINT32_TO_LE(has_number ? (guint32)lround(point->percent * HUNDREDTHS) : BLANK);
    }
    return g_byte_array_new_take((guint8 *)words, 2 * sizeof *words * points->len);
}

void unpack_points(GArray *points, const guint8 *bytes, gsize size)
{
    g_array_set_size(points, size / (2 * sizeof(guint32)));
    for (gsize i = 0; i < points->len; i++) {
        guint32 number = unpack_u32(bytes, 2 * i + 1);

        g_array_index(points, Point, i) =
            (Point){ unpack_u32(bytes, 2 * i),
                     number == BLANK ? NAN : (double)number / HUNDREDTHS };
    }
}

/* The text is a list of SECONDS-LATER:PERCENT. */
static void packed_points(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(Point));
    const char *text = (const char *)sqlite3_value_text(values[0]);
    Point point = { 0 };

    for (char *end = NULL; text; text = end) {
        gint64 later_s = g_ascii_strtoll(text, &end, 10);

        if (*end != ':' || later_s < 0 || later_s > G_MAXUINT32 - point.time)
            break;
        point.time += later_s;
        point.percent = g_ascii_strtod(end + 1, &end);
        if (isnan(point.percent) || point.percent <= 100)
            g_array_append_val(points, point);
    }
    g_autoptr(GByteArray) blob = pack_points(points);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    sqlite3_result_blob(context, blob->len ? blob->data : (void *)"", (int)blob->len,
                        SQLITE_TRANSIENT);
}

int packing_define_functions(sqlite3 *db)
{
    return sqlite3_create_function(db, "packed_points", 1, SQLITE_UTF8, NULL, packed_points, NULL,
                                   NULL);
}
