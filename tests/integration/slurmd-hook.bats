# SPDX-License-Identifier: GPL-2.0-or-later
# The hook as the HealthCheckProgram of real slurmd processes, which start it together.

# bats file_tags=slurm
load helpers

setup_file() { sandbox_up --nodes 5 --hook "$GPU_CHECKER_HOOK" --hook-interval 3; }

# logged COUNT REGEX: that many nodes have such a line in the error file.
logged() {
    [[ $(grep -oE "gpu0. faulty.*$2" "$SANDBOX_DIR/logs/error.log" | cut -c1-5 | sort -u | wc -l) == "$1" ]]
}

@test "slurmd's hook drains a broken node with the sweep's reason, and no other" {
    sandbox break gpu01 lost 1
    sandbox break gpu02 xid=48
    sandbox break gpu03 thermal
    wait_until 60 logged 2 '; drained'
    [[ $(drained_nodes) == 'gpu01 gpu02' ]]
    [[ $(node_reason gpu01) == 'GPU lost at 0000:3b:00.0 [gpu-checker:gpu-lost]' ]]
    [[ $(node_reason gpu02) == 'Xid 48 '*'[gpu-checker:xid-reset]' ]]
}

@test "hooks that find the same fault at once keep to the cap" {
    config_set drain max_drained_nodes 2
    sandbox break all mismatch
    wait_until 90 logged 5 '; (drained|held)'
    [[ $(drained_nodes | wc -w) == 2 ]]
}
