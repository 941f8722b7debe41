/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file in which the hook keeps its notes. The sweep reads it too, and "resume" adds to it. */
#include "sweep/steps.h"

#include "model/memo.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

/* The groups of the file. Nodes keep it across upgrades, so the names stay. */
#define LAST_RUN "last run"
#define SEEN "seen"
#define ACKNOWLEDGED "settled"
#define HANDED_BACK "handed back"
#define LAST_OUT "last out"
#define MEMO "memo"
#define NODE "node"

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

static void read_sighting(GKeyFile *file, Sighting *sighting)
{
    sighting->state = (guint)g_key_file_get_uint64(file, LAST_OUT, "state", NULL);
    sighting->boot_time = g_key_file_get_int64(file, LAST_OUT, "boot_time", NULL);
    sighting->controller_start = g_key_file_get_int64(file, LAST_OUT, "controller_start", NULL);
}

static void write_sighting(GKeyFile *file, const Sighting *sighting)
{
    g_key_file_set_uint64(file, LAST_OUT, "state", sighting->state);
    g_key_file_set_int64(file, LAST_OUT, "boot_time", sighting->boot_time);
    g_key_file_set_int64(file, LAST_OUT, "controller_start", sighting->controller_start);
}

static void read_node(GKeyFile *file, HookNotes *notes)
{
    g_autofree char *name = memo_get_text(file, NODE, "name");
    g_autofree char *features = g_key_file_get_string(file, NODE, "features", NULL);
    int gpus = g_key_file_get_integer(file, NODE, "gpus", NULL);

    if (!name || gpus <= 0)
        return;
    notes->node = node_new(name);
    notes->node->gpus = gpus;
    notes->node->gres_types = memo_get_text(file, NODE, "gres_types");
    g_strfreev(notes->node->features);
    notes->node->features = text_split(text_or_empty(features), ",");
    notes->node_boot_id = g_key_file_get_string(file, NODE, "boot_id", NULL);
}

static void write_node(GKeyFile *file, const HookNotes *notes)
{
    g_autofree char *features = g_strjoinv(",", notes->node->features);

    g_key_file_set_string(file, NODE, "name", notes->node->name);
    g_key_file_set_integer(file, NODE, "gpus", notes->node->gpus);
    if (notes->node->gres_types)
        g_key_file_set_string(file, NODE, "gres_types", notes->node->gres_types);
    g_key_file_set_string(file, NODE, "features", features);
    if (notes->node_boot_id)
        g_key_file_set_string(file, NODE, "boot_id", notes->node_boot_id);
}

static HookNotes *notes_new(void)
{
    HookNotes *notes = g_new0(HookNotes, 1);

    notes->boards = gpu_id_array_new();
    return notes;
}

static void read_notes(GKeyFile *file, HookNotes *notes)
{
    notes->unconfirmed.boot_id = g_key_file_get_string(file, LAST_RUN, "boot_id", NULL);
    notes->unconfirmed.suspects = g_key_file_get_string_list(file, LAST_RUN, "faults", NULL, NULL);
    notes->memo = g_key_file_get_string(file, MEMO, "text", NULL);
    if (!gpu_id_array_read(notes->boards, file))
        g_ptr_array_set_size(notes->boards, 0);
    read_position(file, SEEN, &notes->seen);
    read_position(file, ACKNOWLEDGED, &notes->acknowledged);
    read_position(file, HANDED_BACK, &notes->handed_back);
    read_sighting(file, &notes->last_out);
    notes->out_at = g_key_file_get_int64(file, LAST_OUT, "time", NULL);
    read_node(file, notes);
}

static char *format_notes(const HookNotes *notes)
{
    const Unconfirmed *unconfirmed = &notes->unconfirmed;
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (unconfirmed->boot_id && unconfirmed->suspects && *unconfirmed->suspects) {
        g_key_file_set_string(file, LAST_RUN, "boot_id", unconfirmed->boot_id);
        g_key_file_set_string_list(file, LAST_RUN, "faults", (const char **)unconfirmed->suspects,
                                   g_strv_length(unconfirmed->suspects));
    }
    if (notes->node)
        write_node(file, notes);
    if (notes->memo)
        g_key_file_set_string(file, MEMO, "text", notes->memo);
    gpu_id_array_write(notes->boards, file);
    write_position(file, SEEN, &notes->seen);
    write_position(file, ACKNOWLEDGED, &notes->acknowledged);
    write_position(file, HANDED_BACK, &notes->handed_back);
    if (notes->last_out.state)
        write_sighting(file, &notes->last_out);
    if (notes->out_at)
        g_key_file_set_int64(file, LAST_OUT, "time", notes->out_at);
    return g_key_file_to_data(file, NULL, NULL);
}

HookNotes *hook_notes_load(const char *state_dir, const char *node)
{
    HookNotes *notes = notes_new();
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (state_dir_answers(state_dir, NULL))
        notes->path = state_dir_node_file(state_dir, "hook", node);
    if (notes->path && g_key_file_load_from_file(file, notes->path, G_KEY_FILE_NONE, NULL))
        read_notes(file, notes);
    notes->text = format_notes(notes);
    return notes;
}

gboolean hook_notes_save(HookNotes *notes, gboolean is_test, GError **error)
{
    g_autofree char *text = format_notes(notes);
    g_autofree char *folder = notes->path ? g_path_get_dirname(notes->path) : NULL;
    g_autoptr(GString) whole = g_string_new(text);

    if (g_str_equal(text, notes->text) && !is_test)
        return TRUE;
    if (!folder)
        return error_set(error, "the hook's notes are not saved, since state_dir does not answer");
    if (!state_dir_answers(folder, error) || !state_dir_replace(notes->path, whole, error))
        return FALSE;
    text_set(&notes->text, text);
    return TRUE;
}

void hook_notes_free(HookNotes *notes)
{
    if (!notes)
        return;
    g_free(notes->path);
    g_free(notes->text);
    node_free(notes->node);
    g_free(notes->node_boot_id);
    g_free(notes->unconfirmed.boot_id);
    g_strfreev(notes->unconfirmed.suspects);
    g_ptr_array_unref(notes->boards);
    g_free(notes->memo);
    g_free(notes->seen.boot_id);
    g_free(notes->acknowledged.boot_id);
    g_free(notes->handed_back.boot_id);
    g_free(notes);
}

HookNotes *hook_notes_parse(const GString *text)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (!g_key_file_load_from_data(file, text->str, text->len, G_KEY_FILE_NONE, NULL))
        return NULL;
    HookNotes *notes = notes_new();
    read_notes(file, notes);
    return notes;
}

/* A command's output is cut to its last lines, so this takes only the short groups. */
char *hook_notes_read_command(const char *state_dir, const char *node)
{
    g_autofree char *path = state_dir_quote_node_file(state_dir, "hook", node);

    return g_strdup_printf("grep -A 4 -xF -e '[" SEEN "]' -e '[" ACKNOWLEDGED "]' -e '[" HANDED_BACK
                           "]' -e '[" LAST_OUT "]' %s | grep -vx -e --",
                           path);
}

/* In a key file the later of two values holds, and the hook writes the file anew. */
static char *format_addition(const char *state_dir, const char *node, GKeyFile *file)
{
    g_autofree char *path = state_dir_quote_node_file(state_dir, "hook", node);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    g_autofree char *quoted = g_shell_quote(text);

    return g_strdup_printf("test ! -f %s || test -h %s || printf '\\n%%s' %s >>%s", path, path,
                           quoted, path);
}

char *hook_notes_add_command(const char *state_dir, const char *node,
                             const LogPosition *acknowledged)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    write_position(file, SEEN, acknowledged);
    write_position(file, ACKNOWLEDGED, acknowledged);
    write_sighting(file, &(Sighting){ 0 });
    return format_addition(state_dir, node, file);
}

char *hook_notes_drain_command(const char *state_dir, const History *history)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    write_position(file, SEEN, &history->incident->seen);
    write_sighting(file, &history->last_out);
    return format_addition(state_dir, history->node, file);
}
