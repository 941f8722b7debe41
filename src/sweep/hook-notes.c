/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/hook-notes.h"

#include "util/state-dir.h"

#define LAST_RUN "last run"

static void read_position(GKeyFile *file, const char *group, LogPosition *position)
{
    position->boot_id = g_key_file_get_string(file, group, "boot_id", NULL);
    position->uptime_s = g_key_file_get_double(file, group, "uptime_s", NULL);
}

static void write_position(GKeyFile *file, const char *group, const LogPosition *position)
{
    if (!position->boot_id)
        return;
    g_key_file_set_string(file, group, "boot_id", position->boot_id);
    g_key_file_set_double(file, group, "uptime_s", position->uptime_s);
}

static char *format_notes(const HookNotes *notes)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (notes->boot_id && (notes->cut || notes->fault)) {
        g_key_file_set_string(file, LAST_RUN, "boot_id", notes->boot_id);
        g_key_file_set_boolean(file, LAST_RUN, "cut", notes->cut);
        g_key_file_set_boolean(file, LAST_RUN, "fault", notes->fault);
    }
    write_position(file, "seen", &notes->seen);
    write_position(file, "settled", &notes->settled);
    return g_key_file_to_data(file, NULL, NULL);
}

HookNotes *hook_notes_load(const char *state_dir, const char *node)
{
    HookNotes *notes = g_new0(HookNotes, 1);
    g_autoptr(GKeyFile) file = g_key_file_new();

    notes->path = state_dir_node_file(state_dir, "hook", node);
    if (g_key_file_load_from_file(file, notes->path, G_KEY_FILE_NONE, NULL)) {
        notes->boot_id = g_key_file_get_string(file, LAST_RUN, "boot_id", NULL);
        notes->cut = g_key_file_get_boolean(file, LAST_RUN, "cut", NULL);
        notes->fault = g_key_file_get_boolean(file, LAST_RUN, "fault", NULL);
        read_position(file, "seen", &notes->seen);
        read_position(file, "settled", &notes->settled);
    }
    notes->text = format_notes(notes);
    return notes;
}

gboolean hook_notes_save(const HookNotes *notes, GError **error)
{
    g_autofree char *text = format_notes(notes);

    return g_str_equal(text, notes->text) || g_file_set_contents(notes->path, text, -1, error);
}

void hook_notes_free(HookNotes *notes)
{
    if (!notes)
        return;
    g_free(notes->path);
    g_free(notes->text);
    g_free(notes->boot_id);
    g_free(notes->seen.boot_id);
    g_free(notes->settled.boot_id);
    g_free(notes);
}
