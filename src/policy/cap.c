/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cap. New faults are grouped by code and taken smallest group first. A group is drained whole
 * or not at all: 143 nodes with a driver mismatch are an upgrade, not 143 faults.
 */
#include "policy/private.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

enum { DAY_S = 86400, LEAST_SHARE = 3, ALL_CODES_FACTOR = 3 };

typedef struct {
    const char *code;
    GPtrArray *cases;
    guint recent; /* our drains with this code in the last day */
    guint unseen; /* over the cap before, and now neither fixed nor confirmed */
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
    FOR_EACH (Case, c, cases) {
        const char *code =
            c->decision.act == ACT_DRAIN ? c->history->incident->finding->code : NULL;

        if (code && !find_group(groups, code))
            g_array_append_vals(groups, &(Group){ code, g_ptr_array_new(), 0, 0 }, 1);
        if (code)
            g_ptr_array_add(find_group(groups, code)->cases, c);
    }
    /* Nodes that cannot be reached still count, or a group could fall below the cap. */
    FOR_EACH (const Case, c, cases) {
        const Incident *incident = c->history->incident;
        Group *group = incident ? find_group(groups, incident->finding->code) : NULL;

        if (group && incident->phase == PHASE_OVER_CAP && !(c->node->state & NODE_OUT) &&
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

    FOR_EACH (const Node, node, nodes) {
        g_autofree char *reason = reason_ours(node);
        g_autoptr(Finding) finding = reason ? reason_finding(reason) : NULL;
        Group *group = finding ? find_group(groups, finding->code) : NULL;

        total += reason != NULL;
        if (group && policy->now - node->reason_time < DAY_S)
            group->recent++;
    }
    return total;
}

/* The whole group is reported again each day, and a node that joins it at once. */
static void keep_in_service(const Policy *policy, const Group *group, const char *why)
{
    gboolean due = FALSE;

    FOR_EACH (const Case, c, group->cases) {
        const Incident *incident = c->history->incident;

        due |= incident->cap_reported && ABS(policy->now - incident->cap_reported) >= DAY_S;
    }
    FOR_EACH (Case, c, group->cases) {
        c->decision.act = ACT_NONE;
        incident_enter(c->history->incident, PHASE_OVER_CAP);
        case_set_action(c, ACTION_OVER_CAP, "%s", why);
        if (incident_is_first_notice(c->history->incident, EVENT_OVER_CAP) || due) {
            c->history->incident->cap_reported = policy->now;
            incident_record(policy, c, EVENT_OVER_CAP,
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
            why = g_strdup_printf("%u %s drain%s in a day would exceed the limit of %u",
                                  group->recent + size, group->code,
                                  text_plural(group->recent + size), (guint)cap);
        else if (total + size > cap * ALL_CODES_FACTOR)
            why = g_strdup_printf("%u drains in all would exceed %d times the limit of %u",
                                  total + size, ALL_CODES_FACTOR, (guint)cap);
        if (why)
            keep_in_service(policy, group, why);
        else
            total += group->cases->len;
    }
}
