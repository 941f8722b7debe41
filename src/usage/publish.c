/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes each user's jobs to publish_dir, where that user can read them with no store and no SSH.
 *
 * UID.json has the jobs that are running, and each sweep replaces it. A job that has finished is
 * appended once to YYYY-MM/UID.jsonl, so that a sweep's work does not grow with the history.
 * The file system is shared and may hang, so a child process writes.
 */
#include "usage/private.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "util/child.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/fd.h"
#include "util/log.h"
#include "util/text.h"
#include "util/user-file.h"

/* When publish_dir is first set, the older jobs follow over some sweeps, the latest first. */
enum { MOST_FINISHED = 2000, WRITE_LIMIT_S = 120 };

#define JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(6))

typedef struct {
    const Settings *settings;
    const GPtrArray *present;  /* Workload, in any state */
    const GPtrArray *paused;   /* the records of those that are suspended */
    const GPtrArray *finished; /* records */
    gint64 now;
} Edition;

/* The child's work so far. */
typedef struct {
    const Edition *edition;
    int folder;
    gboolean is_private;
    char *failure; /* the first */
} Writer;

static char *month_of(gint64 time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(CLAMP(time, 0, G_MAXUINT32));

    return g_date_time_format(date, "%Y-%m");
}

/* Most names there are of users' files, which need no regular expression. */
gboolean publish_is_month(const char *name)
{
    return !g_str_has_suffix(name, ".json") &&
           g_regex_match_simple("^[0-9]{4}-[0-9]{2}\\z", name, G_REGEX_RAW, 0);
}

static void note_failure(Writer *writer, const char *name)
{
    if (!writer->failure)
        writer->failure = g_strdup_printf("cannot write %s: %s", name, g_strerror(errno));
}

static int append_text(const char *bytes, gsize size, void *text)
{
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

static void append_json(GString *text, const Workload *workload)
{
    json_auto_t *object = jobs_json_workload(workload);

    json_dump_callback(object, append_text, text, JSON_FLAGS);
}

static GString *text_for(GHashTable *texts, char *name)
{
    GString *text = g_hash_table_lookup(texts, name);

    if (text) {
        g_free(name);
        return text;
    }
    text = g_string_new(NULL);
    g_hash_table_insert(texts, name, text);
    return text;
}

static void text_free(gpointer text)
{
    g_string_free(text, TRUE);
}

static void add_running(GHashTable *texts, const GPtrArray *workloads, WorkloadState wanted)
{
    FOR_EACH (const Workload, workload, workloads) {
        if (workload->uid < 0)
            continue;
        GString *text = text_for(texts, g_strdup_printf("%u.json", (guint)workload->uid));
        if (workload->state != wanted)
            continue;
        g_string_append(text, text->len > 0 ? ",\n" : "\n");
        append_json(text, workload);
    }
}

/* A user whose last job has finished gets an empty list. */
static void write_running(Writer *writer)
{
    const Edition *edition = writer->edition;
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_free);
    g_autofree char *head = g_strdup_printf("{\"version\":1,\"taken\":%" G_GINT64_FORMAT
                                            ",\"window_s\":%d,\"workloads\":[",
                                            edition->now, edition->settings->idle.window_s);
    GHashTableIter iter;
    gpointer name = NULL;
    gpointer text = NULL;

    add_running(texts, edition->present, WORKLOAD_RUNNING);
    add_running(texts, edition->paused, WORKLOAD_SUSPENDED);
    add_running(texts, edition->finished, WORKLOAD_RUNNING);
    g_hash_table_iter_init(&iter, texts);
    while (g_hash_table_iter_next(&iter, &name, &text)) {
        g_string_append(g_string_prepend(text, head), "]}\n");
        if (!user_file_replace(writer->folder, name, g_ascii_strtoull(name, NULL, 10), text,
                               &writer->is_private))
            note_failure(writer, name);
    }
}

/* If others may write in publish_dir, a folder that one of them has made is not used. */
static int open_month(int folder, const char *month)
{
    gboolean is_new = mkdirat(folder, month, 0755) == 0;
    int fd = openat(folder, month, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat outer;
    struct stat inner;

    if (fd < 0 || (is_new ? fchmod(fd, 0755) == 0
                          : fstat(folder, &outer) == 0 && fstat(fd, &inner) == 0 &&
                                (inner.st_uid == geteuid() || inner.st_uid == outer.st_uid ||
                                 !(outer.st_mode & S_IWOTH))))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

static char *finished_path(const Workload *record)
{
    g_autofree char *month = month_of(record->ended);

    return g_strdup_printf("%s/%u.jsonl", month, (guint)record->uid);
}

/* Gives the paths that could not be written. Each record starts a line, whatever the last write
 * left. */
static GVariant *write_finished(Writer *writer)
{
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, text_free);
    GVariantBuilder failed;
    GHashTableIter iter;
    gpointer path = NULL;
    gpointer text = NULL;

    FOR_EACH (const Workload, record, writer->edition->finished) {
        if (record->uid >= 0)
            append_json(g_string_append_c(text_for(texts, finished_path(record)), '\n'), record);
    }
    g_variant_builder_init(&failed, G_VARIANT_TYPE_STRING_ARRAY);
    g_hash_table_iter_init(&iter, texts);
    while (g_hash_table_iter_next(&iter, &path, &text)) {
        g_auto(GStrv) parts = g_strsplit(path, "/", 2);
        g_auto(Fd) month = open_month(writer->folder, parts[0]);

        if (month >= 0 && user_file_append(month, parts[1], g_ascii_strtoull(parts[1], NULL, 10),
                                           text, &writer->is_private))
            continue;
        note_failure(writer, path);
        g_variant_builder_add(&failed, "s", path);
    }
    return g_variant_builder_end(&failed);
}

static void remove_month(int folder, const char *month)
{
    int fd = open_month(folder, month);
    DIR *files = fd < 0 ? NULL : fdopendir(fd);

    if (!files)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(files));) {
        if (g_regex_match_simple("^[0-9]+\\.jsonl\\z", entry->d_name, G_REGEX_RAW, 0))
            unlinkat(fd, entry->d_name, 0);
    }
    closedir(files);
    unlinkat(folder, month, AT_REMOVEDIR);
}

static void remove_old_months(const Writer *writer)
{
    const Settings *settings = writer->edition->settings;
    g_autofree char *oldest =
        month_of(writer->edition->now - (gint64)settings->misc.history_days * DAY_S);
    g_autoptr(GDir) names = g_dir_open(settings->jobs.publish_dir, 0, NULL);

    for (const char *name = NULL; names && (name = g_dir_read_name(names));) {
        if (g_strcmp0(name, oldest) < 0 && publish_is_month(name))
            remove_month(writer->folder, name);
    }
}

/* Gives the first failure or "", whether the files are private, and the paths that failed. */
static GVariant *write_edition(gconstpointer data, GError **error)
{
    const Edition *edition = data;
    const char *path = edition->settings->jobs.publish_dir;

    umask(022);
    g_auto(Fd) folder = mkdir(path, 0755) == 0 || errno == EEXIST
                            ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                            : -1;
    Writer writer = { edition, folder, TRUE, NULL };
    if (folder < 0) {
        error_set_errno(error, "cannot use it");
        return NULL;
    }
    GVariant *failed = write_finished(&writer);
    write_running(&writer);
    remove_old_months(&writer);
    g_autofree char *failure = writer.failure;
    return g_variant_new("(^ayb@as)", text_or_empty(failure), writer.is_private, failed);
}

static GPtrArray *load_paused(StoreHandle *store, const GPtrArray *present)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    GPtrArray *paused = workload_array_new();

    FOR_EACH (const Workload, workload, present) {
        if (workload->state == WORKLOAD_SUSPENDED)
            g_ptr_array_add(ids, workload->handle);
    }
    g_ptr_array_add(ids, NULL);
    names_load_records(store, (char **)ids->pdata, FALSE, present, paused);
    return paused;
}

static void take_answer(const char *path, StoreHandle *store, GPtrArray *finished, GVariant *answer)
{
    g_autofree const char **failed = NULL;
    g_autoptr(GError) error = NULL;
    const char *failure = NULL;
    gboolean is_private = FALSE;

    g_variant_get(answer, "(^&ayb^a&s)", &failure, &is_private, &failed);
    if (*failure)
        log_failure("publish_dir %s: %s", path, failure);
    if (!is_private)
        log_fault("publish_dir %s: every user can read the files, since this file system allows "
                  "neither a change of owner nor an ACL",
                  path);
    for (guint i = finished->len; *failed && i-- > 0;) {
        g_autofree char *own = finished_path(finished->pdata[i]);

        if (g_strv_contains(failed, own))
            g_ptr_array_remove_index(finished, i);
    }
    if (finished->len > 0 && store_handle_can_write(store) &&
        !store_mark_published(store->store, finished, &error))
        store_handle_fail(store, error);
}

void publish_jobs(const Settings *settings, StoreHandle *store, const GPtrArray *present,
                  gint64 now, gint64 deadline_ms)
{
    const char *path = settings->jobs.publish_dir;
    g_autoptr(GError) error = NULL;

    if (!path || !store_handle_can_write(store))
        return;
    g_autoptr(GPtrArray) finished = store_load_unpublished(store->store, MOST_FINISHED, &error);
    if (!finished) {
        store_handle_fail(store, error);
        return;
    }
    FOR_EACH (Workload, record, finished)
        record->advice = account_advise(record);
    g_autoptr(GPtrArray) paused = load_paused(store, present);
    g_autoptr(GVariant) answer =
        child_call(write_edition, &(Edition){ settings, present, paused, finished, now },
                   clock_within_s(WRITE_LIMIT_S, deadline_ms), &error);
    if (answer)
        take_answer(path, store, finished, answer);
    else
        log_failure("publish_dir %s: %s", path, error->message);
}
