/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/policy.h"

#define LOST "GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost]"

static void assert_ours(guint state, const char *reason, const char *expected)
{
    Node node = { .state = state, .reason = (char *)reason };
    g_autofree char *ours = reason_ours(&node);

    g_assert_cmpstr(ours, ==, expected);
}

static void test_round_trip(void)
{
    static const char *const reasons[] = {
        LOST,
        "3 of 4 GPUs found [gpu-checker:gpu-missing]",
        "Xid 79, GPU off bus at 0000:3b:00.0 [gpu-checker:gpu-off-bus]",
        "scratch check failed [gpu-checker:check-scratch]",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(reasons); i++) {
        g_autoptr(Finding) finding = reason_finding(reasons[i]);
        g_autofree char *again = reason_format(finding);

        g_assert_cmpstr(again, ==, reasons[i]);
        assert_ours(NODE_IDLE | NODE_DRAIN, reasons[i], reasons[i]);
    }
}

static void test_finding(void)
{
    g_autoptr(Finding) lost = reason_finding(LOST);
    g_autoptr(Finding) xid = reason_finding("Xid 48 [gpu-checker:xid-reset]");

    g_assert_cmpstr(lost->code, ==, "gpu-lost");
    g_assert_cmpstr(lost->cause, ==, "GPU lost at 0000:3b:00.0");
    g_assert_cmpint(lost->remedy, ==, REMEDY_REBOOT);
    g_assert_false(lost->needs_boot);
    g_assert_true(xid->needs_boot);
}

static void test_needs_the_flag(void)
{
    assert_ours(NODE_IDLE, LOST, NULL);
    assert_ours(NODE_DOWN, LOST, NULL);
    assert_ours(NODE_IDLE | NODE_FAIL, LOST, NULL);
    assert_ours(NODE_DOWN | NODE_DRAIN, LOST, LOST);
}

static void test_slow_reboot(void)
{
    assert_ours(NODE_DOWN, LOST " : reboot issued : reboot timed out", LOST);
    assert_ours(NODE_IDLE, LOST " : reboot issued : reboot timed out", NULL);
    assert_ours(NODE_DOWN, LOST " : reboot issued", NULL);
}

static void test_slow_power_up(void)
{
    static const char *const reasons[] = { NULL, "ResumeTimeout reached", "Not responding" };

    assert_ours(NODE_DOWN | NODE_POWERED_DOWN, LOST " : ResumeTimeout reached", LOST);
    assert_ours(NODE_IDLE, LOST " : ResumeTimeout reached", NULL);
    /* Slurm 22.05 writes its words in place of ours. */
    for (gsize i = 0; i < G_N_ELEMENTS(reasons); i++)
        g_assert_true(
            reason_is_nobodys(&(Node){ .state = NODE_DOWN, .reason = (char *)reasons[i] }));
    g_assert_false(reason_is_nobodys(&(Node){ .state = NODE_DOWN, .reason = (char *)"RMA 4711" }));
}

/* The node was powered down and up between two runs, so its state is the same as before. */
static void test_erased(void)
{
    const Sighting last = { .state = NODE_IDLE | NODE_DRAIN };

    g_assert_cmpint(policy_find_drop(&last, &(Node){ .state = last.state }), ==, DROP_POWER);
    g_assert_cmpint(policy_find_drop(&last, &(Node){ .state = NODE_IDLE }), ==, DROP_NONE);
}

static void test_slurms_additions(void)
{
    assert_ours(NODE_DRAIN, LOST " : reboot issued", LOST);
    assert_ours(NODE_DRAIN, LOST " : reboot issued : reboot timed out : Not responding", LOST);
    assert_ours(NODE_DRAIN, LOST " : reboot issued : RMA 4711", NULL);
    assert_ours(NODE_DRAIN, LOST " : reboot issued by alice", NULL);
}

static void test_edited(void)
{
    static const char *const reasons[] = {
        NULL,
        "",
        "RMA 4711",
        (LOST " "),
        (LOST " RMA 4711"),
        ("RMA 4711: " LOST),
        (LOST " " LOST),
        "GPU lost at 0000:3b:00.0, keep out [gpu-checker:gpu-lost]",
        "GPU lost at noon [gpu-checker:gpu-lost]",
        "GPU lost [gpu-checker:keep-out]",
        "GPU lost [gpu-checker:gpu-lost",
        "GPU lost [gpu-checker:]",
        " [gpu-checker:gpu-lost]",
        "other check failed [gpu-checker:check-scratch]",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(reasons); i++)
        assert_ours(NODE_DRAIN, reasons[i], NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reason/round-trip", test_round_trip);
    g_test_add_func("/reason/finding", test_finding);
    g_test_add_func("/reason/needs-the-flag", test_needs_the_flag);
    g_test_add_func("/reason/slurms-additions", test_slurms_additions);
    g_test_add_func("/reason/slow-reboot", test_slow_reboot);
    g_test_add_func("/reason/slow-power-up", test_slow_power_up);
    g_test_add_func("/reason/erased", test_erased);
    g_test_add_func("/reason/edited", test_edited);
    return g_test_run();
}
