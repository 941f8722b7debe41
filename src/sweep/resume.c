/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sweep/resume.h"

#include "check/examine.h"
#include "sweep/act.h"
#include "sweep/persist.h"
#include "util/log.h"
#include "util/text.h"

static gboolean is_ours(const Case *c)
{
    return c->history->incident && c->history->incident->reason;
}

static void refuse(Run *run, Case *c, const char *why)
{
    case_set_action(c, ACTION_LEFT_ALONE, "%s", why);
    log_problem("%s is not resumed: %s", c->node->name, why);
    run->failed = TRUE;
}

static char *find_objection(const Case *c, gboolean force)
{
    g_autofree char *reason = text_clean(c->node->reason, 100);
    g_autofree char *objection = NULL;

    if (!is_ours(c))
        return g_strdup_printf("its reason, \"%s\", is not ours; use scontrol", reason);
    if (c->node->state & NODE_REBOOTING)
        return g_strdup("a reboot is pending");
    if (c->node->state & NODE_INVALID_REG)
        return g_strdup("Slurm refuses its registration; restart its slurmd");
    objection = force ? NULL : policy_objection(c);
    return objection ? g_strdup_printf("%s; --force overrides this", objection) : NULL;
}

static void resume_node(Run *run, Case *c, gboolean force)
{
    g_autofree char *note = g_strdup_printf("By %s, %s.", g_get_user_name(),
                                            force ? "with --force" : "on a clean probe");
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) before = NULL;
    gboolean made = FALSE;

    c->decision.act = c->node->state & NODE_DOWN ? ACT_RESUME : ACT_UNDRAIN;
    before = act_change_node(run, c, &made, &error);
    c->decision.act = ACT_NONE;
    if (!made) {
        refuse(run, c, before ? "someone has just changed it" : error->message);
        return;
    }
    policy_returned_by_hand(&run->policy, c, note);
    case_set_action(c, ACTION_RESUMED, NULL);
    log_info("%s resumed: %s", c->node->name, note);
}

static void note_log_position(const Case *c)
{
    if (is_ours(c))
        snapshot_mark_log_end(c->snapshot, &c->history->incident->seen);
}

gboolean by_hand_resume(Run *run, gboolean force, GError **error)
{
    memory_open(run);
    memory_recall(run);
    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];

        if (!is_ours(c))
            text_set(&c->skipped, c->node->state & NODE_OUT ? "not our drain" : "not drained");
        else if (force)
            text_set(&c->skipped, "not probed, by --force");
    }
    if (!examine_cases(run, FALSE, error))
        return FALSE;
    /* Saved first, so that the log is settled even if this run dies just after the change. */
    for (guint i = 0; i < run->cases->len; i++)
        note_log_position(run->cases->pdata[i]);
    memory_save(run);
    for (guint i = 0; i < run->cases->len; i++) {
        Case *c = run->cases->pdata[i];
        g_autofree char *objection = find_objection(c, force);

        if (!objection)
            resume_node(run, c, force);
        else if (c->node->state & NODE_OUT)
            refuse(run, c, objection);
    }
    memory_save_facts(run);
    return TRUE;
}
