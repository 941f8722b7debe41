/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asks each source that may know what ran on the nodes with new faults: their job logs, the store,
 * slurmctld and slurmdbd. A source that fails loses only what it alone knew.
 */
#include "sweep/steps.h"

#include "policy/impact.h"
#include "slurm/accounting.h"
#include "usage/usage.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

#define SECTION_JOB_LOG "job-log"

enum {
    ALL_LOGS_S = 30,
    SERVER_S = 10,
    /* slurmdbd reads every job of the period, so one old line could make it time out for all. */
    MOST_ACCOUNTING_DAYS = 7,
    /* An older fault is no news to an owner. The first sweep after an upgrade may find one. */
    MOST_MAIL_DAYS = 2,
};

/* One node with new faults. */
typedef struct {
    const Case *c;
    GPtrArray *known; /* Impact, like the next */
    GPtrArray *impacts;
    GArray *lines;   /* JobLine */
    GPtrArray *runs; /* NodeRun */
    gint64 probed;   /* as for impacts_find() */
    gboolean has_log;
} Victim;

typedef struct {
    const Settings *settings;
    GPtrArray *victims;
    GHashTable *runs;      /* each victim's, by its node */
    GHashTable *test_jobs; /* the ids of those that slurmctld still has */
    gint64 deadline_ms;
    guint unread_logs;
    char *why_unread; /* for the first of those */
} Search;

typedef struct {
    gint64 since;
    gint64 until;
} Period;

static void victim_free(Victim *victim)
{
    g_ptr_array_unref(victim->known);
    g_ptr_array_unref(victim->impacts);
    g_array_unref(victim->lines);
    g_ptr_array_unref(victim->runs);
    g_free(victim);
}

static gboolean add_victim(const Search *search, Store *store, const Case *c, GError **error)
{
    g_autoptr(GPtrArray) known =
        store_load_incident_impacts(store, c->history->incident->id, error);
    gint64 probed = known ? store_load_last_probe(store, c->node->name, error) : -1;

    if (probed < 0)
        return FALSE;
    g_autoptr(GPtrArray) impacts = impacts_find(c, known, probed);
    if (impacts->len == 0)
        return TRUE;
    Victim *victim = g_new(Victim, 1);
    *victim = (Victim){ c,
                        g_steal_pointer(&known),
                        g_steal_pointer(&impacts),
                        g_array_new(FALSE, FALSE, sizeof(JobLine)),
                        node_run_array_new(),
                        probed,
                        FALSE };
    g_ptr_array_add(search->victims, victim);
    g_hash_table_insert(search->runs, c->node->name, victim->runs);
    return TRUE;
}

static Period widen(Period period, const Victim *victim)
{
    FOR_EACH (const Impact, impact, victim->impacts) {
        gint64 slack_s = impact->by_line ? IMPACT_SLACK_S : 0;

        period.since = MIN(period.since, impact->since - slack_s);
        period.until = MAX(period.until, impact->until + slack_s);
    }
    return period;
}

/* The job logs */

static void request_log(const Search *search, Prober *prober, Victim *victim)
{
    const Node *node = victim->c->node;
    Period period = widen((Period){ G_MAXINT64, 0 }, victim);
    gboolean since_clean = TRUE;

    FOR_EACH (const Impact, impact, victim->impacts)
        since_clean &= impact->hook_sees && impact->until == period.until;
    remote_add_command(prober, node, SECTION_JOB_LOG,
                       job_log_read_command(search->settings->misc.state_dir, node->name,
                                            period.since, period.until, since_clean,
                                            victim->probed),
                       victim);
}

static void take_log(const ProbeRequest *request, Evidence *taken, gpointer data)
{
    g_autoptr(Evidence) evidence = taken;
    Search *search = data;
    Victim *victim = request->context;
    const Section *section = evidence_section(evidence, SECTION_JOB_LOG);

    if (section && section->end == SECTION_DONE && section->status == 0) {
        g_array_unref(victim->lines);
        victim->lines = job_lines_parse(section->text);
        victim->has_log = TRUE;
    } else if (search->unread_logs++ == 0) {
        g_autofree char *why =
            text_clean(evidence->failure ? evidence->failure : "it failed or timed out", 200);

        search->why_unread = g_strdup_printf("%s: %s", request->node->name, why);
    }
}

static void read_logs(Search *search)
{
    g_autoptr(Prober) prober = prober_new(search->settings, NEW_KEYS_FORGET, NULL);

    if (!prober)
        return;
    FOR_EACH (Victim, victim, search->victims) {
        if (victim->c->reached)
            request_log(search, prober, victim);
    }
    /* Slurm must have its turn, however many nodes hang. */
    gint64 half_ms = clock_ms() + clock_left_ms(search->deadline_ms) / 2;
    prober_set_deadline(prober, clock_within_s(ALL_LOGS_S, half_ms));
    prober_run(prober, take_log, search);
    if (search->unread_logs > 0)
        log_problem(
            "cannot read the job log of %u faulty node%s, so jobs that were hit may be missing; %s",
            search->unread_logs, text_plural(search->unread_logs), search->why_unread);
    g_clear_pointer(&search->why_unread, g_free);
}

/* Slurm */

static void add_jobs(const Search *search, const GPtrArray *jobs, gboolean is_current, gint64 now)
{
    FOR_EACH (const Job, job, jobs) {
        if (job_is_load_test(job, search->settings))
            g_hash_table_add(search->test_jobs, GUINT_TO_POINTER(job->id));
        for (guint place = 0; job->nodes[place]; place++) {
            GPtrArray *runs = g_hash_table_lookup(search->runs, job->nodes[place]);

            if (runs)
                node_runs_add_job(runs, job, place, is_current, now);
        }
    }
}

/* The run's own list is from before the probes, and has the jobs that have been requeued since. */
static void ask_controller(const Search *search, const Cluster *cluster)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) jobs = NULL;
    gint64 now = clock_now();

    if (cluster->jobs) {
        add_jobs(search, cluster->jobs, TRUE, cluster->jobs_read);
        add_jobs(search, cluster->ended, TRUE, cluster->jobs_read);
    }
    FOR_EACH (const Victim, victim, search->victims) {
        FOR_EACH (NodeRun, run, victim->runs)
            run->may_have_lasted = !run->ended;
    }
    if (!cluster->silent)
        jobs = controller_load_all_jobs(clock_within_s(SERVER_S, search->deadline_ms), &error);
    if (jobs)
        add_jobs(search, jobs, TRUE, now);
    else if (error)
        log_problem("%s; jobs that were hit may be missing", error->message);
}

static void ask_accounting(const Search *search, Period period)
{
    g_autoptr(GError) error = NULL;
    gint64 now = clock_now();

    /* The jobs that the last sweep saw may have ended before the fault. */
    FOR_EACH (const Victim, victim, search->victims) {
        if (victim->probed)
            period.since = MIN(period.since, victim->probed);
    }
    period.since = MAX(period.since, period.until - (gint64)MOST_ACCOUNTING_DAYS * DAY_S);
    /* A second more on each side, for a job that began or ended just then. */
    g_autoptr(GPtrArray) jobs =
        accounting_load_jobs(search->runs, period.since - 1, period.until + 1,
                             clock_within_s(SERVER_S, search->deadline_ms), &error);
    if (jobs)
        add_jobs(search, jobs, FALSE, now);
    else if (error)
        log_problem("%s; jobs that were hit may be missing", error->message);
}

/* The steps */

static void drop_test_jobs(const Search *search, GPtrArray *runs)
{
    for (guint i = runs->len; i-- > 0;) {
        if (g_hash_table_contains(search->test_jobs,
                                  GUINT_TO_POINTER(((const NodeRun *)runs->pdata[i])->id)))
            g_ptr_array_remove_index(runs, i);
    }
}

static gboolean match_and_save(const Search *search, Store *store, GError **error)
{
    const Settings *settings = search->settings;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    gboolean mails = settings->jobs.notify_owner && settings->email.enabled;
    gint64 mail_since = mails ? clock_now() - (gint64)MOST_MAIL_DAYS * DAY_S : G_MAXINT64;

    FOR_EACH (const Victim, victim, search->victims) {
        node_runs_add_lines(victim->runs, victim->lines);
        if (victim->c->snapshot)
            node_runs_add_processes(victim->runs, victim->c->snapshot);
        drop_test_jobs(search, victim->runs);
        impacts_match(victim->impacts, victim->known, victim->runs, victim->c->node->gpus,
                      mail_since);
        FOR_EACH (Impact, impact, victim->impacts) {
            impact->is_log_unread = !victim->has_log;
            g_ptr_array_add(all, impact);
        }
    }
    return store_save_impacts(store, all, error);
}

static gboolean search_jobs(Search *search, Store *store, const Cluster *cluster,
                            const GPtrArray *cases, GError **error)
{
    Period period = { G_MAXINT64, 0 };

    FOR_EACH (const Case, c, cases) {
        if (c->history->incident && c->history->incident->id &&
            !add_victim(search, store, c, error))
            return FALSE;
    }
    if (search->victims->len == 0)
        return TRUE;
    read_logs(search);
    FOR_EACH (const Victim, victim, search->victims) {
        FOR_EACH (Impact, impact, victim->impacts)
            impact_narrow(impact, victim->lines);
        period = widen(period, victim);
    }
    if (!store_load_runs(store, search->runs, period.since, period.until, error))
        return FALSE;
    ask_controller(search, cluster);
    ask_accounting(search, period);
    return match_and_save(search, store, error);
}

void impacts_record(const Settings *settings, StoreHandle *store, const Cluster *cluster,
                    const GPtrArray *cases)
{
    g_return_if_fail(settings && store && cluster && cases);
    g_autoptr(GPtrArray) victims = g_ptr_array_new_with_free_func((GDestroyNotify)victim_free);
    g_autoptr(GHashTable) runs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) test_jobs = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) error = NULL;
    Search search = { .settings = settings,
                      .victims = victims,
                      .runs = runs,
                      .test_jobs = test_jobs,
                      .deadline_ms = clock_ms() + clock_left_ms(cluster->deadline_ms) / 2 };

    if (!store_handle_can_write(store))
        return;
    if (!search_jobs(&search, store->store, cluster, cases, &error))
        store_handle_fail(store, error);
    fault_mail_queue(settings, store, clock_now());
}
