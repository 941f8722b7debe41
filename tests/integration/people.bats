#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Nodes that people work on, and hand back.

load helpers
load incidents

# reserve NAME NODES [FLAG]
reserve() {
    scontrol create reservation reservationname="$1" nodes="$2" starttime=now duration=60 \
        users="$(id -un)" flags="${3:-ignore_jobs}"
    wait_until 30 node_is "$(scontrol show hostnames "$2" | head -1)" "${3:+MAINTENANCE+}RESERVED"
}

end_maintenance() {
    scontrol delete reservationname=work
    wait_until 30 node_is_not "$1" MAINTENANCE
}

# bats test_tags=slurm
@test "a node in maintenance is not drained, rebooted, tested or resumed; other reservations are" {
    sandbox break 'gpu[01-02]' lost
    sweep
    quick_resume reboot true test_command "touch $PWD/tested"
    sandbox fix gpu02
    sandbox break 'gpu[03-04]' lost
    reserve work 'gpu[01-03]' maint
    reserve course gpu04
    hook gpu03
    run -0 --separate-stderr gpu_checker sweep --dry-run --json
    did gpu03 'faulty, silenced'
    sweep
    did gpu01 'faulty, silenced'
    did gpu02 'ok, silenced'
    did gpu03 'faulty, silenced'
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu04' && ! -e tested && $(events_of gpu01) == drained ]]
    gpu_checker resume gpu02
    end_maintenance gpu03
    config_set resume reboot false
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu03 gpu04' ]]
}

@test "maintenance that begins during the probe stops a drain and a test" {
    sandbox break gpu01 lost
    sweep
    quick_resume test_command "touch $PWD/tested"
    sandbox fix gpu01
    sandbox break gpu02 lost
    config_set 'check slow' command \
        "touch $PWD/probing; timeout 20 sh -c 'until test -e $PWD/reserved; do sleep 0.1; done'"
    (wait_until 30 test -e probing && reserve work 'gpu[01-02]' maint && touch reserved) 3>&- &
    sweep
    wait $!
    did gpu01 'ok, silenced'
    did gpu02 'faulty, silenced'
    [[ $(drained_nodes) == gpu01 && ! -e tested ]]
}

# bats test_tags=slurm,sanitize
@test "lines from before a handback are warnings, and later ones are faults" {
    scontrol update nodename=gpu01 state=drain reason='new riser'
    reserve work gpu02 maint
    sandbox break gpu04 lost
    sweep
    gpu_checker silence gpu03 --for 1h
    sandbox fix gpu04
    sandbox break all xid=79
    undrain gpu01,gpu04
    end_maintenance gpu02
    gpu_checker silence gpu03 --lift
    sweep
    sweep
    for node in gpu01 gpu02 gpu03 gpu04; do did $node 'warning: *before the node was handed back*'; done
    [[ -z $(drained_nodes) ]]
    sandbox break all xid=79
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03 gpu04' ]]
}

@test "a handback excuses no GPU that reads faulty, and no line under our drain" {
    quick_resume
    sandbox break gpu02 lost
    sweep
    gpu_checker silence 'gpu[01-03]' --for 1h
    sandbox fix gpu02
    sandbox break gpu01 ecc 1
    sandbox break 'gpu[01-03]' xid=48 1
    sweep_later +2h
    [[ $(jq -c '[.nodes[0].findings[] | .severity] | unique' <<<"$output") == '["fault"]' ]]
    did gpu02 'faulty, kept out'
    did gpu03 warning
}

@test "a line that calls for a new board counts, unless that has come or our drain was for it" {
    sandbox break gpu03 xid=64 1
    sandbox break gpu04 lost 0
    scontrol update nodename='gpu[01-02]' state=drain reason=RMA
    undrain gpu02
    sweep
    scontrol update nodename=gpu02 state=drain reason=RMA
    sweep
    sandbox fix gpu04
    sandbox break all xid=64 1
    new_board gpu02 1
    undrain 'gpu[01-04]'
    sweep
    did gpu02 warning
    did gpu03 warning
    [[ $(drained_nodes) == 'gpu01 gpu04' ]]
}

@test "the hook knows a handback too" {
    scontrol update nodename=gpu01 state=drain reason='new riser'
    hook gpu01
    sandbox on gpu02 "$GPU_CHECKER" silence gpu02 --for 1h
    sandbox break 'gpu[01-02]' xid=79
    undrain gpu01
    sandbox on gpu02 "$GPU_CHECKER" silence gpu02 --lift
    hooks gpu01 gpu02
    hooks gpu01 gpu02
    [[ $(nodes_where '.result == "warning"') == 'gpu01 gpu02' ]]
    sandbox break 'gpu[01-02]' xid=79
    hooks gpu01 gpu02
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}

# bats test_tags=sanitize
@test "a silence that ends during a standalone hook's probe holds for that run" {
    config_set hook standalone true
    sandbox break gpu01 lost
    hook_config=$(sandbox on gpu01 printenv GPU_CHECKER_CONFIG)
    config_set 'check lift' command "$GPU_CHECKER -c $hook_config silence gpu01 --lift"
    sandbox on gpu01 "$GPU_CHECKER" silence gpu01 --for 1h
    hooks gpu01
    [[ $(node_json gpu01 .action) == silenced ]]
    hooks gpu01
    [[ $(drained_nodes) == gpu01 ]]
}

@test "a resume without proof during a silence is reported when that ends" {
    sandbox break gpu01 remap-failure
    sweep
    gpu_checker silence gpu01 --for 1h
    sandbox fix gpu01
    undrain gpu01
    sweep
    [[ $(mail_count) == 1 && $(phase_of gpu01) == closed ]]
    sweep_later +2h
    sweep_later +2h
    [[ $(mail_count) == 2 && $(mail_header Subject) == *'gpu01 in service, repair not proven'* ]]
}

@test "a hook that cannot write its notes takes nothing for a handback" {
    needs_root 'to mount them read-only'
    scontrol update nodename=gpu01 state=drain reason='new riser'
    hook gpu01
    undrain gpu01
    sandbox break gpu01 xid=79
    # shellcheck disable=SC2016 # For the inner shell.
    run -3 sandbox on gpu01 unshare -m sh -c 'mount -o bind,ro "$1" "$1" && "$2"' - \
        "$SANDBOX_DIR/nodes/gpu01/state" "$GPU_CHECKER_HOOK"
    [[ $(drained_nodes) == gpu01 ]]
}

@test "a line of a board that was fitted before this boot counts in full" {
    sweep
    gpu_checker silence gpu01 --for 1h
    new_board gpu01 1
    sandbox uptime gpu01 1000
    sandbox break gpu01 xid=64 1
    gpu_checker silence gpu01 --lift
    sweep
    did gpu01 'faulty, drained'
}
