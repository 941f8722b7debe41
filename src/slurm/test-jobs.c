/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Submits, lists and cancels the jobs of load tests. A child process makes each call. */
#include "slurm/test-jobs.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "slurm/private.h"
#include "util/child.h"
#include "util/error.h"
#include "util/text.h"

/* Id, uid, state, when it was submitted; user, node, comment. */
#define TEST_TYPE "(uuuxayayay)"
/* Id, nodes, is next, eligible; partitions, required, planned, excluded, features, GRES. */
#define WAITING_TYPE "(uubxayayayayayay)"

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
#define GPUS_FORMAT "gres/gpu:%d"
#else
#define GPUS_FORMAT "gres:gpu:%d"
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define SUBMITTED_ID(response) ((response)->step_id.job_id)
#else
#define SUBMITTED_ID(response) ((response)->job_id)
#endif

#define JOB_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The most that sbatch takes. It leaves a priority of 1, and 0 would hold the job. */
#define LARGEST_NICE 2147483645U

static GVariant *look_up_user(gconstpointer name, GError **error)
{
    const struct passwd *user = getpwnam(name);

    if (!user)
        return error_set_null(error, "this machine has no such user");
    return g_variant_new_uint32(user->pw_uid);
}

gint64 test_jobs_find_user(const char *user, gint64 deadline_ms, GError **error)
{
    g_return_val_if_fail(user, -1);
    g_autoptr(GVariant) answer = child_call(look_up_user, user, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "[testing] user %s: ", user);
        return -1;
    }
    return g_variant_get_uint32(answer);
}

/* Slurm takes a job's user from the credential of whoever submits it. */
static const struct passwd *become(guint32 uid, GError **error)
{
    const struct passwd *user = getpwuid(uid);

    if (!user)
        return error_set_null(error, "this machine has no user %u", uid);
    if (uid != geteuid() && (initgroups(user->pw_name, user->pw_gid) < 0 ||
                             setgid(user->pw_gid) < 0 || setuid(uid) < 0)) {
        error_set_errno(error, "only root may submit it as user %s", user->pw_name);
        return NULL;
    }
    return user;
}

static void describe_job(const TestJobRequest *request, job_desc_msg_t *job)
{
    slurm_init_job_desc_msg(job);
    job->name = (char *)TEST_JOB_NAME;
    job->comment = (char *)request->comment;
    job->script = (char *)request->script;
    job->account = (char *)request->account;
    job->qos = (char *)request->qos;
    job->user_id = getuid();
    job->group_id = getgid();
    job->work_dir = (char *)"/";
    job->std_in = job->std_out = job->std_err = (char *)"/dev/null";

    job->req_nodes = request->node->name;
    job->min_nodes = job->max_nodes = 1;
    job->shared = JOB_SHARED_NONE;
    job->pn_min_memory = 0; /* all of it */
    job->nice = NICE_OFFSET + LARGEST_NICE;
    job->requeue = 0;
    job->time_limit = ((guint32)request->limit_s + 59) / 60;
    job->deadline = time(NULL) + (time_t)job->time_limit * 60 + request->wait_s;
}

static GVariant *submit(gconstpointer data, GError **error)
{
    const TestJobRequest *request = data;
    const struct passwd *user = become(request->uid, error);
    submit_response_msg_t *response = NULL;
    job_desc_msg_t job;

    if (!user)
        return NULL;
    g_autofree char *gpus = g_strdup_printf(GPUS_FORMAT, request->node->gpus);
    g_autofree char *name = g_strconcat("USER=", user->pw_name, NULL);
    g_autofree char *home = g_strconcat("HOME=", user->pw_dir, NULL);
    char *environment[] = { (char *)JOB_PATH, name, home, NULL };
    char *chosen[] = { (char *)request->partition, NULL };
    char **partition = request->partition ? chosen : request->node->partitions;

    describe_job(request, &job);
    job.tres_per_node = gpus;
    job.environment = environment;
    job.env_size = G_N_ELEMENTS(environment) - 1;
    if (!*partition)
        return error_set_null(error, "the node is in no partition");
    for (; *partition; partition++) {
        g_clear_error(error);
        job.partition = *partition;
        if (slurm_submit_batch_job(&job, &response) == SLURM_SUCCESS)
            return g_variant_new_uint32(SUBMITTED_ID(response));
        controller_fail(error);
        /* Slurm may have the job all the same. */
        if (error_code(*error) == CHECKER_ERROR_TIMEOUT)
            break;
    }
    return NULL;
}

guint32 test_jobs_submit(const TestJobRequest *request, gint64 deadline_ms, GError **error)
{
    g_return_val_if_fail(request && request->node && request->script, 0);
    g_autoptr(GVariant) answer = controller_call(submit, request, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "cannot submit its job: ");
        return 0;
    }
    return g_variant_get_uint32(answer);
}

static GVariant *cancel(gconstpointer id, GError **error)
{
    if (slurm_kill_job2(id, SIGKILL, 0, NULL) != SLURM_SUCCESS && errno != ESLURM_ALREADY_DONE &&
        errno != ESLURM_INVALID_JOB_ID)
        return controller_fail(error);
    return g_variant_new("()");
}

gboolean test_jobs_cancel(guint32 id, gint64 deadline_ms, GError **error)
{
    g_autofree char *target = g_strdup_printf("%u", id);
    g_autoptr(GVariant) answer = controller_call(cancel, target, deadline_ms, error);

    if (!answer)
        g_prefix_error(error, "cannot cancel job %u: ", id);
    return answer != NULL;
}

static TestJobState state_of(const slurm_job_info_t *info)
{
    guint32 base = info->job_state & JOB_STATE_BASE;

    if (base == JOB_CANCELLED || base == JOB_PREEMPTED)
        return TEST_JOB_CANCELLED;
    if (info->job_state & JOB_COMPLETING)
        return TEST_JOB_COMPLETING;
    if (base == JOB_DEADLINE)
        return TEST_JOB_EXPIRED;
    if (base == JOB_PENDING)
        return TEST_JOB_PENDING;
    if (base == JOB_RUNNING)
        return TEST_JOB_RUNNING;
    return base == JOB_SUSPENDED ? TEST_JOB_SUSPENDED : TEST_JOB_ENDED;
}

static GVariant *pack_test(const slurm_job_info_t *info, const char *user)
{
    return g_variant_new("(uuux^ay^ay^ay)", info->job_id, info->user_id, state_of(info),
                         (gint64)info->submit_time, user, text_or_empty(info->req_nodes),
                         text_or_empty(info->comment));
}

static gboolean waits_for_nodes(const slurm_job_info_t *info)
{
    guint32 reason = info->state_reason;

    return (info->job_state & JOB_STATE_BASE) == JOB_PENDING && info->priority > 0 &&
           (reason == WAIT_NO_REASON || reason == WAIT_PRIORITY || reason == WAIT_RESOURCES ||
            reason == WAIT_NODE_NOT_AVAIL);
}

static GVariant *pack_waiting(const slurm_job_info_t *info)
{
    g_autofree char *gres =
        g_strjoin(",", text_or_empty(info->tres_per_job), text_or_empty(info->tres_per_node),
                  text_or_empty(info->tres_per_task), NULL);

    /* No test runs in a reservation, so a job in one waits for none of the tests' nodes. */
    return g_variant_new("(uubx^ay^ay^ay^ay^ay^ay)", info->job_id, info->num_nodes,
                         info->state_reason == WAIT_RESOURCES,
                         (gint64)MAX(info->eligible_time, info->submit_time),
                         info->resv_name ? "" : text_or_empty(info->partition),
                         text_or_empty(info->req_nodes), text_or_empty(info->sched_nodes),
                         text_or_empty(info->exc_nodes), text_or_empty(info->features), gres);
}

static GVariant *fetch_queue(G_GNUC_UNUSED gconstpointer data, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    job_info_msg_t *jobs = NULL;
    GVariantBuilder tests;
    GVariantBuilder waiting;

    if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return controller_fail(error);
    g_variant_builder_init(&tests, G_VARIANT_TYPE("a" TEST_TYPE));
    g_variant_builder_init(&waiting, G_VARIANT_TYPE("a" WAITING_TYPE));
    for (guint32 i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *info = &jobs->job_array[i];

        if (g_strcmp0(info->name, TEST_JOB_NAME) == 0)
            g_variant_builder_add_value(&tests,
                                        pack_test(info, jobs_user_name(names, info->user_id)));
        else if (waits_for_nodes(info))
            g_variant_builder_add_value(&waiting, pack_waiting(info));
    }
    return g_variant_new("(a" TEST_TYPE "a" WAITING_TYPE ")", &tests, &waiting);
}

static TestJob *unpack_test(GVariant *packed)
{
    TestJob *job = g_new0(TestJob, 1);
    guint32 state = 0;

    g_variant_get(packed, "(uuux^ay^ay^ay)", &job->id, &job->uid, &state, &job->submitted,
                  &job->user, &job->node, &job->comment);
    job->state = state;
    return job;
}

static WaitingJob *unpack_waiting(GVariant *packed)
{
    WaitingJob *job = g_new0(WaitingJob, 1);
    const char *lists[4] = { NULL };
    guint32 nodes = 0;

    g_variant_get(packed, "(uubx^&ay^&ay^&ay^&ay^ay^ay)", &job->id, &nodes, &job->is_next,
                  &job->eligible, &lists[0], &lists[1], &lists[2], &lists[3], &job->features,
                  &job->gres);
    g_auto(GStrv) required = jobs_expand_nodes(lists[1]);
    g_autofree char *named = g_strjoin(",", lists[1], lists[2], NULL);
    job->partitions = text_split(lists[0], ",");
    job->named = jobs_expand_nodes(named);
    job->needs_others = !*required || nodes > g_strv_length(required);
    job->excluded = jobs_expand_nodes(lists[3]);
    return job;
}

JobQueue *test_jobs_load(gint64 deadline_ms, GError **error)
{
    g_autoptr(GVariant) answer = controller_call(fetch_queue, NULL, deadline_ms, error);
    g_autoptr(GVariantIter) tests = NULL;
    g_autoptr(GVariantIter) waiting = NULL;
    GVariant *packed = NULL;

    if (!answer) {
        g_prefix_error(error, "cannot read the queue from Slurm: ");
        return NULL;
    }
    JobQueue *queue = job_queue_new();
    g_variant_get(answer, "(a" TEST_TYPE "a" WAITING_TYPE ")", &tests, &waiting);
    while (g_variant_iter_loop(tests, "@" TEST_TYPE, &packed))
        g_ptr_array_add(queue->tests, unpack_test(packed));
    while (g_variant_iter_loop(waiting, "@" WAITING_TYPE, &packed))
        g_ptr_array_add(queue->waiting, unpack_waiting(packed));
    return queue;
}
