/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "note" command, which needs only the store. */
#include "cmd/commands.h"

#include <string.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

enum { NOTE_LIMIT = 500 };

/* The open Incident of each node in the host list. The caller owns the array, and not its items. */
static GPtrArray *choose_incidents(const GPtrArray *open, const char *list, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(list, error);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GPtrArray) without = g_ptr_array_new();

    if (!names)
        return NULL;
    if (!*names)
        return error_set_null(error, "the list of nodes is empty");
    for (char **name = names; *name; name++) {
        guint before = chosen->len;

        FOR_EACH (Incident, incident, open) {
            if (g_ascii_strcasecmp(incident->node, *name) == 0)
                g_ptr_array_add(chosen, incident);
        }
        if (chosen->len == before)
            g_ptr_array_add(without, *name);
    }
    if (without->len == 0)
        return g_steal_pointer(&chosen);
    g_autofree char *folded = hostlist_fold(without);
    return error_set_null(error,
                          "%s: no open incident, so the note was not kept; \"status\" lists the "
                          "open ones, and the hook's drain gets one at the next sweep",
                          folded);
}

static int add_note(const Cli *cli, const Note *note)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(cli->settings->misc.state_dir, STORE_WRITE, &error);
    g_autoptr(GPtrArray) open = store ? store_load_open_incidents(store, &error) : NULL;
    g_autoptr(GPtrArray) chosen = open ? choose_incidents(open, cli->operands[0], &error) : NULL;

    if (!chosen || !store_add_note(store, chosen, note, &error))
        return cli_fail(error);
    log_open(&cli->settings->logger);
    FOR_EACH (const Incident, incident, chosen) {
        log_info("%s: note by %s: %s", incident->node, note->by, note->text);
        g_print("%s: noted on incident %" G_GINT64_FORMAT "\n", incident->node, incident->id);
    }
    return STATUS_OK;
}

static int run_note(Cli *cli)
{
    if (!cli_parse(cli, NULL, 2, G_MAXUINT))
        return STATUS_TROUBLE;
    g_autofree char *words = g_strstrip(g_strjoinv(" ", cli->operands + 1));
    if (!*words)
        return cli_misuse(cli, "the note is empty");
    if (strlen(words) > NOTE_LIMIT)
        return cli_misuse(cli, "the note has %zu bytes, over the limit of %d", strlen(words),
                          NOTE_LIMIT);
    if (!cli_configure(cli, CONFIG_REQUIRED))
        return STATUS_TROUBLE;
    g_autofree char *text = text_clean(words, G_MAXSIZE);
    g_autofree char *by = text_clean(g_get_user_name(), NOTE_LIMIT);
    return add_note(cli, &(Note){ .time = clock_now(), .by = by, .text = text });
}

const Command command_note = {
    .name = "note",
    .operands = "NODELIST TEXT",
    .summary = "Keep a ticket number or a remark with a node's open incident",
    .description = "The note shows in status, history, the page and later notices. The drain\n"
                   "reason stays as it is: editing that would hand the node over.",
    .run = run_note,
};
