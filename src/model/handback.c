/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/handback.h"

#include <string.h>

#include "util/scan.h"

#define GROUP "handback"
#define DUE "due"
#define SLOTS "slots"
#define SILENCE "silence"
#define RETURN "returned"
#define END "handed back"
#define ALL "all"
/* These two only ever grow, so that each source can tell what is new to it. */
#define WORKS "works"
#define RESUMES "resumes"
#define WAS_OURS "was ours"

void handback_expect(char **text)
{
    g_autoptr(GKeyFile) memo = memo_load(*text);

    g_key_file_set_boolean(memo, GROUP, DUE, TRUE);
    memo_save(memo, text);
}

static void forget(GKeyFile *memo)
{
    g_key_file_remove_key(memo, GROUP, DUE, NULL);
    g_key_file_remove_key(memo, GROUP, SLOTS, NULL);
}

void handback_cancel(char **text, const GPtrArray *worn)
{
    g_autoptr(GKeyFile) memo = memo_load(*text);
    g_autoptr(GPtrArray) slots = g_ptr_array_new();

    forget(memo);
    for (guint i = 0; worn && i < worn->len; i++) {
        const GpuId *board = worn->pdata[i];

        if (board->pci)
            g_ptr_array_add(slots, board->pci);
    }
    if (slots->len > 0)
        g_key_file_set_string_list(memo, GROUP, SLOTS, (const char **)slots->pdata, slots->len);
    memo_save(memo, text);
}

gboolean handback_note_silence(char **text, gint64 ended)
{
    g_autoptr(GKeyFile) memo = memo_load(*text);

    if (g_key_file_get_int64(memo, GROUP, SILENCE, NULL) == ended)
        return FALSE;
    g_key_file_set_int64(memo, GROUP, SILENCE, ended);
    memo_save(memo, text);
    return TRUE;
}

void handback_note_return(char **text, gint64 now)
{
    g_autoptr(GKeyFile) memo = memo_load(*text);

    g_key_file_set_int64(memo, GROUP, RETURN, now);
    memo_save(memo, text);
}

gint64 handback_get_return(const char *text)
{
    g_autoptr(GKeyFile) memo = memo_load(text);

    return g_key_file_get_int64(memo, GROUP, RETURN, NULL);
}

/* A sweep asks this several times of each node, and it is seldom so. */
gboolean handback_is_due(const char *text)
{
    if (!text || !strstr(text, DUE))
        return FALSE;
    g_autoptr(GKeyFile) memo = memo_load(text);

    return g_key_file_get_boolean(memo, GROUP, DUE, NULL);
}

static void count_one_more(GKeyFile *memo, const char *key)
{
    g_key_file_set_uint64(memo, GROUP, key, g_key_file_get_uint64(memo, GROUP, key, NULL) + 1);
}

void handback_note_work(char **text)
{
    g_autoptr(GKeyFile) memo = memo_load(*text);

    count_one_more(memo, WORKS);
    memo_save(memo, text);
}

void handback_note_resume(char **text, Resumed how)
{
    g_autoptr(GKeyFile) memo = memo_load(*text);

    count_one_more(memo, RESUMES);
    g_key_file_set_boolean(memo, GROUP, WAS_OURS, how == RESUMED_OURS);
    memo_save(memo, text);
}

static gboolean is_news(GKeyFile *memo, const char *group, const char *key)
{
    return g_key_file_get_uint64(memo, GROUP, key, NULL) !=
           g_key_file_get_uint64(memo, group, key, NULL);
}

gboolean handback_find_work(GKeyFile *memo, const char *group)
{
    return is_news(memo, group, WORKS);
}

Resumed handback_find_resume(GKeyFile *memo, const char *group)
{
    if (!is_news(memo, group, RESUMES))
        return RESUMED_NOT;
    return g_key_file_get_boolean(memo, GROUP, WAS_OURS, NULL) ? RESUMED_OURS : RESUMED_OTHER;
}

void handback_mark_known(GKeyFile *memo, const char *group)
{
    for (const char *const *key = (const char *const[]){ WORKS, RESUMES, NULL }; *key; key++) {
        if (is_news(memo, group, *key))
            g_key_file_set_uint64(memo, group, *key,
                                  g_key_file_get_uint64(memo, GROUP, *key, NULL));
    }
}

void handback_update_memo(GKeyFile *memo, const Snapshot *snapshot)
{
    if (!snapshot->boot_id || snapshot->log_end_s < 0 ||
        !g_key_file_get_boolean(memo, GROUP, DUE, NULL))
        return;
    g_auto(GStrv) slots = g_key_file_get_string_list(memo, GROUP, SLOTS, NULL, NULL);
    for (char **slot = slots; slot && *slot; slot++) {
        const char *at = *slot;
        g_autofree char *pci = scan_pci(&at);

        if (pci)
            handback_set_end_for_board(memo, pci, snapshot->log_end_s);
    }
    handback_set_end(memo, snapshot->log_end_s);
    forget(memo);
}

double handback_get_end(GKeyFile *memo)
{
    return memo_get_stamp(memo, END, ALL);
}

void handback_set_end(GKeyFile *memo, double stamp_s)
{
    memo_set_stamp(memo, END, ALL, stamp_s);
}

double handback_get_end_for_board(GKeyFile *memo, const char *pci)
{
    return MIN(memo_get_stamp(memo, END, pci), handback_get_end(memo));
}

void handback_set_end_for_board(GKeyFile *memo, const char *pci, double stamp_s)
{
    memo_set_stamp(memo, END, pci, stamp_s);
}
