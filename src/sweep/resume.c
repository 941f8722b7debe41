/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The resume command, step by step: a person asks to return nodes that have our drain. */
#include "sweep/steps.h"

#include "model/test-memo.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* With --force, this reads only the kernel log, to acknowledge its lines. */
static gboolean examine(const Site *site, Cluster *cluster, const GPtrArray *cases, gboolean force,
                        gboolean show_progress, GError **error)
{
    ExamineOptions options = {
        .parts = PROBE_HEALTH | PROBE_DAILY,
        .site_checks = TRUE,
        .compare = TRUE,
        .read_logs = force,
        .show_progress = show_progress,
    };

    FOR_EACH (Case, c, cases) {
        if (!incident_has_our_drain(c->history->incident))
            text_set(&c->skipped, c->node->state & NODE_OUT ? "not our drain" : "not drained");
        else if (force)
            text_set(&c->skipped, "not probed, by --force");
    }
    return examine_cases(site, cluster, &options, cases, error);
}

/* --force also closes the incident of a node in service, such as one that was only reported. */
static Bar find_bar(const Policy *policy, const Case *c, gboolean force)
{
    if (force && c->history->incident && !(c->node->state & NODE_OUT))
        return BAR_NONE;
    return policy_find_bar(policy, c, force ? RESUME_BY_FORCE : RESUME_BY_PERSON);
}

/* The hook must know, and any load test must end, before the node is back in service. */
static void prepare_forced(const Run *run)
{
    g_autoptr(GPtrArray) forced = g_ptr_array_new();
    g_auto(Testing) testing = tests_begin(run);

    FOR_EACH (Case, c, run->cases) {
        if (find_bar(&run->policy, c, TRUE) == BAR_NONE)
            g_ptr_array_add(forced, c);
    }
    FOR_EACH (const Case, c, forced)
        snapshot_mark_log_end(c->snapshot, &c->history->incident->seen);
    remote_notes_acknowledge(run->site->settings, forced);
    loadtest_stop(&testing, forced, "the node was resumed");
}

static void refuse(Case *c, const char *why)
{
    case_set_action(c, ACTION_LEFT_ALONE, "%s", why);
    log_failure("%s is not resumed: %s", c->node->name, why);
}

static void refuse_for_bar(const Policy *policy, Case *c, Bar bar)
{
    g_autofree char *why = policy_describe_bar(policy, c, bar);
    gboolean can_be_forced = policy_find_bar(policy, c, RESUME_BY_FORCE) == BAR_NONE;
    g_autofree char *advised =
        g_strconcat(why, can_be_forced ? "; --force overrides this" : "", NULL);

    refuse(c, advised);
}

static gboolean undrain(Cluster *cluster, Case *c)
{
    g_autoptr(GError) error = NULL;
    gboolean made = FALSE;

    c->decision.act = c->node->state & NODE_DOWN ? ACT_RESUME : ACT_UNDRAIN;
    c->decision.by_person = TRUE;
    g_autoptr(Node) before = act_change_node(cluster, c, &made, &error);
    c->decision.act = ACT_NONE;
    if (!made)
        refuse(c, before ? "someone has just changed it" : error->message);
    return made;
}

static void resume_node(const Policy *policy, Cluster *cluster, Case *c, gboolean force)
{
    Bar bar = find_bar(policy, c, force);
    gboolean is_out = (c->node->state & NODE_OUT) != 0;

    /* A failure that is only a warning opens no incident. */
    if (force && !is_out && !c->history->incident &&
        test_memo_forget_failures(&c->history->memo, FALSE)) {
        case_set_action(c, ACTION_RESUMED, "its failed load test no longer counts");
        log_info("%s: %s, by %s", c->node->name, c->decision.why, g_get_user_name());
    }
    if (bar != BAR_NONE && (is_out || bar != BAR_NOT_OURS))
        refuse_for_bar(policy, c, bar);
    if (bar != BAR_NONE || (is_out && !undrain(cluster, c)))
        return;
    g_autofree char *note = g_strdup_printf("By %s, %s.", g_get_user_name(),
                                            force ? "with --force" : "on a clean probe");
    policy_resumed_by_command(policy, c, note);
    case_set_action(c, ACTION_RESUMED, NULL);
    log_info("%s resumed: %s", c->node->name, note);
}

GPtrArray *resume_run(const Site *site, const char *list, gboolean force, gboolean show_progress,
                      GError **error)
{
    g_return_val_if_fail(list, NULL);
    const Settings *settings = site->settings;
    Policy policy = { .settings = settings };
    g_autoptr(Cluster) cluster = cluster_new(settings->misc.slurm_timeout_s, CLOCK_NEVER);
    g_auto(StoreHandle) store = { 0 };

    /* Load the nodes, and select. */
    if (!cluster_load(cluster, error))
        return NULL;
    g_autoptr(GPtrArray) cases = select_named(cluster, list, -1, error);
    if (!cases)
        return NULL;
    store_handle_open(&store, settings->misc.state_dir, STORE_WRITE);
    policy.lacks_history = !check_load_history(settings, &store, cases);
    resume_test_read_all(settings, cases);
    policy.now = clock_now();

    /* Probe, parse, judge. */
    if (!examine(site, cluster, cases, force, show_progress, error))
        return NULL;

    /* Record first, so that the lines are acknowledged even if this run dies after the change. */
    FOR_EACH (Case, c, cases)
        policy_observe(&policy, c);
    if (force)
        prepare_forced(&(Run){ site, policy, &store, cluster, .cases = cases });
    persist_cases(&policy, &store, cluster, cases);

    /* Act, and record the result. */
    FOR_EACH (Case, c, cases)
        resume_node(&policy, cluster, c, force);
    persist_histories(&policy, &store, cluster, cases);
    return g_steal_pointer(&cases);
}
