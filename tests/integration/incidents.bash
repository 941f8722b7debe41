# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of incidents share. Load it after helpers.
# shellcheck disable=SC2154 # bats sets $output.

setup() {
    sandbox_reset
    config_set drain confirm_delay_s 0 boot_grace_s 0 max_drained_nodes 10
}

# quick_resume [KEY VALUE...]: one pass brings a node back, unless these say otherwise.
quick_resume() {
    config_set resume enabled true after_passes 1 after_s 0 "$@"
}

store_file() {
    echo "$SANDBOX_DIR/state/gpu-checker.db"
}

# sweep [STATUS]: leaves the JSON in $output, for `did`.
sweep() {
    run "-${1:-0}" --separate-stderr gpu_checker sweep --json
}

# sweep_later SPAN: the same with the clock moved, as by +25h.
sweep_later() {
    run -0 --separate-stderr shifted "$1" sweep --json
}

# shared_hook NODE: with the same state_dir on the node as on the head node.
shared_hook() {
    sandbox on "$1" "$GPU_CHECKER" -c "$GPU_CHECKER_CONFIG" hook
}

# traced_sweep CALL INJECTION: a sweep whose own process meets that fault in that system call.
traced_sweep() {
    ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 \
        strace -o /dev/null -e "trace=$1" -e "inject=$1:$2" "$GPU_CHECKER" sweep --json
}

need_strace() {
    strace -o /dev/null true || skip "strace cannot trace here"
}

# did NODE PATTERN: whether the last sweep's "RESULT[, ACTION][: WHY]" for the node matches.
did() {
    local seen
    seen=$(jq -r --arg name "$1" '.nodes[] | select(.name == $name) |
        [([.result, .action | values] | join(", ")), .why | values] | join(": ")' <<<"$output")
    echo "$1: $seen"
    # shellcheck disable=SC2053
    [[ $seen == $2 || $seen == $2:* ]]
}

# mails_with TEXT: how many mails contain TEXT. Copies under one Message-ID count once.
mails_with() (
    set -o pipefail
    find "$SANDBOX_DIR/mail" -name '*.json' -exec cat {} + | jq -s --arg text "$1" \
        'map(select(.body | contains($text)).headers["Message-ID"]) | unique | length' || no_answer
)

# start_sink: runs webhook-sink.py here. The teardown must end the process in sink.pid.
start_sink() {
    python3 "$BATS_TEST_DIRNAME/webhook-sink.py" >/dev/null 2>&1 3>&- &
    echo $! >sink.pid
    wait_until 30 test -s port
    export no_proxy=127.0.0.1
}

# events_of SUBJECT: the names of its events, separated by commas.
events_of() (
    set -o pipefail
    gpu_checker history --json "$1" | jq -r '[.events[].event] | join(",")' || no_answer
)

# serial_of NODE GPU
serial_of() {
    sandbox on "$1" nvidia-smi -q -x | sed -n 's|.*<serial>\(.*\)</serial>|\1|p' |
        sed -n "$(($2 + 1))p" | grep . || no_answer
}

# undrain NODES: manually, as an administrator does.
undrain() {
    scontrol update nodename="$1" state=undrain
}

# is_back NODE: whether it is up and has no reboot pending.
is_back() {
    [[ $(node_state "$1") =~ ^IDLE(\+DRAIN)?$ ]]
}

# phase_of NODE: that of its open incident, or "closed".
phase_of() (
    set -o pipefail
    gpu_checker status --json |
        jq -r --arg name "$1" 'first(.incidents[] | select(.node == $name).phase) // "closed"' ||
        no_answer
)

# new_board NODE GPU: puts another board in that slot.
new_board() {
    sandbox break "$1" "reading=serial=165999900$RANDOM" "$2"
}

# store_passed_run NODE: puts a run of the test "burn" on one GPU in the store, which must exist.
store_passed_run() {
    sqlite3 "$(store_file)" "
        INSERT INTO test_runs (token, node, test, origin, started, result, ended, is_latest)
            VALUES ('$1', '$1', 'burn', 'manual', $(date +%s), 'passed', $(date +%s), 1);
        INSERT INTO tested_gpus (run, place, pci, uuid, serial, tested, compute, peer)
            VALUES (last_insert_rowid(), 0, '0000:3b:00.0', 'GPU-7e57', '7357', 1, 51000, 250.5)"
}
