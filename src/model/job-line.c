/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "model/job-line.h"

#include <string.h>

#include "util/scan.h"
#include "util/text.h"

#define NO_USER "-"

/* The fields, between spaces. The sweep's filter on the node goes by these places too. */
enum { WRITTEN, BEGAN, SCRIPT, HEALTH, ID, HANDLE, UID, USER, STARTED, GPUS, FIELDS };

static const char *const script_names[] = { "prolog", "epilog", NULL };
static const char *const health_names[] = { "-", "clean", "faulty", NULL };

gboolean job_line_can_hold(const char *user)
{
    if (!user || !*user || *user == '-' || strlen(user) >= sizeof((JobLine *)NULL)->user)
        return FALSE;
    return !user[strspn(user, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@$")];
}

char *job_line_format(const JobLine *line)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT
                           " %s %s %u %s %u %s %" G_GINT64_FORMAT " %u\n",
                           line->written, line->began, script_names[line->is_epilog != FALSE],
                           health_names[line->health], line->id, line->handle, line->uid,
                           *line->user ? line->user : NO_USER, line->started, line->gpus);
}

static gboolean read_number(const char *word, guint32 *number)
{
    guint64 value = 0;

    if (!g_ascii_string_to_unsigned(word, 10, 0, G_MAXUINT32, &value, NULL))
        return FALSE;
    *number = (guint32)value;
    return TRUE;
}

static gboolean read_time(const char *word, gint64 *time)
{
    return g_ascii_string_to_signed(word, 10, 0, G_MAXUINT32, time, NULL);
}

gboolean job_name_parse(const char *text, JobName *name)
{
    gsize length = strcspn(text, "_+");
    g_autofree char *first = g_strndup(text, length);

    *name = (JobName){ .mark = text[length] };
    return read_number(first, &name->id) && name->id > 0 &&
           (!name->mark || read_number(text + length + 1, &name->index));
}

char *job_name_format(const JobName *name)
{
    if (!name->mark)
        return g_strdup_printf("%u", name->id);
    return g_strdup_printf("%u%c%u", name->id, name->mark, name->index);
}

static gboolean read_handle(const char *word, JobLine *line)
{
    return job_name_parse(word, &(JobName){ 0 }) &&
           g_strlcpy(line->handle, word, sizeof line->handle) < sizeof line->handle;
}

static gboolean parse_line(const char *text, JobLine *line)
{
    g_auto(GStrv) words = text_split(text, " ");
    guint script = 0;

    if (g_strv_length(words) < FIELDS || !text_choose(script_names, words[SCRIPT], &script))
        return FALSE;
    line->is_epilog = script == 1;
    if (job_line_can_hold(words[USER]))
        g_strlcpy(line->user, words[USER], sizeof line->user);
    return read_time(words[WRITTEN], &line->written) && read_time(words[BEGAN], &line->began) &&
           text_choose(health_names, words[HEALTH], &line->health) &&
           read_number(words[ID], &line->id) && line->id > 0 && read_handle(words[HANDLE], line) &&
           read_number(words[UID], &line->uid) && read_time(words[STARTED], &line->started) &&
           read_number(words[GPUS], &line->gpus);
}

GArray *job_lines_parse(const GString *text)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(JobLine));
    g_auto(Lines) lines = lines_of(text);

    for (const char *packed = lines_next(&lines); packed; packed = lines_next(&lines)) {
        g_auto(GStrv) parts = text_split(packed, ";");

        for (char **part = parts; *part; part++) {
            JobLine line = { 0 };

            if (parse_line(*part, &line))
                g_array_append_val(found, line);
        }
    }
    return found;
}
