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
    LEAST_PROBE_S = 4,
    MOST_CONFIRM_S = 14,
    REQUEUE_MS = 5000, /* kept for that, however long the wait for the lock */
    /* A drain is news to a job if the notes and Slurm have it from this long before its Prolog. */
    FRESH_NOTE_S = 5,
    FRESH_DRAIN_S = 120,
    OLD_NOTE_S = 600,
    /* How long Slurm may take to give the node. */
    HEALTHY_ANSWER_S = 3,
    FAULTY_ANSWER_S = 8,
};

typedef struct {
    gint64 began_us; /* by the calendar */
    JobLine line;
    gboolean is_logged; /* FALSE if the job is not known, or state_dir cannot be written */
    int lock;
    gboolean must_fail;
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

/* 0 takes that back. */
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
    hook_recall(hook, look->cases);
    /* If nvidia-smi hangs, a second probe can still confirm what the kernel log shows. */
    int confirm_s = hook->run.site->settings->drain.confirm_delay_s + LEAST_PROBE_S;
    options.deadline_ms = MAX(options.deadline_ms - MIN(confirm_s, MOST_CONFIRM_S) * 1000L,
                              clock_after_s(LEAST_PROBE_S));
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
    gint64 started = script->line.started;
    if (!started)
        started = controller_load_job_start(&(JobRun){ script->line.id, c->node->name },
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

/* The node as it is now, for the caller to free; NULL unless it has our drain. */
static Node *read_if_drained(const Hook *hook)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = cluster_read_node(hook->run.cluster, hook->name, &error);
    g_autofree char *ours = node && node->state & NODE_DRAIN ? reason_ours(node) : NULL;

    if (!node)
        log_failure("%s", error->message);
    return ours ? g_steal_pointer(&node) : NULL;
}

/* FALSE if only a failure of the Prolog can keep the job from running here. */
static gboolean requeue(const Hook *hook, const JobScript *script, const Node *node)
{
    const Cluster *cluster = hook->run.cluster;
    const JobRun job = { script->line.id, node->name };
    g_autofree char *reason = reason_ours(node);
    g_autoptr(GError) error = NULL;

    if (controller_requeue_job(&job, cluster_deadline(cluster), &error)) {
        log_fault("job %u is requeued, since node %s is faulty: %s", job.id, job.node, reason);
        return TRUE;
    }
    if (!error) {
        log_info("job %u has ended or been requeued already", job.id);
        return TRUE;
    }
    g_autofree char *text = g_strdup_printf("job %u was not started, since node %s is faulty: %s",
                                            job.id, job.node, reason);
    log_problem("%s; it cannot be requeued: %s", text, error->message);
    g_clear_error(&error);
    if (!controller_tell_job(&job, text, cluster_deadline(cluster), &error))
        log_problem("job %u was not told why: %s", job.id, error->message);
    return FALSE;
}

/*
 * Slurm is asked once more, since a drain that the hook has asked to lift may go even though that
 * call failed.
 */
static void keep_jobs_off(const Hook *hook, JobScript *script)
{
    const Case *c = hook->cases->pdata[0];
    /* A sweep may have drained it since this job was given the node. */
    gboolean was_drained = case_result(c) == RESULT_FAULTY && !c->silenced &&
                           incident_has_our_drain(c->history->incident) &&
                           hook->run.site->settings->misc.do_drain_nodes;

    if (c->decision.action != ACTION_DRAINED && (script->line.is_epilog || !was_drained))
        return;
    g_autoptr(Node) node = read_if_drained(hook);
    script->must_fail = node && (script->line.is_epilog || !requeue(hook, script, node));
}

/*
 * A Prolog that has waited while another run drained the node needs no probe, and may have no time
 * for one. FALSE if there was no such drain.
 */
static gboolean follow_drain(const Hook *hook, JobScript *script, gboolean has_turn)
{
    const HookNotes *notes = hook->notes;
    gboolean is_noted = (notes->last_out.state & (NODE_DRAIN | NODE_MAINTENANCE)) == NODE_DRAIN &&
                        notes->out_at >= script->line.began - FRESH_NOTE_S;

    if (script->line.is_epilog || (has_turn && !is_noted) ||
        !hook->run.site->settings->misc.do_drain_nodes)
        return FALSE;
    g_autoptr(Node) node = read_if_drained(hook);
    if (!node || node->state & NODE_MAINTENANCE ||
        node->reason_time < script->line.began - FRESH_DRAIN_S)
        return FALSE;
    script->must_fail = !requeue(hook, script, node);
    return TRUE;
}

/* Under a drain, no job starts, and the health check renews its sighting. */
static gboolean is_in_service(const HookNotes *notes, const JobLine *line)
{
    return !line->is_epilog || line->started > notes->out_at ||
           line->began > notes->out_at + OLD_NOTE_S;
}

/* Gives the cases of the last judgement. */
static GPtrArray *check(Hook *hook, JobScript *script)
{
    g_auto(Look) look = { 0 };
    Case *c = take_look(hook, &look);
    gboolean asks = needs_slurm(hook->notes, c);

    if (asks && check_with_slurm(hook, script, &look)) {
        c = hook->cases->pdata[0];
        keep_jobs_off(hook, script);
    } else {
        if (!asks && case_is_clean(c))
            hook_note_clean(hook, c, is_in_service(hook->notes, &script->line));
        publish_to_logs(look.cases);
    }
    share_clean_probe(script->lock, case_is_clean(c) ? look.began_us : 0);
    return g_ptr_array_ref(hook->cases ? hook->cases : look.cases);
}

static JobScript read_script(gboolean is_epilog)
{
    JobScript script = { .began_us = g_get_real_time() };
    g_autoptr(GError) error = NULL;

    script.line = (JobLine){ .began = script.began_us / G_USEC_PER_SEC, .is_epilog = is_epilog };
    script.is_logged = script_read_job(&script.line, &error);
    if (!script.is_logged)
        log_problem("%s", error->message);
    return script;
}

static void log_job(const Hook *hook, const JobScript *script, const GPtrArray *cases)
{
    const char *state_dir = hook->run.site->settings->misc.state_dir;
    g_autoptr(GError) error = NULL;

    log_info("%s of job %u %s", script->line.is_epilog ? "Epilog" : "Prolog", script->line.id,
             script->must_fail ? "fails, since the node is drained" : "passes");
    if (script->is_logged &&
        !job_log_add(state_dir, hook->name, script->line, cases ? cases->pdata[0] : NULL, &error))
        log_problem("%s", error->message);
}

GPtrArray *job_script_run(const Site *site, const char *name, gboolean is_epilog,
                          gint64 deadline_ms, gboolean *must_fail)
{
    g_return_val_if_fail(site && name && must_fail, NULL);
    JobScript script = read_script(is_epilog);
    g_auto(Hook) hook = { .is_job_script = TRUE };
    GPtrArray *cases = NULL;

    gboolean has_turn = hook_lock(site->settings, name, deadline_ms - REQUEUE_MS, &script.lock);
    script.is_logged &= script.lock >= 0 || !has_turn;
    hook_begin(&hook, site, name, deadline_ms);
    if (follow_drain(&hook, &script, has_turn))
        log_info("%s has just been drained", name);
    else if (has_clean_probe_since(script.lock, script.began_us))
        log_info("another job's script has just found no fault on %s", name);
    else if (!has_turn || clock_left_ms(hook.run.examine.deadline_ms) < LEAST_PROBE_S * 1000)
        log_problem("%s is not checked, since other runs of the hook have taken the time", name);
    else
        cases = check(&hook, &script);
    log_job(&hook, &script, cases);
    if (hook.cases || hook.error)
        hook_report(&hook);
    *must_fail = script.must_fail;
    return cases;
}
