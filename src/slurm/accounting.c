/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asks slurmdbd through libslurm. The child that does so exits at once, and frees nothing of
 * libslurm's. Lists and their iterators are void pointers here, since Slurm has renamed their
 * types.
 */
#include "slurm/accounting.h"

#include <errno.h>

#include "slurm/private.h"
#include <slurm/slurmdb.h>

#include "util/error.h"
#include "util/scan.h"
#include "util/text.h"

/* Id, parent, handle, uid, state, GPUs; start, end; user, partition, hosts. */
#define RUN_TYPE "(uusuuixxayayay)"

typedef struct {
    GHashTable *nodes; /* a set of names */
    gint64 from;
    gint64 until;
} Query;

/* The number by which records name gres/gpu, or 0 if slurmdbd does not track it. */
static guint32 find_gpu_id(void *resources)
{
    void *each = slurm_list_iterator_create(resources);
    const slurmdb_tres_rec_t *resource = NULL;

    while ((resource = slurm_list_next(each))) {
        if (g_strcmp0(resource->type, "gres") == 0 && g_strcmp0(resource->name, "gpu") == 0)
            return resource->id;
    }
    return 0;
}

/* The resources are ids with counts, as in "1=16,4=2,1001=8". */
static int count_gpus(const char *resources, guint32 gpu_id)
{
    g_auto(GStrv) entries = text_split(text_or_empty(resources), ",");

    for (char **entry = entries; *entry; entry++) {
        const char *at = *entry;

        if (scan_number(&at) == (int)gpu_id && scan_literal(&at, "=")) {
            int count = scan_number(&at);

            /* Slurm's marks for "none" and "no limit" are huge numbers. */
            return count > 0 && count < G_MAXINT ? count : 0;
        }
    }
    return 0;
}

static JobState state_of(const slurmdb_job_rec_t *run)
{
    if (run->end)
        return JOB_HAS_ENDED;
    return (run->state & JOB_STATE_BASE) == JOB_SUSPENDED ? JOB_IS_SUSPENDED : JOB_IS_RUNNING;
}

static JobName name_of(const slurmdb_job_rec_t *run)
{
    if (run->array_job_id && run->array_task_id != NO_VAL)
        return (JobName){ run->array_job_id, '_', run->array_task_id };
    if (run->het_job_id)
        return (JobName){ run->het_job_id, '+', run->het_job_offset };
    return (JobName){ .id = run->jobid };
}

static GVariant *pack_run(const slurmdb_job_rec_t *run, guint32 gpu_id, GHashTable *users)
{
    JobName name = name_of(run);
    g_autofree char *handle = job_name_format(&name);
    /* A record has the name only if the user has an association. */
    const char *user = *text_or_empty(run->user) ? run->user : jobs_user_name(users, run->uid);

    return g_variant_new("(uusuuixx^ay^ay^ay)", run->jobid, name.mark ? name.id : 0, handle,
                         run->uid, state_of(run), count_gpus(run->tres_alloc_str, gpu_id),
                         (gint64)run->start, (gint64)run->end, user, text_or_empty(run->partition),
                         run->nodes);
}

static void spread_gpus(Job *job, int total)
{
    int nodes = (int)g_strv_length(job->nodes);

    job->gpus = g_new0(int, nodes + 1);
    job->weights = g_new0(double, nodes + 1);
    for (int i = 0; i < nodes; i++) {
        job->gpus[i] = MIN(total / nodes + (i < total % nodes), MAX_GPUS_ON_A_NODE);
        job->weights[i] = job->gpus[i];
    }
}

static Job *unpack_run(GVariant *packed)
{
    Job *job = g_new0(Job, 1);
    const char *user = NULL;
    const char *partition = NULL;
    const char *nodes = NULL;
    guint32 state = 0;
    int gpus = 0;

    g_variant_get(packed, "(uusuuixx^&ay^&ay^&ay)", &job->id, &job->parent, &job->handle, &job->uid,
                  &state, &gpus, &job->launched, &job->ended, &user, &partition, &nodes);
    job->state = state;
    job->started = job->launched;
    job->user = text_clean(user, MAX_NAME);
    job->partition = jobs_clean_name(partition);
    job->nodes = jobs_expand_nodes(nodes);
    spread_gpus(job, gpus);
    return job;
}

/* slurmdbd also gives the runs that were only waiting in the window. */
static gboolean is_wanted(const slurmdb_job_rec_t *run, const Query *query)
{
    if (!run->start || run->start > query->until || (run->end && run->end < query->from))
        return FALSE;
    g_auto(GStrv) nodes = hostlist_expand(run->nodes, NULL);
    for (char **node = nodes; node && *node; node++) {
        if (g_hash_table_contains(query->nodes, *node))
            return TRUE;
    }
    return FALSE;
}

/*
 * This asks for the runs on all nodes. With used_nodes, slurmdbd would leave out a run that began
 * before the cluster's list of nodes last changed.
 */
static void *fetch_window(void *connection, const Query *query)
{
    slurmdb_job_cond_t condition = {
        .cluster_list = slurm_list_create(NULL),
        .db_flags = SLURMDB_JOB_FLAG_NOTSET, /* 0 would ask for jobs without flags */
        .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC,
        .nodes_min = 1, /* no pending jobs */
        .nodes_max = G_MAXINT32,
        .usage_start = (time_t)MAX(query->from, 1), /* 0 would mean midnight */
        .usage_end = (time_t)query->until + 1,
    };

    slurm_list_append(condition.cluster_list, slurm_conf.cluster_name);
    return slurmdb_jobs_get(connection, &condition);
}

static GVariant *pack_runs(void *runs, guint32 gpu_id, const Query *query)
{
    g_autoptr(GHashTable) users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *each = slurm_list_iterator_create(runs);
    const slurmdb_job_rec_t *run = NULL;
    GVariantBuilder packed;

    g_variant_builder_init(&packed, G_VARIANT_TYPE("a" RUN_TYPE));
    while ((run = slurm_list_next(each))) {
        if (is_wanted(run, query))
            g_variant_builder_add_value(&packed, pack_run(run, gpu_id, users));
    }
    return g_variant_builder_end(&packed);
}

/* The answer is the runs, or FALSE where there is no slurmdbd. */
static GVariant *fetch_runs(gconstpointer query, GError **error)
{
    slurmdb_tres_cond_t all = { .count = NO_VAL };

    if (!&slurm_conf)
        return error_set_null(error, "this libslurm does not tell whether there is one");
    if (!g_str_has_suffix(text_or_empty(slurm_conf.accounting_storage_type), "slurmdbd"))
        return g_variant_new_boolean(FALSE);
    void *connection = slurmdb_connection_get(NULL);
    void *resources = connection ? slurmdb_tres_get(connection, &all) : NULL;
    void *runs = resources ? fetch_window(connection, query) : NULL;
    if (!runs)
        return controller_fail(error);
    slurmdb_connection_close(&connection);
    return pack_runs(runs, find_gpu_id(resources), query);
}

GPtrArray *accounting_load_jobs(GHashTable *nodes, gint64 from, gint64 until, gint64 deadline_ms,
                                GError **error)
{
    g_return_val_if_fail(nodes, NULL);
    g_autoptr(GVariant) answer =
        controller_call(fetch_runs, &(Query){ nodes, from, until }, deadline_ms, error);

    if (!answer) {
        g_prefix_error(error, "cannot read the jobs from slurmdbd: ");
        return NULL;
    }
    return g_variant_is_container(answer) ? jobs_unpack(answer, unpack_run) : NULL;
}
