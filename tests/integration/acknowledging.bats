#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When a person resumes our drain, the kernel log lines until then no longer count.

load helpers
load incidents

@test "the sweep acknowledges old lines, and counts new ones and those of a new boot" {
    sandbox break 'gpu[01-03]' xid=48
    sweep
    sandbox break gpu01 xid=79
    sweep
    undrain 'gpu[01-02]'
    sandbox break gpu03 xid=79
    run -3 gpu_checker resume gpu03
    run -0 gpu_checker resume --force gpu03
    sweep
    sweep
    did gpu01 ok
    [[ -z $(drained_nodes) && $(mail_count) == 1 ]]
    run -0 gpu_checker check 'gpu[01-03]'
    sandbox break gpu01 xid=48
    sandbox uptime gpu02 1000
    sandbox break gpu02 xid=48
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' && $(mail_count) == 2 ]]
}

@test "the hook acknowledges them by itself, whoever drained the node" {
    sandbox break 'gpu[01-02]' xid=48
    hook gpu01
    sweep
    hook gpu02
    undrain 'gpu[01-02]'
    hook gpu01
    hook gpu01
    hook gpu02
    [[ -z $(drained_nodes) ]]
    sandbox break gpu01 xid=48
    hook gpu01
    [[ $(drained_nodes) == gpu01 ]]
}

@test "a standalone hook acknowledges them too" {
    config_set hook standalone true
    sandbox break gpu01 xid=48
    hook gpu01
    undrain gpu01
    hook gpu01
    [[ -z $(drained_nodes) && $(mail_count) == 1 ]]
}

# bats test_tags=sanitize
@test "a drain that came and went between two sweeps is acknowledged from the hook's notes" {
    sandbox break 'gpu[01-02]' xid=48
    for node in gpu01 gpu02; do
        # With the same state_dir on the node as on the head node.
        sandbox on $node "$GPU_CHECKER" -c "$GPU_CHECKER_CONFIG" hook
    done
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
    undrain 'gpu[01-02]'
    sandbox break gpu02 xid=79
    sweep
    did gpu01 ok
    [[ $(drained_nodes) == gpu02 && $(mails_with gpu01) == 0 && $(mails_with 'Xid 48') == 0 ]]
    sandbox break gpu01 xid=48
    sweep
    did gpu01 'faulty, drained'
}
