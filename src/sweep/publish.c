/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/publish.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/metrics.h"
#include "report/overview.h"
#include "sweep/persist.h"
#include "usage/idle.h"
#include "util/clock.h"
#include "util/error.h"

static gboolean write_all(int fd, const GString *text)
{
    for (gsize done = 0; done < text->len;) {
        ssize_t written = write(fd, text->str + done, text->len - done);

        if (written < 0)
            return FALSE;
        done += (gsize)written;
    }
    return TRUE;
}

/* g_file_set_contents() takes no mode before GLib 2.66, and would replace /dev/null. */
gboolean publish_file(const char *path, const GString *text, gboolean for_all, GError **error)
{
    /* The collector reads only names that end in .prom. */
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    gboolean done = FALSE;
    struct stat info;
    int fd = -1;

    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(error, "cannot replace %s: it is not a regular file", path);
    fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", path);
    done = (!for_all || fchmod(fd, 0644) == 0) && write_all(fd, text) && fsync(fd) == 0 &&
           rename(draft, path) == 0;
    if (!done) {
        error_set_errno(error, "cannot write %s", path);
        unlink(draft);
    }
    close(fd);
    return done;
}

static void save_picture(Run *run, const Ending *ending)
{
    g_autoptr(Picture) picture = picture_new();
    g_autoptr(GError) error = NULL;

    picture->tried = clock_now();
    if (ending->failure)
        picture->failure = g_strdup(ending->failure->message);
    else
        picture_add_cases(picture, run->cases, ending->taken);
    if (ending->workloads) {
        for (guint i = 0; i < ending->workloads->len; i++)
            idle_judge(ending->workloads->pdata[i], &run->settings->idle, ending->taken);
        picture_add_workloads(picture, ending->workloads);
    }
    if (!store_save_picture(run->store, picture, !ending->node, &error))
        memory_lose(run, error);
}

/* The old file knows it even when the store has failed. */
static gint64 recall_last_complete(const char *path, Store *store, const char *node)
{
    g_autofree char *old = NULL;

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &old, NULL, NULL) &&
        metrics_parse_last_complete(old) > 0)
        return metrics_parse_last_complete(old);
    return store ? store_last_complete(store, node, NULL) : 0;
}

/* Nothing would ever end an alert about an incident that is not followed. */
static GPtrArray *load_incidents(Store *store, const char *node)
{
    GPtrArray *incidents = store_open_incidents(store, NULL);

    for (guint i = incidents ? incidents->len : 0; i-- > 0;) {
        const Incident *incident = incidents->pdata[i];

        if (!incident_is_followed(incident) || (node && !g_str_equal(node, incident->node)))
            g_ptr_array_remove_index(incidents, i);
    }
    return incidents;
}

static void write_metrics(Run *run, const Ending *ending, const char *path)
{
    /* A run that never opened the store, or could not write to it, may still read it. */
    g_autoptr(Store) spare =
        run->store ? NULL : store_open(run->settings->misc.state_dir, STORE_READ, NULL);
    Store *store = run->store ? run->store : spare;
    g_autoptr(GPtrArray) incidents = store ? load_incidents(store, ending->node) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gint64 complete =
        ending->failure ? recall_last_complete(path, store, ending->node) : ending->taken;
    Metrics metrics = {
        .ended = clock_now(),
        .duration_s = (double)(clock_ms() - ending->started_ms) / 1000,
        .succeeded = !run->failed,
        .last_complete = MAX(complete, 0),
        .undelivered = store ? store_count_outbox(store, NULL) : -1,
        .cases = ending->taken ? run->cases : NULL,
        .incidents = incidents,
    };

    metrics_render(&metrics, out);
    if (!publish_file(path, out, TRUE, &error)) {
        g_prefix_error(&error, "metrics_file: ");
        run_fail(run, error);
    }
}

void publish_run(Run *run, const Ending *ending)
{
    if (run->read_only)
        return;
    if (run->store)
        save_picture(run, ending);
    if (run->settings->report.metrics_file)
        write_metrics(run, ending, run->settings->report.metrics_file);
}
