# SPDX-License-Identifier: GPL-2.0-or-later
# Which nodes a run takes from Slurm, and what it does when Slurm fails it.
# shellcheck disable=SC2154 # bats sets $stderr.

# bats file_tags=slurm
load helpers

setup_file() {
    sandbox_up --nodes 6 --cpu-nodes 1 --partition 'short=gpu[01-02],cpu01' \
        --partition 'long=gpu[02-03]' --partition plain=cpu01 \
        --slurm-conf 'PartitionName=secret Nodes=gpu06 Hidden=YES' \
        --slurm-conf SuspendProgram=/bin/true --slurm-conf ResumeProgram=/bin/true \
        --slurm-conf SuspendTime=86400 --slurm-conf SuspendTimeout=600 \
        --slurm-conf ResumeTimeout=600
}

checked() { nodes_where '.result != "skipped"'; }

# refused TEXT: a sweep stops with that message, having probed nothing. Only the third in a row
# sends mail.
refused() {
    run -3 --separate-stderr gpu_checker sweep
    [[ $stderr == *"$1"* && -z $output ]]
    [[ $(call_count all) == 0 ]]
    [[ $(mail_count) == 0 || ($(mail_count) == 1 && $(mail_header Subject) == *'sweep is failing'*) ]]
}

@test "with no partitions named, every node with GPUs is checked once" {
    run_json 0 sweep
    [[ $(nodes_where '.result == "ok"') == 'gpu01 gpu02 gpu03 gpu04 gpu05 gpu06' ]]
    [[ $(jq '.nodes | length' result.json) == 6 && $(call_count all -L) == 6 ]]
    [[ $(mail_count) == 0 && -z $stderr ]]
}

@test "partitions add up, hidden ones too, and a node without GPUs is skipped" {
    config_set nodes partitions_to_check 'short, long,secret'
    run_json 0 check
    [[ $(checked) == 'gpu01 gpu02 gpu03 gpu06' && $(call_count gpu02 -L) == 1 ]]
    has_verdict cpu01 skipped 'no GPUs'
}

@test "included nodes count in any partition, state and letter case, and exclusion wins" {
    scontrol update nodename=gpu05 state=drain reason=theirs
    config_set nodes partitions_to_check long include_nodes 'GPU[04-05]' \
        exclude_nodes 'Gpu04,gpu02,gone[1-3]'
    run_json 0 check
    [[ $(checked) == 'gpu03 gpu05' ]]
    config_set nodes partitions_to_check ''
    run_json 0 check
    [[ $(checked) == gpu05 ]]
}

@test "states choose nodes, and a named node is checked whatever its state" {
    start_job gpu01 1
    scontrol update nodename=gpu02 state=drain reason=theirs
    scontrol update nodename=gpu03 state=down reason=theirs
    run_json 0 check
    [[ $(checked) == 'gpu01 gpu04 gpu05 gpu06' ]]
    has_verdict gpu02 skipped drain
    has_verdict gpu03 skipped down
    config_set nodes states_to_check MIXED,down states_not_to_check ''
    run_json 0 check
    [[ $(checked) == 'gpu01 gpu03' ]]
    config_set nodes exclude_nodes gpu02
    run_json 0 check 'gpu[02-03]' gpu02
    [[ $(checked) == 'gpu02 gpu03' ]]
}

@test "nodes that are powering down or rebooting are skipped, included or not" {
    scontrol update nodename=gpu01 state=power_down
    start_job gpu02 1
    scontrol reboot gpu02
    wait_until 30 node_is gpu01 POWERING_DOWN
    config_set nodes include_nodes 'gpu[01-02]'
    run_json 0 sweep
    has_verdict gpu01 skipped 'powering down'
    has_verdict gpu02 skipped rebooting
    scontrol update nodename=gpu01 state=resume
    wait_until 30 node_is gpu01 POWERED_DOWN
    run_json 0 sweep
    has_verdict gpu01 skipped 'powered down'
    scontrol update nodename=gpu01 state=power_up
    wait_until 30 node_is gpu01 POWERING_UP
    run_json 0 sweep
    has_verdict gpu01 skipped 'powering up'
    [[ $(call_count 'gpu[01-02]') == 0 ]]
}

@test "a node that Slurm marks as not responding is still probed" {
    sandbox stop gpu01
    scontrol update nodename=gpu01 state=undrain
    node_is gpu01 NOT_RESPONDING
    sandbox break gpu01 missing
    run_json 0 sweep
    has_verdict gpu01 'faulty gpu-missing'
    [[ $(drained_nodes) == gpu01 ]]
}

# bats test_tags=sanitize
@test "an invalid registration is faulty, though its state is left out and its GRES has shrunk" {
    sandbox break gpu01 missing
    sandbox break gpu03 ssh-refused
    sandbox restart 'gpu[01-03]' --gpus 3
    for node in gpu01 gpu02 gpu03; do wait_until 30 node_is "$node" INVALID_REG; done
    reason=$(node_reason gpu01)
    [[ -n $reason ]]
    run_json 0 sweep
    for node in gpu01 gpu02 gpu03; do
        has_verdict "$node" 'faulty gpu-missing' '3 of 4 GPUs found'
    done
    [[ $(node_json gpu01 '"\(.found) of \(.expected)"') == '3 of 4' ]]
    [[ $(node_reason gpu01) == "$reason" && $(mail_header Subject) == *'gpu[01-03]'* ]]
}

@test "an invalid registration under a person's reason is never called healthy" {
    sandbox break gpu01 missing
    sandbox restart gpu01 --gpus 3
    wait_until 30 node_is gpu01 INVALID_REG
    scontrol update nodename=gpu01 state=drain reason='RMA 4711'
    run_json 3 check gpu01
    has_verdict gpu01 unknown registration
    run_json 0 sweep
    has_verdict gpu01 skipped invalid_reg
    [[ $(node_reason gpu01) == 'RMA 4711' ]]
}

# bats test_tags=sanitize
@test "a mistake in the selection is named, and changes nothing" {
    sandbox break gpu01 missing
    config_set nodes partitions_to_check gpu,lnog
    refused "gpu-checker.ini:"
    [[ $stderr == *"no partition 'lnog'"*long* ]]
    config_set nodes partitions_to_check plain
    refused 'no node is selected'
    config_set nodes partitions_to_check gpu include_nodes 'gpu[01,99]'
    refused "no node 'gpu99'"
    config_set nodes include_nodes 'gpu[01-'
    refused 'not a host list'
    config_set nodes include_nodes '' exclude_nodes 'gpu[01-06]'
    refused 'no node is selected'
    config_set nodes exclude_nodes '' states_to_check idel
    refused idle
    config_set nodes states_to_check allocated
    refused 'no node is selected'
    config_set nodes states_to_check idle partition_to_check gpu
    refused partitions_to_check
    [[ -z $(drained_nodes) ]]
}

@test "check refuses a node that Slurm does not have, and has nothing to say of one without GPUs" {
    run -3 --separate-stderr gpu_checker check gpu01,gpu99
    [[ $stderr == *"no node 'gpu99'"* && $(call_count all) == 0 ]]
    run_json 3 check cpu01
    has_verdict cpu01 skipped 'no GPUs'
}

@test "a Slurm that is frozen, down or without MUNGE ends the run with 3" {
    config_set misc slurm_timeout_s 1
    gives_up() {
        for command in sweep check 'probe gpu01'; do
            # shellcheck disable=SC2086 # It contains an operand.
            run -3 --separate-stderr timeout 30 "$GPU_CHECKER" $command
            [[ $stderr == *'cannot read the nodes from Slurm'* && -z $output ]]
        done
    }
    sandbox freeze slurmctld
    gives_up
    sandbox thaw slurmctld
    sandbox stop munged
    gives_up
    sandbox start munged
    sandbox stop slurmctld
    gives_up
    [[ $(grep -c Slurm "$SANDBOX_DIR/logs/error.log") == 3 ]]
}

@test "a slurm.conf that is missing or wrong ends the run with 3, and its cause" {
    SLURM_CONF=$PWD/absent.conf refused absent.conf
    sed '$a NoSuchKey=1' "$SLURM_CONF" >wrong.conf
    SLURM_CONF=$PWD/wrong.conf refused NoSuchKey
    : >empty.conf
    SLURM_CONF=$PWD/empty.conf refused Slurm
}

@test "a comment in a host list excludes nothing, and an entry that matches no node is named" {
    config_set nodes exclude_nodes 'gpu[01,77], gpu02-gpu03 gpu[90-91] # fan, gpu04 is fine'
    config_set 'findings odd' nodes gpu99 features no-such
    run_json 0 sweep
    [[ $(nodes_where '.name | test("gpu0[1-4]")') == 'gpu02 gpu03 gpu04' ]]
    run -0 gpu_checker doctor
    for text in "$output" "$(<"$SANDBOX_DIR/logs/error.log")"; do
        [[ $(grep -o "'[^']*' matches no node" <<<"$text" | cut -d"'" -f2 | LC_ALL=C sort | xargs) == \
            'gpu02-gpu03 gpu99 gpu[90-91] no-such' ]]
    done
}

@test "a load test's nodes, features and partition that match nothing are named" {
    config_set 'test odd' builtin true nodes gpu99 features no-such
    config_set testing partition nowhere
    run gpu_checker doctor
    [[ $output == *"[test odd] has no effect"*"'gpu99' matches no node"*"'no-such' matches no node"* ]]
    [[ $output == *"partition: 'nowhere' matches no partition"* ]]
}
