#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Drains that Slurm drops by itself: at a restart, in power saving, and with a cancelled reboot.

# bats file_tags=slurm,slow
load helpers
load incidents

setup_file() {
    sandbox_up --nodes 4 --slurm-conf SuspendProgram=/bin/true --slurm-conf ResumeProgram=/bin/true \
        --slurm-conf SuspendTime=86400 --slurm-conf SuspendTimeout=1 --slurm-conf ResumeTimeout=600 \
        --slurm-conf SlurmctldParameters=idle_on_node_suspend,power_save_interval=1
}

# restart_controller [--clear]
restart_controller() {
    # Slurm times its start to the second.
    sleep 1
    sandbox restart slurmctld "$@"
}

power_down() {
    scontrol update nodename="$1" state=power_down
    for node in $(scontrol show hostnames "$1"); do wait_until 60 node_is "$node" POWERED_DOWN; done
}

# bats test_tags=sanitize
@test "after a start without state, drains are put back, outside the cap, unless the repair is proven" {
    sandbox break gpu01 xid=79
    sandbox break 'gpu[02-04]' lost
    sweep
    reason=$(node_reason gpu01)
    sandbox fix gpu01
    sandbox break gpu02 ssh-refused
    sandbox fix gpu03
    gpu_checker silence gpu04 --for 1h
    config_set drain max_drained_nodes 0
    restart_controller --clear
    [[ -z $(drained_nodes) ]]
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' && $(node_reason gpu01) == "$reason" ]]
    [[ $(events_of gpu01) == 'drained,drained again' && $(events_of gpu03) == drained,recovered ]]
    [[ $(mail_body) == *'gpu01 drained again'*'slurmctld was started'* ]]
    gpu_checker silence gpu04 --lift
    sweep
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu04' && $(mails_with 'gpu02 drained again') == 1 ]]
}

@test "a restart with State=IDLE in slurm.conf drops the drain too" {
    sandbox break gpu01 xid=79
    sweep
    reason=$(node_reason gpu01)
    sandbox fix gpu01
    sed -i '/^NodeName=gpu/s/$/ State=IDLE/' "$SLURM_CONF"
    restart_controller
    [[ -z $(drained_nodes) ]]
    sweep
    [[ $(node_reason gpu01) == "$reason" && $(events_of gpu01) == 'drained,drained again' ]]
}

@test "an old drain that is put back does not use up the cap" {
    config_set drain max_drained_nodes 1
    sandbox break gpu01 lost
    sweep_later -25h
    restart_controller --clear
    sweep
    sandbox restart gpu02
    wait_until 60 is_back gpu02
    sandbox break gpu02 lost
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}

@test "a resume after a restart that kept the drain is a person's, and report-only puts none back" {
    sandbox break 'gpu[01-02]' xid=79
    sweep
    restart_controller
    sandbox restart gpu01
    wait_until 60 is_back gpu01
    sweep
    undrain gpu01
    sweep
    [[ $(events_of gpu01) == 'drained,resumed by hand' && $(drained_nodes) == gpu02 ]]
    config_set misc do_drain_nodes false
    restart_controller --clear
    sweep
    sweep
    did gpu02 'faulty, would drain'
    [[ -z $(drained_nodes) && $(mails_with 'NOT put back') == 1 ]]
}

@test "a node that a person took over gets our drain, and still waits for them" {
    quick_resume
    sandbox break 'gpu[01-02]' lost
    sweep
    scontrol update nodename=gpu01 state=drain reason='new riser, keep out'
    sweep
    sandbox fix gpu01
    restart_controller --clear
    sweep
    sweep
    did gpu01 'ok, kept out: for a person to resume: someone had taken it over*'
    # Slurm 22.05 answers this with an error while the node has yet to register.
    gpu_checker resume gpu01
    [[ $(drained_nodes) == gpu02 ]]
}

# time_out NODE: leaves it as Slurm leaves a node whose boot has outlasted ResumeTimeout.
time_out() {
    local reason
    reason="$(node_reason "$1") : reboot issued : reboot timed out"
    sandbox stop "$1"
    scontrol update nodename="$1" state=down reason="$reason"
    undrain "$1" || node_is_not "$1" DRAIN
    scontrol update nodename="$1" reason="$reason"
}

@test "with ReturnToService=2, a node that comes back from a slow boot gets its drain back" {
    sandbox break gpu01 remap-failure
    sweep
    did gpu01 'faulty, drained'
    reason=$(node_reason gpu01)
    time_out gpu01
    # No sooner: Slurm 24.11 counts slurmd's last answer up to 2 s late, which would lift the DOWN.
    reconfigure ReturnToService=2
    sweep
    sandbox fix gpu01
    sandbox start gpu01
    sandbox reboot gpu01
    wait_until 60 is_back gpu01
    sweep
    [[ $(node_reason gpu01) == "$reason" && $(mail_body) == *'outlasted ResumeTimeout'* ]]
}

@test "with ReturnToService=2, a hook's drain that Slurm ends with no boot acknowledges nothing" {
    sandbox break 'gpu[01-02]' xid=79
    for node in gpu01 gpu02; do
        shared_hook $node
        time_out $node
    done
    reconfigure ReturnToService=2
    for node in gpu01 gpu02; do
        shared_hook $node
        sandbox start $node
        wait_until 60 is_back $node
    done
    [[ -z $(drained_nodes) ]]
    shared_hook gpu01
    node_is gpu01 DRAIN
    sweep
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
}

@test "neither the hook nor the sweep takes such a drop for an acknowledgement" {
    sandbox break 'gpu[01-03]' xid=48
    hook gpu01
    shared_hook gpu02
    config_set hook standalone true
    hook gpu03
    sandbox fix gpu03
    restart_controller --clear
    hook gpu03
    config_set hook standalone false
    hook gpu01
    [[ $(drained_nodes) == 'gpu01 gpu03' ]]
    wait_until 60 is_back gpu02
    sweep
    did gpu02 'faulty, drained'
}

@test "a cancelled reboot takes the drain with it, and it is put back" {
    start_job gpu01 1
    sandbox break gpu01 xid=79
    sweep
    scontrol reboot gpu01
    sweep
    scontrol cancel_reboot gpu01
    node_is_not gpu01 DRAIN
    sweep
    did gpu01 'faulty, drained'
    [[ $(drained_nodes) == gpu01 && $(mail_body) == *'a reboot was cancelled'* ]]
}

# bats test_tags=sanitize
@test "a node that is powered down gets its drain back, and is powered up once to be probed" {
    quick_resume
    sandbox break gpu01 xid=79
    sandbox break gpu02 remap-failure
    sandbox break gpu03 lost --survives-reboot
    sweep
    reason=$(node_reason gpu01)
    power_down 'gpu[01-03]'
    [[ -z $(drained_nodes) ]]
    sweep
    did gpu01 'skipped, drained'
    [[ $(drained_nodes) == 'gpu01 gpu02 gpu03' && $(mails_with 'powered down or up') == 1 ]]
    sweep
    did gpu01 'skipped, powering up'
    did gpu02 'skipped, kept out'
    wait_until 60 node_is gpu01 POWERING_UP
    wait_until 60 node_is gpu03 POWERING_UP
    sweep
    [[ $(node_reason gpu01) == "$reason" && $(mails_with 'gpu02 powered down, waits for a person') == 1 ]]
    sandbox reboot gpu01,gpu03
    wait_until 60 is_back gpu01
    wait_until 60 is_back gpu03
    sweep
    did gpu01 'ok, resumed'
    [[ $(events_of gpu01) == 'drained,drained again,power-up requested,resumed' ]]
    power_down gpu03
    sweep
    sweep
    node_is gpu03 POWERED_DOWN
    [[ $(mail_body) == *'gpu03 powered down, waits for a person'*'once already'* ]]
}

@test "a power-up by hand leaves the drain ours" {
    sandbox break gpu01 lost
    sweep
    reason=$(node_reason gpu01)
    power_down gpu01
    sweep
    scontrol update nodename=gpu01 state=power_up
    wait_until 60 node_is gpu01 POWERING_UP
    sweep
    [[ $(node_reason gpu01) == "$reason" && $(phase_of gpu01) == drained ]]
}

@test "a power-up that outlasts ResumeTimeout leaves the drain ours" {
    sandbox break gpu01 lost
    sweep
    reason=$(node_reason gpu01)
    power_down gpu01
    sandbox stop gpu01
    scontrol update nodename=gpu01 state=power_up
    wait_until 60 node_is gpu01 POWERING_UP
    sweep
    reconfigure ResumeTimeout=1
    wait_until 60 node_is gpu01 DOWN
    # Slurm 24.11 appends this to our reason, and 22.05 writes it in its place.
    [[ $(node_reason gpu01) == ?("$reason : ")'ResumeTimeout reached' ]]
    sweep
    sweep
    [[ $(mails_with 'gpu01 powered down, waits for a person') == 1 ]]
    [[ $reason && $(node_reason gpu01) == "$reason"* && $(phase_of gpu01) == drained ]]
}

@test "a CLOUD node that was powered down closes its incident" {
    sed -i '/^NodeName=gpu/s/$/ State=CLOUD/' "$SLURM_CONF"
    restart_controller --clear
    scontrol update nodename='gpu[01-02]' state=power_up
    for node in gpu01 gpu02; do
        wait_until 60 node_is $node POWERING_UP
        address=$(scontrol show node $node | grep -o 'NodeAddr=[^ ]*')
        sandbox reboot $node
        wait_until 60 node_is_not $node POWERING_UP
        # Slurm 24.11 takes the address that the node has registered from.
        scontrol update nodename=$node "$address"
    done
    sandbox break gpu01 lost
    sweep
    did gpu01 'faulty, drained'
    # A failed test that is only a warning has no incident, and ends with its machine too.
    config_set 'test any' command false
    config_set testing work_dir "$PWD"
    config_set findings test-failed warning
    run -1 gpu_checker test gpu02
    new_board gpu02 0
    scontrol update nodename=gpu01 state=power_down
    # Slurm 22.05 hides the node once it is down.
    is_off() { [[ $(node_state gpu01) =~ ^$|POWERED_DOWN ]]; }
    wait_until 60 is_off
    sweep
    sweep
    [[ $(phase_of gpu01) == closed && $(mails_with 'another machine') == 1 && -z $(drained_nodes) ]]
    did gpu02 ok
}

@test "no load test wakes a node that is powered down" {
    config_set 'test any' command true every_s 60 nodes gpu01
    power_down gpu01
    sweep
    run_json 3 test gpu01
    has_verdict gpu01 skipped 'powered down'
    [[ $(squeue --noheader --states=all | wc -l) == 0 ]]
    node_is gpu01 POWERED_DOWN
}
