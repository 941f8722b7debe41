/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes the mail to the owners of workloads. That about idle GPUs comes from the site's template
 * or from ours, and says when a job will be cancelled whatever the template is.
 */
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
        "also start it sooner.\n\n"                                                                \
        "{warning}\n\n"                                                                            \
        "Thank you.\n"
static const char job_body[] = DEFAULT_BODY("Hello {user}", "job");
static const char pod_body[] = DEFAULT_BODY("To the users of namespace {user}", "pod");

static const char no_warning[] =
    "If this is intended, there is nothing to do: this message cancels nothing.";

enum { USER, IDS, JOBS, CANCEL, WINDOW, THRESHOLD, UUIDS, WARNING, FIELD_COUNT };

static const char *const fields[FIELD_COUNT + 1] = {
    [USER] = "user",     [IDS] = "ids",         [JOBS] = "jobs",
    [CANCEL] = "cancel", [WINDOW] = "window",   [THRESHOLD] = "threshold",
    [UUIDS] = "uuids",   [WARNING] = "warning",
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

static const char *array_of(const Workload *workload)
{
    return workload_is_pod(workload) || workload->is_component ? NULL : workload->parent;
}

/* An array of Workloads for each line of a mail: one job or pod, or the tasks of one array. */
static GPtrArray *group_tasks(const GPtrArray *workloads)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) arrays = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (Workload, workload, workloads) {
        const char *array = array_of(workload);
        GPtrArray *group = array ? g_hash_table_lookup(arrays, array) : NULL;

        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
        }
        if (array)
            g_hash_table_insert(arrays, (char *)array, group);
        g_ptr_array_add(group, workload);
    }
    return groups;
}

/* As in "jobs 12, 15_[1-4]". */
static char *list_ids(const GPtrArray *workloads, FoldFunc fold)
{
    g_autoptr(GPtrArray) groups = group_tasks(workloads);
    GString *ids = g_string_new(jobs_report_noun(workloads->pdata[0]));

    g_string_append(ids, text_plural(workloads->len));
    for (guint i = 0; i < groups->len; i++) {
        g_autofree char *handles = jobs_report_handles(groups->pdata[i], fold);

        g_string_append_printf(ids, "%s %s", i ? "," : "", handles);
    }
    return g_string_free(ids, FALSE);
}

/* To cancel the first component of a heterogeneous job is to cancel all of them. */
static gboolean ends_the_others(const Workload *workload)
{
    return workload->is_component && g_str_equal(workload->id, workload->parent);
}

static gboolean is_ended_with_first(const GPtrArray *workloads, const Workload *component)
{
    FOR_EACH (const Workload, other, workloads) {
        if (other != component && warnings_are_one_job(other, component) && ends_the_others(other))
            return other->siblings_idle && workload_is_all_idle(other);
    }
    return FALSE;
}

static void append_command(GString *out, const GPtrArray *workloads, const GPtrArray *group,
                           FoldFunc fold)
{
    const Workload *first = group->pdata[0];
    g_autofree char *handles = jobs_report_handles(group, fold);

    if (workload_is_pod(first)) {
        g_string_append_printf(out, "    kubectl -n %s delete pod %s", first->user,
                               strchr(first->id, '/') + 1);
        if (first->owner)
            g_string_append_printf(out, "  # or %s, which may start it again", first->owner);
        g_string_append_c(out, '\n');
    } else if (first->is_component && !workload_is_all_idle(first)) {
        g_string_append_printf(out, "    # %s may be working on its other GPUs\n", handles);
    } else if (ends_the_others(first) && !first->siblings_idle) {
        g_string_append_printf(out,
                               "    # %s cannot be ended alone, and its other components "
                               "may be working\n",
                               handles);
    } else if (!first->is_component || !is_ended_with_first(workloads, first)) {
        g_string_append_printf(out, "    scancel %s\n",
                               ends_the_others(first) ? first->id : handles);
    }
}

static char *list_commands(const GPtrArray *workloads, FoldFunc fold)
{
    g_autoptr(GPtrArray) groups = group_tasks(workloads);
    GString *commands = g_string_new(NULL);

    FOR_EACH (const GPtrArray, group, groups)
        append_command(commands, workloads, group, fold);
    return g_strchomp(g_string_free(commands, FALSE));
}

static char *draw_table(const GPtrArray *workloads, FoldFunc fold)
{
    g_autoptr(GPtrArray) groups = group_tasks(workloads);
    GString *table = g_string_new(NULL);

    jobs_report_for_owner(groups, fold, table);
    return g_strchomp(g_string_free(table, FALSE));
}

static char *list_uuids(const GPtrArray *workloads)
{
    GString *uuids = g_string_new(NULL);

    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings) {
            FOR_EACH (const GpuUse, gpu, holding->gpus)
                g_string_append_printf(uuids, "%s%s", uuids->len ? ", " : "", gpu->id.uuid);
        }
    }
    return g_string_free(uuids, FALSE);
}

/* A sentence for each time that is announced. A time that has passed stands for the next run. */
static char *write_warning(const GPtrArray *workloads, FoldFunc fold, gint64 now)
{
    GString *text = g_string_new(NULL);

    for (gint64 done = 0, time = 0;; done = time) {
        g_autoptr(GPtrArray) same = g_ptr_array_new();

        time = G_MAXINT64;
        FOR_EACH (Workload, workload, workloads) {
            gint64 own = MAX(workload->warnings.announced, now);

            if (!workload->warnings.announced || own <= done || own > time)
                continue;
            if (own < time)
                g_ptr_array_set_size(same, 0);
            time = own;
            g_ptr_array_add(same, workload);
        }
        if (same->len == 0)
            return g_string_free(text, FALSE);
        g_autofree char *ids = list_ids(same, fold);
        g_autofree char *when = format_time(time);
        g_string_append_printf(text,
                               "%sYour %s will be cancelled at %s, or soon after, if the\n"
                               "GPUs are still idle then.",
                               text->len ? "\n" : "", ids, when);
    }
}

/* The rules may differ among the workloads, and the mail's sentence must hold for all of them. */
static char **make_values(const GPtrArray *workloads, FoldFunc fold, gint64 now)
{
    char **values = g_new0(char *, G_N_ELEMENTS(fields));
    gint64 window_s = G_MAXINT;
    double threshold = 0;

    FOR_EACH (const Workload, workload, workloads) {
        window_s = MIN(window_s, MIN(workload->rules.window_s, workload->idle_for_s));
        threshold = fmax(threshold, workload->rules.threshold_percent);
    }
    values[USER] = g_strdup(((const Workload *)workloads->pdata[0])->user);
    values[IDS] = list_ids(workloads, fold);
    values[JOBS] = draw_table(workloads, fold);
    values[CANCEL] = list_commands(workloads, fold);
    values[WINDOW] = format_span(window_s);
    values[THRESHOLD] = g_strdup_printf("%g", threshold);
    values[UUIDS] = list_uuids(workloads);
    values[WARNING] = write_warning(workloads, fold, now);
    return values;
}

static Message *new_reminder(const char *subject, const char *body, gint64 now)
{
    g_autofree char *clean = g_strstrip(text_clean(subject, MAX_SUBJECT));
    Message *message = message_new(clean, body, now);
    g_autofree char *id = message->id;

    message->id = g_strconcat(MESSAGE_REMINDER, id, NULL);
    return message;
}

Message *idle_mail_compose(const char *template, const GPtrArray *workloads, FoldFunc fold,
                           gint64 now)
{
    g_auto(GStrv) values = make_values(workloads, fold, now);
    const char *default_body = workload_is_pod(workloads->pdata[0]) ? pod_body : job_body;
    const char *rest = template ? template : default_body;
    g_autofree char *heading = NULL;

    if (g_ascii_strncasecmp(rest, SUBJECT, strlen(SUBJECT)) == 0) {
        rest += strlen(SUBJECT);
        heading = g_strndup(rest, strcspn(rest, "\n"));
        rest += strlen(heading);
        rest += strspn(rest, "\r\n");
    }
    gboolean lacks_warning = *values[WARNING] && !strstr(rest, "{warning}");
    if (!template && !*values[WARNING])
        text_set(&values[WARNING], no_warning);
    g_autofree char *whole = g_strconcat(rest, lacks_warning ? "\n{warning}\n" : "", NULL);
    g_autofree char *subject = fill_in(heading ? heading : default_subject, values);
    g_autofree char *body = fill_in(whole, values);
    return new_reminder(g_strstrip(subject), body, now);
}

Message *idle_mail_cancelled(const GPtrArray *workloads, FoldFunc fold, gint64 now)
{
    const Workload *first = workloads->pdata[0];
    const char *id = warnings_job_id(first);
    gboolean is_one = TRUE;

    FOR_EACH (const Workload, workload, workloads)
        is_one &= warnings_are_one_job(first, workload);
    g_autofree char *ids = is_one ? g_strconcat("job ", id, NULL) : list_ids(workloads, fold);
    g_autofree char *what = g_strdup_printf("Your %s %s cancelled", ids, is_one ? "was" : "were");
    g_autofree char *table = draw_table(workloads, fold);
    g_autofree char *subject = g_strconcat(what, ": the GPUs were idle", NULL);
    g_autofree char *body =
        g_strdup_printf("Hello %s,\n\n"
                        "%s, as our earlier mail said,\n"
                        "because all the GPUs were still idle.\n\n"
                        "%s\n\n"
                        "For a job's report, run: " PACKAGE_NAME " jobs -j %s\n",
                        first->user, what, table, is_one ? id : "ID");

    return new_reminder(subject, body, now);
}

Message *idle_mail_low_use(const char *user, Mean use, double limit_percent, gint64 now)
{
    g_autofree char *body = g_strdup_printf(
        "Hello %s,\n\n"
        "In the last 7 days, your jobs averaged %.1f%% use of their GPUs, over %.0f GPU-hours.\n"
        "That is under the %.3g%% that is expected here, and others may be waiting for GPUs.\n\n"
        "For a report on a job, with advice where the figures support it, run:\n\n"
        "    " PACKAGE_NAME " jobs -j ID\n\n"
        "This message cancels nothing, and is sent once a week at most.\n\n"
        "Thank you.\n",
        user, mean_percent(use), use.seconds / HOUR_S, limit_percent);

    return new_reminder("Low GPU use in your jobs this week", body, now);
}
