/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the mail to the owner of idle workloads, from the site's template or from ours. */
#include "usage/private.h"

#include <string.h>

#include "util/error.h"
#include "util/text.h"

#define SUBJECT "Subject:"

enum { MAX_SUBJECT = 200 };

static const char default_subject[] = "Idle GPUs in your {ids}";
#define DEFAULT_BODY(greeting, noun)                                                               \
    greeting                                                                                       \
        ",\n\n"                                                                                    \
        "The GPUs marked idle below have averaged under {threshold}% use for the last {window}.\n" \
        "Others may be waiting for them.\n\n"                                                      \
        "{jobs}\n\n"                                                                               \
        "If you no longer need them, please free them with:\n\n"                                   \
        "{cancel}\n\n"                                                                             \
        "If only some of a " noun "'s GPUs are busy, asking for fewer next time may\n"             \
        "also start it sooner. If this is intended, there is nothing to do:\n"                     \
        "this message cancels nothing.\n\n"                                                        \
        "Thank you.\n"
static const char job_body[] = DEFAULT_BODY("Hello {user}", "job");
static const char pod_body[] = DEFAULT_BODY("To the users of namespace {user}", "pod");

static const char *const fields[] = {
    "user", "ids", "jobs", "cancel", "window", "threshold", NULL
};

/* The length of the {field} that starts here, or 0. `place` is -1 if we have no such field. */
static gsize field_at(const char *text, int *place)
{
    gsize length = *text == '{' ? strspn(text + 1, G_CSET_a_2_z "_") : 0;

    if (length == 0 || text[length + 1] != '}')
        return 0;
    g_autofree char *name = g_strndup(text + 1, length);
    *place = text_index(fields, name);
    return length + 2;
}

gboolean idle_mail_check(const char *template, GError **error)
{
    g_autofree char *known = g_strjoinv("}, {", (char **)fields);

    for (const char *at = template; *at; at++) {
        int place = 0;
        gsize length = field_at(at, &place);

        if (place < 0)
            return error_set(error, "there is no field %.*s; there are {%s}", (int)MIN(length, 40),
                             at, known);
    }
    if (!template[strspn(template, " \t\r\n")])
        return error_set(error, "the file is empty");
    return TRUE;
}

static char *fill_in(const char *text, char *const *values)
{
    GString *out = g_string_new(NULL);

    while (*text) {
        int place = -1;
        gsize length = field_at(text, &place);

        if (place >= 0)
            g_string_append(out, values[place]);
        else if (*text != '\r')
            g_string_append_c(out, *text);
        text += place >= 0 ? length : 1;
    }
    return g_string_free(out, FALSE);
}

/* In the order of `fields`. */
static char **make_values(const GPtrArray *workloads, const IdleSettings *idle, gint64 now)
{
    const Workload *first = workloads->pdata[0];
    char **values = g_new0(char *, G_N_ELEMENTS(fields));
    GString *ids = g_string_new(NULL);
    GString *table = g_string_new(NULL);
    GString *commands = g_string_new(NULL);

    g_string_printf(ids, "%s%s", jobs_report_noun(first), text_plural(workloads->len));
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];

        g_string_append_printf(ids, "%s %s", i ? "," : "", workload->handle);
        g_string_append_printf(commands, "%s    %s", i ? "\n" : "", workload->cancel);
    }
    jobs_report_for_owner(workloads, now, table);
    values[0] = g_strdup(first->user);
    values[1] = g_string_free(ids, FALSE);
    values[2] = g_strchomp(g_string_free(table, FALSE));
    values[3] = g_string_free(commands, FALSE);
    values[4] = format_span(idle->window_s);
    values[5] = g_strdup_printf("%g", idle->threshold_percent);
    return values;
}

Message *idle_mail_compose(const char *template, const GPtrArray *workloads,
                           const IdleSettings *idle, gint64 now)
{
    g_auto(GStrv) values = make_values(workloads, idle, now);
    const char *default_body = workload_is_pod(workloads->pdata[0]) ? pod_body : job_body;
    const char *rest = template ? template : default_body;
    g_autofree char *heading = NULL;

    if (g_ascii_strncasecmp(rest, SUBJECT, strlen(SUBJECT)) == 0) {
        rest += strlen(SUBJECT);
        heading = g_strndup(rest, strcspn(rest, "\n"));
        rest += strlen(heading);
        rest += strspn(rest, "\r\n");
    }
    g_autofree char *filled = fill_in(heading ? heading : default_subject, values);
    g_autofree char *subject = text_clean(g_strstrip(filled), MAX_SUBJECT);
    g_autofree char *body = fill_in(rest, values);
    Message *message = message_new(subject, body, now);
    g_autofree char *id = message->id;
    message->id = g_strconcat(MESSAGE_REMINDER, id, NULL);
    return message;
}
