/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The hook as a Prolog or an Epilog. A large job starts and ends on all its nodes at once, so a
 * first probe is judged without Slurm, by what the notes remember. That can only end the run. A
 * fault takes the hook's usual steps, where the same probe is judged again by what Slurm says.
 */
#include "sweep/steps.h"

#include <unistd.h>

#include "model/handback.h"
#include "model/memo.h"
#include "util/clock.h"
#include "util/log.h"

enum {
    LEAST_PROBE_MS = 3000,
    /* How long Slurm may take to give the node. */
    HEALTHY_ANSWER_S = 3,
    FAULTY_ANSWER_S = 8,
};

typedef struct {
    gint64 began_us; /* by the calendar */
    const char *role;
    JobLine line;
    gboolean is_known; /* the job is; if not, the node is still checked */
    int lock;
} JobScript;

/* The first probe. */
typedef struct {
    gint64 began_us; /* by the calendar */
    GPtrArray *cases;
    Evidence *evidence; /* NULL if there was no probe */
} Look;

static void look_clear(Look *look)
{
    g_clear_pointer(&look->cases, g_ptr_array_unref);
    evidence_free(look->evidence);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Look, look_clear)

/* The lock file says when the latest clean probe began. One that began after us is as good. */
static gboolean has_clean_probe_since(int lock, gint64 since_us)
{
    gint64 began_us = 0;

    return pread(lock, &began_us, sizeof began_us, 0) == sizeof began_us && began_us >= since_us &&
           began_us <= g_get_real_time();
}

static void share_clean_probe(int lock, gint64 began_us)
{
    G_GNUC_UNUSED ssize_t written = pwrite(lock, &began_us, sizeof began_us, 0);
}

static Case *take_look(const Hook *hook, Look *look)
{
    const Node *known = hook->notes->node;
    ExamineOptions options = hook->run.examine;
    g_autoptr(GError) error = NULL;

    look->cases = case_array_new();
    Case *c = case_array_add(look->cases, known ? node_copy(known) : node_new(hook->name));
    c->skipped = select_why_hook_skips(hook->run.site, c->node, TRUE);
    hook_recall(hook, c);
    options.confirm = options.compare = FALSE;
    options.unconfirmed = NULL;
    options.last = &look->evidence;
    look->began_us = g_get_real_time();
    if (!examine_cases(hook->run.site, NULL, &options, look->cases, &error))
        log_failure("%s", error->message);
    return c;
}

/* A node gets other GPUs or features with a reboot, as a rule. */
static gboolean needs_slurm(const HookNotes *notes, const Case *c)
{
    if (!c->verdict)
        return FALSE;
    return case_result(c) == RESULT_FAULTY || !notes->node ||
           (c->snapshot->boot_id && g_strcmp0(c->snapshot->boot_id, notes->node_boot_id) != 0);
}

/* This may be the first probe since a resume, but a line from during the job counts in full. */
static void end_handback_at_start(const Hook *hook, const JobScript *script, const Look *look)
{
    Case *c = hook->cases->pdata[0];
    Snapshot before = *((const Case *)look->cases->pdata[0])->snapshot;

    if (!script->line.is_epilog || !handback_is_due(c->history->memo) || before.uptime_s < 0 ||
        before.log_end_s < 0)
        return;
    gint64 started = controller_load_job_start(&(JobRun){ script->line.id, c->node->name },
                                               clock_within_s(HEALTHY_ANSWER_S, hook->deadline_ms));
    if (!started)
        return;
    double start_s = before.uptime_s - ((double)look->began_us / G_USEC_PER_SEC - (double)started);
    before.log_end_s = CLAMP(start_s, 0, before.log_end_s);
    g_autoptr(GKeyFile) memo = memo_load(c->history->memo);
    memo_enter_boot(memo, before.boot_id);
    handback_update_memo(memo, &before);
    memo_save(memo, &c->history->memo);
    c->handed_back = !handback_is_due(c->history->memo);
}

/* FALSE if Slurm did not give the node. */
static gboolean check_with_slurm(Hook *hook, const JobScript *script, const Look *look)
{
    gboolean is_faulty = case_result(look->cases->pdata[0]) == RESULT_FAULTY;

    /* A probe that knew no features has left out the site's checks that go by them. */
    if (hook->notes->node || !site_uses_features(hook->run.site))
        hook->run.examine.first = look->evidence;
    if (!hook_load(hook, is_faulty ? FAULTY_ANSWER_S : HEALTHY_ANSWER_S))
        return FALSE;
    end_handback_at_start(hook, script, look);
    hook_check(hook);
    return TRUE;
}

/*
 * Our reason, if the job is to be kept off the node; else NULL. Slurm is asked once more, since a
 * drain that the hook has asked to lift may go even though that call failed.
 */
static char *find_our_drain(const Hook *hook, const JobScript *script)
{
    const Case *c = hook->cases->pdata[0];
    gboolean has_drained = c->decision.action == ACTION_DRAINED;
    /* Another job's script, or a sweep, may have drained it since this job was given the node. */
    gboolean was_drained = case_result(c) == RESULT_FAULTY && !c->silenced &&
                           incident_has_our_drain(c->history->incident) &&
                           hook->run.site->settings->misc.do_drain_nodes;
    g_autoptr(GError) error = NULL;

    if (!has_drained && (script->line.is_epilog || !was_drained))
        return NULL;
    g_autoptr(Node) node = cluster_read_node(hook->run.cluster, c->node->name, &error);
    if (!node)
        log_failure("%s", error->message);
    return node && node->state & NODE_DRAIN ? reason_ours(node) : NULL;
}

/* FALSE if only a failure of the Prolog can keep the job from running here. */
static gboolean requeue(const Hook *hook, const JobRun *job, const char *reason)
{
    const Cluster *cluster = hook->run.cluster;
    const char *node = job->node;
    g_autoptr(GError) error = NULL;

    if (controller_requeue_job(job, cluster_deadline(cluster), &error)) {
        log_fault("job %u is requeued, since node %s is faulty: %s", job->id, node, reason);
        return TRUE;
    }
    g_autofree char *text = g_strdup_printf("job %u was not started, since node %s is faulty: %s",
                                            job->id, node, reason);
    log_problem("%s; it cannot be requeued: %s", text, error->message);
    g_clear_error(&error);
    if (!controller_tell_job(job, text, cluster_deadline(cluster), &error))
        log_problem("job %u was not told why: %s", job->id, error->message);
    return FALSE;
}

/* Whether the script must fail. */
static gboolean keep_jobs_off(const Hook *hook, const JobScript *script)
{
    g_autofree char *reason = find_our_drain(hook, script);
    const JobRun job = { script->line.id, ((const Case *)hook->cases->pdata[0])->node->name };

    return reason && (script->line.is_epilog || !requeue(hook, &job, reason));
}

static JobScript read_script(gboolean is_epilog)
{
    JobScript script = { .began_us = g_get_real_time(), .role = is_epilog ? "Epilog" : "Prolog" };
    g_autoptr(GError) error = NULL;

    script.line = (JobLine){ .began = script.began_us / G_USEC_PER_SEC, .is_epilog = is_epilog };
    script.is_known = script_read_job(&script.line, &error);
    if (!script.is_known)
        log_problem("%s", error->message);
    return script;
}

static void log_job(const Site *site, const char *name, const JobScript *script, const Case *c)
{
    g_autoptr(GError) error = NULL;

    if (script->is_known && script->lock >= 0 &&
        !job_log_add(site->settings->misc.state_dir, name, script->line, c, &error))
        log_problem("%s", error->message);
}

GPtrArray *job_script_run(const Site *site, const char *name, gboolean is_epilog,
                          gint64 deadline_ms, gboolean *must_fail)
{
    g_return_val_if_fail(site && name && must_fail, NULL);
    JobScript script = read_script(is_epilog);
    g_auto(Hook) hook = { .is_job_script = TRUE };
    g_auto(Look) look = { 0 };

    *must_fail = FALSE;
    if (!hook_lock(site->settings, name, deadline_ms - HOOK_AFTER_PROBES_MS - LEAST_PROBE_MS,
                   &script.lock))
        return NULL;
    if (has_clean_probe_since(script.lock, script.began_us)) {
        log_info("%s of job %u passes: another job's script has just found no fault on %s",
                 script.role, script.line.id, name);
        log_job(site, name, &script, NULL);
        return NULL;
    }

    hook_begin(&hook, site, name, deadline_ms);
    Case *c = take_look(&hook, &look);
    gboolean asks = needs_slurm(hook.notes, c);
    if (asks && check_with_slurm(&hook, &script, &look)) {
        c = hook.cases->pdata[0];
        *must_fail = keep_jobs_off(&hook, &script);
    } else {
        if (!asks && case_is_clean(c))
            hook_note_clean(&hook, c);
        publish_to_logs(look.cases);
    }
    log_info("%s of job %u %s", script.role, script.line.id,
             *must_fail ? "fails, since the node is drained" : "passes");

    if (case_is_clean(c))
        share_clean_probe(script.lock, look.began_us);
    log_job(site, name, &script, c);
    if (asks)
        hook_report(&hook);
    return hook.cases ? g_steal_pointer(&hook.cases) : g_steal_pointer(&look.cases);
}
