/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds a PowerAction, which RebootProgram may name from Slurm 26.05. slurmctld does not send these
 * and libslurm declares no call for them, so this reads slurm.conf and the files that it includes.
 */
#include "slurm/private.h"

#include "util/file.h"
#include "util/text.h"

enum { MAX_CONF_BYTES = 64 << 20, MAX_FILES = 1000 };

static const GRegexCompileFlags FLAGS = G_REGEX_CASELESS | G_REGEX_RAW;

/* The lines without comments, and joined where one ends in a backslash. The caller frees them. */
static char **read_lines(const char *path)
{
    g_autoptr(GString) text = file_read(path, MAX_CONF_BYTES, NULL);
    g_autoptr(GRegex) dropped = g_regex_new("\\\\\\h*(#.*)?\\r?\\n|(?<!\\\\)#.*", FLAGS, 0, NULL);
    g_autofree char *bare =
        text ? g_regex_replace_literal(dropped, text->str, -1, 0, "", 0, NULL) : NULL;

    return text_split(text_or_empty(bare), "\r\n");
}

/* What the pattern's first group matches, for the caller to free; or NULL. */
static char *find_group(const char *pattern, const char *line)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, FLAGS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

#define VALUE "\\s*=\\s*(?|\"([^\"]*)\"|(\\S+))"

static void add_include(GPtrArray *files, const char *line, const char *cluster)
{
    g_autofree char *written = find_group("^\\s*Include\\s+(\\S+)", line);

    if (!written)
        return;
    g_autofree char *name = text_replace(written, "%c", cluster);
    g_autofree char *folder = g_path_get_dirname(files->pdata[0]);
    g_ptr_array_add(files, g_build_filename(g_path_is_absolute(name) ? "/" : folder, name, NULL));
}

static gboolean read_action(const char *line, const char *name, PowerAction *action)
{
    g_autofree char *found = find_group("^\\s*PowerAction" VALUE, line);

    if (!found || g_ascii_strcasecmp(found, name) != 0)
        return FALSE;
    g_autofree char *location = find_group("\\sLocation" VALUE, line);
    action->program = find_group("\\sProgram" VALUE, line);
    action->on_controller = location && g_ascii_strcasecmp(location, "slurmctld") == 0;
    return action->program != NULL;
}

gboolean power_action_look_up(const char *path, const char *cluster, const char *name,
                              PowerAction *action)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(files, g_strdup(path));
    for (guint i = 0; i < MIN(files->len, MAX_FILES); i++) {
        g_auto(GStrv) lines = read_lines(files->pdata[i]);

        for (char **line = lines; *line; line++) {
            if (read_action(*line, name, action))
                return TRUE;
            add_include(files, *line, cluster);
        }
    }
    return FALSE;
}
