#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Incidents whose nodes change between two sweeps, or are no longer selected.

load helpers
load incidents

# open_incidents FILTER: what it makes of each, on one line.
open_incidents() {
    gpu_checker status --json | jq -r "[.incidents[] | $1] | join(\" \")"
}

# bats test_tags=slurm
@test "a second drain in the same words is a second incident" {
    sandbox break gpu01 lost
    sweep
    first=$(node_reason gpu01)
    # Slurm keeps the reason's time in seconds.
    sleep 1
    undrain gpu01
    hook gpu01
    [[ $(node_reason gpu01) == "$first" ]]
    sweep
    sweep
    [[ $(events_of gpu01) == 'drained,resumed by hand,drained' ]]
    [[ $(open_incidents .id) == 2 && $(mails_with 'gpu01 drained') == 2 ]]
}

# bats test_tags=slurm
@test "a reboot, or the same reason given again, is no second drain" {
    sandbox break 'gpu[01-02]' lost --survives-reboot
    sweep
    sleep 1
    scontrol update nodename=gpu02 state=drain reason="$(node_reason gpu02)"
    scontrol reboot gpu01
    sweep
    wait_until 90 is_back gpu01
    sweep
    [[ $(events_of gpu01) == drained && $(events_of gpu02) == drained && $(mail_count) == 1 ]]
}

@test "an incident says so while the settings do not select its node" {
    config_set report metrics_file "$PWD/gpu.prom"
    config_set misc do_drain_nodes false
    sandbox break gpu01 lost
    sweep
    config_set nodes exclude_nodes gpu01
    sweep
    [[ $(open_incidents .state) == 'not followed: the settings no longer select the node, which is idle' ]]
    not_selected=$(open_incidents .state)
    grep -x 'gpu_checker_incidents_open 0' gpu.prom
    config_unset nodes exclude_nodes
    sandbox break gpu01 ssh-refused
    sweep
    [[ $(open_incidents .id) == 1 && $(open_incidents .state) != "$not_selected" ]]
    grep -x 'gpu_checker_incidents_open 1' gpu.prom
}

@test "a person's resume ends the incident of a node that is no longer selected" {
    sandbox break 'gpu[01-02]' lost
    sweep
    config_set nodes exclude_nodes 'gpu[01-02]'
    sweep
    undrain gpu01
    sweep
    [[ $(events_of gpu01) == 'drained,resumed by hand' && $(open_incidents .node) == gpu02 ]]
}
