/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls the functions of folder.sh on the nodes, over the probe's transport. */
#include "loadtest/private.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define SECTION_FOLDER "test-folder"

enum { LIMIT_S = 15 };

/* As folder.sh prints them. */
static const char *const state_names[] = { "absent", "foreign", "alive",   "dead",
                                           "ended",  "hung",    "stopped", NULL };
G_STATIC_ASSERT(G_N_ELEMENTS(state_names) == FOLDER_UNREACHED + 1);

static void folder_free(gpointer data)
{
    Folder *folder = data;

    g_string_free(folder->output, TRUE);
    g_free(folder->failure);
    g_free(folder);
}

GPtrArray *folders_new(void)
{
    return g_ptr_array_new_with_free_func(folder_free);
}

void folders_add(GPtrArray *folders, Case *c, TestRun *run)
{
    Folder *folder = g_new(Folder, 1);

    *folder = (Folder){ c, run, FOLDER_UNREACHED, -1, g_string_new(NULL), NULL };
    g_ptr_array_add(folders, folder);
}

static void take_answer(const ProbeRequest *request, Evidence *taken, G_GNUC_UNUSED gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    const Section *section = evidence_section(evidence, SECTION_FOLDER);
    Folder *folder = request->context;

    if (!section || section->end != SECTION_DONE)
        folder->failure =
            text_clean(evidence->failure ? evidence->failure : "work_dir does not answer", 200);
    else
        g_string_append_len(folder->output, section->text->str, (gssize)section->text->len);
}

static void request_call(Prober *prober, const Settings *settings, Folder *folder,
                         const char *function, const char *argument)
{
    g_autoptr(GPtrArray) commands = probe_commands_new();
    g_autofree char *code = scripts_folder_call(settings, folder->run, function, argument);

    probe_commands_add(commands, SECTION_FOLDER, LIMIT_S, "%s", code)->is_whole = TRUE;
    prober_add(prober, &(ProbeRequest){ .node = folder->c->node,
                                        .commands = commands,
                                        .budget_s = 2 * LIMIT_S,
                                        .context = folder });
}

/* Leaves what each node printed in `output`, or else sets `failure`. */
static void call_all(const Testing *testing, const GPtrArray *folders, const char *function,
                     gboolean sends_runner)
{
    const Settings *settings = testing->site->settings;
    g_autoptr(GError) error = NULL;
    g_autoptr(Prober) prober = folders->len ? prober_new(settings, NEW_KEYS_FORGET, &error) : NULL;

    FOR_EACH (Folder, folder, folders) {
        g_autofree char *runner = sends_runner ? scripts_runner(settings, folder->run) : NULL;

        text_set(&folder->failure, error ? error->message : NULL);
        if (folder->c->node->state & (NODE_OFF | NODE_POWERING_UP))
            text_set(&folder->failure, "the node is powered down");
        if (!folder->failure)
            request_call(prober, settings, folder, function, runner);
    }
    if (!prober)
        return;
    prober_set_deadline(prober, testing->deadline_ms);
    prober_run(prober, take_answer, NULL);
}

void folders_start(const Testing *testing, const GPtrArray *folders)
{
    call_all(testing, folders, "start_runner", TRUE);
    FOR_EACH (Folder, folder, folders) {
        if (folder->failure || strstr(folder->output->str, "started\n"))
            continue;
        folder->failure = call_quote(folder->output);
        if (!folder->failure)
            folder->failure = g_strdup("its runner ended at once");
    }
}

/* Takes the first line out of the output. A status that is damaged is no status. */
static void read_state(Folder *folder)
{
    GString *text = folder->output;
    g_autofree char *word = g_strndup(text->str, strcspn(text->str, " \n"));
    const char *rest = scan_blanks(text->str + strlen(word));

    folder->state = FOLDER_DEAD;
    text_choose(state_names, word, &folder->state);
    if (folder->state == FOLDER_ENDED)
        folder->status = scan_number(&rest);
    if (folder->state == FOLDER_ENDED && folder->status < 0)
        folder->state = FOLDER_DEAD;
    g_string_erase(text, 0, (gssize)MIN(strcspn(text->str, "\n") + 1, text->len));
}

void folders_read(const Testing *testing, const GPtrArray *folders, gboolean with_output)
{
    call_all(testing, folders, with_output ? "print_output" : "print_state", FALSE);
    FOR_EACH (Folder, folder, folders) {
        if (!folder->failure)
            read_state(folder);
    }
}

void folders_remove(const Testing *testing, const GPtrArray *folders)
{
    call_all(testing, folders, "remove_folder", FALSE);
    FOR_EACH (Folder, folder, folders) {
        if (!folder->failure)
            folder->failure = call_quote(folder->output);
    }
}
