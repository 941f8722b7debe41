/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps of "jobs": list the workloads, probe their nodes, bring their records up to date, and
 * mail the owners. run_for_slurm() reads as that list, and so does its twin in pod-jobs.c.
 */
#include "usage/private.h"

#include <errno.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/log.h"

/* Slurm's jobs */

static GHashTable *list_nodes(const GPtrArray *workloads)
{
    GHashTable *nodes = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (const Workload, workload, workloads) {
        FOR_EACH (const Holding, holding, workload->holdings)
            g_hash_table_add(nodes, holding->node);
    }
    return nodes;
}

/* Spells each name of NODELIST as Slurm does. */
static gboolean find_nodes(JobsRun *run, Cluster *cluster, GError **error)
{
    g_autoptr(GPtrArray) cases =
        cluster_load(cluster, error) ? select_named(cluster, run->options->nodes, -1, error) : NULL;

    if (!cases)
        return FALSE;
    g_hash_table_remove_all(run->nodes);
    FOR_EACH (const Case, c, cases)
        g_hash_table_add(run->nodes, g_strdup(c->node->name));
    return TRUE;
}

/* The selected jobs, and the others on their nodes, which tell whose each GPU is. */
static GPtrArray *add_neighbours(const JobList *list)
{
    g_autoptr(GHashTable) nodes = list_nodes(list->running);
    GPtrArray *workloads = g_ptr_array_new();

    FOR_EACH (Workload, workload, list->all) {
        if (workload->state == WORKLOAD_RUNNING && jobs_is_on_nodes(workload, nodes))
            g_ptr_array_add(workloads, workload);
    }
    return workloads;
}

/* Adds a case for each configured node that a workload runs on, whatever its state. */
static gboolean add_nodes(const Site *site, Cluster *cluster, const GPtrArray *workloads,
                          GPtrArray *cases, GError **error)
{
    g_autoptr(GHashTable) used = list_nodes(workloads);
    g_autoptr(GPtrArray) nodes =
        cluster_load(cluster, error) ? select_scope(site, cluster, NULL, error) : NULL;

    if (!nodes)
        return FALSE;
    FOR_EACH (const Node, node, nodes) {
        if (g_hash_table_contains(used, node->name))
            case_array_add(cases, node_copy(node));
    }
    return TRUE;
}

/* A user who cannot read the store does without the sweep's keys and passwords too. */
static gboolean is_closed_to_user(const JobsRun *run, const char *secret_file)
{
    return run->store->mode == STORE_READ && run->store->failure && secret_file &&
           access(secret_file, R_OK) < 0 && errno == EACCES;
}

/* The probes show what is on the GPUs now, and whether they are healthy. */
static GPtrArray *probe_nodes(const JobsRun *run, Cluster *cluster, const GPtrArray *workloads)
{
    ExamineOptions examine = { .parts = PROBE_HEALTH | PROBE_CPU,
                               .show_progress = run->options->show_progress };
    GPtrArray *cases = case_array_new();
    g_autoptr(GError) error = NULL;

    if (run->options->no_probe || workloads->len == 0 ||
        is_closed_to_user(run, run->site->settings->ssh.keyfile))
        return cases;
    if (!add_nodes(run->site, cluster, workloads, cases, &error)) {
        log_failure("%s", error->message);
        return cases;
    }
    check_load_history(run->site->settings, run->store, cases);
    if (!examine_cases(run->site, cluster, &examine, cases, &error) ||
        !examine_reached_any(cases, &error)) {
        log_failure("%s", error->message);
        return cases;
    }
    FOR_EACH (const Case, c, cases) {
        if (c->verdict->result == RESULT_UNKNOWN)
            log_problem("%s: %s", c->node->name, c->verdict->unknown);
    }
    return cases;
}

/* The first probes may have taken minutes, so those that a cancellation rests on are repeated. */
static void cancel_warned(const JobsRun *run, Mailing *mailing, Cluster *cluster,
                          const GPtrArray *neighbours)
{
    g_autoptr(GPtrArray) picked = cancel_pick(run->list->running, run->list->now);

    if (picked->len == 0)
        return;
    g_autoptr(GPtrArray) cases = probe_nodes(run, cluster, picked);
    gint64 now = clock_now();
    FOR_EACH (const Workload, workload, picked) {
        FOR_EACH (Holding, holding, workload->holdings)
            holding->sampled = 0;
    }
    workloads_sample(cases, neighbours, now);
    FOR_EACH (Workload, workload, picked)
        idle_judge(workload, now);
    workloads_reset_warnings(run->store, picked, now);
    cancel_jobs(mailing, cluster, picked, now);
}

static void mail_owners(const JobsRun *run, Cluster *cluster, const GPtrArray *neighbours)
{
    JobList *list = run->list;
    Mailing mailing = jobs_mailing(run);

    /* Without a probe, a record would lose the time since the last sweep. */
    if (!run->options->no_probe)
        workloads_save(run->store, list->running, list->now);
    workloads_reset_warnings(run->store, list->running, list->now);
    workloads_finish_jobs(run->store, cluster);
    cancel_warned(run, &mailing, cluster, neighbours);
    warnings_link(list->all);
    reminder_queue(&mailing, list->running);
    if (!run->names && !run->nodes)
        low_use_queue(&mailing, run->filter->users);
    jobs_send_mail(run, cluster);
}

static void open_to_read(const JobsRun *run)
{
    const Settings *settings = run->site->settings;

    store_handle_open(run->store, settings->misc.state_dir, STORE_READ);
    if (run->store->failure && geteuid() != 0 && !settings->jobs.publish_dir)
        log_problem(
            "users can see their own jobs where [jobs] publish_dir is set; see " PACKAGE_NAME
            "-usage(7)");
}

static gboolean run_for_slurm(JobsRun *run, GError **error)
{
    const Settings *settings = run->site->settings;
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    JobList *list = run->list;

    /* List the jobs, and select. */
    if (!cluster_jobs(cluster) || (run->nodes && !find_nodes(run, cluster, error)))
        return FALSE;
    if (run->store->mode == STORE_READ)
        open_to_read(run);
    workloads_add_jobs(settings, cluster->jobs, list->all);
    names_load_records(run->store, run->names, FALSE, list->all, list->records);
    names_add_unrecorded(settings, cluster->ended, run->names, list->records);
    jobs_select(run, "no running job with GPUs has this id, and no sweep has recorded one");

    /* Probe their nodes, get the readings, and judge. */
    g_autoptr(GPtrArray) neighbours = add_neighbours(list);
    g_autoptr(GPtrArray) cases = probe_nodes(run, cluster, list->running);
    list->now = clock_now();
    list->source = g_strdup(settings->prometheus.url ? "Prometheus and the sweeps' samples"
                                                     : "the sweeps' samples");
    workloads_load(run->store, neighbours);
    workloads_sample(cases, neighbours, list->now);
    g_autoptr(GError) failure = NULL;
    if (settings->prometheus.url && !is_closed_to_user(run, settings->prometheus.token_file) &&
        !is_closed_to_user(run, settings->prometheus.password_file) &&
        !series_read_configured(settings, list->running, TRUE, list->now, CLOCK_NEVER, &failure))
        log_failure("%s", failure->message);
    workloads_conclude(list->running, list->now);

    /* Mail the owners. */
    warnings_link(list->all);
    if (run->reminder)
        mail_owners(run, cluster, neighbours);
    return TRUE;
}

/* The command */

static gboolean run_for_user(const JobsRun *run, GError **error)
{
    if (!own_jobs_read(run->site->settings, run->names, run->list, error))
        return FALSE;
    jobs_select(run, "no sweep has seen a job of yours with GPUs and this id");
    return TRUE;
}

static gboolean prepare(JobsRun *run, GError **error)
{
    const Settings *settings = run->site->settings;
    const JobsOptions *options = run->options;

    if (options->notify && !options->dry_run && !settings->email.enabled)
        return error_set(error, "--notify needs enabled = true in [email]");
    if (jobs_options_write(options)) {
        log_open(&settings->logger);
        store_handle_open(run->store, settings->misc.state_dir, STORE_WRITE);
        if (!reminder_lock(settings, error))
            return FALSE;
    }
    if (options->notify)
        run->reminder = reminder_new(settings, error);
    return run->reminder || !options->notify;
}

static gboolean parse_selection(JobsRun *run, GError **error)
{
    g_auto(GStrv) nodes = hostlist_expand(run->options->nodes, error);

    if (!nodes)
        return FALSE;
    if (run->options->nodes)
        run->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **node = nodes; *node; node++)
        g_hash_table_add(run->nodes, g_strdup(*node));
    if (run->filter->jobs)
        run->names = names_parse(run->filter, error);
    return run->names || !run->filter->jobs;
}

static gboolean run_steps(JobsRun *run, GError **error)
{
    if (!parse_selection(run, error) || !prepare(run, error))
        return FALSE;
    if (run->filter->kubernetes)
        return pod_jobs_run(run, error);
    if (!run->options->notify && own_jobs_apply(run->site->settings))
        return run_for_user(run, error);
    return run_for_slurm(run, error);
}

gboolean jobs_options_write(const JobsOptions *options)
{
    return options->record || (options->notify && !options->dry_run);
}

JobList *jobs_run(const Site *site, const UsageFilter *filter, const JobsOptions *options)
{
    g_return_val_if_fail(options->notify || !options->dry_run, NULL);
    g_auto(StoreHandle) store = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = g_new(JobList, 1);
    JobsRun run = {
        .site = site, .filter = filter, .options = options, .store = &store, .list = list
    };

    *list = (JobList){ .all = workload_array_new(),
                       .running = g_ptr_array_new(),
                       .records = workload_array_new(),
                       .by_name = filter->jobs != NULL,
                       .now = clock_now(),
                       .window_s = site->settings->idle.window_s,
                       .messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free) };
    gboolean has_result = run_steps(&run, &error);
    if (error)
        log_failure("%s", error->message);
    g_strfreev(run.names);
    g_clear_pointer(&run.nodes, g_hash_table_unref);
    g_clear_pointer(&run.reminder, reminder_free);
    return has_result ? g_steal_pointer(&list) : NULL;
}

void jobs_list_free(JobList *list)
{
    g_ptr_array_unref(list->running);
    g_ptr_array_unref(list->all);
    g_ptr_array_unref(list->records);
    g_free(list->source);
    g_ptr_array_unref(list->messages);
    g_free(list);
}
