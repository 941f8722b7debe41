/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes of a test command, the tests that each is still to get, and the lines of progress. */
#include "sweep/test-session.h"

#include <stdio.h>

#include "util/clock.h"
#include "util/text.h"

static void subject_free(gpointer data)
{
    Subject *subject = data;

    g_queue_clear(&subject->tests);
    g_ptr_array_unref(subject->tokens);
    g_free(subject);
}

void session_clear(Session *session)
{
    store_handle_clear(&session->store);
    g_clear_pointer(&session->results, g_ptr_array_unref);
    g_clear_pointer(&session->subjects, g_hash_table_unref);
}

Subject *session_subject(const Session *session, const Case *c)
{
    return g_hash_table_lookup(session->subjects, c->node->name);
}

static void add_subject(Session *session, guint place)
{
    Case *c = session->results->pdata[place];
    Subject *subject = g_new0(Subject, 1);

    subject->place = place;
    subject->tokens = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_insert(session->subjects, g_strdup(c->node->name), subject);
    FOR_EACH (LoadTest, test, session->site->settings->tests) {
        if ((!session->options->test || test == session->options->test) &&
            loadtest_applies(session->site, test, c->node))
            g_queue_push_tail(&subject->tests, test);
    }
    if (!c->skipped)
        c->skipped = g_strdup(select_why_no_probe(c->node));
    if (!c->skipped && subject->tests.length == 0)
        c->skipped = g_strdup("no test applies to it");
    subject->is_done = c->skipped != NULL;
}

gboolean session_select(Session *session, const char *list, GError **error)
{
    g_autoptr(Cluster) cluster =
        cluster_new(session->site->settings->misc.slurm_timeout_s, CLOCK_NEVER);

    if (!cluster_load(cluster, error))
        return FALSE;
    session->results = select_named(cluster, list, -1, error);
    if (!session->results)
        return FALSE;
    session->subjects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, subject_free);
    for (guint i = 0; i < session->results->len; i++)
        add_subject(session, i);
    return TRUE;
}

gboolean session_owns_run(const Subject *subject, const TestRun *run)
{
    return run && g_ptr_array_find_with_equal_func(subject->tokens, run->token, g_str_equal, NULL);
}

GPtrArray *session_list_pending(const Session *session)
{
    GPtrArray *pending = g_ptr_array_new();

    FOR_EACH (Case, c, session->results) {
        if (!session_subject(session, c)->is_done)
            g_ptr_array_add(pending, c);
    }
    return pending;
}

gboolean session_may_wait(const Case *c)
{
    const TestRun *run = test_runs_find_running(c->history->runs);

    return run && !loadtest_is_late(run, clock_now());
}

void session_tell(const Session *session, const TestRun *run)
{
    g_autofree char *limit = format_span(run->limit_s);
    g_autofree char *node = text_clean(run->node, G_MAXSIZE);
    gboolean own = session_owns_run(g_hash_table_lookup(session->subjects, run->node), run);

    (void)fprintf(stderr, "%s%s: %stest %s", session->options->has_terminal ? "\033[K" : "", node,
                  own ? "" : "an earlier ", run->test);
    if (run->result != RUN_RUNNING)
        (void)fprintf(stderr, ": %s\n", run_result_names[run->result]);
    else if (run->uid >= 0)
        (void)fprintf(stderr, " runs as job %u, for up to %s\n", run->job, limit);
    else
        (void)fprintf(stderr, " runs, for up to %s\n", limit);
}

/* The cursor goes back to the line's start, so that whatever is printed next covers it. */
void session_show_wait(const Session *session, guint pending)
{
    g_autofree char *span = format_span((clock_ms() - session->started_ms) / 1000);

    if (session->options->has_terminal)
        (void)fprintf(stderr, "\033[K%u of %u nodes done after %s\r",
                      session->results->len - pending, session->results->len, span);
}
