/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who ended a DOWN. With ReturnToService=2, a real Slurm ends one at moments of its own. */
#include "policy/policy.h"

#include "model/handback.h"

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
    g_assert_cmpint(find_drop(NODE_DOWN | NODE_DRAIN, NODE_IDLE, TRUE), ==, DROP_NONE);
}

/* A person had set the node DOWN, and it is in service again. */
static gboolean is_handed_back(gint64 boot_time)
{
    g_autoptr(GPtrArray) cases = case_array_new();
    Case *c = case_array_add(cases, g_new0(Node, 1));
    Settings settings = { 0 };

    *c->node = (Node){ .state = NODE_IDLE, .boot_time = boot_time, .returns_if_down = TRUE };
    c->history->last_out = (Sighting){ .state = NODE_DOWN, .boot_time = BOOT };
    policy_reconcile(&(Policy){ .settings = &settings, .now = NOW }, c);
    return handback_is_due(c->history->memo);
}

static void test_handback(void)
{
    g_assert_true(is_handed_back(BOOT));
    g_assert_false(is_handed_back(BOOT + 500));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dropped/no-boot", test_no_boot);
    g_test_add_func("/dropped/handback", test_handback);
    return g_test_run();
}
