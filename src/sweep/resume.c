/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The resume command, step by step: a person asks to return nodes that have our drain. */
#include "sweep/steps.h"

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
        .watch_drains = TRUE,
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

static void mark_log_ends(const GPtrArray *cases)
{
    FOR_EACH (const Case, c, cases) {
        if (incident_has_our_drain(c->history->incident))
            snapshot_mark_log_end(c->snapshot, &c->history->incident->seen);
    }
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

static void resume_node(const Policy *policy, Cluster *cluster, Case *c, gboolean force)
{
    Bar bar = policy_find_bar(policy, c, force ? RESUME_BY_FORCE : RESUME_BY_PERSON);
    g_autoptr(GError) error = NULL;
    gboolean made = FALSE;

    if (bar != BAR_NONE) {
        if (c->node->state & NODE_OUT)
            refuse_for_bar(policy, c, bar);
        return;
    }
    c->decision.act = c->node->state & NODE_DOWN ? ACT_RESUME : ACT_UNDRAIN;
    g_autoptr(Node) before = act_change_node(cluster, c, &made, &error);
    c->decision.act = ACT_NONE;
    if (!made) {
        refuse(c, before ? "someone has just changed it" : error->message);
        return;
    }
    g_autofree char *note = g_strdup_printf("By %s, %s.", g_get_user_name(),
                                            force ? "with --force" : "on a clean probe");
    policy_resumed_manually(policy, c, note);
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
    check_load_history(settings, &store, cases);
    policy.now = clock_now();

    /* Probe, parse, judge. */
    if (!examine(site, cluster, cases, force, show_progress, error))
        return NULL;

    /* Record first, so that the lines are acknowledged even if this run dies after the change. */
    mark_log_ends(cases);
    persist_cases(&policy, &store, cluster, cases);

    /* Act, and record the result. */
    FOR_EACH (Case, c, cases)
        resume_node(&policy, cluster, c, force);
    persist_histories(&policy, &store, cluster, cases);
    return g_steal_pointer(&cases);
}
