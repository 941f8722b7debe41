/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which drains are lifted again, after hooks have made them at the same moment. */
#include "policy/policy.h"

#include "util/span.h"

#define LOST "GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost]"
#define MISSING "3 of 4 GPUs found [gpu-checker:gpu-missing]"

enum { NOW = 1800000000, NODES = 4 };

typedef struct {
    const char *reason;
    gint64 age_s;
} Drain;

/* The drains are those of the nodes a to d, and the cap is 1. */
static void assert_surplus(const Drain drains[NODES], const char *expected, gboolean is_fresh)
{
    static const char *const names[NODES] = { "a", "b", "c", "d" };
    Settings settings = { .drain.max_drained_nodes.value = 1 };
    Policy policy = { .settings = &settings, .now = NOW, .nodes_in_scope = NODES };
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GString) surplus = g_string_new(NULL);
    Node node[NODES];

    for (int i = NODES - 1; i >= 0; i--) {
        node[i] = (Node){ .name = (char *)names[i],
                          .state = drains[i].reason ? NODE_IDLE | NODE_DRAIN : NODE_IDLE,
                          .reason = (char *)drains[i].reason,
                          .reason_time = NOW - drains[i].age_s };
        g_ptr_array_add(nodes, &node[i]);
    }
    for (int i = 0; i < NODES; i++) {
        if (policy_is_beyond_cap(&policy, nodes, &node[i]))
            g_string_append(surplus, names[i]);
    }
    g_assert_cmpstr(surplus->str, ==, expected);
    g_assert_cmpint(policy_has_fresh_surplus(&policy, nodes), ==, is_fresh);
}

static void test_order(void)
{
    assert_surplus((Drain[NODES]){ { LOST, 2 }, { LOST, 2 }, { LOST, 2 } }, "bc", TRUE);
    assert_surplus((Drain[NODES]){ { LOST, 2 }, { LOST, 3 }, { LOST, 3 } }, "ac", TRUE);
}

static void test_what_counts(void)
{
    assert_surplus((Drain[NODES]){ { LOST, 2 }, { MISSING, 2 }, { "fan", 3 } }, "", FALSE);
    assert_surplus((Drain[NODES]){ { LOST, 2 }, { LOST, DAY_S } }, "", FALSE);
    assert_surplus((Drain[NODES]){ { LOST, 2 }, { LOST, DAY_S - 1 } }, "a", TRUE);
}

static void test_all_codes(void)
{
    assert_surplus(
        (Drain[NODES]){ { MISSING, 2 }, { LOST, DAY_S }, { LOST, DAY_S }, { LOST, DAY_S } }, "a",
        TRUE);
}

static void test_settled(void)
{
    assert_surplus((Drain[NODES]){ { LOST, 60 }, { LOST, 60 } }, "b", FALSE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cap/order", test_order);
    g_test_add_func("/cap/what-counts", test_what_counts);
    g_test_add_func("/cap/all-codes", test_all_codes);
    g_test_add_func("/cap/settled", test_settled);
    return g_test_run();
}
