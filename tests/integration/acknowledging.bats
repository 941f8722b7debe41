#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# When a person resumes our drain, the kernel log lines until then no longer count.
# shellcheck disable=SC2154 # bats sets $stderr.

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
    [[ -z $(drained_nodes) && $(mail_count) == 3 ]]
    [[ $(mail_header Subject) == *'gpu[01-02] resumed by hand'* && $(mail_body) == *'not proven'* ]]
    run -0 gpu_checker check 'gpu[01-03]'
    sandbox break gpu01 xid=48
    sandbox uptime gpu02 1000
    sandbox break gpu02 xid=48
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' && $(mail_count) == 4 ]]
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
    [[ -z $(drained_nodes) && $(mail_count) == 2 && $(mails_with 'not proven') == 1 ]]
}

# bats test_tags=sanitize
@test "a drain that came and went between two sweeps is acknowledged from the hook's notes" {
    sandbox break 'gpu[01-03]' xid=48
    for node in gpu01 gpu02 gpu03; do shared_hook $node; done
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' ]]
    undrain 'gpu[01-03]'
    sandbox break 'gpu[02-03]' xid=79
    shared_hook gpu03
    sweep
    did gpu01 ok
    did gpu02 'warning: *handed back*'
    did gpu03 'warning: *handed back*'
    [[ -z $(drained_nodes) && $(mail_count) == 0 ]]
    sandbox break 'gpu[01-03]' xid=48
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' ]]
}

# bats test_tags=sanitize
@test "resume --force holds against a hook that has not run since the drain" {
    shared_hook gpu01
    sandbox break 'gpu[01-02]' xid=48
    sweep
    run -0 --separate-stderr gpu_checker resume --force 'gpu[01-02]'
    [[ -z $stderr && ! -e $SANDBOX_DIR/state/hook-gpu02 ]]
    shared_hook gpu01
    [[ -z $(drained_nodes) ]]
    sandbox break gpu01 xid=48
    shared_hook gpu01
    [[ $(drained_nodes) == gpu01 ]]
}

@test "the sweep's own resume is no handback, whatever the hook's notes say" {
    quick_resume
    sandbox break 'gpu[01-02]' lost
    sandbox break 'gpu[01-02]' xid=13
    sweep
    shared_hook gpu01
    shared_hook gpu02
    sandbox fix 'gpu[01-02]' --keep-log
    sweep
    [[ -z $(drained_nodes) ]]
    sandbox break 'gpu[01-02]' xid=79
    shared_hook gpu01
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}
