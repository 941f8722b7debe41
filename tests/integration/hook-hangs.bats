# SPDX-License-Identifier: GPL-2.0-or-later
# The hook on a node whose nvidia-smi hangs. Two of its runs take their whole budget.

# bats file_tags=slow
load helpers

# A stuck call is marked with its node's name, which no other suite should share.
setup_file() { sandbox_up --nodes 3 --prefix cut; }

@test "a call that the budget cuts short is unknown, and a hang in the second consecutive run" {
    config_set misc check_timeout_s 60
    sandbox break cut01 hang
    sandbox break cut02 hang-unkillable
    sandbox break cut03 hang-query
    hooks cut01 cut02 cut03
    for node in cut01 cut02 cut03; do has_verdict "$node" unknown 'cut short'; done
    [[ -z $(drained_nodes) ]]
    sandbox uptime cut03 1000 # A new boot starts the count again.
    hooks cut01 cut02 cut03
    has_verdict cut01 'faulty smi-hang'
    has_verdict cut02 'faulty smi-hang'
    has_verdict cut03 unknown 'cut short'
    [[ $(drained_nodes) == 'cut01 cut02' ]]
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
