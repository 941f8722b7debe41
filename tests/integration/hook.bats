# SPDX-License-Identifier: GPL-2.0-or-later
# The hook, run one call at a time as slurmd would.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers

setup_file() { sandbox_up --nodes 4 --cpu-nodes 1 --partition 'few=gpu[01-02]'; }

# How many times the controller has been asked for all nodes.
full_loads() { sdiag | awk '$1 == "REQUEST_NODE_INFO" { sub(/.*count:/, ""); n = $1 } END { print n + 0 }'; }

# bats test_tags=sanitize,slurm
@test "with nothing to drain it loads only its own node, and uses no SSH" {
    sandbox break all ssh-refused
    sandbox break gpu02 thermal
    sandbox break gpu03 missing --once
    sandbox break gpu04 missing
    scontrol update nodename=gpu04 state=drain reason=theirs
    before=$(full_loads)
    hooks gpu01 gpu02 gpu03 gpu04 cpu01
    ((before > 0 && $(full_loads) == before))
    has_verdict gpu01 ok
    has_verdict gpu02 'warning thermal-slowdown'
    has_verdict gpu03 ok 'not in the second'
    has_verdict gpu04 'faulty gpu-missing' theirs
    has_verdict cpu01 skipped 'no GPUs'
    [[ $(drained_nodes) == gpu04 && $(node_reason gpu04) == theirs ]]
}

@test "it drains with no PATH, logs, and leaves the mail to the sweep" {
    sandbox break gpu01 missing
    node=$SANDBOX_DIR/nodes/gpu01
    config_set probe nvidia_smi "$node/bin/nvidia-smi"
    env -i SLURMD_NODENAME=gpu01 SLURM_CONF="$SLURM_CONF" GPU_CHECKER_SYSROOT="$node" \
        GPU_CHECKER_CONFIG="$GPU_CHECKER_CONFIG" "$GPU_CHECKER_HOOK" <&- >&- 2>&-
    [[ $(node_reason gpu01) == '3 of 4 GPUs found [gpu-checker:gpu-missing]' ]]
    grep 'gpu01 faulty.*drained' "$SANDBOX_DIR/logs/error.log"
    [[ $(mail_count) == 0 ]]
}

# bats test_tags=slurm
@test "it drains no node that the settings leave out, and none without do_drain_nodes" {
    sandbox break 'gpu[01-04]' missing
    scontrol create reservation nodes=gpu04 starttime=now duration=60 users="$(id -un)" flags=maint
    wait_until 30 node_is gpu04 MAINTENANCE
    config_set nodes partitions_to_check few exclude_nodes gpu02 states_not_to_check maintenance
    hooks gpu02 gpu03 gpu04
    has_verdict gpu04 skipped maintenance
    has_verdict gpu02 skipped excluded
    has_verdict gpu03 'faulty gpu-missing' partitions_to_check
    config_set misc do_drain_nodes false
    hooks gpu01
    [[ $(node_json gpu01 .action) == 'would drain' && -z $(drained_nodes) ]]
}

# bats test_tags=sanitize
@test "it exits 3 for a node that Slurm does not have, and for a frozen Slurm" {
    run -3 sandbox on gpu01 env SLURMD_NODENAME=gpu99 "$GPU_CHECKER_HOOK"
    [[ $output == *gpu99* ]]
    config_set misc slurm_timeout_s 1
    sandbox freeze slurmctld
    run -3 hook gpu01
    [[ $output == *'cannot read node gpu01 from Slurm'* ]]
}

# bats test_tags=sanitize,slurm
@test "it counts again after its drain, and lifts it if others came first" {
    config_set drain max_drained_nodes 1 confirm_delay_s 0
    sandbox break 'gpu[01-02]' missing
    hooks gpu02 3>&- &
    wait_until 30 node_is gpu02 DRAIN
    # One call dates both reasons to the same second, so that the name decides.
    # The text differs from the hook's, since Slurm ignores a drain that changes nothing.
    scontrol update nodename='gpu[01-02]' state=drain \
        reason='2 of 4 GPUs found [gpu-checker:gpu-missing]'
    # A sweep in this moment must not adopt the drain that is about to go.
    gpu_checker sweep
    wait $!
    [[ $(node_json gpu02 .action) == held && $(drained_nodes) == gpu01 ]]
    [[ $(gpu_checker history --json gpu02 | jq -r '.events[].event') == 'held by the cap' ]]
}
