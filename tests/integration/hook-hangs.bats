# SPDX-License-Identifier: GPL-2.0-or-later
# The hook on a node whose nvidia-smi hangs or is slow. Its first run takes its whole budget.

# bats file_tags=slow
load helpers

# A stuck call is marked with its node's name, which no other suite should share.
setup_file() { sandbox_up --nodes 4 --prefix cut; }

@test "a call that the budget cuts short runs on, and is a hang only past check_timeout_s" {
    config_set misc check_timeout_s 600
    sandbox break cut01 hang
    sandbox break cut02 hang-unkillable
    sandbox break cut03 hang-query
    sandbox break cut04 slow-all=22
    hooks cut01 cut02 cut03 cut04
    for node in cut01 cut02 cut03; do has_verdict "$node" unknown 'cut short'; done
    has_verdict cut04 'unknown smi-slow' 'cut short'
    stuck_calls_are 3 'cut[01-03]'
    session=$(ps -o sid= -p "$(sandbox stuck cut01)")
    ((session != $(ps -o sid= -p $$)))

    hooks cut01 cut02 cut03
    for node in cut01 cut02 cut03; do has_verdict "$node" unknown 'still running'; done
    [[ -z $(drained_nodes) && $(call_count 'cut[01-03]' -L) == 3 ]]

    # The slow node's call ends by itself, and the others are past this limit by now.
    wait_until 20 stuck_calls_are 0 cut04
    sandbox fix cut04
    config_set misc check_timeout_s 30
    hooks cut01 cut02 cut03 cut04
    for node in cut01 cut02 cut03; do has_verdict "$node" 'faulty smi-hang' 'still stuck'; done
    has_verdict cut04 ok
    [[ $(drained_nodes) == 'cut01 cut02 cut03' ]]
}

@test "a second hook on a node leaves it to the first" {
    sandbox break cut01 hang
    hook cut01 3>&- &
    is_stuck() { [[ -n $(sandbox stuck cut01) ]]; }
    wait_until 30 is_stuck
    run -0 hook cut01
    [[ $output == *'already running'* && $(call_count cut01 -L) == 1 ]]
    sandbox fix cut01
    wait $!
}
