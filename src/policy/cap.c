/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cap. New faults are grouped by code and taken smallest group first. A group is drained or
 * held whole: 143 nodes with a driver mismatch are an upgrade, not 143 faults.
 */
#include "policy/parts.h"

#include <math.h>
#include <string.h>

#include "policy/reason.h"
#include "util/text.h"

enum {
    LEAST_SHARE = 3,
    ALL_CODES_FACTOR = 3
};

typedef struct {
    const char *code;
    GPtrArray *cases;
    guint recent; /* our drains with this code in the last day */
    guint unseen; /* held before, and neither mended nor confirmed now */
} Group;

static guint cap_size(const Policy *policy)
{
    const Quota *quota = &policy->settings->drain.max_drained_nodes;
    guint share = (guint)floor(quota->value * policy->nodes_in_scope / 100 + 1e-9);

    return quota->is_percent ? MAX(share, LEAST_SHARE) : (guint)quota->value;
}

static Group *find_group(const GArray *groups, const char *code)
{
    for (guint i = 0; i < groups->len; i++) {
        if (g_str_equal(g_array_index(groups, Group, i).code, code))
            return &g_array_index(groups, Group, i);
    }
    return NULL;
}

static void group_clear(gpointer group)
{
    g_ptr_array_unref(((Group *)group)->cases);
}

static int smallest_first(gconstpointer a, gconstpointer b)
{
    const Group *left = a;
    const Group *right = b;

    if (left->cases->len != right->cases->len)
        return left->cases->len < right->cases->len ? -1 : 1;
    return strcmp(left->code, right->code);
}

static GArray *group_by_code(const GPtrArray *cases)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));

    g_array_set_clear_func(groups, group_clear);
    for (guint i = 0; i < cases->len; i++) {
        Case *c = cases->pdata[i];
        const char *code =
            c->decision.act == ACT_DRAIN ? c->history->incident->finding->code : NULL;

        if (code && !find_group(groups, code))
            g_array_append_vals(groups, &(Group){ code, g_ptr_array_new(), 0, 0 }, 1);
        if (code)
            g_ptr_array_add(find_group(groups, code)->cases, c);
    }
    /* A held group does not become fit to drain because some of it could not be reached. */
    for (guint i = 0; i < cases->len; i++) {
        const Case *c = cases->pdata[i];
        const Incident *incident = c->history->incident;
        Group *group = incident ? find_group(groups, incident->finding->code) : NULL;

        if (group && incident->held_told && !incident->drained && !(c->node->state & NODE_OUT) &&
            case_result(c) == RESULT_UNKNOWN && !c->silenced)
            group->unseen++;
    }
    g_array_sort(groups, smallest_first);
    return groups;
}

/* Counts from Slurm, which also has the hooks' drains. Returns how many are ours in all. */
static guint count_drains(const Policy *policy, const GPtrArray *nodes, const GArray *groups)
{
    guint total = 0;

    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        g_autofree char *reason = reason_ours(node);
        g_autoptr(Finding) finding = reason ? reason_finding(reason) : NULL;
        Group *group = finding ? find_group(groups, finding->code) : NULL;

        total += reason != NULL;
        if (group && policy->now - node->reason_time < DAY_S)
            group->recent++;
    }
    return total;
}

/* The whole group is told again each day, and a node that joins it at once. */
static void hold(const Policy *policy, const Group *group, const char *why)
{
    gboolean due = FALSE;

    for (guint i = 0; i < group->cases->len; i++) {
        const Incident *incident = ((Case *)group->cases->pdata[i])->history->incident;

        due |= incident->held_told && ABS(policy->now - incident->held_told) >= DAY_S;
    }
    for (guint i = 0; i < group->cases->len; i++) {
        Case *c = group->cases->pdata[i];

        c->decision.act = ACT_NONE;
        case_set_action(c, ACTION_HELD, "%s", why);
        if (incident_is_news(c->history->incident, EVENT_HELD) || due) {
            c->history->incident->held_told = policy->now;
            incident_record(policy, c, EVENT_HELD,
                            "NOT drained, and still taking jobs: %s (max_drained_nodes). Look for "
                            "a common cause, such as an upgrade.",
                            why);
        }
    }
}

void cap_apply(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases)
{
    g_autoptr(GArray) groups = group_by_code(cases);
    guint64 cap = cap_size(policy);
    guint total = groups->len ? count_drains(policy, nodes, groups) : 0;

    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        guint size = group->cases->len + group->unseen;
        g_autofree char *why = NULL;

        if (group->recent + size > cap)
            why = g_strdup_printf("%u %s drain%s in a day would pass the cap of %u",
                                  group->recent + size, group->code,
                                  text_plural(group->recent + size), (guint)cap);
        else if (total + size > cap * ALL_CODES_FACTOR)
            why = g_strdup_printf("%u drains in all would pass %d times the cap of %u",
                                  total + size, ALL_CODES_FACTOR, (guint)cap);
        if (why)
            hold(policy, group, why);
        else
            total += group->cases->len;
    }
}
