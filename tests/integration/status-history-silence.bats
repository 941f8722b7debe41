#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The commands status, history and silence.

load helpers
load incidents

# bats test_tags=sanitize
@test "status shows open incidents and silences without a probe or Slurm" {
    run -0 gpu_checker status
    [[ $output == 'No open incidents.' && ! -e $(store_file) ]]
    serial=$(serial_of gpu01 2)
    sandbox break gpu01 ecc 2
    sweep
    gpu_checker silence 'gpu[02-03]' --for 4h --reason $'new \e[2JPSU'
    calls=$(call_count all)
    SLURM_CONF=$PWD/none run -0 gpu_checker status
    [[ ${lines[1]} == gpu01*'uncorrectable ECC'*"$serial"*drained ]]
    [[ ${lines[3]} == 'gpu[02-03]'*PSU && $output != *$'\e'* && $(call_count all) == "$calls" ]]
    undrain gpu01
    sandbox fix gpu01
    sweep
    [[ $(gpu_checker status --json | jq -c '[.incidents, [.silences[].node]]') == '[[],["gpu02","gpu03"]]' ]]
}

# bats test_tags=sanitize
@test "history and status show load tests, also of a GPU that no sweep has seen" {
    gpu_checker silence gpu02 --for 4h
    store_passed_run gpu01
    for subject in gpu01 GPU-7e57 7357; do
        run -0 gpu_checker history "$subject"
        [[ $output != *'has no node'* && ${lines[-1]} == *burn*passed*51000*250.5 ]]
        [[ $(gpu_checker history --json "$subject" | jq '.tests[].gpus[].speeds.peer') == 250.5 ]]
    done
    config_set 'test burn' builtin true every_s 86400
    sqlite3 "$(store_file)" "UPDATE test_runs SET result = 'running', ended = 0, job = 88;
        INSERT INTO overdue_tests VALUES ('gpu03', 'burn', 0), ('gpu04', 'burn', 0), ('gpu04', 'old', 0)"
    run -0 gpu_checker status
    [[ ${lines[-3]} == gpu01*burn*88*running && ${lines[-1]} == 'gpu[03-04]'*burn*'never tested' ]]
    [[ $(gpu_checker status --json | jq -c '[.tests_running[].job, .tests_overdue[].node]') == \
        '[88,"gpu03","gpu04"]' ]]
}

@test "a silence keeps a node from being drained or reported, until it ends or is lifted" {
    gpu_checker silence GPU01,gpu02,gpu03 --for 4h
    sandbox break 'gpu[01-02]' lost
    sandbox break gpu03 thermal
    sweep
    sweep_later +3h
    did gpu01 'faulty, silenced'
    [[ -z $(drained_nodes) && $(mail_count) == 0 ]]
    gpu_checker silence gpu01 --lift
    sweep
    [[ $(drained_nodes) == gpu01 ]]
    sweep_later +5h
    [[ $(drained_nodes) == 'gpu01 gpu02' && $(mail_count) == 2 ]]
}

@test "a silence on the node applies to the hook" {
    sandbox break gpu01 lost
    sandbox on gpu01 "$GPU_CHECKER" silence gpu01 --for 1h
    hook gpu01
    [[ -z $(drained_nodes) ]]
    sandbox on gpu01 "$GPU_CHECKER" silence gpu01 --lift
    hook gpu01
    [[ $(drained_nodes) == gpu01 ]]
}

# bats test_tags=sanitize
@test "bad arguments are named, and change nothing" {
    while IFS='|' read -r arguments words; do
        # shellcheck disable=SC2086
        run -3 gpu_checker $arguments
        [[ $output == *"$words"* ]]
    done <<'END'
silence gpu01|--for or --lift
silence gpu01 --for 4|"4" is not a span
silence gpu01,gpu99 --for 4h|gpu99
history --since yesterday|yesterday
history --evidence|needs a node
history gpu01 --evidence|no evidence
END
    [[ $(gpu_checker status) == 'No open incidents.' ]]
    [[ $(gpu_checker history "gpu01' OR '1") == 'The history has no node, UUID or serial of that name'* ]]
}

# bats test_tags=sanitize
@test "history follows a board to another node, ranks the worst, and keeps the evidence" {
    serial=$(serial_of gpu01 1)
    sandbox break gpu01 ecc 1
    sweep
    uuid=$(gpu_checker status --json | jq -r '.incidents[0].finding.gpu.uuid')
    sandbox fix gpu01
    sandbox break gpu01 reading=serial=1650000000001 1
    sandbox break gpu01 reading=uuid=GPU-00000000-0000-0000-0000-000000000001 1
    sandbox break gpu02 "reading=serial=$serial" 3
    sandbox break gpu02 "reading=uuid=$uuid" 3
    sandbox break gpu02 remap-failure 3
    undrain gpu01
    sweep_later +3h

    [[ $(events_of gpu01) == 'drained,resumed by hand,board swapped' ]]
    for subject in "$serial" "$uuid"; do
        run -0 gpu_checker history --json "$subject"
        [[ $(jq -r '.events[] | select(.event == "drained").node' <<<"$output" | xargs) == 'gpu01 gpu02' ]]
        [[ $(jq -r '.placements[] | select(.until == null).node' <<<"$output") == gpu02 ]]
    done
    run -0 gpu_checker history
    [[ ${lines[1]} =~ ^gpu01\ +1\ +12\.[0-9]$ && ${lines[4]} =~ ^$serial\ .*gpu02\ +2\  ]]

    gpu_checker history gpu01 --evidence >evidence
    run -2 gpu_checker check --from evidence
    [[ $output == *uncorrectable* ]]
    gpu_checker history "$serial" --evidence >evidence
    run -2 gpu_checker check --from evidence
    [[ $output == *remap* ]]
}

@test "--since limits the history, and old incidents are pruned" {
    sandbox break 'gpu[01-02]' lost
    sweep_later -3d
    sandbox fix gpu01
    undrain gpu01
    sweep_later -2d
    [[ $(gpu_checker history gpu01 --since 60h --json | jq -r '.events[].event') == 'resumed by hand' ]]
    config_set misc history_days 30
    sweep_later +31d
    [[ -z $(events_of gpu01) && $(events_of gpu02) == drained ]]
}

# bats test_tags=sanitize
@test "status shows warnings and unknown nodes, and folds those with the same trouble" {
    sandbox break 'gpu[01-02]' thermal
    sandbox break 'gpu[03-04]' ssh-refused
    sweep
    run -0 gpu_checker status
    [[ ${lines[0]} == 'No open incidents.' && ${lines[2]} == 'gpu[01-02]  warning'*thermal* ]]
    [[ ${lines[3]} == 'gpu[03-04]  unknown'*refused && ${#lines[@]} == 4 ]]
    [[ $(gpu_checker status --json | jq -c '[.warnings[].code, .unknown[].node]') == \
        '["thermal-slowdown","thermal-slowdown","gpu03","gpu04"]' ]]

    sandbox fix all
    sandbox break 'gpu[01-03]' lost
    sandbox break gpu04 mismatch
    sweep
    run -0 gpu_checker status
    [[ ${lines[1]} == 'gpu[01-03] '*'3 nodes'*'GPU lost'* && ${lines[2]} == gpu04* && ${#lines[@]} == 3 ]]
    run -0 gpu_checker status --verbose
    [[ ${lines[2]} == gpu02*'GPU lost'* && ${#lines[@]} == 5 ]]
}

@test "status says that the latest sweep failed" {
    sandbox break all ssh-refused
    sweep 3
    run -0 gpu_checker status
    [[ ${lines[1]} == 'The latest sweep, at '*'failed: no node was reached'* ]]
}

# bats test_tags=sanitize
@test "history takes a host list, and a resumed node's fault is in the past" {
    quick_resume
    sandbox break gpu02 missing
    sweep_later -1h
    sandbox break gpu01 mismatch
    sandbox break gpu03 mismatch
    sandbox fix gpu02
    run -0 gpu_checker sweep --quiet
    [[ ${lines[1]} == 'gpu02 resumed, was: 3 of 4 GPUs found' ]]
    store_passed_run gpu02
    [[ $(gpu_checker history 'gpu[01-02]' GPU01 --json | jq -r '.events[] | .node, .event' | xargs) == \
        'gpu02 drained gpu01 drained gpu02 resumed' ]]
    run -0 gpu_checker history 'gpu[01-02]'
    [[ ${lines[3]} == *gpu02*resumed*'was: 3 of 4 GPUs found' && ${lines[-1]} == *gpu02*burn*passed* ]]
    run -3 gpu_checker history 'gpu[01-02]' --evidence
    [[ $output == *'name one node'* ]]
}

@test "--lift says which silences it has lifted" {
    gpu_checker silence 'gpu[01-02]' --for 4h
    run -0 gpu_checker silence 'gpu[01-03]' --lift
    [[ $output == $'gpu[01-02]: silence lifted\ngpu03: had no silence to lift' ]]
}
