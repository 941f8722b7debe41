/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Only Slurm knows for certain where a job can run. In any doubt, a job waits for the node. */
#include "model/job-queue.h"

#include <string.h>

#include "util/text.h"

gboolean job_is_load_test(const Job *job, const Settings *settings)
{
    /* For an ordinary user who asks about jobs, the default of the first is that user. */
    return g_strcmp0(job->name, TEST_JOB_NAME) == 0 &&
           (g_strcmp0(job->user, settings->testing.user) == 0 ||
            g_strcmp0(job->user, settings->ssh.user) == 0);
}

static void test_job_free(gpointer data)
{
    TestJob *job = data;

    g_free(job->user);
    g_free(job->node);
    g_free(job->comment);
    g_free(job);
}

static void waiting_job_free(gpointer data)
{
    WaitingJob *job = data;

    g_strfreev(job->partitions);
    g_strfreev(job->named);
    g_strfreev(job->excluded);
    g_free(job->features);
    g_free(job->gres);
    g_free(job);
}

JobQueue *job_queue_new(void)
{
    JobQueue *queue = g_new(JobQueue, 1);

    queue->tests = g_ptr_array_new_with_free_func(test_job_free);
    queue->waiting = g_ptr_array_new_with_free_func(waiting_job_free);
    return queue;
}

void job_queue_free(JobQueue *queue)
{
    if (!queue)
        return;
    g_ptr_array_unref(queue->tests);
    g_ptr_array_unref(queue->waiting);
    g_free(queue);
}

static gboolean has(char **list, const char *word)
{
    return text_index((const char **)list, word) >= 0;
}

static guint count_shared(char **words, char **list)
{
    guint count = 0;

    for (; *words; words++)
        count += has(list, *words);
    return count;
}

/* This knows "a&b" and "a|b", and no mixture, count or bracket. */
static gboolean lacks_features(const Node *node, const char *wanted)
{
    g_auto(GStrv) words = text_split(wanted, "&,|");
    gboolean needs_all = !strchr(wanted, '|');

    if (strpbrk(wanted, "*[(") || (!needs_all && strpbrk(wanted, "&,")))
        return FALSE;
    return count_shared(words, node->features) < (needs_all ? g_strv_length(words) : 1);
}

/* A request is spelled like gres/gpu:a100:2, gres:gpu:2 or gres/gpu:a100=2. */
static gboolean lacks_gpu_type(const Node *node, const char *requests)
{
    g_auto(GStrv) each = text_split(requests, ",");
    g_auto(GStrv) types = text_split(node->gres_types, ",:");

    for (char **request = each; *request; request++) {
        g_auto(GStrv) words = text_split(*request, ":/=");
        int at = text_index((const char **)words, "gpu");
        const char *type = at < 0 ? NULL : words[at + 1];

        if (type && type[strspn(type, G_CSET_DIGITS)] && !has(types, type))
            return TRUE;
    }
    return FALSE;
}

static gboolean could_use(const WaitingJob *job, const Node *node)
{
    return job->needs_others && count_shared(job->partitions, node->partitions) > 0 &&
           !has(job->excluded, node->name) && !lacks_features(node, job->features) &&
           !lacks_gpu_type(node, job->gres);
}

const WaitingJob *job_queue_find_waiting(const JobQueue *queue, const Node *node, gint64 since)
{
    g_return_val_if_fail(queue && node, NULL);
    FOR_EACH (const WaitingJob, job, queue->waiting) {
        if (has(job->named, node->name) ||
            ((job->eligible >= since || job->is_next) && could_use(job, node)))
            return job;
    }
    return NULL;
}
