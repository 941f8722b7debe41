#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The drain command: a person's way past the cap.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents

setup_file() { sandbox_up --nodes 5 --ports; }

# paste_drain: runs the last mail's drain command, as a person would. No other may be there.
paste_drain() {
    local line
    line=$(mail_body | grep '^    gpu-checker .* drain ')
    [[ $line != *$'\n'* ]]
    PATH=${GPU_CHECKER%/*}:$PATH run -0 env -u GPU_CHECKER_CONFIG bash -O failglob -c "$line"
}

# bats test_tags=sanitize,slurm
@test "the cap's notice has the command that drains the held nodes, which return by themselves" {
    config_set drain max_drained_nodes 1
    quick_resume
    sandbox break 'gpu[01-04]' mismatch
    sweep
    [[ -z $(drained_nodes) && $(mail_body) != *'scontrol update'* ]]
    sandbox fix gpu04
    paste_drain
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' && $(phase_of gpu03) == drained ]]
    [[ $(node_reason gpu01) == 'driver mismatch [gpu-checker:driver-mismatch]' ]]
    [[ $(mail_count) == 2 && $(mail_body) == *"Drained by $(id -un);"* ]]
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' && $(mails_with 'gpu01 drained') == 1 ]]
    sandbox fix all
    sweep
    [[ -z $(drained_nodes) && $(events_of gpu01) == 'held by the cap,drained,resumed' ]]
}

@test "it drains in report-only mode too, and puts back what Slurm drops, as those notices say" {
    config_set misc do_drain_nodes false
    sandbox break gpu02 lost
    sweep
    paste_drain
    [[ $(drained_nodes) == gpu02 && $(events_of gpu02) == 'would drain,drained' ]]

    sandbox restart --clear slurmctld
    wait_until 60 node_is gpu02 IDLE
    sweep
    [[ -z $(drained_nodes) && $(mail_body) == *'NOT put back'* ]]
    paste_drain
    [[ $(drained_nodes) == gpu02 && $(phase_of gpu02) == drained ]]
}

# bats test_tags=sanitize
@test "it drains only confirmed faults, and fails for a node that may be faulty and is in service" {
    sandbox break --once gpu01 lost
    sandbox break gpu02 ssh-refused
    sandbox break 'gpu[03-05]' lost
    gpu_checker silence gpu03 --for 1h
    config_set nodes exclude_nodes gpu04
    run_json 3 drain 'gpu[01-05]'
    did gpu01 'ok, left alone'
    did gpu05 'faulty, drained'
    [[ $(drained_nodes) == gpu05 && $stderr != *gpu01* ]]
    [[ $stderr == *'gpu02 is not drained: ssh'*'gpu03 is not drained: it is silenced'* ]]
    [[ $stderr == *'gpu04 is not drained: the settings do not select it' ]]
    run -3 gpu_checker drain gpu01,gpu99
    [[ $output == *"no node 'gpu99'" ]]
}

@test "it changes no drain, and brings no node back" {
    quick_resume
    sandbox break 'gpu[01-02]' mismatch
    scontrol update nodename=gpu01 state=drain reason=theirs
    gpu_checker drain gpu01 gpu02
    sandbox fix gpu02
    run_json 0 drain gpu01 gpu02
    did gpu02 'ok, left alone: it is out of service already'
    [[ $(drained_nodes) == 'gpu01 gpu02' && $(node_reason gpu01) == theirs ]]
}

@test "it drains for a port that an outage kept the sweep from draining for" {
    for _ in 1 2 3; do sweep; done
    sandbox break 'gpu[01-04]' port-down
    sweep
    did gpu01 'faulty, left alone: 4 nodes lost ports together*'
    gpu_checker drain gpu01 gpu05
    [[ $(drained_nodes) == gpu01 && $(node_reason gpu01) == *port-down* ]]
}
