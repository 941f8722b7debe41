#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A node comes back on proof of repair, and only then.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents

@test "a node returns after enough consecutive passes, and that is reported" {
    quick_resume after_passes 2
    sandbox break 'gpu[01-04]' lost
    sweep
    sandbox fix all
    sweep
    did gpu01 'ok, kept out: 1 of 2 passes'
    sandbox break gpu02 ssh-refused
    sandbox break gpu03 missing
    sandbox break gpu04 thermal
    sweep
    [[ $(drained_nodes) == 'gpu02 gpu03' && $(node_reason gpu03) == 'GPU lost'* ]]
    sandbox fix all
    sweep
    did gpu02 'ok, kept out: 1 of 2 passes'
    did gpu03 'ok, kept out: 1 of 2 passes'
    sweep
    [[ -z $(drained_nodes) && $(mail_count) == 3 && $(mails_with recovered) == 0 ]]
    [[ $(mails_with 'gpu01 resumed') == 1 && $(events_of gpu02) == drained,resumed ]]
}

@test "it waits for after_s, and for resuming and draining to be switched on" {
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    sweep
    did gpu01 'ok, kept out: for a person to resume: ?resume? is not enabled'
    quick_resume after_s 900
    sweep
    sweep_later +10m
    did gpu01 'ok, kept out: must stay clean for *'
    config_set misc do_drain_nodes false
    sweep_later +16m
    did gpu01 'ok, would resume'
    [[ $(drained_nodes) == gpu01 && $(mails_with 'gpu01 recovered') == 1 ]]
    config_set misc do_drain_nodes true
    sweep_later +16m
    [[ -z $(drained_nodes) ]]
}

@test "Xid and ECC faults need a new boot, and their rule must pass" {
    quick_resume
    sandbox break gpu01 xid=48
    sandbox break gpu02 ecc
    sandbox break 'gpu[03-04]' xid=79
    sweep
    sandbox fix all
    sandbox uptime 'gpu[03-04]' 1000
    sandbox break gpu03 log-unreadable
    sandbox break gpu04 missing
    sweep
    did gpu01 'ok, kept out: *not rebooted*'
    did gpu02 'ok, kept out: *not rebooted*'
    did gpu03 '*kept out: the rule gpu-off-bus has not passed'
    sandbox uptime 'gpu[01-02]' 1000
    sandbox fix all
    sweep
    [[ -z $(drained_nodes) ]]
}

@test "a node that keeps failing waits for a person, even when the week is over" {
    quick_resume max_per_week 1
    config_set misc history_days 1
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    sweep
    did gpu01 'ok, resumed'
    sweep_later +2d
    sandbox break gpu01 lost
    sweep_later +2d
    sandbox fix gpu01
    sweep_later +2d
    sweep_later +10d
    did gpu01 'ok, kept out: for a person to resume: *max_per_week*'
    [[ $(drained_nodes) == gpu01 && $(mails_with 'gpu01 recovered, waits for a person') == 1 ]]
    run -0 gpu_checker resume gpu01
    [[ -z $(drained_nodes) ]]
}

# How a mail says that the sweep did not make the drain.
BY_THE_HOOK='Drained by the hook'

# bats test_tags=slurm
@test "DOWN nodes return only after a reboot; edits and pending reboots are left alone" {
    quick_resume
    start_job gpu04 1
    sandbox break all lost
    sweep
    sandbox fix all
    sandbox reboot gpu01
    # Slurm 22.05 sets a drained node DOWN when it reboots unasked, and 24.11 does not.
    node_is gpu01 DOWN || scontrol update nodename=gpu01 state=down reason="$(node_reason gpu01)"
    scontrol update nodename=gpu02 state=down reason="$(node_reason gpu02)"
    scontrol update nodename=gpu03 state=drain reason="$(node_reason gpu03) RMA 4711"
    scontrol reboot gpu04
    sweep
    did gpu01 'ok, resumed'
    [[ $(mail_body) == *'gpu01 resumed'* && $(mail_body) != *"$BY_THE_HOOK"* ]]
    sweep
    did gpu02 'ok, kept out: *DOWN and has not rebooted'
    did gpu03 '*left alone'
    did gpu04 '*left alone: *reboot*'
    node_is_not gpu01 DOWN
    node_is gpu04 REBOOT_REQUESTED
    [[ $(drained_nodes) == 'gpu02 gpu03 gpu04' && $(mails_with 'RMA 4711') == 1 ]]
    scontrol cancel_reboot gpu04
}

# bats test_tags=sanitize
@test "test_command runs once the node has no jobs, and a failure waits for a person" {
    quick_resume test_command "echo ran >>$PWD/runs; test -e $PWD/good || { echo bad DIMM; exit 7; }"
    job=$(start_job gpu01 1)
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    sweep
    did gpu01 'ok, kept out: *jobs have ended'
    [[ ! -e runs ]]
    scancel "$job"
    wait_until 30 is_back gpu01
    sweep
    sweep
    [[ $(drained_nodes) == gpu01 && $(mails_with 'exit status 7: bad DIMM') == 1 ]]
    touch good
    sweep
    did gpu01 'ok, kept out: for a person to resume: test_command failed'
    run -3 gpu_checker resume gpu01
    [[ $output == *'test_command failed; --force overrides'* && $(<runs) == ran ]]
    gpu_checker resume --force gpu01
    [[ -z $(drained_nodes) ]]
}

@test "a long resume test delays no other node, and has a time limit" {
    quick_resume test_command "echo ran >>$PWD/runs; until test -e $PWD/done; do sleep 0.2; done"
    config_set resume test_timeout_s 120
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    sandbox break gpu02 lost
    sweep
    did gpu01 'ok, testing'
    did gpu02 'faulty, drained'
    sweep
    touch 'done'
    wait_until 30 flock -n "$SANDBOX_DIR/state/test-gpu01" true
    sweep
    did gpu01 'ok, resumed'
    [[ $(<runs) == ran ]]

    rm 'done'
    config_set resume test_timeout_s 1
    sandbox fix gpu02
    sweep
    [[ $(drained_nodes) == gpu02 && $(mails_with 'no end within 1 s') == 1 ]]
}

@test "a resume test that is killed is reported, and not silently restarted" {
    quick_resume test_command "until test -e $PWD/done; do sleep 0.2; done" test_timeout_s 60
    sandbox break gpu01 lost
    sweep
    sandbox fix gpu01
    sweep
    touch 'done'
    wait_until 30 flock -n "$SANDBOX_DIR/state/test-gpu01" true
    # A killed test leaves only the first line of its file.
    sed -i 2d "$SANDBOX_DIR/state/test-gpu01"
    sweep
    [[ $(drained_nodes) == gpu01 && $(mails_with 'killed before it ended') == 1 ]]
}

@test "the sweep adopts the hook's drain, reports it and ends it" {
    quick_resume
    sandbox break gpu01 lost
    hook gpu01
    [[ $(drained_nodes) == gpu01 && $(mail_count) == 0 ]]
    sweep
    sweep
    [[ $(mail_count) == 1 && $(mails_with "$BY_THE_HOOK") == 1 ]]
    sandbox fix gpu01
    hook gpu01
    [[ $(drained_nodes) == gpu01 ]]
    sweep
    [[ -z $(drained_nodes) && $(mails_with 'gpu01 resumed') == 1 ]]
}

# bats test_tags=sanitize
@test "a standalone hook reports and resumes by the same rules" {
    quick_resume after_passes 2 test_command "touch $PWD/tested"
    config_set hook standalone true
    sandbox break gpu01 lost
    hook gpu01
    hook gpu01
    [[ $(mail_count) == 1 && $(mails_with 'gpu01 drained') == 1 ]]
    sandbox fix gpu01
    hook gpu01
    [[ $(drained_nodes) == gpu01 ]]
    hook gpu01
    [[ -z $(drained_nodes) && -e tested && $(mail_count) == 2 && $(mails_with 'gpu01 resumed') == 1 ]]
}

# bats test_tags=sanitize,slurm
@test "resume returns only our own drains, and only if they pass or are forced" {
    sandbox break 'gpu[01-02]' lost
    sweep
    sandbox fix gpu01
    scontrol update nodename=gpu03 state=drain reason='RMA 4711'
    run -3 --separate-stderr gpu_checker resume 'gpu[01-04]'
    [[ $stderr == *'gpu02 is not resumed: it is still faulty'*'gpu03'*'not ours'* ]]
    [[ $(drained_nodes) == 'gpu02 gpu03' ]]
    [[ $(gpu_checker status --json | jq -r '.incidents[].state') == drained ]]
    run -3 gpu_checker resume --force 'gpu[02-03]'
    [[ $(drained_nodes) == gpu03 && $(gpu_checker history gpu02) == *'by hand'*'with --force'* ]]
    run -3 gpu_checker resume gpu99
    [[ $output == *"no node 'gpu99'"* ]]
}
