/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "jobs" for an ordinary user: reads the files that publish.c writes, and asks nobody. */
#include "usage/private.h"

#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/file.h"
#include "util/mount.h"
#include "util/scan.h"
#include "util/text.h"

enum { MAX_FILE_BYTES = 1 << 30 };

gboolean own_jobs_apply(const Settings *settings)
{
    return settings->jobs.publish_dir && geteuid() != 0 &&
           !store_is_readable(settings->misc.state_dir);
}

/* A file that is not there reads as empty. */
static GString *read_own(const char *folder, const char *ending, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%u.%s", folder, (guint)geteuid(), ending);

    if (access(path, F_OK) < 0 && errno == ENOENT)
        return g_string_new(NULL);
    return file_read(path, MAX_FILE_BYTES, error);
}

static gboolean read_running(const char *folder, JobList *list, GError **error)
{
    g_autoptr(GString) text = read_own(folder, "json", error);

    if (!text || text->len == 0)
        return text != NULL;
    json_auto_t *document = json_loadb(text->str, text->len, 0, NULL);
    const json_t *workloads = json_object_get(document, "workloads");
    if (!json_is_array(workloads))
        return error_set(error,
                         "%s/%u.json is damaged; the next sweep that sees one of your jobs "
                         "replaces it",
                         folder, (guint)geteuid());
    list->now = CLAMP(json_integer_value(json_object_get(document, "taken")), 0, G_MAXUINT32);
    list->window_s =
        (int)CLAMP(json_integer_value(json_object_get(document, "window_s")), 0, G_MAXINT);
    for (gsize i = 0; i < json_array_size(workloads); i++) {
        Workload *workload = jobs_json_parse(json_array_get(workloads, i), list->now);

        if (workload)
            g_ptr_array_add(list->all, workload);
    }
    return TRUE;
}

/* A quick test, so that few lines are parsed: an id comes after a quote, and before one or _ or +.
 */
static gboolean may_name(const char *line, gsize length, char *const *names)
{
    const char *end = line + MIN(length, 128);

    for (const char *at = line; (at = memchr(at, '"', end - at));) {
        gsize digits = strspn(++at, SCAN_DIGITS);

        for (char *const *name = names; digits > 0 && *name; name++) {
            if (strspn(*name, SCAN_DIGITS) == digits && strncmp(at, *name, digits) == 0)
                return TRUE;
        }
    }
    return FALSE;
}

static void read_lines(const GString *text, char *const *names, gint64 oldest, GPtrArray *records)
{
    for (const char *line = text->str; *line; line += *line == '\n') {
        gsize length = strcspn(line, "\n");
        json_auto_t *object =
            may_name(line, length, names) ? json_loadb(line, length, 0, NULL) : NULL;
        g_autoptr(Workload) record = jobs_json_parse(object, 0);

        if (record && record->ended > oldest && names_have(names, record))
            g_ptr_array_add(records, g_steal_pointer(&record));
        line += length;
    }
}

static gboolean read_finished(const Settings *settings, GDir *months, char *const *names,
                              GPtrArray *records, GError **error)
{
    gint64 oldest = clock_now() - (gint64)settings->misc.history_days * DAY_S;

    for (const char *month = NULL; names && (month = g_dir_read_name(months));) {
        if (!publish_is_month(month))
            continue;
        g_autofree char *folder = g_build_filename(settings->jobs.publish_dir, month, NULL);
        g_autoptr(GString) text = read_own(folder, "jsonl", error);
        if (!text)
            return FALSE;
        read_lines(text, names, oldest, records);
    }
    return TRUE;
}

gboolean own_jobs_read(const Settings *settings, char *const *names, JobList *list, GError **error)
{
    const char *folder = settings->jobs.publish_dir;

    if (!mount_answers(folder, error)) {
        g_prefix_error(error, "publish_dir %s: ", folder);
        return FALSE;
    }
    g_autoptr(GDir) months = g_dir_open(folder, 0, NULL);
    if (!months)
        return error_set_errno(error, "cannot read publish_dir %s", folder);
    if (!read_running(folder, list, error) ||
        !read_finished(settings, months, names, list->records, error))
        return FALSE;
    /* A sweep writes the finished jobs first. */
    for (guint i = list->all->len; i-- > 0;) {
        Workload *workload = list->all->pdata[i];

        if (g_ptr_array_find_with_equal_func(list->records, workload, names_is_same_run, NULL))
            g_ptr_array_remove_index(list->all, i);
    }
    g_ptr_array_set_free_func(list->all, NULL);
    for (guint i = list->all->len; names && i-- > 0;) {
        Workload *workload = list->all->pdata[i];

        if (workload->state != WORKLOAD_RUNNING && names_have(names, workload))
            g_ptr_array_add(list->records, g_ptr_array_remove_index(list->all, i));
    }
    g_ptr_array_set_free_func(list->all, (GDestroyNotify)workload_free);
    names_sort_runs(list->records);
    g_autofree char *time = format_time(list->now);
    list->source = list->all->len > 0 ? g_strdup_printf("the sweep of %s; your jobs only", time)
                                      : g_strdup("the latest sweep; your jobs only");
    return TRUE;
}
