#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Automatic repair: one reboot through Slurm.

# bats file_tags=slurm,slow
load helpers
load incidents

@test "a node reboots when its jobs have ended, is tested, and returns" {
    quick_resume reboot true after_passes 2 test_command "touch $PWD/tested"
    job=$(start_job gpu01 1)
    sandbox break gpu01 xid=79
    sweep
    sweep
    did gpu01 'faulty, kept out: reboots when its jobs have ended'
    node_is_not gpu01 REBOOT_REQUESTED
    scancel "$job"
    wait_until 30 is_back gpu01
    sweep
    did gpu01 'faulty, rebooting'
    wait_until 90 is_back gpu01
    sweep
    did gpu01 'ok, kept out: 1 of 2 passes'
    [[ ! -e tested ]]
    sweep
    [[ -z $(drained_nodes) && -e tested && $(events_of gpu01) == 'drained,reboot requested,resumed' ]]
    [[ $(mail_count) == 2 && $(mail_body 1) == *'No action is needed now'* ]]
}

# bats test_tags=sanitize
@test "few nodes reboot at once, only for a fault that a reboot can fix, and only once" {
    quick_resume reboot true max_rebooting 1
    sandbox break gpu01 lost --survives-reboot
    sandbox break gpu02 ecc
    sandbox break gpu03 remap-failure
    sweep
    sweep
    did gpu01 'faulty, rebooting'
    did gpu02 'faulty, kept out: waits its turn to reboot'
    wait_until 90 is_back gpu01
    sweep
    did gpu02 'faulty, rebooting'
    wait_until 90 is_back gpu02
    sweep
    did gpu01 'faulty, kept out: marked for replacement'
    did gpu02 'ok, resumed'
    [[ $(events_of gpu01) == 'drained,reboot requested,needs replacement' ]]
    [[ $(events_of gpu03) == drained && $(mails_with 'gpu01 needs replacement') == 1 ]]
}

@test "the reboot that the mail advises leaves the drain for us to resume" {
    quick_resume
    sandbox break 'gpu[01-02]' xid=79
    sandbox break gpu02 lost --survives-reboot
    sweep
    mail_body | grep '^ *scontrol reboot' >advice
    sh -e advice
    wait_until 90 is_back gpu01
    wait_until 90 is_back gpu02
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
    sweep
    did gpu01 'ok, resumed'
    did gpu02 'faulty, kept out'
}
