/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/handback.h"

#include "util/scan.h"

#define GROUP "handback"
#define DUE "due"
#define SLOTS "slots"
#define SILENCE "silence"
#define RETURN "returned"
#define END "handed back"
#define ALL "all"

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

gboolean handback_is_due(const char *text)
{
    g_autoptr(GKeyFile) memo = memo_load(text);

    return g_key_file_get_boolean(memo, GROUP, DUE, NULL);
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
