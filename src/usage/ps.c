/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of "ps": select the nodes, probe them, name the holders, and list the processes. */
#include "usage/private.h"

#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

enum { LOCAL_SLURM_WAIT_S = 2 };

gboolean ps_is_on_slurm_node(void)
{
    g_autofree char *name = select_own_name();
    g_autoptr(Node) node = controller_load_node(name, clock_after_s(LOCAL_SLURM_WAIT_S), NULL);

    return node != NULL;
}

static GPtrArray *select_this_machine(void)
{
    g_autofree char *name = select_own_name();
    GPtrArray *cases = case_array_new();

    case_array_add(cases, node_new(name));
    return cases;
}

/* A drained node still runs jobs, so the states that a sweep checks do not matter here. */
static GPtrArray *select_slurm_nodes(const Site *site, Cluster *cluster, const char *list,
                                     GError **error)
{
    guint with_gpus = 0;

    if (!cluster_load(cluster, error))
        return NULL;
    if (list)
        return select_named(cluster, list, -1, error);
    g_autoptr(GPtrArray) nodes = select_scope(site, cluster, &with_gpus, error);
    if (!nodes)
        return NULL;
    if (with_gpus == 0)
        return error_set_null(error, "no node with GPUs is selected");
    GPtrArray *cases = case_array_new();
    FOR_EACH (const Node, node, nodes) {
        if (!select_why_no_probe(node) && !(node->state & NODE_FUTURE))
            case_array_add(cases, node_copy(node));
    }
    return cases;
}

/* Why the node's list of processes may be incomplete, or NULL. */
static const char *why_unlisted(const Case *c)
{
    const Finding *fault = verdict_first(c->verdict, SEVERITY_FAULT);

    if (c->snapshot->processes_listed && !c->snapshot->in_job)
        return NULL;
    if (c->verdict->unknown)
        return c->verdict->unknown;
    return fault ? fault->message : "nvidia-smi did not list the processes";
}

static gboolean has_listed(const Case *c)
{
    if (!c->verdict)
        return !c->skipped;
    return c->snapshot->processes_listed || c->snapshot->processes->len > 0;
}

static void problem_free(gpointer problem)
{
    g_free(((ProcessProblem *)problem)->message);
    g_free(problem);
}

/* Takes the message. */
static void add_problem(GPtrArray *problems, const Case *c, char *message)
{
    ProcessProblem *problem = g_new(ProcessProblem, 1);

    problem->node = c->node->name;
    problem->message = message;
    g_ptr_array_add(problems, problem);
}

static void add_problems(GPtrArray *problems, const Case *c)
{
    const char *why = c->verdict ? why_unlisted(c) : c->skipped;

    if (why)
        add_problem(problems, c, g_strdup(why));
    if (!c->verdict)
        return;
    if (c->snapshot->processes_left_out > 0)
        add_problem(
            problems, c,
            g_strdup_printf("%d more processes are not listed", c->snapshot->processes_left_out));
    FOR_EACH (const char, problem, c->snapshot->trace_problems)
        add_problem(problems, c, g_strdup(problem));
}

static gboolean is_of_users(const Process *process, const char *users)
{
    g_autofree char *uid = process->user ? g_strdup_printf("%u", (guint)process->uid) : NULL;

    return text_list_has(users, process_person(process)) || text_list_has(users, uid) ||
           (process->uid == 0 && text_list_has(users, process->user));
}

/* The ids of the jobs or pods that --job and --selector leave. With neither, it is NULL. */
static GHashTable *find_named(const UsageFilter *filter, char **names, const Cluster *cluster,
                              const Pods *pods)
{
    g_autoptr(GPtrArray) known = workload_array_new();

    if (!names && !filter->selector)
        return NULL;
    GHashTable *ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* Without Slurm, a process has only the id that its cgroup gives. */
    if (!pods && !(cluster && cluster->jobs)) {
        for (char **name = names; name && *name; name++)
            g_hash_table_add(ids, g_strdup(*name));
        return ids;
    }
    if (pods)
        pod_owners_workloads(pods, clock_now(), known);
    for (guint i = 0; !pods && i < cluster->jobs->len; i++)
        g_ptr_array_add(known, workloads_describe_job(cluster->jobs->pdata[i]));
    FOR_EACH (const Workload, workload, known) {
        if (names_have(names, workload))
            g_hash_table_add(ids, g_strdup(workload->id));
    }
    names_log_unknown(names, known, pods ? "pod" : "job",
                      pods ? "no running pod has this name or owner"
                           : "no running job has this id");
    return ids;
}

static gboolean is_wanted(const Process *process, const UsageFilter *filter, GHashTable *named)
{
    if (named && !(process->workload && g_hash_table_contains(named, process->workload)))
        return FALSE;
    if (filter->ns && !(process->place && g_strcmp0(filter->ns, process->place->ns) == 0))
        return FALSE;
    return !filter->users || is_of_users(process, filter->users);
}

static int compare_memory(gconstpointer one, gconstpointer other)
{
    int first = (*(ProcessRow *const *)one)->process->memory_mib;
    int second = (*(ProcessRow *const *)other)->process->memory_mib;

    return (first < second) - (first > second);
}

static ProcessList *list_processes(GPtrArray *cases, const UsageFilter *filter, GHashTable *named)
{
    ProcessList *list = g_new0(ProcessList, 1);

    list->cases = g_ptr_array_ref(cases);
    list->rows = g_ptr_array_new_with_free_func(g_free);
    list->problems = g_ptr_array_new_with_free_func(problem_free);
    list->of_pods = filter->kubernetes;
    list->any_listed = cases->len == 0;
    FOR_EACH (const Case, c, cases) {
        list->any_listed |= has_listed(c);
        add_problems(list->problems, c);
        if (!c->snapshot)
            continue;
        FOR_EACH (const Process, process, c->snapshot->processes) {
            if (is_wanted(process, filter, named)) {
                ProcessRow *row = g_new(ProcessRow, 1);

                *row = (ProcessRow){ c->node->name, process };
                g_ptr_array_add(list->rows, row);
            }
        }
    }
    return list;
}

ProcessList *ps_run(const Site *site, const UsageFilter *filter, const PsOptions *options,
                    GError **error)
{
    ExamineOptions examine = { .parts = PROBE_GPUS | PROBE_PROCESSES | PROBE_DETAILS |
                                        (filter->kubernetes ? PROBE_POD_LOGS : 0),
                               .show_progress = options->show_progress };
    gboolean names_pods = filter->selector || filter->jobs;
    g_autoptr(Cluster) cluster = NULL;
    g_autoptr(Pods) pods = NULL;
    g_autoptr(GPtrArray) cases = NULL;

    g_return_val_if_fail(options->use_slurm || options->local || filter->kubernetes, NULL);
    g_auto(GStrv) names = filter->jobs ? names_parse(filter, error) : NULL;
    if (filter->jobs && !names)
        return NULL;

    /* Load. This machine's logs name its pods, so it needs the API server only to select some. */
    if (options->use_slurm)
        cluster = cluster_new(site->settings->misc.slurm_timeout_s, CLOCK_NEVER);
    if (filter->kubernetes && (!options->local || names_pods)) {
        pods = pods_load(site->settings, filter, names_pods, error);
        if (!pods)
            return NULL;
    }

    /* Select the nodes, and probe them. */
    if (options->local)
        cases = select_this_machine();
    else if (pods)
        cases = pods_select_nodes(pods, site, options->nodes, error);
    else
        cases = select_slurm_nodes(site, cluster, options->nodes, error);
    if (!cases || !examine_cases(site, cluster, &examine, cases, error))
        return NULL;

    /* Name the holders. */
    holders_identify(cases);
    if (filter->kubernetes)
        pod_owners_name(pods, cases);

    /* List. */
    g_autoptr(GHashTable) named = find_named(filter, names, cluster, pods);
    ProcessList *list = list_processes(cases, filter, named);
    list->lacks_jobs = cluster && !cluster->jobs && !options->local;
    if (options->by_memory)
        g_ptr_array_sort(list->rows, compare_memory);
    return list;
}

void ps_list_free(ProcessList *list)
{
    g_ptr_array_unref(list->rows);
    g_ptr_array_unref(list->problems);
    g_ptr_array_unref(list->cases);
    g_free(list);
}
