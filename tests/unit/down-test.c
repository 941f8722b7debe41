/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who ended a DOWN. With ReturnToService=2, a real Slurm ends one at moments of its own. */
#include "policy/policy.h"

#include "model/handback.h"

#define OFF_BUS "Xid 79, GPU off bus at 0000:1b:00.0 [gpu-checker:gpu-off-bus]"

enum { NOW = 1800000000, BOOT = NOW - 1000 };

/* A node that was last seen in the state `was`, and has not booted since. */
static Drop find_drop(guint was, guint is, gboolean returns_if_down)
{
    return policy_find_drop(
        &(Sighting){ .state = was, .boot_time = BOOT },
        &(Node){ .state = is, .boot_time = BOOT, .returns_if_down = returns_if_down });
}

static void test_no_boot(void)
{
    g_assert_cmpint(find_drop(NODE_DOWN, NODE_IDLE, TRUE), ==, DROP_SLOW_BOOT);
    g_assert_cmpint(find_drop(NODE_DOWN | NODE_NOT_RESPONDING, NODE_IDLE, TRUE), ==,
                    DROP_SLOW_BOOT);
    g_assert_cmpint(find_drop(NODE_DOWN | NODE_REBOOTING, NODE_IDLE, TRUE), ==, DROP_REBOOT);
    g_assert_cmpint(find_drop(NODE_DOWN, NODE_IDLE, FALSE), ==, DROP_NONE);
    g_assert_cmpint(find_drop(NODE_DOWN, NODE_DOWN, TRUE), ==, DROP_NONE);
    g_assert_cmpint(find_drop(NODE_DOWN, NODE_IDLE | NODE_NOT_RESPONDING, TRUE), ==, DROP_NONE);
    g_assert_cmpint(find_drop(NODE_DOWN | NODE_DRAIN, NODE_IDLE, TRUE), ==, DROP_NONE);
}

/* Reconciles a node that was last seen DOWN, with our incident or else by a person's will. */
static const Case *come_back(GPtrArray *cases, Node now, gboolean is_ours)
{
    Case *c = case_array_add(cases, node_new("gpu01"));
    Settings settings = { 0 };

    c->node->state = now.state;
    c->node->boot_time = now.boot_time;
    c->node->reason_time = now.reason_time;
    c->node->reason = now.state & NODE_DRAIN ? g_strdup(OFF_BUS) : NULL;
    c->node->returns_if_down = TRUE;
    c->history->last_out = (Sighting){ .state = NODE_DOWN, .boot_time = BOOT };
    if (is_ours) {
        Incident *incident = incident_new("gpu01", reason_finding(OFF_BUS), BOOT);

        incident->phase = PHASE_DRAINED;
        incident->reason = g_strdup(OFF_BUS);
        incident->drained = incident->reason_time = BOOT;
        c->history->incident = incident;
    }
    policy_reconcile(&(Policy){ .settings = &settings, .now = NOW }, c);
    return c;
}

static void test_handback(void)
{
    g_autoptr(GPtrArray) cases = case_array_new();
    const Case *c = come_back(cases, (Node){ .state = NODE_IDLE, .boot_time = BOOT }, FALSE);

    g_assert_true(handback_is_due(c->history->memo));
    c = come_back(cases, (Node){ .state = NODE_IDLE, .boot_time = BOOT + 500 }, FALSE);
    g_assert_false(handback_is_due(c->history->memo));
}

static void test_ours(void)
{
    g_autoptr(GPtrArray) cases = case_array_new();
    const Case *c = come_back(cases, (Node){ .state = NODE_IDLE, .boot_time = BOOT }, TRUE);

    g_assert_cmpuint(c->closed->len, ==, 0);
    g_assert_cmpint(c->history->incident->dropped, ==, DROP_SLOW_BOOT);
    g_assert_false(handback_is_due(c->history->memo));
}

static void test_hook_was_first(void)
{
    g_autoptr(GPtrArray) cases = case_array_new();
    Node drained = { .state = NODE_IDLE | NODE_DRAIN, .boot_time = BOOT, .reason_time = NOW };
    const Case *c = come_back(cases, drained, TRUE);

    g_assert_cmpuint(c->closed->len, ==, 0);
    g_assert_true(c->history->incident->was_put_back);
}

/* A node that has booted may be silent again by the next sweep. */
static void test_booted(void)
{
    Sighting last = { .state = NODE_DOWN, .boot_time = BOOT };
    Node node = { .state = NODE_IDLE | NODE_NOT_RESPONDING, .boot_time = BOOT + 500 };

    g_assert_cmpint(policy_find_drop(&last, &node), ==, DROP_NONE);
    node_copy_controller(&node, &(Node){ .returns_if_down = TRUE });
    g_assert_cmpint(policy_find_drop(&last, &node), ==, DROP_SLOW_BOOT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/down/no-boot", test_no_boot);
    g_test_add_func("/down/handback", test_handback);
    g_test_add_func("/down/ours", test_ours);
    g_test_add_func("/down/hook-was-first", test_hook_was_first);
    g_test_add_func("/down/booted", test_booted);
    return g_test_run();
}
