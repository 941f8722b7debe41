/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file in which the hook keeps its notes: the hook writes it, and the sweep reads it too. */
#include "sweep/steps.h"

#include "util/file.h"

/* The groups of the file. Nodes keep it across upgrades, so the names stay. */
#define LAST_RUN "last run"
#define SEEN "seen"
#define ACKNOWLEDGED "settled"
#define MEMO "memo"

#define SECTION_NOTES "hook-notes"

enum { READ_LIMIT_S = 5 };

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
    if (notes->memo)
        g_key_file_set_string(file, MEMO, "text", notes->memo);
    gpu_id_array_write(notes->boards, file);
    write_position(file, SEEN, &notes->seen);
    write_position(file, ACKNOWLEDGED, &notes->acknowledged);
    return g_key_file_to_data(file, NULL, NULL);
}

HookNotes *hook_notes_load(const char *state_dir, const char *node)
{
    HookNotes *notes = notes_new();
    g_autoptr(GKeyFile) file = g_key_file_new();

    notes->path = state_dir_node_file(state_dir, "hook", node);
    if (g_key_file_load_from_file(file, notes->path, G_KEY_FILE_NONE, NULL))
        read_notes(file, notes);
    notes->text = format_notes(notes);
    return notes;
}

gboolean hook_notes_save(const HookNotes *notes, GError **error)
{
    g_autofree char *text = format_notes(notes);

    if (g_str_equal(text, notes->text))
        return TRUE;
    return g_file_set_contents(notes->path, text, -1, error);
}

void hook_notes_free(HookNotes *notes)
{
    if (!notes)
        return;
    g_free(notes->path);
    g_free(notes->text);
    g_free(notes->unconfirmed.boot_id);
    g_strfreev(notes->unconfirmed.suspects);
    g_ptr_array_unref(notes->boards);
    g_free(notes->memo);
    g_free(notes->seen.boot_id);
    g_free(notes->acknowledged.boot_id);
    g_free(notes);
}

typedef struct {
    const Site *site;
    Cluster *cluster;
} NotesReader;

static double position_in_boot_s(const LogPosition *position, const char *boot_id)
{
    return g_strcmp0(position->boot_id, boot_id) == 0 ? position->uptime_s : 0;
}

/* How far the notes say that this boot's log had got while the node had our drain, or 0. */
static double find_noted_end_s(const Section *section, const char *boot_id)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(HookNotes) notes = notes_new();

    if (!section || section->end != SECTION_DONE ||
        !g_key_file_load_from_data(file, section->text->str, section->text->len, 0, NULL))
        return 0;
    read_notes(file, notes);
    return MAX(position_in_boot_s(&notes->seen, boot_id),
               position_in_boot_s(&notes->acknowledged, boot_id));
}

static void take_notes(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    const NotesReader *reader = data;
    Case *c = request->context;
    const char *boot_id = c->snapshot->boot_id;
    double end_s = find_noted_end_s(evidence_section(evidence, SECTION_NOTES), boot_id);

    /* Written this way round, so that a damaged file's NaN acknowledges nothing. */
    if (!(end_s > MAX(position_in_boot_s(&c->history->acknowledged, boot_id), 0)))
        return;
    /* The hook drains before it writes, so a node that is in service after this was resumed. */
    g_autoptr(Node) node = cluster_read_node(reader->cluster, c->node->name, NULL);
    if (!node || node->state & NODE_OUT)
        return;
    log_position_set(&c->history->acknowledged, boot_id, MIN(end_s, c->snapshot->log_end_s));
    examine_judge_again(reader->site, c);
}

static gboolean may_be_acknowledged(const Case *c)
{
    return case_confirmed_fault(c) && !c->silenced && !(c->node->state & NODE_OUT) &&
           c->snapshot->boot_id && c->snapshot->log_events > 0;
}

void hook_notes_acknowledge(const Site *site, Cluster *cluster, const GPtrArray *cases)
{
    const Settings *settings = site->settings;
    g_autoptr(Prober) prober = NULL;

    FOR_EACH (Case, c, cases) {
        if (settings->probe.transport == TRANSPORT_LOCAL || !may_be_acknowledged(c))
            continue;
        if (!prober)
            prober = prober_new(settings, NEW_KEYS_FORGET, NULL);
        if (!prober)
            return;
        g_autofree char *path =
            state_dir_node_file(settings->misc.state_dir, "hook", c->node->name);
        g_autofree char *quoted = g_shell_quote(path);
        g_autoptr(GPtrArray) commands = probe_commands_new();
        /* A command's output is cut to its last lines, so this takes just two groups. */
        probe_commands_add(
            commands, SECTION_NOTES, READ_LIMIT_S,
            "grep -A 2 -xF -e '[" SEEN "]' -e '[" ACKNOWLEDGED "]' %s | grep -vx -e --", quoted);
        prober_add(prober, &(ProbeRequest){ .node = c->node,
                                            .commands = commands,
                                            .budget_s = 2 * READ_LIMIT_S,
                                            .context = c });
    }
    if (prober)
        prober_run(prober, take_notes, &(NotesReader){ site, cluster });
}
