#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A GPU node often takes longer to boot than Slurm's ResumeTimeout.

# bats file_tags=slurm,slow
load helpers
load incidents

setup_file() { sandbox_up --nodes 3 --slurm-conf ResumeTimeout=1; }

has_timed_out() { [[ $(node_reason "$1") == *'reboot timed out'* ]]; }

# drain_and_time_out NODE: a broken node is drained, and does not come back from our reboot.
drain_and_time_out() {
    sweep
    sandbox stop "$1"
    sweep
    did "$1" 'faulty, rebooting'
    wait_until 120 has_timed_out "$1"
}

@test "a late node is reported after an hour, and still returns when it has booted" {
    quick_resume reboot true
    sandbox break gpu01 lost
    drain_and_time_out gpu01
    # The same reason on a node that we never drained is a leftover.
    scontrol update nodename=gpu02 state=down reason="$(node_reason gpu01)"
    sweep_later +50m
    [[ $(mail_count) == 1 ]]
    sweep_later +2h
    sweep_later +3h
    [[ $(mail_count) == 2 && $(mails_with 'has not come back from its reboot') == 1 ]]
    sandbox reboot gpu01
    wait_until 90 node_is_not gpu01 NOT_RESPONDING
    sweep
    did gpu01 'ok, resumed'
    node_is_not gpu01 DOWN
    node_is gpu02 DOWN
}

@test "with ReturnToService=2, a late node that never booted stays drained" {
    reconfigure ReturnToService=2
    quick_resume reboot true
    sandbox break gpu01 xid=79
    sandbox break gpu02 remap-failure
    drain_and_time_out gpu01
    sweep
    # Slurm 22.05 then returns it to service, and 24.11 keeps the drain.
    sandbox start gpu01
    wait_until 60 is_back gpu01
    undrain gpu02
    sweep
    node_is gpu01 DRAIN
    [[ $(events_of gpu01) != *'by hand'* && $(events_of gpu02) == *'resumed by hand'* ]]
}
