/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cap. New faults are grouped by code and taken smallest group first. A group is drained whole
 * or not at all: 143 nodes with a driver mismatch are an upgrade, not 143 faults.
 */
#include "policy/private.h"

#include <math.h>
#include <string.h>

#include "util/span.h"
#include "util/text.h"

enum {
    LEAST_SHARE = 3,
    ALL_CODES_FACTOR = 3,
    FRESH_S = 4 /* for this long, a hook may still lift the drain that it has made */
};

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

/* Slurm dates a drain that was put back from then, which would use up the cap for a day. */
static gint64 drained_at(const Node *node, const GPtrArray *cases)
{
    FOR_EACH (const Case, c, cases) {
        const Incident *incident = c->history->incident;

        if (incident && incident->was_put_back && g_str_equal(c->node->name, node->name))
            return incident->drained;
    }
    return node->reason_time;
}

/* Counts from Slurm, which also has the hooks' drains. Returns how many are ours in all. */
static guint count_drains(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases,
                          const GArray *groups)
{
    guint total = 0;

    FOR_EACH (const Node, node, nodes) {
        g_autofree char *reason = reason_ours(node);
        g_autoptr(Finding) finding = reason ? reason_finding(reason) : NULL;
        Group *group = finding ? find_group(groups, finding->code) : NULL;

        total += reason != NULL;
        if (group && policy->now - drained_at(node, cases) < DAY_S)
            group->recent++;
    }
    return total;
}

static void hold(const Policy *policy, Case *c, const char *why, gboolean report_again)
{
    Incident *incident = c->history->incident;
    guint events = c->events->len;

    c->decision.act = ACT_NONE;
    incident_enter(incident, PHASE_OVER_CAP);
    case_set_action(c, ACTION_OVER_CAP, "%s", why);
    if (report_again)
        incident->reported &= ~(1U << EVENT_OVER_CAP);
    flapping_report_fault(policy, c, EVENT_OVER_CAP,
                          "NOT drained, and still taking jobs: %s (max_drained_nodes). Look for "
                          "a common cause, such as an upgrade.",
                          why);
    if (c->events->len > events)
        incident->cap_reported = policy->now;
}

/* The whole group is reported again each day, and a node that joins it at once. */
static void keep_in_service(const Policy *policy, const Group *group, const char *why)
{
    gboolean due = FALSE;

    FOR_EACH (const Case, c, group->cases) {
        const Incident *incident = c->history->incident;

        due |= incident->cap_reported && ABS(policy->now - incident->cap_reported) >= DAY_S;
    }
    FOR_EACH (Case, c, group->cases)
        hold(policy, c, why, due);
}

void cap_apply(const Policy *policy, const GPtrArray *nodes, const GPtrArray *cases)
{
    g_autoptr(GArray) groups = group_by_code(cases);
    guint64 cap = cap_size(policy);
    guint total = groups->len ? count_drains(policy, nodes, cases, groups) : 0;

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

/* Hooks that count at the same moment all find room. So each counts again, in the same order. */

gboolean policy_cap_can_be_exceeded(const Policy *policy, const GPtrArray *nodes)
{
    return cap_size(policy) < nodes->len;
}

static int earliest_first(gconstpointer a, gconstpointer b)
{
    const Node *left = *(const Node *const *)a;
    const Node *right = *(const Node *const *)b;

    if (left->reason_time != right->reason_time)
        return left->reason_time < right->reason_time ? -1 : 1;
    return strcmp(left->name, right->name);
}

/* Each Node whose drain is beyond the cap, of those drained since then. Older drains all stay. */
static GPtrArray *find_surplus(const Policy *policy, const GPtrArray *nodes, gint64 since)
{
    g_autoptr(GPtrArray) drained = g_ptr_array_new();
    g_autoptr(GHashTable) by_code = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *surplus = g_ptr_array_new();
    guint64 cap = cap_size(policy);
    guint total = 0;

    FOR_EACH (Node, node, nodes) {
        g_autofree char *reason = reason_ours(node);

        if (reason)
            g_ptr_array_add(drained, node);
    }
    g_ptr_array_sort(drained, earliest_first);
    FOR_EACH (Node, node, drained) {
        g_autoptr(Finding) finding = reason_finding(node->reason);
        guint recent = GPOINTER_TO_UINT(g_hash_table_lookup(by_code, finding->code));

        if (node->reason_time >= since && (recent >= cap || total >= cap * ALL_CODES_FACTOR)) {
            g_ptr_array_add(surplus, node);
            continue;
        }
        total++;
        if (policy->now - node->reason_time < DAY_S)
            g_hash_table_insert(by_code, g_strdup(finding->code), GUINT_TO_POINTER(recent + 1));
    }
    return surplus;
}

gboolean policy_is_beyond_cap(const Policy *policy, const GPtrArray *nodes, const Node *node)
{
    g_return_val_if_fail(policy && nodes && node, FALSE);
    g_autoptr(GPtrArray) surplus = find_surplus(policy, nodes, node->reason_time - FRESH_S);

    return g_ptr_array_find(surplus, node, NULL);
}

gboolean policy_has_fresh_surplus(const Policy *policy, const GPtrArray *nodes)
{
    g_return_val_if_fail(policy && nodes, FALSE);
    g_autoptr(GPtrArray) surplus = find_surplus(policy, nodes, policy->now - FRESH_S);

    FOR_EACH (const Node, node, surplus) {
        if (node->reason_time <= policy->now + FRESH_S)
            return TRUE;
    }
    return FALSE;
}

void policy_withdrew(const Policy *policy, Case *c)
{
    g_return_if_fail(c->decision.act == ACT_DRAIN);
    g_autofree char *why =
        g_strdup_printf("other nodes that were drained at the same moment reached the limit of %u",
                        cap_size(policy));

    c->history->incident->intent = ACT_NONE;
    hold(policy, c, why, FALSE);
}
